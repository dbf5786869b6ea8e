import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import { Explorer } from "./explorer";
import { waitForValue, scenario } from "./suite";

const options = { provider: "anthropic", files: { "Journal/Health.md": "The dosage is 40 mg.\n", "Thesis.md": "Draft.\n" } };
const getRow = (d: Desktop, key: string): Locator => d.page.locator(`[data-key="${key}"]`);
const getSetting = (d: Desktop, key: string): string => d.testEnv.runBroker("config", "get", "--vault", ".", key).trim();

async function submitEntry(d: Desktop, key: string, entry: string): Promise<void> {
  await getRow(d, key).getByRole("textbox").fill(entry);
  await getRow(d, key).getByRole("button", { name: "Add", exact: true }).click();
}

scenario("a path that matches nothing is questioned, with suggestions, and never shown as protection", options, async (d) => {
  await d.openChat();
  await d.openSettings("Security");
  await submitEntry(d, "private_paths", "Health");
  await d.dialog.getByText("protects nothing").waitFor();
  assert.equal(getSetting(d, "private_paths"), "");
  await d.button("Journal/Health.md", d.dialog).click();
  await d.button("Remove Journal/Health.md").waitFor();

  await submitEntry(d, "custom_paths", "[[Thesis]]");
  await d.button("Thesis.md", d.dialog).click();
  await waitForValue(() => getSetting(d, "custom_paths"), "Thesis.md");

  await submitEntry(d, "private_paths", "Jurnal/");
  await d.button("Journal/", d.dialog).waitFor();
  await d.button("Add as typed", d.dialog).click();
  await waitForValue(() => getRow(d, "private_paths").locator(".gbroker-chip").allTextContents(), ["Journal/Health.md", "Jurnal/Matches nothing"]);
});

scenario("a key or a path that was typed is saved, or asked about, on leaving the page", options, async (d) => {
  await d.openChat();
  await d.openSettings("Providers");
  await getRow(d, "key.openai").getByLabel("API key").fill("dummy-typed-key");
  await d.openSettings("Security");
  await waitForValue(() => d.testEnv.readFile("../home/gryphon/config/keys/keys.json")?.includes("dummy-typed-key"), true);
  await getRow(d, "private_paths").getByRole("textbox").fill("Journal/");
  await getRow(d, "custom_paths").getByRole("textbox").fill("Thesys");
  await getRow(d, "custom_commands").getByRole("textbox").fill("(unclosed");
  await d.page.keyboard.press("Escape");
  const [pathButton, patternButton] = [d.button("Thesis.md"), d.button("\\(unclosed")];
  await Promise.all([pathButton.waitFor(), patternButton.waitFor()]);
  await d.dialog.locator(".mod-cta").click();
  await d.dialog.locator(".mod-cta").click();
  await waitForValue(() => ["private_paths", "custom_paths", "custom_commands"].map((key) => getSetting(d, key)), ["Journal/", "Thesis.md", "\\(unclosed"]);
});

scenario("a private directory that has disappeared stops the turn until the user has decided", options, async (d) => {
  const { vault } = d.testEnv.paths;
  d.testEnv.runBroker("rules", "add", "--vault", ".", "private", "Journal/");
  await d.openChat();
  cpSync(join(vault, "Journal"), join(vault, "Life/Journal"), { recursive: true });
  rmSync(join(vault, "Journal"), { recursive: true });
  await d.send("Hello");
  await d.page.getByRole("button", { name: "It is now Life/Journal/" }).click();
  await d.waitForText("These never reach a model");
  assert.equal(getSetting(d, "private_paths"), "Journal/\nLife/Journal/");
  await d.send("Hello");
  await d.waitForReply("done");
});

const UNUSUAL_NAMES = ["5* [draft] {a,b}?.md", " leading space.md", "Cafe\u0301 日記 🙂.md", "Shot 1.02\u202fPM.md"];
const menuOptions = { provider: "anthropic", files: { ...options.files, ...Object.fromEntries(UNUSUAL_NAMES.map((name, i) => [name, `Secret number ${i}.\n`])) } };
const listMarkedPaths = (d: Desktop): Promise<string[]> =>
  d.page.locator("[data-path]:has(> .gbroker-private-mark)").evaluateAll((rows) => rows.map((row) => row.dataset.path ?? ""));

scenario("Make private marks a folder and its notes, survives a restart, and can be reversed", options, async (d) => {
  const explorer = await Explorer.show(d);
  await explorer.getRow("Journal").waitFor();
  assert.equal(d.brokers.size, 0);
  await explorer.pickMenuItem("Journal", "Make private");
  await waitForValue(() => listMarkedPaths(d), ["Journal", "Journal/Health.md"]);
  await explorer.getRow("Journal").getByRole("img", { name: "this vault's rules" }).waitFor();
  await explorer.pickMenuItem("Journal/Health.md", "Why is this private?");
  await d.page.getByText("in the private folder “Journal”").waitFor();

  await d.load();
  await Explorer.show(d);
  await waitForValue(() => listMarkedPaths(d), ["Journal", "Journal/Health.md"]);
  await d.openChat();
  await d.testEnv.enqueueSteps({ read: "Journal/Health.md" }, { text: "It is private." });
  await d.send("Read it");
  await d.waitForReply("It is private.");
  assert.doesNotMatch((await d.testEnv.getRequests()).join(), /40 mg/);

  await explorer.pickMenuItem("Journal", "Stop keeping private…");
  await d.button("Stop keeping private", d.dialog).click();
  await waitForValue(() => listMarkedPaths(d), []);
  await d.testEnv.enqueueSteps({ read: "Journal/Health.md" }, { text: "Now readable." });
  await d.send("Again");
  await d.waitForReply("Now readable.");
  assert.match((await d.testEnv.getRequests()).join(), /40 mg/);
});

scenario("a selection of notes with unusual names becomes private, and nothing else does", menuOptions, async (d) => {
  const explorer = await Explorer.show(d);
  for (const name of UNUSUAL_NAMES) await explorer.getRow(name).click({ modifiers: ["Alt"] });
  await explorer.pickMenuItem(UNUSUAL_NAMES[0] ?? "", "Make private");
  await waitForValue(() => listMarkedPaths(d), UNUSUAL_NAMES.toSorted());
  await d.openChat();
  await d.testEnv.enqueueSteps({ tool: "Grep", input: { pattern: "Secret|Draft", output_mode: "content" } }, { text: "Searched." });
  await d.send("Search");
  await d.waitForReply("Searched.");
  const requests = (await d.testEnv.getRequests()).join();
  assert.match(requests, /Draft\./);
  assert.doesNotMatch(requests, /Secret number/);
});

scenario("marks follow a rename, a sync conflict copy, a change made in a terminal and a broker restart", options, async (d) => {
  await Explorer.show(d);
  await d.openChat();
  d.testEnv.runBroker("rules", "add", "--vault", ".", "private", "Thesis");
  await waitForValue(() => listMarkedPaths(d), ["Thesis.md"]);
  await d.page.evaluate(() => window.host.renameNote("Thesis.md", "Top *.md"));
  await waitForValue(() => listMarkedPaths(d), ["Top *.md"]);
  const copyName = "Top *.sync-conflict-20260101-120000-ABCDEFG.md";
  d.testEnv.writeFiles({ [copyName]: "Draft 2.\n" });
  await waitForValue(() => listMarkedPaths(d), ["Top *.md", copyName]);
  for (const broker of d.brokers.values()) broker.kill("SIGKILL");
  d.testEnv.runBroker("config", "add", "private_paths", "Journal/Health.md");
  await d.page.getByRole("img", { name: "Private in every vault on this device." }).waitFor();
  await d.page.evaluate(() => window.host.unload());
  assert.deepEqual(await listMarkedPaths(d), []);
});

scenario("the command makes the open note private and reverses it by keyboard", options, async (d) => {
  const command = "Make the current note private, or stop keeping it private";
  await d.openNote("Thesis.md");
  await d.command(command);
  await waitForValue(() => getSetting(d, "private_paths"), "Thesis.md");
  await d.command(command);
  await d.button("Cancel", d.dialog).press("Shift+Tab");
  await d.page.keyboard.press("Enter");
  await waitForValue(() => getSetting(d, "private_paths"), "");
});
