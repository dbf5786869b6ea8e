import assert from "node:assert/strict";
import type { Desktop } from "./desktop";
import { InlineBox } from "./inline-box";
import { NoteEditor } from "./note-editor";
import { scenario, waitForValue } from "./suite";

const SENTENCE = "The ferry leaves on Monday at  **08:15**, from pier 2.";
const EDITED_SENTENCE = SENTENCE.replace("Monday", "Tuesday");
const NOTE = `# Trip 🏝️\n\nFirst line.  \n${SENTENCE}\nLast line.\n`;
const EDITED_NOTE = NOTE.replace("Monday", "Tuesday");
const DIFF = ["-Monday", "+Tuesday"];
const files = { "Plan.md": NOTE, "Other.md": "Another note.\n" };
const options = { provider: "anthropic", files };
const SLOW_REPLY = { text: `Changed ${"word ".repeat(2000)}`, piece: 10, delayMS: 100 };

async function openBox(d: Desktop, selection = SENTENCE): Promise<InlineBox> {
  const box = new InlineBox(d);
  await d.openNote("Plan.md");
  await box.openOnSelection(selection);
  return box;
}

async function getLastRequest(d: Desktop): Promise<string> {
  return (await d.testEnv.getRequests()).at(-1) ?? "";
}

function countScopes(d: Desktop): Promise<number> {
  return d.page.evaluate(() => window.host.countScopes());
}

for (const provider of ["anthropic", "openai", "google", "claude", "codex", "gemini"]) {
  scenario(`on ${provider}, a result changes the note only when accepted, and Ctrl-Z reverts it alone`, { provider, files }, async (d) => {
    const box = new InlineBox(d);
    await d.openNote("Plan.md");
    await d.editor.setCursorAfter("Last line.");
    await d.page.keyboard.type("!");
    await box.openOnSelection(SENTENCE);
    await box.requestResult("Move it one day", EDITED_SENTENCE);
    assert.deepEqual(await box.getDiff(), DIFF);
    assert.equal(await d.editor.getText(), NOTE.replace("Last line.", "Last line.!"));
    const request = await getLastRequest(d);
    assert.ok(request.includes("Move it one day") && request.includes(SENTENCE) && request.includes("Last line.!"));

    await d.page.keyboard.press("Enter");
    assert.equal(await d.editor.getText(), EDITED_NOTE.replace("Last line.", "Last line.!"));
    assert.deepEqual([await box.el.count(), await box.getDiff(), await countScopes(d)], [0, [], 0]);
    await d.page.keyboard.press("Control+z");
    assert.equal(await d.editor.getText(), NOTE.replace("Last line.", "Last line.!"));
    await waitForValue(() => d.testEnv.listProcesses().length, 1); // the broker
  });
}

scenario("the context menu writes at the cursor, and a refinement is accepted by mouse", options, async (d) => {
  const box = new InlineBox(d);
  await d.openNote("Plan.md");
  await d.editor.setCursorAfter("Last line.\n");
  await d.editor.content.dispatchEvent("contextmenu");
  await d.pick("Edit with AI");
  await box.requestResult("Add a list", "- Boots\n- 傘 ☂️");
  await d.testEnv.enqueueSteps({ text: "- Boots\n- 傘 ☂️\n- <b>Map</b>" });
  await box.input.fill("One more");
  await box.getButton("Refine").click();
  await waitForValue(() => box.getDiff(), ["+- Boots\n- 傘 ☂️\n- <b>Map</b>"]);
  assert.match(await getLastRequest(d), /^(?=.*Add a list)(?=.*Boots)(?=.*One more)/s);
  await box.getButton("Accept").click();
  // Typing right after the insertion is a separate step of the history.
  await d.page.keyboard.type("x");
  await d.page.keyboard.press("Control+z");
  assert.equal(await d.editor.getText(), `${NOTE}- Boots\n- 傘 ☂️\n- <b>Map</b>`);
});

scenario("Escape stops a run and keeps the instruction and the earlier result, then rejects", options, async (d) => {
  const box = await openBox(d);
  await box.requestResult("Move it", EDITED_SENTENCE);
  await box.sendInstruction("Longer", SLOW_REPLY);
  await d.page.locator("ins").getByText("word word").waitFor();
  assert.equal(await box.getButton("Accept").count(), 0);
  await assert.rejects(d.command("Accept the inline edit"), /not available/);
  await d.page.keyboard.press("Enter");
  await d.page.keyboard.press("Escape");
  await waitForValue(() => box.getDiff(), DIFF);
  assert.equal(await box.input.inputValue(), "Longer");
  await d.page.keyboard.press("Escape");
  assert.deepEqual([await box.el.count(), await box.getDiff(), await d.editor.getText()], [0, [], NOTE]);
  assert.ok(await d.editor.content.evaluate((el) => el === document.activeElement));

  await d.command("Edit with AI");
  await d.page.keyboard.press("ArrowUp");
  assert.equal(await box.input.inputValue(), "Move it");
  await box.getButton("Cancel").click();
  assert.equal(await box.el.count(), 0);
});

scenario("an input method, a held key and Obsidian's hotkeys do not act on the note", options, async (d) => {
  const box = await openBox(d);
  await d.page.keyboard.type("Move it");
  for (const key of ["Enter", "Escape"]) await box.input.dispatchEvent("keydown", { key, isComposing: true });
  await d.page.keyboard.press("Control+b");
  await d.page.keyboard.press("Shift+Enter");
  assert.deepEqual([await box.input.inputValue(), await d.editor.getText(), await d.testEnv.getRequests()], ["Move it\n", NOTE, []]);
  await d.testEnv.enqueueSteps({ text: EDITED_SENTENCE });
  await d.page.keyboard.press("Control+Enter");
  await box.getButton("Accept").waitFor();
  await box.input.dispatchEvent("keydown", { key: "Enter", repeat: true });
  assert.equal(await d.editor.getText(), NOTE);

  await d.editor.selectText("Last");
  await d.page.keyboard.press("Control+b");
  await d.command("Edit with AI"); // returns to the open edit
  await d.page.keyboard.press("Enter");
  assert.equal(await d.editor.getText(), EDITED_NOTE.replace("Last", "**Last**"));
});

scenario("a skill is picked from the suggestions", { ...options, files: { ...files, "Gryphon/Skills/postpone.md": "---\nname: postpone\ndescription: Moves dates\n---\nAdd one day to each date.\n" } }, async (d) => {
  const box = await openBox(d);
  await box.getButton("Skills").click();
  await d.page.keyboard.press("Escape"); // closes only the list
  await d.page.keyboard.type("postp");
  await box.el.getByRole("option", { name: /postpone.*Moves dates/ }).waitFor();
  await d.page.keyboard.press("Enter");
  assert.equal(await box.input.inputValue(), "/postpone ");
  await box.requestResult("now", EDITED_SENTENCE);
  assert.match(await getLastRequest(d), /Add one day to each date/);
});

scenario("typing, another pane and sync move the range", options, async (d) => {
  const box = await openBox(d);
  await d.page.evaluate(() => window.host.splitPane());
  await box.sendInstruction("Move it", { text: EDITED_SENTENCE, piece: 4, delayMS: 100 });
  await d.editor.setCursorAfter("First line.  \n");
  await d.page.keyboard.type("Start: ");
  await new NoteEditor(d.page, 1).setCursorAfter("pier 2.");
  await d.page.keyboard.type(" End.");
  await box.getButton("Accept").waitFor();
  const syncedNote = `Synced above.\n${await d.editor.getText()}Synced below.\n`;
  d.testEnv.writeFiles({ "Plan.md": syncedNote });
  await d.page.evaluate(() => window.host.reloadNote());
  assert.deepEqual(await box.getDiff(), DIFF);
  await d.command("Accept the inline edit");
  assert.match(syncedNote, /Start: The ferry.*pier 2\. End\./);
  assert.equal(await d.editor.getText(), syncedNote.replace("Monday", "Tuesday"));
});

scenario("a change inside the range is not overwritten, and the result can be copied or run again", options, async (d) => {
  const box = await openBox(d);
  await box.requestResult("Move it", EDITED_SENTENCE);
  await d.editor.setCursorAfter("pier ");
  await d.page.keyboard.type("1");
  await box.el.getByText("The text has changed").waitFor();
  await assert.rejects(d.command("Accept the inline edit"), /not available/);
  await d.page.keyboard.press("Control+z");
  await box.getButton("Accept").waitFor();

  const syncedNote = `Above.\n${NOTE.replace("pier 2", "pier 3")}Below.\n`;
  d.testEnv.writeFiles({ "Plan.md": syncedNote });
  await d.page.evaluate(() => window.host.reloadNote());
  await box.el.locator("ins").getByText("Tuesday").waitFor();
  assert.deepEqual([await box.getButton("Accept").count(), await box.getDiff()], [0, []]);
  await box.getButton("Copy the result").click();
  await waitForValue(() => d.page.evaluate(() => navigator.clipboard.readText()), EDITED_SENTENCE);
  await d.testEnv.enqueueSteps({ text: EDITED_SENTENCE.replace("pier 2", "pier 3") });
  await box.getButton("Try again").click();
  await box.getButton("Accept").click();
  assert.match(await getLastRequest(d), /^(?=.*Move it)(?=.*pier 3)/s);
  assert.equal(await d.editor.getText(), syncedNote.replace("Monday", "Tuesday"));
});

scenario("an edit waits while its pane shows another note, which can have an edit of its own", options, async (d) => {
  const box = await openBox(d);
  await box.sendInstruction("Move it", { text: EDITED_SENTENCE, piece: 4, delayMS: 50 });
  await waitForValue(async () => (await d.testEnv.getRequests()).length, 1);
  await d.openNote("Other.md");
  await d.page.getByText("open “Plan” again").waitFor();
  assert.deepEqual([await box.el.count(), await box.getDiff(), await countScopes(d)], [0, [], 0]);
  await box.openOnSelection("Another");
  await d.page.keyboard.type("Half typed");

  d.testEnv.writeFiles({ "Plan.md": `New top.\n${NOTE}` });
  await d.page.evaluate(() => window.host.renameNote("Plan.md", "Renamed.md"));
  await d.openNote("Renamed.md");
  await box.getButton("Accept").click();
  assert.equal(await d.editor.getText(), `New top.\n${EDITED_NOTE}`);
  await d.openNote("Other.md");
  await waitForValue(() => box.input.inputValue(), "Half typed");
  assert.equal(await d.editor.getText(), files["Other.md"]);
});

scenario("a private note is refused when the box opens, also if it becomes private later", { ...options, prepare: (testEnv) => testEnv.runBroker("rules", "add", "private", "Plan.md") }, async (d) => {
  const box = await openBox(d);
  await box.el.getByRole("alert").getByText("private").waitFor();
  await box.sendInstruction("Move it", { text: EDITED_SENTENCE });
  await box.getButton("Try again").click();
  await box.getButton("Cancel").click();

  await d.openNote("Other.md");
  await box.openOnSelection();
  await box.el.getByText("Anthropic").waitFor();
  d.testEnv.runBroker("rules", "add", "private", "Other.md");
  await box.sendInstruction("Shorten", { text: "Note." });
  await box.el.getByRole("alert").getByText("private").waitFor();
  assert.deepEqual(await d.testEnv.getRequests(), []);
});

scenario("an error or a broker crash keeps the instruction and the result", options, async (d) => {
  const killBroker = async (): Promise<void> => {
    const [brokerId] = d.brokers.keys();
    d.brokers.get(brokerId ?? -1)?.kill("SIGKILL");
    await waitForValue(() => [...d.brokers.keys()].some((id) => id !== brokerId), true);
  };
  const box = await openBox(d);
  await box.sendInstruction("Move it", { status: 401 });
  await box.el.getByRole("alert").getByText(/key/i).first().waitFor();
  await d.testEnv.enqueueSteps(SLOW_REPLY);
  await box.getButton("Try again").click();
  await d.page.locator("ins").getByText("word word").waitFor();
  await killBroker();
  await box.el.getByRole("alert").getByText("stopped").waitFor();
  assert.deepEqual([await box.input.inputValue(), await box.getDiff()], ["Move it", []]);
  await box.requestResult("", EDITED_SENTENCE);

  await killBroker();
  assert.deepEqual(await box.getDiff(), DIFF);
  await box.requestResult("And pier 3", EDITED_SENTENCE.replace("pier 2", "pier 3"));
  assert.match(await getLastRequest(d), /Move it.*And pier 3/s);
  await d.page.keyboard.press("Enter");
  assert.equal(await d.editor.getText(), EDITED_NOTE.replace("pier 2", "pier 3"));
});

scenario("a missing broker leads to the setup, and the edit runs once it is installed", { ...options, installed: false }, async (d) => {
  const box = await openBox(d);
  await box.getButton("Set up Gryphon").waitFor();
  d.installBroker();
  await box.requestResult("Move it", EDITED_SENTENCE);
});

scenario("unloading the plugin during a run leaves the note, and no process", { ...options, provider: "claude" }, async (d) => {
  const box = await openBox(d);
  await box.sendInstruction("Longer", SLOW_REPLY);
  await d.page.locator("ins").getByText("word word").waitFor();
  await d.page.evaluate(() => window.host.unload());
  await waitForValue(() => d.testEnv.listProcesses(), []);
  assert.deepEqual([await box.el.count(), await box.getDiff(), await countScopes(d), await d.editor.getText()], [0, [], 0, NOTE]);
  assert.equal(await d.page.locator(".notice").count(), 0);
});

scenario("a change in a rendered table is shown in the box", { ...options, files: { "Plan.md": `Costs:\n\n| Day | Cost |\n|-|-|\n| Monday | 28 |\n\nEnd.\n` } }, async (d) => {
  await d.page.evaluate(() => window.host.enableLivePreview());
  const box = await openBox(d, "Monday");
  await box.requestResult("Move it", "Tuesday");
  assert.deepEqual([await box.getDiff(), await box.el.locator("del, ins").allTextContents()], [[], ["Monday", "Tuesday"]]);
  await d.page.keyboard.press("Enter");
  assert.match(await d.editor.getText(), /\n\| Tuesday \| 28 \|\n/);
});

scenario("the box works in a pop-out window", options, async (d) => {
  await openBox(d);
  const [popout] = await Promise.all([d.page.waitForEvent("popup"), d.page.evaluate(() => window.host.popOut("note"))]);
  const box = new InlineBox(d, popout);
  await d.command("Edit with AI");
  await box.requestResult("Move it", EDITED_SENTENCE);
  assert.deepEqual(await box.getDiff(), DIFF);
  await popout.keyboard.press("Escape");
  assert.equal(await box.el.count(), 0);
});

scenario("in a long note the box stays in view, and thousands of changes are one step of the history", options, async (d) => {
  const note = Array.from({ length: 3000 }, (_, index) => `Line ${index} on Monday, שלום 🙂.`).join("\n");
  const editedNote = note.replaceAll("Monday", "Tuesday");
  d.testEnv.writeFiles({ "Plan.md": note });
  const box = await openBox(d, note);
  await box.requestResult("Move all", editedNote);
  await box.el.getByText("3,000 changes").waitFor();
  await d.page.locator(".cm-scroller").evaluate((el) => (el.scrollTop = el.scrollHeight / 2));
  await waitForValue(async () => /Line 1[45]\d\d on MondayTuesday/.test(await d.editor.content.innerText()), true);
  await waitForValue(async () => ((await box.el.boundingBox())?.y ?? -1) > 0, true);
  await d.page.keyboard.press("Enter");
  assert.ok((await d.editor.getText()) === editedNote);
  await d.page.keyboard.press("Control+z");
  assert.ok((await d.editor.getText()) === note);
});

scenario("added text that would execute is neutralized with a notice, and the user's own is kept", { ...options, files: { "Plan.md": "Total: `$= dv.pages().length`\n" } }, async (d) => {
  const ownText = "Total: `$= dv.pages().length`";
  const box = await openBox(d, ownText);
  await box.requestResult("Add a script", `${ownText}\n\n\`\`\`dataviewjs\nrun()\n\`\`\``);
  await box.el.locator(".gbroker-caution").waitFor();
  await d.page.keyboard.press("Enter");
  const text = await d.editor.getText();
  assert.ok(text.startsWith(`${ownText}\n`) && text.includes("run()"));
  assert.doesNotMatch(text, /```dataviewjs/);
});
