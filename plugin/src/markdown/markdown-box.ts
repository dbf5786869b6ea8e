import type { Token } from "markdown-it";
import type { App } from "obsidian";
import { parseBlocks } from "./parser";
import { patchChildren } from "./patch";
import { References } from "./references";
import { renderTokens } from "./render";
import { saveSelection } from "./selection";
import { type Piece, Splitter } from "./splitter";
import { findWidgets, loadWidgets } from "./widgets";

/** One or two screens of content. A token weighs 1, plus 1 for every 10 characters. */
const SECTION_WEIGHT = 600;

/** A final piece or a footnote, which is rendered again when a later definition changes what it cites. */
interface CitingBlock {
  el: HTMLElement;
  tokens: Token[];
  citedKeys: string[];
  /** What the keys resolved to when `el` was rendered. */
  resolution?: string;
}

/** Renders streaming Markdown incrementally. A final piece is rendered once, unless it cites a later definition. */
export class MarkdownBox {
  private readonly splitter = new Splitter();
  private readonly finalReferences = new References();
  /** Includes the references of the unfinished pieces. */
  private references = this.finalReferences;
  private readonly citingBlocks: CitingBlock[] = [];
  private readonly footnotes: (CitingBlock & { source: string })[] = [];
  private footnoteList: HTMLElement | undefined;
  /** The elements of the unfinished pieces, which the next pieces patch. */
  private openElements: HTMLElement[] = [];
  private renderedLength = 0;
  private section: HTMLElement;
  private weight = 0;

  constructor(
    private readonly app: App,
    private readonly el: HTMLElement,
  ) {
    el.addClass("markdown-rendered", "gbroker-markdown");
    this.section = el.createDiv("gbroker-section");
  }

  /** Renders until `deadline` (a performance.now() value), and returns whether all of `text` is rendered. */
  updateText(text: string, deadline = Infinity): boolean {
    while (text.length !== this.renderedLength) {
      const { finalPieces, openPieces } = this.splitter.splitNext(text);
      preserveState([...this.openElements], () => this.renderPieces(finalPieces, openPieces));
      if (openPieces !== undefined) this.renderedLength = text.length;
      else if (performance.now() > deadline) return false;
    }
    this.updateFootnotes();
    for (const block of [...this.citingBlocks, ...this.footnotes]) {
      const resolution = this.resolveKeys(block.citedKeys);
      if (resolution === block.resolution) continue;
      block.resolution = resolution;
      preserveState([block.el], () => [this.patchElement(block.el, block.tokens)]);
      if (performance.now() > deadline) return false;
    }
    return true;
  }

  /** Returns the elements that it has rendered or left unfinished. */
  private renderPieces(finalPieces: Piece[], openPieces: Piece[] | undefined): HTMLElement[] {
    const citedKeys = finalPieces.map((piece) => this.finalReferences.addTokens(piece.tokens));
    this.references = openPieces ? new References(this.finalReferences) : this.finalReferences;
    for (const piece of openPieces ?? []) this.references.addTokens(piece.tokens);
    const finalElements = finalPieces.map((piece, index) => this.renderFinalPiece(piece, citedKeys[index] ?? []));
    if (openPieces !== undefined) {
      const openElements = openPieces.map((piece) => this.renderPiece(piece));
      for (const extra of this.openElements) extra.remove();
      this.openElements = openElements;
    }
    return [...finalElements, ...this.openElements];
  }

  private renderFinalPiece(piece: Piece, citedKeys: string[]): HTMLElement {
    const { tokens } = piece;
    const el = this.renderPiece(piece);
    if (citedKeys.length > 0)
      this.citingBlocks.push({ el, tokens, citedKeys, resolution: this.resolveKeys(citedKeys) });
    for (const token of tokens) this.weight += 1 + token.content.length / 10;
    return el;
  }

  private renderPiece(piece: Piece): HTMLElement {
    const el = this.openElements.shift() ?? this.getOpenSection().createDiv("gbroker-block");
    el.toggleClass("is-continued", piece.isContinuation);
    el.toggleClass("is-cut", piece.hasContinuation);
    return this.patchElement(el, piece.tokens);
  }

  /** The browser skips the layout of an off-screen "is-full" section, which bounds the cost of a long reply. */
  private getOpenSection(): HTMLElement {
    if (this.weight >= SECTION_WEIGHT) {
      this.section.addClass("is-full");
      this.section = this.el.insertBefore(createDiv("gbroker-section"), this.section.nextSibling);
      this.weight = 0;
    }
    return this.section;
  }

  private patchElement(el: HTMLElement, tokens: Token[]): HTMLElement {
    const target = createDiv();
    renderTokens({ app: this.app, references: this.references }, target, tokens);
    patchChildren(el, target);
    return el;
  }

  private resolveKeys(keys: string[]): string {
    return keys.map((key) => this.references.resolveKey(key)).join("\n");
  }

  /** Adds, changes and removes the items of the list. updateText renders those without a resolution. */
  private updateFootnotes(): void {
    const sources = this.references.listFootnotes();
    for (const extra of this.footnotes.splice(sources.length)) extra.el.remove();
    sources.forEach((source, index) => {
      if (this.footnotes[index]?.source === source) return;
      this.footnoteList ??= this.el.createEl("ol", "gbroker-footnotes");
      const el = this.footnotes[index]?.el ?? this.footnoteList.createEl("li", { attr: { tabindex: -1, dir: "auto" } });
      const tokens = parseBlocks(source, false).flatMap((block) => block.tokens);
      this.footnotes[index] = { el, source, tokens, citedKeys: new References().addTokens(tokens) };
    });
  }
}

/** Carries the widgets and the selection of `oldElements` over to the elements that `render` returns. */
function preserveState(oldElements: HTMLElement[], render: () => HTMLElement[]): void {
  const [oldWidgets, restoreSelection] = [findWidgets(oldElements), saveSelection(oldElements)];
  const newElements = render();
  loadWidgets(newElements, oldWidgets);
  restoreSelection?.(newElements);
}
