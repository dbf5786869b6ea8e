import type { Words } from "../broker/protocol";
import { createButton } from "./buttons";

const FIRST_BATCH_ROW_COUNT = 400;
/** The ratio between consecutive batch sizes, so that a few clicks reach the end of any diff. */
const BATCH_GROWTH = 10;
/** A longer line is split into several rows, since the browser lays out a row in one task. */
const MAX_ROW_LENGTH = 2000;
/** The characters rendered per animation frame. A row counts as ROW_OVERHEAD more than its length. */
const FRAME_LENGTH = 4000;
const ROW_OVERHEAD = 40;

const LINE_KINDS: Record<string, { tag: "ins" | "del" | "div"; cls: string }> = {
  "+": { tag: "ins", cls: "is-added" },
  "-": { tag: "del", cls: "is-removed" },
  "@": { tag: "div", cls: "is-hunk" },
  "\\": { tag: "div", cls: "is-hunk" },
};

export interface DiffSection {
  /** A unified diff. */
  diff: string;
  words?: Words;
  /** Called for each rendered row of the section, in order. */
  decorateRow?: (row: HTMLElement) => void;
}

/** A line, or a part of a long one. `start` and `end` are offsets in the section's diff, without the prefix. */
interface Row {
  section: DiffSection;
  prefix: string;
  start: number;
  end: number;
  isContinuation: boolean;
  /** The index in `section.words` of the first range that ends after `start`. */
  wordIndex: number;
}

/** Renders unified diffs as one block, with the changed words that the broker has found. */
export function renderDiff(parent: HTMLElement, sections: DiffSection[]): HTMLElement {
  const el = parent.createDiv({ cls: "gbroker-diff", attr: { tabindex: 0, role: "group" } });
  const rows = sections.flatMap(listRows);
  let index = 0;
  const renderBatch = (rowCount: number, end = Math.min(rows.length, index + rowCount)): void => {
    const slice = el.createDiv("gbroker-diff-slice");
    for (let length = 0, row; length < FRAME_LENGTH && index < end && (row = rows[index]); index++) {
      const rowEl = renderRow(slice, row);
      row.section.decorateRow?.(rowEl);
      length += row.end - row.start + ROW_OVERHEAD;
    }
    if (index < end) el.win.requestAnimationFrame(() => el.isConnected && renderBatch(rowCount, end));
    if (index < end || index === rows.length) return;
    const showMore = (): void => {
      el.focus({ preventScroll: true });
      moreButton.remove();
      renderBatch(rowCount * BATCH_GROWTH);
    };
    const moreButton = createButton(el, `Show more (${rows.length - index} lines left)`, showMore, "gbroker-quiet");
  };
  renderBatch(FIRST_BATCH_ROW_COUNT);
  return el;
}

function listRows(section: DiffSection): Row[] {
  const { diff, words = [] } = section;
  const rows: Row[] = [];
  let offset = /^--- .*\n\+\+\+ .*\n(?=@@ -)/.exec(diff)?.[0].length ?? 0;
  let wordIndex = 0;
  while (offset < diff.length) {
    const newlineIndex = diff.indexOf("\n", offset);
    const lineEnd = newlineIndex < 0 ? diff.length : newlineIndex;
    const prefix = diff.charAt(offset);
    const lineStart = "-+ \\".includes(prefix) ? offset + 1 : offset;
    let start = lineStart;
    do {
      const end = findRowEnd(diff, start, lineEnd);
      while ((words[wordIndex + 1] ?? Infinity) <= start) wordIndex += 2;
      rows.push({ section, prefix, start, end, isContinuation: start > lineStart, wordIndex });
      start = end;
    } while (start < lineEnd);
    offset = lineEnd + 1;
  }
  return rows;
}

/** Splits a long line after a space, and otherwise between code points. */
function findRowEnd(diff: string, start: number, lineEnd: number): number {
  if (lineEnd - start <= MAX_ROW_LENGTH) return lineEnd;
  const text = diff.slice(start, start + MAX_ROW_LENGTH);
  return start + (text.lastIndexOf(" ") + 1 || text.replace(/[\ud800-\udbff]$/, "").length);
}

function renderRow(parent: HTMLElement, { section, prefix, start, end, isContinuation, wordIndex }: Row): HTMLElement {
  const { diff, words = [] } = section;
  const { tag, cls } = LINE_KINDS[prefix] ?? { tag: "div", cls: "" };
  const el = parent.createEl(tag, `gbroker-diff-line ${cls}`);
  el.createSpan({ cls: "gbroker-diff-sign", text: tag === "div" || isContinuation ? "" : prefix });
  const textEl = el.createSpan();
  const lineNumber = prefix === "@" ? /^@@ -\d+(?:,\d+)? \+(\d+)/.exec(diff.slice(start, end))?.[1] : undefined;
  if (lineNumber !== undefined) {
    textEl.setText(`Line ${Math.max(1, Number(lineNumber))}`);
    return el;
  }
  let offset = start;
  for (let index = wordIndex; (words[index] ?? end) < end; index += 2) {
    const wordStart = Math.max(offset, words[index] ?? end);
    textEl.appendText(diff.slice(offset, wordStart));
    offset = Math.min(end, words[index + 1] ?? end);
    textEl.createSpan({ cls: "gbroker-diff-words", text: diff.slice(wordStart, offset) });
  }
  textEl.appendText(diff.slice(offset, end));
  return el;
}

/** Renders `text` without any formatting. */
export function renderPlainText(parent: HTMLElement, text: string): HTMLElement {
  return parent.createEl("pre", { cls: "gbroker-verbatim", text, attr: { tabindex: 0 } });
}
