import type { Extension } from "@codemirror/state";
import type { Events } from "obsidian-test-mocks/obsidian";
import { Editor } from "./editor";
import { Menu } from "./widgets";

export interface File {
  path: string;
  name: string;
  stat: { mtime: number };
}

interface ViewApp {
  workspace: Events;
  vault: Events;
  editorExtensions: Set<Extension>;
  panes: MarkdownView[];
  note: MarkdownView;
}

export class TextFileView {}

/** An editor pane. Like Obsidian's, it holds what was typed until it is told to save. */
export class MarkdownView extends TextFileView {
  file: File | null = null;
  readonly containerEl = document.body.find("#note").createDiv("markdown-source-view mod-cm6");
  private readonly titleEl = this.containerEl.createEl("h1", "inline-title");
  readonly editor: Editor;
  private savedText = "";

  constructor(readonly app: ViewApp) {
    super();
    this.editor = new Editor(this.containerEl, this, () => [...app.editorExtensions], (isTyped) => this.handleChange(isTyped));
    this.containerEl.addEventListener("focusin", () => (app.note = this));
    this.editor.cm.contentDOM.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      const menu = new Menu();
      app.workspace.trigger("editor-menu", menu, this.editor, this);
      menu.showAtMouseEvent(event);
    });
  }

  private handleChange(isTyped: boolean): void {
    if (!isTyped) return;
    this.app.workspace.trigger("editor-change", this.editor, this);
    for (const pane of this.app.panes) {
      if (pane !== this && pane.file === this.file) pane.editor.syncDocument(this.editor.getValue());
    }
  }

  /** Follows a write by another program, with the same events as typing and saving give. */
  async reload(): Promise<void> {
    if (this.file === null) return;
    this.app.vault.trigger("modify", this.file);
    const text = await window.machine("read", this.file.path);
    for (const pane of this.app.panes.filter(({ file }) => file === this.file)) {
      pane.editor.syncDocument(text);
      pane.savedText = pane.editor.getValue();
    }
    this.app.workspace.trigger("editor-change", this.editor, this);
    this.app.vault.trigger("modify", this.file);
  }

  getMode(): string {
    return "source";
  }

  async show(file: File): Promise<void> {
    const text = await window.machine("read", file.path);
    this.file = file;
    this.editor.loadDocument(text);
    this.savedText = this.editor.getValue();
    this.titleEl.setText(file.name.replace(/\.md$/, ""));
  }

  async save(): Promise<void> {
    if (this.file === null || this.editor.getValue() === this.savedText) return;
    await window.machine("save", this.file.path, (this.savedText = this.editor.getValue()));
    this.app.vault.trigger("modify", this.file);
  }
}
