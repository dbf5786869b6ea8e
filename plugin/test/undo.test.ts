import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { waitForValue, scenario } from "./suite";

const options = { provider: "anthropic", mode: "yolo", files: { "Plan.md": "plan\n", "Notes.md": "notes\n" } };

scenario("an undo from the plugin or a shell is shown after a restart, and can be redone", options, async (d) => {
  const listHeads = async (): Promise<string[]> => (await d.page.locator(".gbroker-changes-head").allInnerTexts()).map((text) => text.replace(/\s+/g, " "));
  const assertHeads = (...expected: string[]): Promise<void> => waitForValue(async () => (await listHeads()).join("|").toLowerCase(), expected.join("|"));
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "echo agent > Plan.md; echo new > New.md" });
  await d.send("Go");
  await d.waitForReply("2 files changed");
  await d.button("Undo").click();
  await d.button("Undo 2 files", d.dialog).click();
  await assertHeads("2 files changed undone undo", "2 files restored redo");

  await d.load();
  await assertHeads("2 files changed undone undo", "2 files restored redo");
  await d.button("Redo").click();
  await d.button("Redo 2 files", d.dialog).click();
  await assertHeads("2 files changed undo", "2 files restored redone redo", "2 files restored undo");
  assert.equal(d.testEnv.readFile("Plan.md"), "agent\n");

  d.testEnv.runBroker("undo", "--yes", "Plan.md");
  await d.load();
  await assertHeads("2 files changed partly undone undo", "2 files restored redone redo", "2 files restored undo", "1 file restored redo");
});

scenario("undo leaves an editor save during a command, but not a reload of the command's own write", options, async (d) => {
  await d.openChat();
  await d.openNote("Notes.md");
  // The rules do not know `factor`, so the command could change any file. Undo does not scan .git.
  await d.testEnv.enqueueSteps({ shell: "echo agent > Notes.md; factor 1; until test -e .git/finish; do sleep 0.05; done" });
  await d.send("Go");
  await waitForValue(() => d.testEnv.readFile("Notes.md"), "agent\n");
  await d.page.evaluate(() => window.host.reloadNote());
  await d.openNote("Plan.md");
  await d.editor.fillText("plan\ntyped\n");
  await d.page.evaluate(() => window.host.saveNote());
  await waitForValue(() => readdirSync(d.testEnv.root, { recursive: true, encoding: "utf8" }).some((name) => name.endsWith(".saves")), true);
  d.testEnv.writeFiles({ ".git/finish": "" });
  await d.waitForReply("1 file changed");
  await d.button("Undo").click();
  await d.dialog.getByText("not through a tool call").waitFor();
  await d.button("Undo 1 file", d.dialog).click();
  await d.waitForText("1 file restored");
  assert.deepEqual([d.testEnv.readFile("Plan.md"), d.testEnv.readFile("Notes.md")], ["plan\ntyped\n", "notes\n"]);
});
