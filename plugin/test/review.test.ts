import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import { scenario, waitForValue } from "./suite";

const formatNote = (first: string, second: string, middle = "Kept."): string => `# Plan\n\nTake the ${first} at dawn.\n\n${middle}\n\nSleep in a ${second}.\n`;
const [BEFORE, AFTER] = [formatNote("ferry", "tent"), formatNote("train", "hotel")];
const options = { provider: "anthropic", mode: "yolo", files: { "Plan.md": BEFORE } };

const getHunkButton = (d: Desktop, verb: string, line: number): Locator => d.button(`${verb} the change at line ${line}`);
const waitForNote = (d: Desktop, expected: string): Promise<void> => waitForValue(() => d.testEnv.readFile("Plan.md"), expected);
const waitForWords = (within: Locator, expected: string[]): Promise<void> => waitForValue(() => within.locator(".gbroker-diff-words").allTextContents(), expected);
const expandNote = (d: Desktop): Promise<void> => d.page.locator(".is-changes").getByText("Plan.md").first().click();

async function runTurn(d: Desktop): Promise<void> {
  await d.openChat();
  await d.testEnv.enqueueSteps({ write: ["Plan.md", AFTER] });
  await d.send("Go");
  await d.waitForReply("1 file changed");
  await expandNote(d);
}

scenario("changed words are marked in an approval, a tool call, the changes and the undo dialog", { provider: "anthropic", files: { "Plan.md": "😀 The red fox saw two dogs.\n我们明天去北京开会。\n" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ edit: ["Plan.md", "😀 The red fox saw two dogs.\n我们明天去北京开会。", "😀 The grey fox saw six dogs.\n我们明天去上海开会。\nMore"] });
  await d.send("Go");
  const [removed, added] = [["red", "two", "北京"], ["grey", "six", "上海", "More"]];
  await waitForWords(d.dialog, [...removed, ...added]);
  await d.button("Allow", d.dialog).click();
  await d.waitForReply("1 file changed");
  await d.page.getByText("Edit Plan.md").click();
  await waitForWords(d.page.locator(".is-tool"), [...removed, ...added]);
  await expandNote(d);
  await waitForValue(async () => (await d.page.locator(".is-changes .gbroker-diff-words").allTextContents()).sort(), [...removed, ...added].sort());
  await d.button("Undo").click();
  await waitForWords(d.dialog, [...added, ...removed]);
});

scenario("hunks are reverted and redone by keyboard, across a restart, and the model is told", options, async (d) => {
  await runTurn(d);
  await getHunkButton(d, "Revert", 3).focus();
  await d.page.keyboard.press("Enter");
  await getHunkButton(d, "Redo", 3).and(d.page.locator(":focus")).waitFor();
  assert.equal(d.testEnv.readFile("Plan.md"), formatNote("ferry", "hotel"));

  await d.load();
  await d.waitForText("Partly undone");
  await expandNote(d);
  await getHunkButton(d, "Redo", 3).focus();
  for (const key of ["Enter", "Tab", "Enter"]) await d.page.keyboard.press(key);
  await waitForNote(d, formatNote("train", "tent"));
  await getHunkButton(d, "Redo", 7).waitFor();

  await d.testEnv.enqueueSteps({ text: "Noted." });
  await d.send("And now?");
  await d.waitForReply("Noted.");
  assert.match((await d.testEnv.getRequests()).at(-1) ?? "", /the user undid some of your changes of an earlier turn\. Read these again before you rely on them: \\"Plan\.md/);
  await d.button("Undo").click();
  await d.button("Undo 1 file", d.dialog).click();
  await waitForNote(d, BEFORE);
  await getHunkButton(d, "Redo", 3).click();
  await waitForNote(d, formatNote("train", "tent"));
  await d.waitForText("Partly reverted");
});

scenario("a revert keeps unsaved text, and asks before it overwrites an edited hunk", options, async (d) => {
  await runTurn(d);
  await d.openNote("Plan.md");
  await d.editor.fillText(formatNote("bus", "hotel", "Mine."));
  await getHunkButton(d, "Revert", 7).dblclick();
  await waitForNote(d, formatNote("bus", "tent", "Mine."));
  await d.waitForText("Edited since");

  await getHunkButton(d, "Revert", 3).click();
  await d.dialog.getByText("These lines have changed since").waitFor();
  await waitForWords(d.dialog, ["bus", "ferry"]);
  assert.equal(await d.button("Revert 0 changes", d.dialog).isDisabled(), true);
  await d.dialog.getByLabel("Revert Plan.md").check();
  await d.button("Revert 1 change", d.dialog).click();
  await waitForNote(d, formatNote("ferry", "tent", "Mine."));
  await d.button("Redo").click();
  await d.button("Redo 1 file", d.dialog).click();
  await waitForNote(d, formatNote("bus", "tent", "Mine."));
});

scenario("each kind of file is reverted and redone alone", { ...options, files: { "Plan.md": BEFORE, "Old.md": "moved\n", "Gone.md": "gone\n", "Image.png": "a\0b" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ write: ["Plan.md", AFTER] }, { shell: "mkdir Sub; echo new > Sub/New.md; mv Old.md Moved.md; rm Gone.md; printf 'a\\0c' > Image.png" });
  await d.send("Go");
  await d.button("Allow", d.dialog).click();
  await d.waitForReply("5 files changed");
  d.testEnv.writeFiles({ "Plan.md": formatNote("train", "hotel", "Mine.") });
  const changed = { "Plan.md": formatNote("train", "hotel", "Mine."), "Sub/New.md": "new\n", "Moved.md": "moved\n", "Old.md": undefined, "Gone.md": undefined, "Image.png": "a\0c" };
  const readFiles = (): unknown => Object.fromEntries(Object.keys(changed).map((path) => [path, d.testEnv.readFile(path)]));
  for (const [label, reverted] of Object.entries({
    "Plan.md": { "Plan.md": formatNote("ferry", "tent", "Mine.") },
    "Sub/New.md": { "Sub/New.md": undefined },
    "Old.md → Moved.md": { "Old.md": "moved\n", "Moved.md": undefined },
    "Gone.md": { "Gone.md": "gone\n" },
    "Image.png": { "Image.png": "a\0b" },
  })) {
    await d.button(`Revert ${label}`).click();
    await waitForValue(readFiles, { ...changed, ...reverted });
    await d.button(`Redo ${label}`).click();
    await waitForValue(readFiles, changed);
    await d.button(`Revert ${label}`).waitFor();
  }
  assert.doesNotMatch(await d.page.locator(".gbroker-changes-head").first().innerText(), /undone/i);
});

scenario("the undo dialog follows its files, and a tick never applies to unseen text", options, async (d) => {
  await runTurn(d);
  await d.openNote("Plan.md");
  await d.button("Undo").click();
  await d.button("Undo 1 file", d.dialog).waitFor();
  d.testEnv.writeFiles({ "Plan.md": `${AFTER}Synced.\n` });
  await d.page.evaluate(() => window.host.reloadNote());
  await d.dialog.getByText("this list was updated").waitFor();
  await d.dialog.locator("del").getByText("Synced.").waitFor();
  await d.button("Undo 0 files", d.dialog).waitFor();

  await d.dialog.getByLabel("Undo Plan.md").check();
  d.testEnv.writeFiles({ "Plan.md": `${AFTER}Unseen.\n` }); // without a vault event
  await d.button("Undo 1 file", d.dialog).click();
  await d.dialog.locator("del").getByText("Unseen.").waitFor();
  assert.equal(d.testEnv.readFile("Plan.md"), `${AFTER}Unseen.\n`);
  await d.dialog.getByLabel("Undo Plan.md").check();
  await d.button("Undo 1 file", d.dialog).click();
  await waitForNote(d, BEFORE);
});

scenario("a fork in a second tab shows a hunk that was reverted in the original, and its model is told", options, async (d) => {
  await runTurn(d);
  await d.send("/fork");
  const reply = d.page.getByRole("log").getByText("goes back to the original");
  const resumeCommand = /\/resume \S+/.exec(await reply.innerText())?.[0] ?? "";
  await d.button("Start a new chat").click();
  await d.send(resumeCommand);
  await expandNote(d);
  await getHunkButton(d, "Revert", 3).click();
  await waitForNote(d, formatNote("ferry", "hotel"));

  await d.page.getByText("Go (fork)", { exact: true }).first().click();
  await getHunkButton(d, "Revert", 7).waitFor({ state: "detached" });
  await expandNote(d);
  await getHunkButton(d, "Redo", 3).waitFor();
  await d.testEnv.enqueueSteps({ text: "Noted." });
  await d.send("And now?");
  await d.waitForReply("Noted.");
  assert.match((await d.testEnv.getRequests()).at(-1) ?? "", /the user undid some of your changes/);
});
