import type { Browser } from "playwright-core";
import { Desktop } from "./desktop";

const NOTE_BYTES = 1_000_000;

/** Runs `work` and returns the main thread's tasks, with their CPU time in milliseconds. */
type TaskRecorder = (browser: Browser, d: Desktop, work: () => Promise<void>) => Promise<{ cpu: number }[]>;

/** Clicks the first match of `selector` once it is enabled. Playwright's locators would search the page on the measured thread. */
function clickWhenEnabled(d: Desktop, selector: string, text = ""): Promise<void> {
  return d.page.evaluate(
    async ([query, prefix]) => {
      for (;;) {
        const el = [...document.querySelectorAll<HTMLElement>(query)].find((match) => match.textContent.startsWith(prefix) && !match.matches(":disabled"));
        if (el) return el.click();
        await sleep(100);
      }
    },
    [selector, text] as const,
  );
}

/** Expands the diff within `selector` to its end, and scrolls through it. */
function readDiff(d: Desktop, selector: string): Promise<void> {
  return d.page.evaluate(async (query) => {
    while (document.querySelector(`${query} .gbroker-diff-words`) === null) await sleep(100);
    const diff = document.body.find(`${query} .gbroker-diff`);
    for (let count = 0; count !== diff.childElementCount; await sleep(500)) {
      count = diff.childElementCount;
      if (diff.lastElementChild instanceof HTMLButtonElement) diff.lastElementChild.click();
    }
    for (const index of [diff.childElementCount >> 1, diff.childElementCount - 1]) {
      diff.children[index]?.scrollIntoView();
      await sleep(200);
    }
  }, selector);
}

/**
 * Returns the longest main-thread task in CPU time while the diff of a 1 MB note is shown in an approval, in the
 * turn's changes and in the undo dialog. The note is in paragraphs, and then one line.
 */
export async function measureLargeDiffs(browser: Browser, recordTasks: TaskRecorder): Promise<{ diffParagraphsCPU: number; diffOneLineCPU: number }> {
  const measureDiff = async (separator: string): Promise<number> => {
    const paragraphs = Array.from({ length: NOTE_BYTES / 500 }, (_, index) => `Paragraph ${index} is old. ${"It has more words. ".repeat(26)}`.slice(0, 498));
    const before = paragraphs.join(separator);
    const d = await Desktop.start(browser, { provider: "anthropic", files: { "Large.md": before } });
    try {
      await d.openChat();
      // Every third paragraph changes, so that no unchanged run is long enough to be elided.
      await d.testEnv.enqueueSteps({ write: ["Large.md", paragraphs.map((text, index) => (index % 3 === 0 ? text.replace("old", "new") : text)).join(separator)], piece: NOTE_BYTES });
      await d.input.fill("Go");
      const tasks = await recordTasks(browser, d, async () => {
        await d.page.keyboard.press("Enter");
        await readDiff(d, ".modal");
        await clickWhenEnabled(d, ".modal-button-container button", "Allow");
        await clickWhenEnabled(d, ".is-changes summary");
        await readDiff(d, ".is-changes");
        await clickWhenEnabled(d, ".gbroker-changes-head > button");
        await readDiff(d, ".modal");
      });
      return tasks.reduce((longest, { cpu }) => Math.max(longest, cpu), 0);
    } finally {
      await d.close();
    }
  };
  return { diffParagraphsCPU: await measureDiff("\n\n"), diffOneLineCPU: await measureDiff(" ") };
}
