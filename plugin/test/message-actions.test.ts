import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import { PLAN_STEP, QUESTION_STEP, createTaskStep } from "./samples";
import { scenario, waitForValue } from "./suite";

const provider = "anthropic";

async function runExchanges(d: Desktop, ...names: string[]): Promise<void> {
  for (const name of names) {
    await d.testEnv.enqueueSteps({ text: `Answer ${name}.` });
    await d.send(`Question ${name}.`);
    await d.waitForReply(`Answer ${name}.`);
  }
}

function findMessage(d: Desktop, text: string): Locator {
  return d.page.locator(".gbroker-message", { hasText: text });
}

function waitForTranscript(d: Desktop, ...expected: string[]): Promise<void> {
  return waitForValue(() => d.page.locator(".gbroker-bubble, .is-reply p").allInnerTexts(), expected);
}

async function getLastRequest(d: Desktop): Promise<string> {
  return (await d.testEnv.getRequests()).at(-1) ?? "";
}

async function pressKeys(d: Desktop, ...keys: string[]): Promise<void> {
  for (const key of keys) await d.page.keyboard.press(key);
}

scenario("edit: the keyboard resends a prompt, and both versions and the draft survive a restart", { provider, files: { "Map.md": "MAP-TEXT", "Fares.md": "FARE-TEXT" } }, async (d) => {
  await d.openChat();
  await runExchanges(d, "alpha");
  await d.send("Compare [[Map]] and [[Fares]]");
  await d.waitForReply("done");
  await d.input.fill("Unsent draft");
  const editor = d.page.getByRole("textbox", { name: "Edited prompt" });
  await d.button("Message actions", findMessage(d, "Compare")).focus();
  await pressKeys(d, "Enter", "ArrowDown", "Enter", "Escape");
  await d.button("Edit and resend").and(d.page.locator(":focus")).waitFor();
  await pressKeys(d, "Enter", "Shift+Tab", "Enter", "Control+End");
  await d.page.keyboard.type(" 京都");

  await d.load();
  await d.openChat();
  assert.equal(await editor.inputValue(), "Compare [[Map]] and Fares 京都");
  await d.testEnv.enqueueSteps({ text: "Answer beta." });
  await editor.press("Enter");
  await waitForTranscript(d, "Question alpha.", "Answer alpha.", "Compare [[Map]] and Fares 京都", "Answer beta.");
  assert.match(await getLastRequest(d), /Answer alpha.*MAP-TEXT/s);
  assert.doesNotMatch(await getLastRequest(d), /FARE-TEXT|\[\[Fares/);
  await d.waitForReply("2/2");

  await d.load();
  await d.openChat();
  await d.button("Previous version").press("Enter");
  await waitForTranscript(d, "Question alpha.", "Answer alpha.", "Compare [[Map]] and [[Fares]]", "done");
  await d.button("Next version").and(d.page.locator(":focus")).waitFor();
  await pressKeys(d, "Enter");
  await d.waitForText("Answer beta.");
  assert.equal(await d.input.inputValue(), "Unsent draft");
  assert.equal(await d.page.locator(".gbroker-tab").count(), 1);
});

scenario("regenerate: the later files can be undone, and redone from the earlier version", { provider, mode: "safe" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ write: ["One.md", "one"] });
  await runExchanges(d, "alpha");
  await d.testEnv.enqueueSteps({ write: ["Two.md", "two"] });
  await runExchanges(d, "beta");
  const regenerate = async (): Promise<void> => {
    await findMessage(d, "Answer alpha.").locator("p").click({ button: "right" });
    await d.pick("Regenerate reply");
  };
  await regenerate();
  await d.button("Cancel", d.dialog).click();
  assert.equal((JSON.parse(d.testEnv.runBroker("history", "list", "--json")) as unknown[]).length, 1);

  await d.testEnv.enqueueSteps({ text: "Another answer." });
  await regenerate();
  await d.button("Undo 2 files", d.dialog).click();
  await waitForTranscript(d, "Question alpha.", "Another answer.");
  assert.deepEqual([d.testEnv.readFile("One.md"), d.testEnv.readFile("Two.md")], [undefined, undefined]);
  await d.waitForReply("2/2");
  await d.button("Previous version").click();
  await d.button("Redo").last().click();
  await d.button("Redo 2 files", d.dialog).click();
  await waitForValue(() => d.testEnv.readFile("Two.md"), "two");
});

scenario("fork: a second tab continues from a reply in the same mode", { provider }, async (d) => {
  await d.openChat();
  await runExchanges(d, "alpha", "beta");
  await d.send("/perm plan");
  await d.button("Mode: Read only").waitFor();
  await d.input.fill("Unsent draft");
  await d.button("Message actions", findMessage(d, "Answer alpha.")).click();
  await d.pick("Fork from here");
  await waitForTranscript(d, "Question alpha.", "Answer alpha.");
  await runExchanges(d, "gamma");
  assert.match(await getLastRequest(d), /Answer alpha.*plan mode/s);
  assert.doesNotMatch(await getLastRequest(d), /Question beta/);
  await d.page.locator(".gbroker-tab .gbroker-quiet").first().click();
  await waitForTranscript(d, "Question alpha.", "Answer alpha.", "Question beta.", "Answer beta.");
  assert.equal(await d.input.inputValue(), "Unsent draft");
});

scenario("edit: a prompt on an older page is resent, and a version switch scrolls to it", { provider, prepare: (testEnv) => testEnv.storeChat(120) }, async (d) => {
  await d.openChat();
  await d.button("Search chats").click();
  await d.page.getByText("A chat of 120 messages").click();
  await d.waitForText("Message 119.");
  const prompt = findMessage(d, "Message 3.");
  await waitForValue(async () => (await d.page.getByRole("log").evaluate((log) => log.scrollTo(0, 0)), prompt.count()), 1);
  await d.button("Edit and resend", prompt).click();
  await d.page.keyboard.press("Control+A");
  await d.page.keyboard.type("Changed.\n");
  await d.waitForReply("done");
  assert.match(await getLastRequest(d), /Message 2\..*Changed\./s);
  assert.doesNotMatch(await getLastRequest(d), /Message [34]\./);
  await d.button("Previous version").click();
  await d.button("Next version", prompt).and(d.page.locator(":focus")).waitFor();
  const top = (await prompt.boundingBox())?.y ?? -1;
  assert.ok(top > 0 && top < 600, `the prompt is at y = ${top}`);
});

scenario("retry: a rate limit is one line, and Retry repeats the turn after a restart", { provider, files: { "Map.md": "MAP-TEXT" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ status: 429 }, { status: 429 }, { status: 429 }, { status: 400 }, { text: "At last." });
  await d.send("Read [[Map]]");
  await d.waitForText("3 attempts have failed");
  assert.equal(await d.page.locator(".is-retry, .is-notice").count(), 1);
  await d.button("Retry").waitFor();
  await d.load();
  await d.openChat();
  await d.button("Retry").press("Enter");
  await d.waitForReply("At last.");
  assert.match(await getLastRequest(d), /MAP-TEXT/);
  for (const isRestarted of [false, true]) {
    if (isRestarted) await d.load().then(() => d.openChat());
    await waitForTranscript(d, "Read [[Map]]", "At last.");
    assert.equal(await d.page.locator(".gbroker-message").count(), 2);
  }
});

scenario("retry: a killed turn keeps its partial reply", { provider }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Going on. ".repeat(2000), delayMS: 100 }, { text: "Complete." });
  await d.send("One");
  await d.waitForText("Going on.");
  for (const broker of d.brokers.values()) broker.kill("SIGKILL");
  await d.waitForText("This reply is incomplete");
  await d.button("Retry").click();
  await d.waitForReply("Complete.");
  assert.deepEqual([await d.page.locator(".is-reply").count(), await d.button("Retry").count()], [2, 0]);
});

scenario("summary: the card shows each outcome", { provider }, async (d) => {
  await d.openChat();
  await runExchanges(d, "alpha");
  await d.send("/compact");
  await d.button("Discard").click();
  await d.waitForReply("Summary discarded");
  await d.send("/compact");
  await d.button("Discard").waitFor();
  await runExchanges(d, "beta");
  await d.waitForText("Summary not used");
  await d.send("/compact");
  await d.button("Accept").click();
  await d.waitForReply(/^Accepted/);
  await runExchanges(d, "gamma");

  await d.send("/compact");
  await d.input.fill("Unsent draft");
  await d.button("Edit").press("Enter");
  await d.page.keyboard.press("Control+A");
  await d.page.keyboard.type("We spoke of ferries.\n");
  await d.waitForReply("Edited and accepted");
  await d.page.locator(".is-proposal p").getByText("We spoke of ferries.").waitFor();
  assert.equal(await d.page.locator(".is-proposal button").count(), 0);
  assert.equal(await d.input.inputValue(), "Unsent draft");
  await runExchanges(d, "delta");
  assert.match(await getLastRequest(d), /We spoke of ferries/);
});

scenario("queue: a later prompt runs after Stop, and a double click removes one prompt", { provider }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Going on. ".repeat(2000), delayMS: 100 }, QUESTION_STEP);
  await d.send("First");
  await d.waitForText("Going on.");
  for (const text of ["Paused 1", "Paused 2", "Paused 3"]) await d.send(text);
  await d.button("Stop").click();
  await d.waitForReply("Stopped");
  await d.send("Urgent");
  await d.button("Dismiss").waitFor();
  await d.send("Later");
  await d.button("Dismiss").click();
  await waitForValue(async () => (await getLastRequest(d)).includes("Later"), true);
  const listQueue = (): Promise<string[]> => d.page.locator(".gbroker-queued").allInnerTexts();
  await waitForValue(listQueue, ["Paused 1", "Paused 2", "Paused 3"]);
  await d.button("Stop").waitFor({ state: "hidden" });

  await d.button("Remove this prompt").last().click();
  await waitForValue(listQueue, ["Paused 1", "Paused 2"]);
  await d.page.mouse.down({ clickCount: 2 });
  await d.page.mouse.up({ clickCount: 2 });
  await d.button("Send the queued prompts").click();
  await waitForValue(async () => (await d.page.locator(".gbroker-bubble").allInnerTexts()).join(), "First,Urgent,Later,Paused 1,Paused 2");
});

scenario("recall: the prompts of a deleted chat are gone", { provider }, async (d) => {
  await d.openChat();
  for (const name of ["kept", "terminal", "plugin"]) {
    await runExchanges(d, name);
    if (name !== "plugin") await d.button("Start a new chat").click();
  }
  const recallPrompt = async (): Promise<string> => {
    await d.input.press("ArrowUp");
    const text = await d.input.inputValue();
    await d.input.press("End");
    await d.input.press("ArrowDown");
    return text;
  };
  await d.button("More").click();
  await d.pick("Delete chat");
  await d.button("Delete", d.dialog).click();
  await waitForValue(() => d.page.locator(".gbroker-tab").count(), 2);
  assert.equal(await recallPrompt(), "Question terminal.");
  const [latest] = JSON.parse(d.testEnv.runBroker("history", "list", "--json")) as { id: string }[];
  d.testEnv.runBroker("history", "delete", latest?.id ?? "");
  await d.load();
  await d.openChat();
  await waitForValue(recallPrompt, "Question kept.");
});

scenario("copy: Copy and Insert take a whole reply that spans pages", { provider, files: { "Note.md": "" } }, async (d) => {
  await d.openChat();
  await runExchanges(d, "alpha");
  const reads = Array.from({ length: 20 }, (_, index) => ({ shell: `echo ${index}` }));
  await d.testEnv.enqueueSteps({ text: "First part.", read: "Note.md" }, ...reads, { text: "Last part." });
  await d.send("Look");
  await d.waitForReply("Last part.");
  await runExchanges(d, "beta");
  await d.load();
  await d.openChat();
  await d.openNote("Note.md");
  await d.button("Copy", findMessage(d, "Last part.")).click();
  await waitForValue(() => d.page.evaluate(() => navigator.clipboard.readText()), "First part.\n\nLast part.");
  await d.button("Insert into note", findMessage(d, "Last part.")).click();
  await waitForValue(async () => (await d.editor.getText()).trim(), "First part.\n\nLast part.");
});

for (const cardProvider of [provider, "claude"]) {
  scenario(`cards: a call with a card has no row on ${cardProvider}, unless it is invalid`, { provider: cardProvider, mode: "plan" }, async (d) => {
    await d.openChat();
    const options = ["Ferry", "Flight"].map((label) => ({ label, description: label }));
    const question = { question: "How?", header: "Travel", multiSelect: false, options };
    const laterSteps = cardProvider === provider ? [PLAN_STEP, createTaskStep("pending")] : [];
    await d.testEnv.enqueueSteps({ tool: "AskUserQuestion", input: { questions: [question] } }, ...laterSteps, { tool: "AskUserQuestion", input: { questions: [] } });
    await d.send("Plan the trip");
    await d.button("Dismiss").click();
    if (laterSteps.length > 0) await d.button("Approve").click();
    for (const isRestarted of [false, true]) {
      if (isRestarted) await d.load().then(() => d.openChat());
      await d.waitForReply("done");
      assert.deepEqual([await d.page.locator(".is-answers").count(), await d.page.locator(".is-tool").count()], [1, 1]);
      assert.equal(await d.page.locator(".is-tool:has(.is-bad) + .is-reply").count(), 1);
    }
  });
}
