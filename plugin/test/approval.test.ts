import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { waitForValue, scenario } from "./suite";

const PLAN = "# Plan\n\nBook the ferry.\nPack.\n";
const files = { "Plan.md": PLAN, "Old/Keep.md": "keep\n" };

scenario("an edit shows its diff, runs once approved, is remembered, and is undone", { files }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ read: "Plan.md" }, { edit: ["Plan.md", "ferry", "train"] }, { edit: ["Plan.md", "Pack.", "Pack light."] }, { write: ["New/List.md", "Socks\n"] }, { text: "All done." });
  await d.send("Change the plan");
  assert.equal(await d.dialog.locator("del").innerText(), "-\nBook the ferry.");
  assert.equal(await d.dialog.locator("ins").innerText(), "+\nBook the train.");
  assert.deepEqual(await d.dialog.locator(".gbroker-diff-words").allInnerTexts(), ["ferry", "train"]);
  assert.equal(d.testEnv.readFile("Plan.md"), PLAN);
  await d.dialog.getByLabel("Remember for this session").check();
  await d.button("Allow", d.dialog).click();
  await d.dialog.getByText("Socks").waitFor();
  assert.match(await d.dialog.innerText(), /New file New\/List\.md/);
  await d.button("Allow", d.dialog).click();
  await d.waitForReply("2 files changed");
  assert.equal(d.testEnv.readFile("Plan.md"), "# Plan\n\nBook the train.\nPack light.\n");
  await d.page.locator(".is-changes").getByText("Plan.md").click();
  await d.page.locator(".is-changes ins").getByText("Pack light.").waitFor();

  await d.button("Undo").click();
  await d.button("Undo 2 files", d.dialog).click();
  await d.waitForText("2 files restored");
  assert.equal(d.testEnv.readFile("Plan.md"), PLAN);
  assert.equal(existsSync(join(d.testEnv.paths.vault, "New")), false);
  await d.button("Redo").click();
  await d.dialog.getByLabel("Redo Plan.md").uncheck();
  await d.button("Redo 1 file", d.dialog).click();
  await waitForValue(() => d.testEnv.readFile("New/List.md"), "Socks\n");
  assert.equal(d.testEnv.readFile("Plan.md"), PLAN);
});

scenario("undo leaves what the user has typed since, unless it is ticked", { provider: "anthropic", mode: "yolo", files }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "echo new > Plan.md; echo other > Other.md" });
  await d.send("Go");
  await d.waitForReply("2 files changed");
  await d.openNote("Plan.md");
  await d.editor.fillText("new\nand mine\n");
  await d.send("/undo");
  await d.dialog.getByText("It has changed since").waitFor();
  await d.button("Undo 1 file", d.dialog).click();
  await d.waitForText("1 file restored");
  assert.deepEqual([d.testEnv.readFile("Plan.md"), d.testEnv.readFile("Other.md")], ["new\nand mine\n", undefined]);
  await d.button("Undo").first().click();
  await d.dialog.getByLabel("Undo Plan.md").check();
  await d.button("Undo 1 file", d.dialog).click();
  await waitForValue(() => d.testEnv.readFile("Plan.md"), PLAN);
});

scenario("a delete asks even in YOLO; Deny is the default, and closing denies", { mode: "yolo", files }, async (d) => {
  await d.openChat();
  const ways = [() => d.page.keyboard.press("Enter"), () => d.page.keyboard.press("Escape"), () => d.dialog.locator(".modal-close-button").click()];
  await d.testEnv.enqueueSteps(...ways.map((_, i) => ({ shell: `rm -r Old # ${i}` })), { text: "I was refused." });
  await d.send("Tidy up");
  for (const [i, deny] of ways.entries()) {
    await d.dialog.getByText(`rm -r Old # ${i}`).waitFor();
    const text = await d.dialog.innerText();
    assert.match(text, /protected action[^]*delet[^]*Runs in .*My vault/i);
    assert.doesNotMatch(text, /Remember/);
    await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
    await deny();
  }
  await d.waitForReply("I was refused.");
  assert.equal(await d.page.getByRole("log").getByText("Denied", { exact: true }).count(), 3);
  assert.equal(d.testEnv.readFile("Old/Keep.md"), "keep\n");
});

scenario("keys meant for the editor never reach the dialog, and typing switches Allow off", { provider: "anthropic", files }, async (d) => {
  await d.openChat();
  await d.openNote("Plan.md");
  await d.testEnv.enqueueSteps({ text: "One moment. ".repeat(20), delayMS: 100, write: ["Typed.md", "x\n"] }, { text: "Written." });
  await d.send("Write");
  await d.editor.content.focus();
  await d.button("Review").waitFor();
  await d.page.keyboard.type("ya \n");
  assert.equal(await d.dialog.count(), 0);
  assert.match(await d.editor.getText(), /ya \n/);

  await d.command("Review the waiting approval");
  await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
  // In one task, so that a slow machine cannot turn the burst into a pause.
  const swallowed = await d.dialog.evaluate(() =>
    ["a", "Tab", "Enter", " "].map((key) => !document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }))).concat(document.body.find(".modal button").hasAttribute("disabled")),
  );
  assert.deepEqual(swallowed, [true, true, true, true, true]);
  assert.equal(d.testEnv.readFile("Typed.md"), undefined);

  const allow = d.button("Allow", d.dialog).and(d.page.locator(":enabled"));
  assert.equal(await allow.evaluate((button: HTMLButtonElement) => window.dispatchEvent(new Event("focus")) && button.disabled), true);

  await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
  await d.page.keyboard.press("Shift+Tab");
  await d.page.keyboard.press("Enter");
  await d.waitForReply("Written.");
  assert.equal(d.testEnv.readFile("Typed.md"), "x\n");
});

scenario("a question that times out takes its dialog with it", { provider: "anthropic", prepare: (testEnv) => testEnv.runBroker("config", "set", "approval_timeout", "2s") }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ write: ["Late.md", "x\n"] }, { text: "Nobody answered." });
  await d.send("Write");
  await d.waitForReply("Nobody answered.");
  await d.dialog.waitFor({ state: "detached" });
  assert.equal(d.testEnv.readFile("Late.md"), undefined);
});

const formatNumberedLines = (first: number, last: number): string => Array.from({ length: last - first + 1 }, (_, index) => `line ${first + index}\n`).join("");

scenario("a write over a note shows a diff, which expands to its last line", { provider: "anthropic", files: { "Short.md": formatNumberedLines(1, 60), "Long.md": formatNumberedLines(1, 1000) } }, async (d) => {
  await d.openChat();
  const shortened = formatNumberedLines(1, 44) + "changed\n" + formatNumberedLines(46, 50);
  await d.testEnv.enqueueSteps({ read: "Short.md" }, { read: "Long.md" }, { write: ["Short.md", shortened] }, { write: ["Long.md", "only this\n"] }, { text: "Refused." });
  await d.send("Rewrite them");
  await d.dialog.getByText("Replace Short.md (1 line added, 11 lines removed)").waitFor();
  assert.deepEqual(await d.dialog.locator("ins").allInnerTexts(), ["+\nchanged"]);
  assert.equal(await d.dialog.locator("del").last().innerText(), "-\nline 60");
  await d.button("Deny", d.dialog).click();
  await d.dialog.getByText("Replace Long.md (1 line added, 1000 lines removed)").waitFor();
  await d.dialog.getByRole("button", { name: "Show more" }).click();
  await waitForValue(() => d.dialog.locator("del").count(), 1000);
  await waitForValue(() => d.dialog.locator("ins").allTextContents(), ["+only this"]);
  await d.button("Deny", d.dialog).click();
  await d.waitForReply("Refused.");
});

scenario("a question too large for one message comes in parts, and each must be allowed", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  const content = `${"<".repeat(99)}\n`.repeat(4000) + "the last line\n";
  await d.testEnv.enqueueSteps({ write: ["Large.md", content] }, { text: "Written." });
  await d.send("Write");
  await d.dialog.getByText("Part 1 of 2.").waitFor();
  await d.button("Allow", d.dialog).click();
  await d.dialog.getByText("Part 2 of 2.").waitFor();
  assert.match(await d.dialog.locator("pre").innerText(), /the last line\n?$/);
  assert.equal(d.testEnv.readFile("Large.md"), undefined);
  await d.button("Allow", d.dialog).click();
  await d.waitForReply("Written.");
  assert.equal(d.testEnv.readFile("Large.md"), content);
});
