import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import type { TestEnv } from "./test-env";

/** The key that the scripted model rejects. */
export const BAD_KEY = "scripted-bad-key";

/** Removes the CLIs and the API keys. The base URLs still name the scripted model. */
export function removeProviders(testEnv: TestEnv): void {
  for (const name of ["claude", "codex", "gemini"]) rmSync(join(testEnv.paths.path, name));
  for (const name of Object.keys(testEnv.env).filter((key) => key.endsWith("_API_KEY"))) delete testEnv.env[name];
  testEnv.env.PATH = testEnv.paths.path;
}

let isReleaseBuilt = false;

/** Returns the path of the release archive that the screen names. It builds this computer's archive once. */
export async function getNamedArchive(d: Desktop): Promise<string> {
  if (!isReleaseBuilt) execFileSync("go", ["run", "./scripts/dist", "-trimpath=false", "host"], { cwd: "..", stdio: "pipe" });
  isReleaseBuilt = true;
  return resolve("../dist", await d.page.locator(".gbroker-steps strong").innerText());
}

export function unpackArchive(archive: string, directory: string): void {
  mkdirSync(directory, { recursive: true });
  execFileSync("tar", ["-xzf", archive, "-C", directory]);
}

/** Moves the focus to `target` with Tab or Shift+Tab alone. */
export async function tabToControl(d: Desktop, target: Locator): Promise<void> {
  await target.waitFor();
  for (let pressCount = 0; pressCount < 40; pressCount++) {
    const key = await target.evaluate((el) => {
      const focused = document.activeElement ?? document.body;
      if (focused === el) return undefined;
      return focused.compareDocumentPosition(el) & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
    });
    if (key === undefined) return;
    await d.page.keyboard.press(key);
  }
  assert.fail(`Tab does not reach ${String(target)}`);
}

export async function pressButton(d: Desktop, name: string): Promise<void> {
  await tabToControl(d, d.button(name));
  await d.page.keyboard.press("Enter");
}
