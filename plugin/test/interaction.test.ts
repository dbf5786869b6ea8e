import assert from "node:assert/strict";
import { scenario } from "./suite";
import { PLAN_STEP, QUESTION_STEP, createTaskStep } from "./samples";

scenario("interaction: the keyboard answers questions and reviews a plan, and a restart keeps the cards", { provider: "anthropic", mode: "plan" }, async (d) => {
  const { page, testEnv } = d;
  await d.openChat();
  await testEnv.enqueueSteps(QUESTION_STEP, PLAN_STEP, PLAN_STEP, createTaskStep("pending"), { write: ["New.md", "new"] }, createTaskStep("completed"), { text: "Booked." });
  await d.send("Plan the trip");
  await page.getByRole("group", { name: "The model asks" }).and(page.locator(":focus")).waitFor();
  for (const key of ["Enter", "Tab", "ArrowDown", "Enter", "Space", "Tab", "Space", "Tab"]) await page.keyboard.press(key);
  await page.keyboard.type("<b>Whales</b>\n");

  await page.getByRole("textbox", { name: "Comment for the model" }).fill("Add the caves");
  await d.button("Keep planning").press("Enter");
  await d.waitForText("with the comment: Add the caves");
  await page.getByRole("radio", { name: /^Edit freely/ }).press("Space");
  await d.button("Approve").press("Enter");
  await d.waitForReply("Booked.");
  assert.equal(testEnv.readFile("New.md"), "new");
  assert.match((await testEnv.getRequests()).at(-1) ?? "", /Wednesday.*Crater; Caves; .{1,6}b.{1,6}Whales.*Add the caves.*now in safe mode/s);

  for (const isRestarted of [false, true]) {
    if (isRestarted) await d.load().then(() => d.openChat());
    await d.waitForText("<b>Whales</b>");
    await d.button("Mode: Edit freely").waitFor();
    assert.equal(await page.locator(".is-plan").count(), 2);
    assert.deepEqual(await page.locator(".gbroker-tasks li").allTextContents(), ["Done: Book the ferry", "In progress: Find a guide"]);
  }
});

scenario("interaction: Dismiss and Stop close the form", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps(QUESTION_STEP, QUESTION_STEP);
  await d.send("Plan the trip");
  await d.button("Dismiss").click();
  await d.waitForText("Not answered: dismissed");
  await d.button("Dismiss").waitFor();
  await d.button("Stop").click();
  await d.waitForReply("Not answered: the turn was stopped");
  assert.equal(await d.page.locator(".gbroker-form").count(), 0);
});

scenario("interaction: a subagent's calls nest under their parent, live and on replay", { files: { "Note.md": "text" } }, async (d) => {
  await d.openChat();
  const input = { description: "Survey", prompt: "Read it", subagent_type: "general-purpose", run_in_background: false };
  await d.testEnv.enqueueSteps({ tool: "Agent", input }, { read: "Note.md" }, { text: "Found it." }, { text: "Surveyed." });
  await d.send("Delegate");
  await d.waitForReply("Surveyed.");
  const nestedCall = d.page.locator('.is-tool:not([data-depth]) + .is-tool[data-depth="1"]').getByText("Read Note.md");
  await nestedCall.waitFor();
  await d.load();
  await d.openChat();
  await nestedCall.waitFor();
});
