// Prints the plugin's figures, in milliseconds, as one line of JSON for scripts/bench.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Browser } from "playwright-core";
import { measureLargeDiffs } from "./bench-diff";
import { Desktop, launchChromium } from "./desktop";
import { InlineBox } from "./inline-box";
import { longReply } from "./samples";
import type { Step } from "./test-env";

const ROUNDS = 9;
/** The time in which a user types a short instruction, and the provider starts. */
const TYPING_DURATION_MS = 3000;
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

/** From the click in the history to the frame that shows the last message. */
async function open(d: Desktop, messages: number): Promise<number> {
  await d.button("Search chats").click();
  return d.dialog.getByText(`A chat of ${messages} messages`).evaluate(async (hit: HTMLElement, last) => {
    const start = performance.now();
    hit.click();
    do await new Promise((painted) => window.requestAnimationFrame(painted));
    while (!document.body.find(".gbroker-scroller").textContent.includes(last));
    return performance.now() - start;
  }, `Message ${messages}.`);
}

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  dur?: number;
  tdur?: number;
  args?: { name?: string };
}

/** The tasks of the page's main thread, by the clock and in CPU time. */
async function tasksDuring(browser: Browser, d: Desktop, work: () => Promise<void>): Promise<{ wall: number; cpu: number }[]> {
  await browser.startTracing(d.page, { categories: ["toplevel"] });
  await work();
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString()) as { traceEvents: TraceEvent[] };
  const main = new Set(traceEvents.filter((event) => event.args?.name === "CrRendererMain").map(({ pid, tid }) => `${pid}/${tid}`));
  const tasks = traceEvents.filter(({ name, pid, tid }) => name === "ThreadControllerImpl::RunTask" && main.has(`${pid}/${tid}`));
  if (tasks.length === 0) throw new Error("The trace holds no task of the main thread.");
  return tasks.map(({ dur = 0, tdur = 0 }) => ({ wall: dur / 1000, cpu: tdur / 1000 }));
}

/** Main-thread CPU time per keystroke. */
async function typing(browser: Browser, d: Desktop): Promise<number> {
  const text = "The quick brown fox jumps over the dog";
  await d.input.focus();
  const tasks = await tasksDuring(browser, d, () => d.page.keyboard.type(text, { delay: 20 }));
  await d.input.fill("");
  return tasks.reduce((sum, task) => sum + task.cpu, 0) / text.length;
}

/** The longest task in CPU time, from opening an inline edit of all of `note` until its result is accepted. */
async function measureInlineEdit(browser: Browser, d: Desktop, note: string, reply: Step): Promise<number> {
  d.testEnv.writeFiles({ "Large.md": note });
  await d.openNote("Large.md");
  await d.editor.selectText();
  await d.testEnv.enqueueSteps(reply);
  const tasks = await tasksDuring(browser, d, async () => {
    await d.command("Edit with AI");
    await d.page.keyboard.insertText("Go");
    await d.page.keyboard.press("Enter");
    await d.page.evaluate(async () => {
      while (document.querySelector<HTMLTextAreaElement>(".gbroker-inline textarea")?.value !== "") {
        const error = document.querySelector(".gbroker-inline .gbroker-error");
        if (error) throw new Error(error.textContent);
        await sleep(200);
      }
      const scroller = document.body.find(".cm-scroller");
      for (const fraction of [0.5, 1, 0]) {
        scroller.scrollTop = fraction * scroller.scrollHeight;
        await sleep(200);
      }
    });
    await d.page.keyboard.press("Enter");
    await pause(300);
  });
  assert.ok((await d.editor.getText()) === reply.text, "The accepted note differs from the reply.");
  return tasks.reduce((most, task) => Math.max(most, task.cpu), 0);
}

/** From Enter in the focused input to the end of the frame that shows `text` in an element matching `selector`. */
async function measureFirstText(d: Desktop, selector: string, text: string): Promise<number> {
  await d.testEnv.enqueueSteps({ text: `${text} and so on`, piece: text.length + 1, delayMS: 200 });
  await d.page.keyboard.insertText("Go");
  await pause(TYPING_DURATION_MS);
  const measurement = await d.page.evaluateHandle(
    ([targets, expected]) => ({
      duration: new Promise<number>((resolve) => {
        let startTime = NaN;
        window.addEventListener("keydown", () => (startTime = performance.now()), { capture: true, once: true });
        const observer = new MutationObserver(() => {
          if (!document.body.findAll(targets).some((el) => el.textContent.includes(expected))) return;
          observer.disconnect();
          window.setTimeout(() => resolve(performance.now() - startTime));
        });
        observer.observe(document.body, { childList: true, characterData: true, subtree: true });
      }),
    }),
    [selector, text] as const,
  );
  await d.page.keyboard.press("Enter");
  return measurement.evaluate(({ duration }) => duration);
}

/** Alternates turns of one chat with new inline edits. The first round, which starts the chat's agent, is not counted. */
async function compareFirstText(browser: Browser, provider: string): Promise<{ chat: number; inline: number }> {
  const d = await Desktop.start(browser, { provider, files: { "Plan.md": "Book the ferry.\n" } });
  try {
    const [box, chatTimes, inlineTimes] = [new InlineBox(d), [] as number[], [] as number[]];
    await d.openNote("Plan.md");
    await d.openChat();
    for (let round = 0; round <= ROUNDS; round++) {
      await d.input.focus();
      chatTimes.push(await measureFirstText(d, ".is-reply", `Reply${round}`));
      await d.waitForReply(`Reply${round} and so on`);
      await box.openOnSelection("Book");
      inlineTimes.push(await measureFirstText(d, ".cm-content ins", "Reserve"));
      await box.getButton("Reject").click();
    }
    return { chat: median(chatTimes.slice(1)), inline: median(inlineTimes.slice(1)) };
  } finally {
    await d.close();
  }
}

async function measureInlineFigures(browser: Browser): Promise<Record<string, number>> {
  const figures: Record<string, number> = {};
  const d = await Desktop.start(browser, { provider: "anthropic" });
  try {
    const createParagraph = (index: number): string => `Paragraph ${index}. ${"The ferry leaves on Monday from the north pier. ".repeat(10).trim()}`;
    const note = Array.from({ length: 2120 }, (_, index) => createParagraph(index)).join("\n\n");
    figures.inlineFewChangesCPU = await measureInlineEdit(browser, d, note, { text: note.replaceAll(/Paragraph (?=\d*00\.)/g, "Section ") });
    figures.inlineManyChangesCPU = await measureInlineEdit(browser, d, note, { text: note.replaceAll("ferry", "boat").replaceAll("Monday", "Friday").replaceAll("north", "south") });
    figures.inlineStreamingCPU = await measureInlineEdit(browser, d, "Draft", { text: longReply(200 * 1024).text, piece: 20, delayMS: 1 });
  } finally {
    await d.close();
  }
  for (const provider of ["anthropic", "claude"]) {
    const { chat, inline } = await compareFirstText(browser, provider);
    Object.assign(figures, { [`${provider}ChatFirstText`]: chat, [`${provider}InlineFirstText`]: inline });
  }
  return figures;
}

const browser = await launchChromium();
const inlineFigures = await measureInlineFigures(browser);
const diffFigures = await measureLargeDiffs(browser, tasksDuring);
const d = await Desktop.start(browser, { provider: "anthropic", prepare: async (testEnv) => (await testEnv.storeChat(50), testEnv.storeChat(5000)) });
try {
  await d.openChat();
  const times: Record<50 | 5000, number[]> = { 50: [], 5000: [] };
  for (let round = 0; round <= ROUNDS; round++) {
    for (const messages of [50, 5000] as const) {
      times[messages].push(await open(d, messages));
      await d.page.locator('[aria-label="Close chat"]').last().dispatchEvent("click");
      await d.page.getByText("its changes can be undone").waitFor();
    }
  }
  await typing(browser, d); // warms up
  const typingEmpty = await typing(browser, d);
  await open(d, 5000);
  await d.page.getByRole("log").evaluate(async (log) => {
    while (!log.textContent.includes("Message 1.")) {
      log.scrollTop = 0;
      await new Promise((painted) => window.requestAnimationFrame(painted));
    }
  });
  const mounted = await d.page.locator(".gbroker-message").count();
  const typingLong = await typing(browser, d);

  await d.button("Start a new chat").click();
  await d.testEnv.enqueueSteps({ text: longReply(200 * 1024).text, piece: 20, delayMS: 1 });
  await d.input.fill("Go");
  const tasks = await tasksDuring(browser, d, async () => {
    await d.page.keyboard.press("Enter");
    // Playwright's own waiting would search the whole page on the thread that is measured.
    await d.page.evaluate(async () => {
      while (document.querySelector(".is-reply:not(.is-live) .gbroker-section:last-child > :last-child")?.textContent !== "The end.") await sleep(200);
    });
  });
  const figures = {
    openShort: median(times[50].slice(1)),
    openLong: median(times[5000].slice(1)),
    longestTask: tasks.reduce((most, task) => Math.max(most, task.wall), 0),
    longestTaskCPU: tasks.reduce((most, task) => Math.max(most, task.cpu), 0),
    ...inlineFigures,
    ...diffFigures,
    ...{ typingEmpty, typingLong, mounted, bundleBytes: statSync("dist/main.js").size },
  };
  process.stdout.write(`${JSON.stringify(figures)}\n`);
} finally {
  await d.close();
  await browser.close();
}
