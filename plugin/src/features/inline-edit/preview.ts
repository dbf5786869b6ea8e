import type { InlineChange } from "../../broker/protocol";

export const MAX_PREVIEW_CHANGES = 50;
const CONTEXT_LENGTH = 60;
const MAX_TEXT_LENGTH = 2000;

function truncateText(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH).replace(/\p{Surrogate}$/u, "")}…` : text;
}

/** Renders `changes` of `selection` with the text around them, where the note cannot show them. */
export function renderPreview(el: HTMLElement, selection: string, changes: InlineChange[]): void {
  let offset = 0;
  const appendContext = (end: number, isFirst: boolean, isLast: boolean): void => {
    if (end - offset <= 2 * CONTEXT_LENGTH) return el.appendText(selection.slice(offset, end));
    // Cut at whitespace, so that no word or surrogate pair is split.
    const head = isFirst ? "" : selection.slice(offset, offset + CONTEXT_LENGTH).replace(/\S*$/, "");
    const tail = isLast ? "" : selection.slice(end - CONTEXT_LENGTH, end).replace(/^\S*/, "");
    el.appendText(`${head}…${tail}`);
  };
  for (const [index, { from, to, insert }] of changes.entries()) {
    appendContext(from, index === 0, false);
    if (from < to)
      el.createEl("del", { cls: "gbroker-inline-deletion", text: truncateText(selection.slice(from, to)) });
    if (insert !== "") el.createEl("ins", { cls: "gbroker-inline-insertion", text: truncateText(insert) });
    offset = to;
  }
  appendContext(selection.length, false, true);
}
