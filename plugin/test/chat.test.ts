import assert from "node:assert/strict";
import { waitForValue, scenario } from "./suite";
import type { TestEnv } from "./test-env";

const PLAN = "# Plan\n\nBook the ferry.\n";
const files = { "Trips/Plan.md": PLAN, "Trips/Packing list.md": "Socks\n" };

scenario("first run: the ribbon opens a welcome, and a real CLI answers", { provider: "auto", files }, async (d) => {
  assert.equal(d.brokers.size, 0, "loading the plugin starts nothing");
  await d.button("Open Gryphon").click();
  await d.button(/^Claude Code Version \d+\.\d+\.\d+/).waitFor();
  await d.page.getByText("Waiting for a message").waitFor();
  await d.openNote("Trips/Plan.md");
  await d.editor.fillText(`${PLAN}Typed just now.\n`);
  await d.testEnv.enqueueSteps({ thinking: "Pondering.", read: "Trips/Plan.md" }, { text: "Next is **the [[Packing list]]**.", promptTokens: 50_000 });
  await d.send("What is next?");
  await d.waitForReply("Next is");

  const [first, second] = await d.testEnv.getRequests();
  assert.match(first ?? "", /active_file: \\"Trips\/Plan.md/);
  assert.match(second ?? "", /Typed just now/, "the editor is saved before the turn");
  await d.page.getByText("Protection on").waitFor();
  assert.match(await d.page.locator(".gbroker-meters").innerText(), /\d+% context\s+\$\d/);
  assert.equal(await d.page.getByText("Pondering.").count(), 0);
  await d.page.getByText("Thoughts").click();
  await d.waitForText("Pondering.");
  await d.page.getByText("Read Trips/Plan.md").click();
  await d.waitForText("Book the ferry.");
  await d.page.getByRole("link", { name: "Packing list" }).click();
  await waitForValue(() => d.editor.getText(), "Socks\n");

  await d.page.evaluate(() => window.host.unload());
  await waitForValue(() => d.testEnv.listProcesses(), []);
});

scenario("a reload resumes the chat, its draft and its mode", { mode: "yolo" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Noted: quince." }, { text: "It was quince." });
  await d.send("Remember the word quince.");
  await d.waitForReply("Noted: quince.");
  await d.send("/perm plan");
  await d.waitForReply("The mode is now plan");
  await d.input.fill("Which word was it?");
  await d.load();
  await d.waitForText("Noted: quince.");
  await d.button("Mode: Read only").waitFor();
  assert.equal(await d.input.inputValue(), "Which word was it?");
  await d.input.press("Enter");
  await d.waitForReply("It was quince.");
  assert.match((await d.testEnv.getRequests()).at(-1) ?? "", /Noted: quince/);
});

scenario("a crashed broker is restarted, with the chat, the queue and the draft intact", { files }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "About to write.", write: ["Late.md", "late\n"] });
  await d.send("Write a note.");
  await d.button("Deny", d.dialog).waitFor();
  await d.page.locator(".gbroker-box textarea").evaluate((input: HTMLTextAreaElement) => {
    for (const text of ["A queued prompt", "Half a thought"]) {
      if (input.value !== "") input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
      input.value = text;
      input.dispatchEvent(new Event("input"));
    }
  });
  for (const broker of d.brokers.values()) broker.kill("SIGKILL");
  await d.page.getByText("is starting again").waitFor();
  await d.dialog.waitFor({ state: "detached" });
  await d.waitForReply("About to write.");
  await waitForValue(() => d.input.inputValue(), "Half a thought");
  await d.testEnv.enqueueSteps({ text: "Back again." });
  await d.button("Send the queued prompts").click();
  await d.waitForReply("Back again.");
  assert.deepEqual(await d.page.locator(".gbroker-bubble").allInnerTexts(), ["Write a note.", "A queued prompt"]);
  assert.equal(d.testEnv.readFile("Late.md"), undefined);
});

scenario("two chats run at once, and the hidden one says when it waits and ends", {}, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "while [ ! -e go ]; do sleep 0.1; done" });
  await d.send("First chat");
  await d.waitForText("Bash while"); // it is read-only, so it needs no approval
  await d.button("Start a new chat").click();
  await d.testEnv.enqueueSteps({ text: "The second is done." }, { write: ["First.md", "one\n"] });
  await d.send("Second chat");
  await d.waitForReply("The second is done.");
  await d.button("First chat, working").waitFor();

  d.testEnv.writeFiles({ go: "" });
  await d.button("First chat, waiting for you").waitFor();
  assert.equal(await d.dialog.count(), 0);
  await d.testEnv.enqueueSteps({ shell: "touch Next.md" });
  await d.page.getByText("“First chat” needs your approval").click();
  await d.button("Allow", d.dialog).click();
  await d.dialog.getByText("touch Next.md").waitFor();
  await d.testEnv.enqueueSteps({ text: "The first is done. ".repeat(10), delayMS: 200 });
  await d.button("Deny", d.dialog).click();
  await d.button("Second chat").click();
  await d.page.getByText("“First chat” has finished").waitFor();
  assert.equal(await d.page.getByRole("log").getByText("The first is done.").count(), 0);
  await d.button("First chat, finished").click();
  await d.waitForText("The first is done.");
  assert.equal(d.testEnv.readFile("First.md"), "one\n");
});

scenario("prompts queue during a turn, commands do not, and Stop holds the queue", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Going on and on. ".repeat(2000), delayMS: 100 }, { text: "Second answer." }, { text: "Third answer." });
  await d.send("One");
  await d.waitForText("Going on and on.");
  for (const text of ["Two", "Dropped", "Three"]) await d.send(text);
  await waitForValue(() => d.page.locator(".gbroker-queued").allInnerTexts(), ["Two", "Dropped", "Three"]);
  await d.button("Remove this prompt").nth(1).click();
  await d.send("/version");
  await d.waitForText(/^Gryphon \d/);
  await d.button("Stop").click();
  await d.waitForReply("Stopped");
  assert.equal(await d.page.locator(".is-reply").count(), 1);
  assert.equal((await d.testEnv.getRequests()).length, 1);
  await d.button("Send the queued prompts").click();
  await d.waitForReply("Third answer.");
  assert.deepEqual(await d.page.locator(".gbroker-bubble").allInnerTexts(), ["One", "Two", "Three"]);
});

scenario("the pickers switch provider, model and effort within a conversation", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "From Anthropic." }, { text: "From OpenAI.", promptTokens: 250_000 });
  await d.send("Hello");
  await d.waitForReply("From Anthropic.");
  await d.button("Provider: Anthropic API").click();
  await d.pick("OpenAI API");
  await d.button("Provider: OpenAI API").waitFor();
  await d.button(/^Model: /).click();
  await d.pick("Another model…");
  await d.dialog.getByRole("textbox").fill("gpt-5-unheard-of");
  await d.button("Save").click();
  await d.button(/^Effort: /).click();
  await d.pick("High");
  await d.button("Effort: High").waitFor();
  await d.send("And you?");
  await d.waitForReply("From OpenAI.");
  const request = (await d.testEnv.getRequests()).at(-1) ?? "";
  for (const part of ['"gpt-5-unheard-of"', '"effort":"high"', "From Anthropic."]) assert.ok(request.includes(part), part);
  await d.page.getByText("250K tokens").waitFor();
});

scenario("history is searched, renamed, exported, cleared and deleted", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Marmalade needs Seville oranges." });
  await d.send("A recipe, please");
  await d.waitForReply("Marmalade");
  await d.button("More").click();
  await d.pick("Rename chat");
  await d.dialog.getByRole("textbox").fill("Jam");
  await d.page.keyboard.press("Enter");
  await d.button("Jam").waitFor();
  await d.send("/export recipe");
  await d.waitForReply("Saved as");
  assert.match(d.testEnv.readFile("Gryphon/Exports/recipe.md") ?? "", /Seville/);
  await d.send("/clear");
  await d.page.getByText("its changes can be undone").waitFor();

  await d.button("Search chats").click();
  await d.dialog.getByRole("textbox").fill("no such word");
  await d.dialog.getByText("No chat mentions that.").waitFor();
  await d.dialog.getByRole("textbox").fill("seville");
  await d.dialog.getByText("Seville oranges").click();
  await d.waitForText("Marmalade");
  await d.button("More").click();
  await d.pick("Delete chat");
  await d.button("Delete", d.dialog).click();
  await waitForValue(() => d.testEnv.runBroker("history", "list", "--json").includes("Jam"), false);
});

scenario("a failed turn says why", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ status: 401 });
  await d.send("Hello");
  await d.page.locator(".gbroker-message.is-error").getByText(/key/).waitFor();
  await d.button("Enter a key for Anthropic API").click();
  await d.dialog.getByText("Brave Search key").waitFor();
});

function hideTools(testEnv: TestEnv): void {
  testEnv.runBroker("config", "set", "show_tool_calls", "false");
  testEnv.runBroker("config", "set", "max_turns", "200");
}

scenario("hidden tool calls do not crowd the messages out", { provider: "anthropic", files, prepare: hideTools }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps(...Array.from({ length: 105 }, () => ({ read: "Trips/Plan.md" })), { text: "Read it all." });
  await d.send("Read on");
  await d.waitForReply("Read it all.");
  await d.waitForText("Read on");
  assert.equal(await d.page.locator(".gbroker-message").count(), 2);
});

scenario("a chat of 5,000 messages scrolls to its start with at most 100 mounted", { provider: "anthropic", prepare: (testEnv) => testEnv.storeChat(5000) }, async (d) => {
  await d.openChat();
  await d.button("Search chats").click();
  await d.dialog.getByText("A chat of 5000 messages").click();
  await d.waitForText("Message 5000.");
  const { most, unordered } = await d.page.getByRole("log").evaluate(async (log) => {
    const seen = { most: 0, unordered: 0 };
    for (let first = 0; first !== 1; ) {
      log.scrollTop = 0;
      await new Promise((painted) => window.requestAnimationFrame(painted));
      const numbers = [...log.querySelectorAll(".gbroker-message")].map((el) => Number(/Message (\d+)/.exec(el.textContent)?.[1]));
      first = numbers[0] ?? 0;
      seen.most = Math.max(seen.most, numbers.length);
      seen.unordered += numbers.filter((n, i) => n - i !== first && n > 0 && first > 0).length;
    }
    return seen;
  });
  assert.ok(most <= 100, `${most} were mounted`);
  assert.equal(unordered, 0);
  await d.button("Go to the latest message").click();
  await d.waitForText("Message 5000.");
});

scenario("a pop-out window streams and asks, in a vault with a renamed config folder", { provider: "anthropic", mode: "yolo", configDir: ".settings" }, async (d) => {
  await d.openChat();
  const [popout] = await Promise.all([d.page.waitForEvent("popup"), d.page.evaluate(() => window.host.popOut())]);
  await d.testEnv.enqueueSteps({ write: [".settings/hotkeys.json", "{}"] }, { text: "Left alone." });
  await popout.getByRole("textbox").fill("Change my hotkeys");
  await popout.keyboard.press("Enter");
  await popout.getByText("Allow this protected action?").waitFor();
  await d.button("Deny", popout).click();
  await popout.getByRole("log").getByText("Left alone.").waitFor();
  assert.equal(d.testEnv.readFile(".settings/hotkeys.json"), undefined);
});
