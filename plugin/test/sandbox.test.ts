import assert from "node:assert/strict";
import { scenario, waitForValue } from "./suite";

const provider = "anthropic";
const files = { "Inbox/Idea.md": "An idea.\n", "Old/A.md": "a\n", "Old/B.md": "b\n", "remove.sh": 'rm "$(cat "$1")"\n', "a.txt": "Old/A.md", "b.txt": "Old/B.md" };

scenario("an allow rule is saved from an approval, labels later calls, and is managed in the settings", { provider, files }, async (d) => {
  const getRules = (): string => d.testEnv.runBroker("config", "get", "allow_rules");
  await d.openChat();
  await d.testEnv.enqueueSteps({ write: ["Inbox/One.md", "1\n"] }, { write: ["Inbox/Two.md", "2\n"] }, { text: "Both written." });
  await d.send("Write");
  const ruleCheckbox = d.dialog.getByLabel("Always allow on this device: edits below Inbox/");
  const rememberCheckbox = d.dialog.getByLabel("Remember for this session");
  await rememberCheckbox.check();
  await ruleCheckbox.check();
  assert.equal(await rememberCheckbox.isChecked(), false);
  await d.button("Allow", d.dialog).click();
  await d.waitForReply("Both written.");
  assert.equal(d.testEnv.readFile("Inbox/Two.md"), "2\n");
  await d.page.locator(".is-tool", { hasText: "Two.md" }).getByText("Allow rule", { exact: true }).click();
  await d.waitForText(/allow rule covers edits below Inbox\//);

  await d.openSettings("Security");
  const field = d.page.locator('[data-key="allow_rules"]');
  const input = field.getByRole("textbox");
  await input.fill("everything");
  await field.getByRole("alert").filter({ hasText: /\S/ }).waitFor();
  await input.fill("script remove.sh");
  await input.press("Enter");
  await field.getByText(/This vault · script remove\.sh.*sha256=/).waitFor();
  await d.button("Remove edit Inbox/", field).click();
  await field.getByText("Edits below Inbox/").waitFor({ state: "detached" });
  await input.fill("command git");
  d.testEnv.writeFiles({ "remove.sh": "true\n" });
  await d.openSettings("General");
  await d.openSettings("Security");
  await field.locator(".gbroker-caution").getByText(/changed/).waitFor();
  assert.match(getRules(), /remove\.sh/);
  assert.doesNotMatch(getRules(), /Inbox|command git/);
  await d.openSettings("Records");
  await d.dialog.getByRole("textbox").fill("Inbox");
  await waitForValue(() => d.dialog.locator(".gbroker-badge").allInnerTexts(), ["Removed", "Allowed", "Allowed", "Added"]);
  await d.dialog.getByText("An allow rule covers edits below Inbox/").waitFor();
});

scenario("a denial's message reaches the model, and typing it disables Allow", { provider, files }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "rm -r Old" }, { text: "Understood." });
  await d.send("Tidy up");
  const input = d.dialog.getByLabel("Tell the model why");
  await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
  const isAllowDisabled = await input.evaluate((el) => el.dispatchEvent(new KeyboardEvent("keydown", { key: "y", bubbles: true, cancelable: true })) && document.body.find(".modal button").hasAttribute("disabled"));
  assert.equal(isAllowDisabled, true);
  await input.pressSequentially("Move it to Archive");
  await input.press("Enter");
  await d.waitForReply("Understood.");
  assert.match((await d.testEnv.getRequests()).at(-1) ?? "", /Move it to Archive/);
  assert.equal(d.testEnv.readFile("Old/A.md"), "a\n");
  await d.page.getByRole("log").getByText("Denied", { exact: true }).click();
  await d.waitForText("Your message: Move it to Archive");
});

scenario("in the mode auto a script runs unasked, and its deletion is reverted by closing the review or kept", { mode: "auto", files }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "sh remove.sh a.txt" }, { shell: "sh ./remove.sh b.txt" }, { text: "Tidied." });
  await d.send("Tidy up");
  await d.dialog.getByText("Keep these changes?").waitFor();
  assert.match(await d.dialog.innerText(), /Old\/A\.md/);
  assert.deepEqual(await d.dialog.getByRole("button").allInnerTexts(), ["Keep", "Revert"]);
  await d.page.keyboard.press("Escape");
  await d.dialog.getByText("Old/B.md").first().waitFor();
  await d.button("Keep", d.dialog).click();
  await d.waitForReply("Tidied.");
  assert.deepEqual([d.testEnv.readFile("Old/A.md"), d.testEnv.readFile("Old/B.md")], ["a\n", undefined]);
});

scenario("a background job's deletion is reviewed at the end of the turn", { provider, mode: "auto", files: { ...files, "job.sh": "sleep 1; rm Old/A.md; sleep 600\n" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "sh job.sh >/dev/null 2>&1 &" }, { text: "Started. ".repeat(40), delayMS: 100 });
  await d.send("Start the job");
  await d.dialog.getByText("Keep these changes?").waitFor();
  await d.button("Revert", d.dialog).click();
  await d.waitForReply("Started.");
  assert.equal(d.testEnv.readFile("Old/A.md"), "a\n");
});

scenario("the panel explains the sandbox state, and without the sandbox the mode auto asks", { provider, mode: "auto" }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ shell: "touch One.md" }, { text: "First." }, { shell: "touch Two.md" }, { text: "Second." });
  await d.send("One");
  await d.waitForReply("First.");
  await d.button("Sandbox on").press("Enter");
  await d.dialog.getByText("Commands cannot read private paths").waitFor();
  await d.button("Close", d.dialog).click();
  await d.openSettings("Security");
  await d.dialog.getByLabel("Sandbox", { exact: true }).selectOption("Off");
  await waitForValue(() => d.testEnv.runBroker("config", "get", "sandbox").trim(), "off");
  await d.page.keyboard.press("Escape");
  await d.send("Two");
  await d.button("Deny", d.dialog).click();
  await d.waitForReply("Second.");
  assert.deepEqual([d.testEnv.readFile("One.md"), d.testEnv.readFile("Two.md")], ["", undefined]);
  assert.match((await d.button("Sandbox off").getAttribute("title")) ?? "", /runs with your permissions/);
  await d.send("/status");
  await d.waitForText(/Sandbox: off/);
});
