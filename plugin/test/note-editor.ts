import type { Locator, Page } from "playwright-core";

/** Reads, types and selects in one editor pane of the test host. */
export class NoteEditor {
  constructor(
    private readonly page: Page,
    private readonly paneIndex: number,
  ) {}

  get content(): Locator {
    return this.page.locator(".markdown-source-view > .cm-editor > .cm-scroller > .cm-content").nth(this.paneIndex);
  }

  /** The document, without decorations. */
  getText(): Promise<string> {
    return this.page.evaluate((index) => window.host.getEditor(index).getValue(), this.paneIndex);
  }

  /** Replaces the document as typing would, and leaves the cursor at its end. */
  async fillText(text: string): Promise<void> {
    await this.page.evaluate(([index, value]) => window.host.getEditor(index).setValue(value), [this.paneIndex, text] as const);
    await this.selectRange(text.length, text.length);
  }

  /** Focuses the editor and selects the first occurrence of `text`, or the whole document. */
  async selectText(text?: string): Promise<void> {
    const note = await this.getText();
    const from = note.indexOf(text ?? note);
    if (from < 0) throw new Error(`The note does not contain ${JSON.stringify(text)}.`);
    await this.selectRange(from, from + (text ?? note).length);
  }

  /** Focuses the editor and puts the cursor after the first occurrence of `text`. */
  async setCursorAfter(text: string): Promise<void> {
    await this.selectText(text);
    const offset = (await this.getText()).indexOf(text) + text.length;
    await this.selectRange(offset, offset);
  }

  private selectRange(from: number, to: number): Promise<void> {
    return this.page.evaluate(
      ([index, anchor, head]) => {
        const editor = window.host.getEditor(index);
        editor.focus();
        editor.setSelection(editor.offsetToPos(anchor), editor.offsetToPos(head));
      },
      [this.paneIndex, from, to] as const,
    );
  }
}
