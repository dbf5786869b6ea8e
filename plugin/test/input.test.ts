import assert from "node:assert/strict";
import { waitForValue, scenario } from "./suite";

const provider = "anthropic";
const files = { "Trips/Plan.md": "Book the ferry.\nPack.\n", "Trips/50% off #1 é.md": "The coupon is ZEBRA.\n", "Journal/Confession.md": "MARKER\n" };

scenario("Enter sends once, but not while an input method composes", { provider }, async (d) => {
  await d.openChat();
  await d.input.fill("にほん");
  for (const key of [{ isComposing: true }, { keyCode: 229 }]) await d.input.dispatchEvent("keydown", { key: "Enter", ...key });
  await d.input.press("Shift+Enter");
  await d.page.keyboard.insertText("ご");
  assert.equal(await d.input.inputValue(), "にほん\nご");
  await d.input.evaluate((input) => {
    input.dispatchEvent(new CompositionEvent("compositionend"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  });
  await d.waitForReply("done");
  await d.testEnv.enqueueSteps({ text: "Again." });
  await d.input.fill("한국");
  await d.input.evaluate(async (input) => {
    input.dispatchEvent(new CompositionEvent("compositionend"));
    await new Promise((passed) => window.setTimeout(passed, 10));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  });
  await d.waitForReply("Again.");
  assert.deepEqual(await d.page.locator(".gbroker-bubble").allInnerTexts(), ["にほん\nご", "한국"]);
});

scenario("Up and Down go to the edge first, then through earlier prompts", { provider }, async (d) => {
  await d.openChat();
  for (const text of ["first", "second"]) await d.send(text);
  await d.input.fill("unsent");
  const seen: string[] = [];
  for (const key of ["Up", "Up", "Up", "Up", "Down", "Down", "Down", "Down"]) {
    await d.input.press(`Arrow${key}`);
    seen.push(await d.input.evaluate((input: HTMLTextAreaElement) => `${input.value}@${input.selectionStart}`));
  }
  assert.deepEqual(seen, ["unsent@0", "second@0", "first@0", "first@0", "first@5", "second@6", "unsent@6", "unsent@6"]);
});

scenario("commands, skills and notes complete", { provider, files }, async (d) => {
  await d.openChat();
  await waitForValue(async () => (await d.input.fill("/summ"), d.page.getByRole("option").count()), 1);
  await d.input.press("Tab");
  assert.equal(await d.input.inputValue(), "/summarize ");
  await d.input.fill("/s");
  await d.input.press("Escape");
  assert.equal(await d.page.getByRole("option").count(), 0);
  await d.input.fill("write to me@pl");
  assert.equal(await d.page.getByRole("option").count(), 0);
  await d.input.fill("See @50% off");
  await d.input.press("Enter");
  assert.equal(await d.input.inputValue(), "See [[50% off #1 é]] ");
  await d.input.press("Enter");
  await d.waitForReply("done");
  assert.match((await d.testEnv.getRequests())[0] ?? "", /ZEBRA/);
  await d.send("/help");
  await d.dialog.getByText("/summarize").waitFor();
});

scenario("pictures and notes are pasted and dropped, and the active note's chip can be removed", { provider, files }, async (d) => {
  await d.openChat();
  await d.openNote("Trips/Plan.md");
  await d.button("Remove Plan").click();
  await d.input.evaluate(async (input) => {
    const canvas = new OffscreenCanvas(3000, 200);
    canvas.getContext("2d")?.fillRect(0, 0, 50, 50);
    const [picture, note] = [new DataTransfer(), new DataTransfer()];
    picture.items.add(new File([await canvas.convertToBlob()], "wide.png", { type: "image/png" }));
    note.setData("text/plain", `obsidian://open?vault=My%20vault&file=${encodeURIComponent("Journal/Confession")}`);
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData: picture }));
    input.dispatchEvent(new DragEvent("drop", { dataTransfer: note, bubbles: true }));
  });
  await d.button("Remove picture").waitFor();
  await d.send("Look");
  await d.waitForReply("done");
  const [request = ""] = await d.testEnv.getRequests();
  assert.match(request, /"media_type":"image\//);
  assert.match(request, /MARKER/);
  assert.doesNotMatch(request, /Plan\.md/);
});

scenario("a selection is quoted, unless its note is private", { provider, files, prepare: (testEnv) => testEnv.runBroker("rules", "add", "private", "Journal/") }, async (d) => {
  await d.openNote("Trips/Plan.md");
  await d.editor.selectText();
  await d.command("Quote highlighted text into chat");
  await waitForValue(() => d.input.inputValue(), "From [[Plan]]:\n> Book the ferry.\n> Pack.\n\n");
  await d.input.fill("");
  await d.openNote("Journal/Confession.md");
  await d.editor.selectText();
  await d.command("Quote highlighted text into chat");
  await d.waitForText("it is private");
  await d.send("What is open?");
  await d.waitForReply("done");
  assert.doesNotMatch((await d.testEnv.getRequests()).join(), /MARKER|Confession/);
});

scenario("a message that is too large stays in the input", { provider }, async (d) => {
  await d.openChat();
  await d.input.evaluate((input: HTMLTextAreaElement) => {
    input.hide(); // laying the text out is not the point
    input.value = "語".repeat(3_200_000);
    input.dispatchEvent(new Event("input"));
    input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  });
  await d.page.getByText("over 9 MB").waitFor();
  assert.equal(await d.page.locator(".gbroker-box textarea").evaluate((input: HTMLTextAreaElement) => input.value.length), 3_200_000);
});
