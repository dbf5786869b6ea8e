// Obsidian's Editor API on a CodeMirror 6 view.
import { history, historyKeymap, standardKeymap } from "@codemirror/commands";
import { Compartment, EditorState, type Extension, StateField } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { EditorPosition } from "obsidian";

export const editorInfoField = StateField.define<object>({ create: () => ({}), update: (info) => info });

const pluginCompartment = new Compartment();

export class Editor {
  readonly cm: EditorView;

  constructor(
    parent: HTMLElement,
    private readonly info: object,
    private readonly getPluginExtensions: () => Extension,
    private readonly onChange: (isTyped: boolean) => void,
  ) {
    this.cm = new EditorView({ parent, state: this.createState("") });
  }

  private createState(doc: string): EditorState {
    const extensions = [
      history(),
      keymap.of([...historyKeymap, ...standardKeymap]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Note" }),
      editorInfoField.init(() => this.info),
      pluginCompartment.of(this.getPluginExtensions()),
      EditorView.updateListener.of(({ docChanged, transactions }) => docChanged && this.onChange(!transactions.some((transaction) => transaction.isUserEvent("set")))),
    ];
    return EditorState.create({ doc, extensions });
  }

  /** Another file gets a new state, with no transaction and an empty history. */
  loadDocument(text: string): void {
    this.cm.setState(this.createState(text));
  }

  /** Applies a change from another pane or program as one replacement, from the first difference to the last. */
  syncDocument(fileText: string): void {
    const [before, after] = [this.getValue(), fileText.replaceAll("\r\n", "\n")];
    if (before === after) return;
    const maxLength = Math.min(before.length, after.length);
    let [prefixLength, suffixLength] = [0, 0];
    while (prefixLength < maxLength && before[prefixLength] === after[prefixLength]) prefixLength++;
    while (prefixLength + suffixLength < maxLength && before.at(-1 - suffixLength) === after.at(-1 - suffixLength)) suffixLength++;
    this.cm.dispatch({ changes: { from: prefixLength, to: before.length - suffixLength, insert: after.slice(prefixLength, after.length - suffixLength) }, userEvent: "set" });
  }

  reconfigureExtensions(): void {
    this.cm.dispatch({ effects: pluginCompartment.reconfigure(this.getPluginExtensions()) });
  }

  getValue(): string {
    return this.cm.state.doc.toString();
  }

  setValue(text: string): void {
    this.cm.dispatch({ changes: { from: 0, to: this.cm.state.doc.length, insert: text } });
  }

  getLine(line: number): string {
    return this.cm.state.doc.line(line + 1).text;
  }

  lineCount(): number {
    return this.cm.state.doc.lines;
  }

  lastLine(): number {
    return this.lineCount() - 1;
  }

  getSelection(): string {
    return this.getRange(this.getCursor("from"), this.getCursor("to"));
  }

  somethingSelected(): boolean {
    return !this.cm.state.selection.main.empty;
  }

  setSelection(anchor: EditorPosition, head = anchor): void {
    this.cm.dispatch({ selection: { anchor: this.posToOffset(anchor), head: this.posToOffset(head) }, scrollIntoView: true });
  }

  replaceSelection(text: string): void {
    this.cm.dispatch(this.cm.state.replaceSelection(text));
  }

  getCursor(side: "from" | "to" | "head" | "anchor" = "head"): EditorPosition {
    return this.offsetToPos(this.cm.state.selection.main[side]);
  }

  setCursor(position: EditorPosition): void {
    this.setSelection(position);
  }

  getRange(from: EditorPosition, to: EditorPosition): string {
    return this.cm.state.sliceDoc(this.posToOffset(from), this.posToOffset(to));
  }

  replaceRange(text: string, from: EditorPosition, to = from): void {
    this.cm.dispatch({ changes: { from: this.posToOffset(from), to: this.posToOffset(to), insert: text } });
  }

  posToOffset({ line, ch }: EditorPosition): number {
    const { doc } = this.cm.state;
    return line >= doc.lines ? doc.length : Math.min(doc.line(line + 1).from + ch, doc.line(line + 1).to);
  }

  offsetToPos(offset: number): EditorPosition {
    const line = this.cm.state.doc.lineAt(offset);
    return { line: line.number - 1, ch: offset - line.from };
  }

  focus(): void {
    this.cm.focus();
  }

  hasFocus(): boolean {
    return this.cm.hasFocus;
  }
}
