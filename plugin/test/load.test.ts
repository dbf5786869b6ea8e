import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { longReply } from "./samples";
import { scenario } from "./suite";
import type { TestEnv } from "./test-env";

const PIECE = 20;

scenario("200 KB in pieces of 20 bytes is drawn in batches, and Stop ends it midway", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  const { text } = longReply(200 * 1024);
  await d.testEnv.enqueueSteps({ text, piece: PIECE, delayMS: 1 }, { text: text.replace("The end.", "Never reached."), piece: PIECE, delayMS: 20 });
  const watch = await d.page.locator("[role=log]").evaluateHandle((log) => {
    const seen = { draws: 0, first: null as Element | null };
    new MutationObserver(() => {
      seen.draws++;
      seen.first ??= log.querySelector(".gbroker-block:nth-last-child(n + 4)");
    }).observe(log, { childList: true, subtree: true, characterData: true });
    return seen;
  });
  await d.send("Go");
  await d.page.waitForFunction(() => document.querySelector(".is-reply:not(.is-live)")?.textContent.includes("The end."), null, { polling: 500, timeout: 180_000 });
  const { draws, kept } = await watch.evaluate(({ draws, first }) => ({ draws, kept: first?.isConnected }));
  assert.ok(draws < text.length / PIECE / 2, `${draws} draws`);
  assert.equal(kept, true);

  await d.send("Again");
  await d.page.locator(".is-live tbody tr").nth(5).waitFor();
  await d.button("Stop").click();
  await d.page.locator(".is-live").waitFor({ state: "detached" });
  assert.doesNotMatch(await d.page.getByRole("log").evaluate((log) => log.textContent), /Never reached/);
});

/** Spoils the hash that makes Codex trust the hook, which it then skips without a word. */
function codexSkipsTheHook(testEnv: TestEnv): void {
  const real = realpathSync(join(testEnv.paths.path, "codex"));
  const script = `[ "$1" = --version ] && exec "${real}" "$@"\nwhile read -r line; do printf '%s\\n' "$line" | sed 's/sha256:/sha256:0/g'; done | "${real}" "$@"`;
  testEnv.writeFiles({ codex: `#!/bin/sh\n${script}\n` }, testEnv.paths.path);
}

scenario("a CLI that skips the hook is stopped, and never shown as guarded", { provider: "codex", prepare: codexSkipsTheHook }, async (d) => {
  const watch = await d.page.evaluateHandle(() => {
    const seen = { verified: false };
    new MutationObserver(() => (seen.verified ||= document.body.textContent.includes("Protection on"))).observe(document.body, { childList: true, subtree: true });
    return seen;
  });
  await d.openChat();
  await d.send("Go");
  await d.waitForReply("hook is not active");
  await d.page.getByText("Waiting for a message").waitFor();
  assert.deepEqual([await watch.evaluate((seen) => seen.verified), await d.testEnv.getRequests()], [false, []]);
});
