import type { ChangeDesc, Text } from "@codemirror/state";

interface Span {
  from: number;
  to: number;
}

/** The lengths of surrounding text with which a range is searched, most specific first. */
const CONTEXT_LENGTHS = [256, 32, 8];

/** A shorter selection is searched only with its context, since a match elsewhere can be a coincidence. */
const MIN_DISTINCT_LENGTH = 16;

/** Returns -1 unless `query` occurs exactly once in `text`. */
function findUniqueIndex(text: string, query: string): number {
  const index = query === "" ? -1 : text.indexOf(query);
  return index < 0 || text.includes(query, index + 1) ? -1 : index;
}

/** A range of a note that follows the note's changes. */
export class TrackedRange implements Span {
  /** Whether the range's text differs from what it was at the last resetBaseline call. */
  isModified = false;
  /** The latest document in which the range was unmodified, and its position there. */
  private baseline: Span & { doc: Text };

  constructor(
    public doc: Text,
    public from: number,
    public to: number,
  ) {
    this.baseline = { doc, from, to };
  }

  resetBaseline(): void {
    this.isModified = false;
    this.baseline = { doc: this.doc, from: this.from, to: this.to };
  }

  /** Text that is typed at either end of an unmodified range stays outside it. */
  mapChanges(changes: ChangeDesc, doc: Text): void {
    const { from, to } = this;
    let isAffected = false;
    changes.iterChangedRanges((changeFrom, changeTo) => {
      isAffected ||= this.isModified ? changeFrom <= to && changeTo >= from : changeFrom < to && changeTo > from;
    });
    if (!isAffected) {
      const newFrom = changes.mapPos(from, from === to ? -1 : 1);
      return this.moveRange(doc, { from: newFrom, to: newFrom + to - from }, this.isModified);
    }
    // Obsidian applies a sync or another pane's edit as one replacement, which can span unchanged text.
    const region = { from: changes.mapPos(from, -1), to: changes.mapPos(to, 1) };
    this.searchRegion(doc, region, region);
  }

  /** Finds the range in `doc`, a version of the note that was loaded without a transaction. */
  relocateRange(doc: Text): void {
    if (doc.eq(this.doc)) return this.moveRange(doc, this, this.isModified);
    const position = Math.min(this.from, doc.length);
    this.searchRegion(doc, { from: 0, to: doc.length }, { from: position, to: position });
  }

  private moveRange(doc: Text, { from, to }: Span, isModified: boolean): void {
    Object.assign(this, { doc, from, to, isModified });
    if (!isModified) this.resetBaseline();
  }

  private searchRegion(doc: Text, region: Span, fallback: Span): void {
    const { baseline } = this;
    const [oldText, newText] = [baseline.doc.toString(), doc.toString()];
    const selection = oldText.slice(baseline.from, baseline.to);
    /** Returns where `offset` is now, if the old text from `start` to `end` identifies one position in both documents. */
    const findOffset = (offset: number, start: number, end: number): number | undefined => {
      const query = oldText.slice(Math.max(0, start), end);
      const isAtNoteStart = start < 0 && newText.startsWith(query);
      const isAtNoteEnd = end > oldText.length && newText.endsWith(query);
      const index = isAtNoteStart ? 0 : isAtNoteEnd ? newText.length - query.length : findUniqueIndex(newText, query);
      const newOffset = index + offset - Math.max(0, start);
      const isInRegion = index >= 0 && region.from <= newOffset && newOffset <= region.to;
      return isInRegion && (isAtNoteStart || isAtNoteEnd || findUniqueIndex(oldText, query) >= 0)
        ? newOffset
        : undefined;
    };
    const setRange = ({ from, to }: Span): void =>
      this.moveRange(doc, { from, to }, newText.slice(from, to) !== selection);
    const findWithContext = (find: (contextLength: number) => number | undefined): number | undefined => {
      for (const length of CONTEXT_LENGTHS) {
        const offset = find(length);
        if (offset !== undefined) return offset;
      }
      return undefined;
    };
    const start =
      findWithContext((length) => findOffset(baseline.from, baseline.from - length, baseline.to + length)) ??
      (selection.length >= MIN_DISTINCT_LENGTH ? findOffset(baseline.from, baseline.from, baseline.to) : undefined);
    if (start !== undefined) return setRange({ from: start, to: start + selection.length });
    // The range or the text next to it has changed, so each end is searched on its own.
    const from =
      baseline.from === 0
        ? region.from
        : findWithContext((length) => findOffset(baseline.from, baseline.from - length, baseline.from));
    const to =
      baseline.to === oldText.length
        ? region.to
        : findWithContext((length) => findOffset(baseline.to, baseline.to, baseline.to + length));
    if (from !== undefined && newText.startsWith(selection, from) && selection !== "")
      return setRange({ from, to: from + selection.length });
    if (to !== undefined && newText.endsWith(selection, to) && selection !== "")
      return setRange({ from: to - selection.length, to });
    setRange(from !== undefined && to !== undefined && from <= to ? { from, to } : fallback);
  }
}
