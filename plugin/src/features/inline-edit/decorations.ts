import { type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import type { InlineChange } from "../../broker/protocol";
import { findChangeIndex } from "./changes";
import type { InlineEdit } from "./inline-edit";
import { InsertionWidget } from "./insertion-widget";

const SELECTION_MARK = Decoration.mark({ class: "gbroker-inline-selection" });
const DELETION_MARK = Decoration.mark({ tagName: "del", class: "gbroker-inline-deletion" });

/** Decorates only the visible ranges, so the cost does not depend on the number of changes. */
export function buildDecorations(view: EditorView, { range, proposal, hasConflict }: InlineEdit): DecorationSet {
  if (proposal === undefined || proposal.changes.length === 0 || hasConflict) {
    if (range.from < range.to) return Decoration.set(SELECTION_MARK.range(range.from, range.to));
    return Decoration.set(Decoration.widget({ widget: new CursorWidget(), side: 1 }).range(range.from));
  }
  const decorations: Range<Decoration>[] = [];
  let index = 0;
  for (const visibleRange of view.visibleRanges) {
    index = Math.max(index, findChangeIndex(proposal.changes, visibleRange.from - range.from));
    for (let change; (change = proposal.changes[index]) && range.from + change.from <= visibleRange.to; index++) {
      const [from, to] = [range.from + change.from, range.from + change.to];
      if (from < to) decorations.push(DELETION_MARK.range(from, to));
      // A long insertion streams as many changes at one offset. One widget can keep their layout incremental.
      let text = change.insert;
      for (let next; (next = proposal.changes[index + 1]) && next.to === change.to; index++) text += next.insert;
      if (text !== "") decorations.push(Decoration.widget({ widget: new InsertionWidget(text), side: 1 }).range(to));
    }
  }
  return Decoration.set(decorations, true);
}

/** Returns up to `maxCount` changes in text that is folded, or that Live Preview hides or renders as a block. */
export function listHiddenChanges(view: EditorView, { range, proposal }: InlineEdit, maxCount: number): InlineChange[] {
  const changes = proposal?.changes ?? [];
  const hiddenChanges = new Set<InlineChange>();
  for (const source of view.state.facet(EditorView.decorations)) {
    (typeof source === "function" ? source(view) : source).between(range.from, range.to, (from, to, decoration) => {
      if (!decoration.point || from === to) return undefined;
      // A block also hides an insertion at its edge.
      const margin = (decoration.spec as { block?: boolean }).block ? 1 : 0;
      const [start, end] = [from - range.from - margin, to - range.from + margin];
      for (
        let index = findChangeIndex(changes, start + 1), change;
        (change = changes[index]) && change.from < end;
        index++
      ) {
        if (hiddenChanges.size >= maxCount) return false;
        hiddenChanges.add(change);
      }
      return undefined;
    });
  }
  return [...hiddenChanges].sort((a, b) => a.from - b.from);
}

/** Marks the insertion point while the instruction box has the focus. */
class CursorWidget extends WidgetType {
  override eq(): boolean {
    return true;
  }

  toDOM(): HTMLElement {
    return createSpan("gbroker-inline-cursor");
  }
}

class SpacerWidget extends WidgetType {
  constructor(private readonly height: number) {
    super();
  }

  override get estimatedHeight(): number {
    return this.height;
  }

  toDOM(): HTMLElement {
    const el = createDiv();
    el.setCssStyles({ height: `${this.height}px` });
    return el;
  }
}

export interface Spacer {
  position: number;
  height: number;
}

export const setSpacer = StateEffect.define<Spacer | undefined>();

/** Reserves the space that the instruction box covers. CodeMirror accepts block widgets only from the state. */
export const spacerField = StateField.define<Spacer | undefined>({
  create: () => undefined,
  update(spacer, { effects, changes }) {
    const effect = effects.find((candidate) => candidate.is(setSpacer));
    if (effect) return effect.value;
    return spacer && !changes.empty ? { ...spacer, position: changes.mapPos(spacer.position) } : spacer;
  },
  provide: (field) =>
    EditorView.decorations.from(field, (spacer) =>
      spacer
        ? Decoration.set(
            Decoration.widget({ widget: new SpacerWidget(spacer.height), block: true, side: -1 }).range(
              spacer.position,
            ),
          )
        : Decoration.none,
    ),
});
