import assert from "node:assert/strict";
import type { Desktop } from "./desktop";
import { waitForValue, scenario } from "./suite";

const provider = "anthropic";
const files = { "John Smith.md": "ZEBRA\n", "Issue #1.md": "ZEBRA\n" };

function getSetting(d: Desktop, key: string): string {
  return d.testEnv.runBroker("config", "get", key).trim();
}

function getOption(d: Desktop, id: string): Promise<string | null> {
  return d.page.locator(`[data-option="${id}"]`).getAttribute("data-value");
}

async function mentionNote(d: Desktop): Promise<void> {
  await d.input.fill("Ask @John");
  await d.input.press("Tab");
  await d.button("Remove John Smith").waitFor();
}

async function submitDraft(d: Desktop): Promise<string> {
  const replyCount = await d.page.locator(".is-reply").count();
  await d.input.press("Enter");
  await waitForValue(() => d.page.locator(".is-reply").count(), replyCount + 1);
  await d.waitForReply("done");
  return (await d.testEnv.getRequests()).at(-1) ?? "";
}

scenario("conversation: a mention is attached only while it is in the text and has its chip", { provider, files }, async (d) => {
  await d.openChat();
  await mentionNote(d);
  await d.input.fill("Other text");
  await waitForValue(() => d.button("Remove John Smith").count(), 0);
  assert.doesNotMatch(await submitDraft(d), /ZEBRA/);

  await mentionNote(d);
  await d.button("Remove John Smith").click();
  await waitForValue(() => d.input.inputValue(), "Ask John Smith ");
  assert.doesNotMatch(await submitDraft(d), /ZEBRA/);

  await d.input.evaluate((input) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "[[John Smith]]");
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  });
  await d.input.fill("The pasted link is deleted");
  assert.doesNotMatch(await submitDraft(d), /ZEBRA/);

  await d.input.fill("@Issue");
  await d.input.press("Tab");
  await d.button("Remove Issue #1").waitFor();
  await d.input.fill("A mention that is no valid link is deleted");
  assert.doesNotMatch(await submitDraft(d), /ZEBRA/);

  await mentionNote(d);
  assert.match(await submitDraft(d), /ZEBRA/);
});

scenario("conversation: each vendor keeps its model, and reopening writes no setting", { provider }, async (d) => {
  const assertModels = (): void => assert.deepEqual([getSetting(d, "model.anthropic"), getSetting(d, "model.openai")], ["claude-haiku-4-5", "gpt-5.4-mini"]);
  await d.openChat();
  await d.send("Hello");
  await d.waitForReply("done");
  for (const [id, value] of [["model", "claude-haiku-4-5"], ["provider", "openai"], ["model", "gpt-5.4-mini"], ["effort", "low"]] as const) {
    await d.send(`/${id} ${value}`);
    await waitForValue(() => getOption(d, id), value);
  }
  await d.send("/clear");
  await waitForValue(() => d.page.locator(".is-reply").count(), 0);
  assertModels();
  await d.load();
  await waitForValue(() => getOption(d, "provider"), "openai");
  assertModels();

  d.testEnv.runBroker("config", "set", "model.openai", "gpt-newer");
  d.testEnv.runBroker("config", "set", "effort", "high");
  await d.load();
  await waitForValue(async () => [await getOption(d, "model"), await getOption(d, "effort")], ["gpt-newer", "high"]);
  assert.deepEqual([getSetting(d, "model.openai"), getSetting(d, "effort")], ["gpt-newer", "high"]);
});

scenario("conversation: a chat keeps its vendor when the default changes", { provider }, async (d) => {
  await d.openChat();
  await d.send("First");
  await d.waitForReply("done");
  d.testEnv.runBroker("config", "set", "provider", "openai");
  await d.input.fill("Second");
  assert.match(await submitDraft(d), /"model": ?"claude/);
  await d.load();
  await waitForValue(() => d.page.locator(".is-reply").count(), 2);
  await d.input.fill("Third");
  assert.match(await submitDraft(d), /"model": ?"claude/);
});

scenario("conversation: a retry replaces the partial reply, also after a restart", { provider }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "The total is 12", ending: 4 }, { text: "3 items were found." });
  await d.send("Count");
  await d.waitForReply("3 items were found.");
  const getReplies = (): Promise<string[]> => d.page.locator(".is-reply p").allInnerTexts();
  await waitForValue(getReplies, ["3 items were found."]);
  await d.load();
  await waitForValue(getReplies, ["3 items were found."]);
  assert.equal(await d.page.locator(".is-retry").count(), 0);
});

scenario("conversation: a killed reply is marked incomplete", { provider }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Going on. ".repeat(2000), delayMS: 100 });
  await d.send("One");
  await d.waitForText("Going on.");
  for (const broker of d.brokers.values()) broker.kill("SIGKILL");
  await d.load();
  await d.waitForText("This reply is incomplete");
});
