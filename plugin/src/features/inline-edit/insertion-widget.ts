import { WidgetType } from "@codemirror/view";

const CHUNK_LENGTH = 2000;
const chunksByElement = new WeakMap<HTMLElement, string[]>();

/** Splits `text` after a line break where possible. Appending to `text` changes only the last chunks. */
export function splitIntoChunks(text: string): string[] {
  const chunks: string[] = [];
  let start = 0;
  while (text.length - start > 2 * CHUNK_LENGTH) {
    const tail = text.slice(start + CHUNK_LENGTH, start + 2 * CHUNK_LENGTH);
    const end = start + CHUNK_LENGTH + (tail.indexOf("\n") + 1 || tail.indexOf(" ") + 1);
    const isInsidePair = /[\ud800-\udbff]/.test(text.charAt(end - 1));
    chunks.push(text.slice(start, (start = end + Number(isInsidePair))));
  }
  return [...chunks, text.slice(start)];
}

/**
 * Shows proposed text as plain text. CodeMirror does not virtualize a widget, so a long text is split into
 * blocks, which the browser lays out only while they are visible.
 */
export class InsertionWidget extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  override eq(other: InsertionWidget): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    const el = createEl("ins", "gbroker-inline-insertion");
    this.updateDOM(el);
    return el;
  }

  override updateDOM(el: HTMLElement): boolean {
    const [oldChunks, chunks] = [chunksByElement.get(el) ?? [], splitIntoChunks(this.text)];
    el.toggleClass("is-blank", /^\n+$/.test(this.text));
    el.toggleClass("is-chunked", chunks.length > 1);
    if (chunks.length === 1) {
      chunksByElement.delete(el);
      el.setText(this.text);
      return true;
    }
    if (oldChunks.length === 0) el.empty();
    for (const [index, chunk] of chunks.entries()) {
      if (chunk !== oldChunks[index])
        (el.children[index]?.firstElementChild ?? el.createSpan().createSpan()).setText(chunk);
    }
    while (el.children.length > chunks.length) el.lastElementChild?.remove();
    chunksByElement.set(el, chunks);
    return true;
  }
}
