import { Text } from "@codemirror/state";
import type { InlineChange } from "../../broker/protocol";

/** Above this count, one replacement costs CodeMirror far less than separate changes. */
const MAX_SEPARATE_CHANGES = 500;

/** Returns the index of the first change that ends at or after `offset`. */
export function findChangeIndex(changes: readonly InlineChange[], offset: number): number {
  let [low, high] = [0, changes.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((changes[middle]?.to ?? Infinity) < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the new text of the part of `text` between `from` and `to`, which must contain all `changes`. */
export function applyChanges(text: string, changes: readonly InlineChange[], from = 0, to = text.length): string {
  const parts: string[] = [];
  let offset = from;
  for (const change of changes) {
    parts.push(text.slice(offset, change.from), change.insert);
    offset = change.to;
  }
  return parts.join("") + text.slice(offset, to);
}

/** A change of the selection, with its text in CodeMirror's representation. */
export interface EditorChange {
  from: number;
  to: number;
  insert: Text;
}

export function convertToEditorChanges(selection: string, changes: readonly InlineChange[]): EditorChange[] {
  const [first, last] = [changes[0], changes.at(-1)];
  const merged =
    first && last && changes.length > MAX_SEPARATE_CHANGES
      ? [{ from: first.from, to: last.to, insert: applyChanges(selection, changes, first.from, last.to) }]
      : changes;
  return merged.map(({ from, to, insert }) => ({ from, to, insert: Text.of(insert.split("\n")) }));
}
