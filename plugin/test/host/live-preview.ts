// The part of Live Preview that affects an editor extension: a table is a block widget, and a cell has its own editor.
import type { EditorState, Extension } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import { editorInfoField } from "./editor";

class TableWidget extends WidgetType {
  constructor(
    private readonly source: string,
    private readonly cellExtensions: Extension,
  ) {
    super();
  }

  override eq(other: TableWidget): boolean {
    return other.source === this.source;
  }

  toDOM(view: EditorView): HTMLElement {
    const table = createDiv("markdown-rendered").createEl("table");
    for (const line of this.source.split("\n").filter((row) => !/^[|-]+$/.test(row))) {
      const row = table.createEl("tr");
      for (const text of line.split("|").slice(1, -1)) row.createEl("td", { text });
    }
    const cell = table.find("td");
    const doc = cell.textContent;
    cell.empty();
    new EditorView({ parent: cell, doc, extensions: [editorInfoField.init(() => view.state.field(editorInfoField)), this.cellExtensions] });
    return table.parentElement ?? table;
  }
}

export function createLivePreview(cellExtensions: Extension): Extension {
  const findTables = (state: EditorState): RegExpExecArray[] => [...state.doc.toString().matchAll(/^\|.*(\n\|.*)+/gm)];
  return EditorView.decorations.compute(["doc"], (state) =>
    Decoration.set(findTables(state).map(({ 0: source, index }) => Decoration.replace({ block: true, widget: new TableWidget(source, cellExtensions) }).range(index, index + source.length))),
  );
}
