import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { phoneScenario, waitForValue } from "./suite";

const NOTE_COUNT = 450;
const names = Array.from({ length: NOTE_COUNT }, (_, index) => `Notes/${1000 + index}.md`);
const files = Object.fromEntries(names.map((name) => [name, "original\n"]));

phoneScenario("a large undo lists a page of files, shows its progress, and restores the unlisted files", { provider: "anthropic", mode: "safe", files }, async (phone) => {
  const { testEnv, page, dialog } = phone;
  await phone.openChat();
  await testEnv.enqueueSteps({ shell: 'for note in Notes/*; do echo edited >> "$note"; done' });
  await phone.send("Edit every note");
  await phone.button("Allow", dialog).tap();
  await phone.waitForReply("450 files changed");
  assert.equal(await page.locator(".gbroker-change-row").count(), 100);
  // These marks move the button. Chromium counts a repeated tap as a double tap, which a button ignores.
  await waitForValue(() => page.getByText("Not synced to this device yet").count(), 100);
  await phone.button("Show more").tap();
  await phone.waitForText("And 250 more.");
  assert.equal(await page.getByRole("button", { name: /^Revert Notes/ }).count(), 200);

  testEnv.writeFiles({ "Notes/1449.md": "typed\n" });
  await phone.button("Undo").tap();
  await dialog.getByText("250 more", { exact: true }).waitFor();
  assert.match(await dialog.locator(".gbroker-undo-row").first().innerText(), /1449\.md[^]*has changed since/);
  await dialog.getByRole("checkbox", { name: "Undo the files that are not listed" }).uncheck();
  await phone.button("Undo 199 files", dialog).waitFor();
  await dialog.getByRole("checkbox", { name: "Undo the files that are not listed" }).check();
  await phone.button("Show more", dialog).tap();
  await dialog.getByRole("checkbox", { name: "Undo Notes/1300.md" }).uncheck();
  await dialog.getByText("50 more", { exact: true }).waitFor();
  assert.equal(await page.getByRole("progressbar", { name: "Restoring files" }).count(), 0);

  // With a named pipe as the store's tree, the undo waits before its first step until the pipe is opened.
  const treePath = join(testEnv.root, readdirSync(testEnv.root, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith("/undo/tree")) ?? "");
  rmSync(treePath);
  execFileSync("mkfifo", [treePath]);
  await phone.button("Undo 448 files", dialog).tap();
  await waitForValue(() => dialog.getByRole("progressbar", { name: "Restoring files" }).getAttribute("aria-valuetext"), "0 of 448");
  await page.screenshot({ path: "screenshots/undo-progress-dialog.png" });
  await phone.button("Close", dialog.locator(".modal-button-container")).tap();
  await page.locator(".gbroker").getByRole("progressbar", { name: "Restoring files" }).waitFor();
  await page.screenshot({ path: "screenshots/undo-progress-panel.png" });
  await writeFile(treePath, "");

  await phone.waitForText("448 files restored");
  assert.equal(await page.getByRole("progressbar", { name: "Restoring files" }).count(), 0);
  assert.deepEqual(
    names.filter((name) => testEnv.readFile(name) !== "original\n").map((name) => [name, testEnv.readFile(name)]),
    [["Notes/1300.md", "original\nedited\n"], ["Notes/1449.md", "typed\n"]],
  );
});
