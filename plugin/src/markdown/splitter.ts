import type { Token } from "markdown-it";
import { type Block, parseBlocks } from "./parser";

/** A block, or a part of a long one. */
export interface Piece extends Block {
  isContinuation: boolean;
  hasContinuation: boolean;
}

export interface SplitResult {
  /** Pieces that no later text can change. */
  finalPieces: Piece[];
  /** The unfinished pieces. Set only when the end of the text is reached. */
  openPieces?: Piece[];
}

const WINDOW_LENGTH = 2000;
/** A longer diagram is cut like other code, and is not drawn. */
const MAX_DIAGRAM_LENGTH = 8 * WINDOW_LENGTH;

/**
 * Splits streaming Markdown into pieces. It parses a bounded window at a time, so
 * the cost of splitNext does not depend on the length of the preceding text.
 */
export class Splitter {
  private offset = 0;
  /** The opening fence or table header with which the rest of a cut block is parsed. */
  private prefix = "";
  private isContinuation = false;
  /** The number of the next item of a cut ordered list, whose source may number every item "1.". */
  private nextItemNumber = 1;

  /** `text` starts with the text of every earlier call, and its lines end in LF. */
  splitNext(text: string): SplitResult {
    for (let size = WINDOW_LENGTH; ; size *= 2) {
      const isAtEnd = text.length - this.offset <= size;
      const source = this.prefix + text.slice(this.offset, this.offset + size);
      const lines = source.split("\n");
      const blocks = parseBlocks(source, this.offset === 0);
      // A block whose first line is incomplete may still merge with the previous block.
      const last = blocks.findLastIndex((block) => block.startLine < lines.length - 1);
      const boundary = last > 0 ? blocks[last] : undefined;
      if (boundary !== undefined) {
        const finalPieces = this.createPieces(blocks.slice(0, last));
        this.advanceOffset(getLineOffset(lines, boundary.startLine), "", false);
        return isAtEnd ? { finalPieces, openPieces: this.createPieces(blocks.slice(last)) } : { finalPieces };
      }
      if (isAtEnd) return { finalPieces: [], openPieces: this.createPieces(blocks) };
      const cut = blocks[0] && findCut(blocks[0], source, lines, this.isContinuation);
      if (cut !== undefined && cut.length > this.prefix.length) {
        const finalPieces = this.createPieces(parseBlocks(source.slice(0, cut.length), this.offset === 0), true);
        const tokens = finalPieces[0]?.tokens ?? [];
        this.nextItemNumber = Number(tokens[0]?.attrGet("start") ?? 1) + tokens.filter(isTopLevelItem).length;
        this.advanceOffset(cut.length, cut.prefix, true);
        return { finalPieces };
      }
    }
  }

  private createPieces(blocks: Block[], hasContinuation = false): Piece[] {
    if (this.isContinuation && blocks[0]?.type === "fence" && blocks[0].tokens[0])
      blocks[0].tokens[0].meta = { isPartial: true };
    if (this.isContinuation && blocks[0]?.type === "ordered_list_open")
      blocks[0].tokens[0]?.attrSet("start", this.nextItemNumber);
    return blocks.map((block, i) => ({ ...block, hasContinuation, isContinuation: this.isContinuation && i === 0 }));
  }

  private advanceOffset(length: number, prefix: string, isContinuation: boolean): void {
    this.offset += length - this.prefix.length;
    this.prefix = prefix;
    this.isContinuation = isContinuation;
  }
}

function isTopLevelItem(token: Token): boolean {
  return token.type === "list_item_open" && token.level === 1;
}

function getLineOffset(lines: string[], count: number): number {
  return lines.slice(0, count).reduce((sum, line) => sum + line.length + 1, 0);
}

/** Returns the offset at which to cut a `block` that fills the window, or undefined if it cannot be cut. */
function findCut(
  block: Block,
  source: string,
  lines: string[],
  isContinuation: boolean,
): { length: number; prefix: string } | undefined {
  // Cut before the last complete line, because that line may end the block.
  const lastLine = Math.min(block.endLine, lines.length - 1) - 1;
  const cutBeforeLine = (line: number, headLines: number): ReturnType<typeof findCut> => {
    if (line <= block.startLine + headLines) return undefined;
    return {
      length: getLineOffset(lines, line),
      prefix: source.slice(getLineOffset(lines, block.startLine), getLineOffset(lines, block.startLine + headLines)),
    };
  };
  switch (block.type) {
    case "fence":
      if (block.tokens[0]?.info.trim() === "mermaid" && !isContinuation && source.length < MAX_DIAGRAM_LENGTH)
        return undefined;
      return cutBeforeLine(lastLine, 1);
    case "table_open":
      return cutBeforeLine(lastLine, 2);
    case "bullet_list_open":
    case "ordered_list_open": {
      const item = block.tokens.findLast(isTopLevelItem);
      return cutBeforeLine(item?.map?.[0] ?? 0, 0);
    }
    case "paragraph_open":
      return cutBeforeLine(lastLine, 0) ?? { length: source.lastIndexOf(" ") + 1, prefix: "" };
    default:
      return undefined;
  }
}
