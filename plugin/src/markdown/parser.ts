import MarkdownIt, { type Token } from "markdown-it";
import addCjkEmphasis from "markdown-it-cjk-friendly";
import addMarkRule from "markdown-it-mark";
import { addBlockRules } from "./block-rules";
import { addCoreRules } from "./core-rules";
import { addInlineRules } from "./inline-rules";

// Obsidian's renderer would pass the text to every other plugin's code
// block and inline processors, so replies are parsed here.
const markdown = new MarkdownIt({ html: true, linkify: true, breaks: true });
// references.ts resolves references, because a definition can follow blocks that are already rendered.
markdown.disable("reference");
// Every link is kept; links.ts decides what a click may do.
markdown.validateLink = (): boolean => true;
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // notes.md is not a web site
for (const addRules of [addCjkEmphasis, addMarkRule, addBlockRules, addInlineRules, addCoreRules]) addRules(markdown);

/** One top-level block, such as a paragraph, a list or a table. Line numbers start at 0. */
export interface Block {
  type: string;
  startLine: number;
  endLine: number;
  tokens: Token[];
}

/** Properties are recognized only if `source` is the start of the reply. */
export function parseBlocks(source: string, isStart = true): Block[] {
  const blocks: Block[] = [];
  for (const token of markdown.parse(isStart ? source.replace(/^\uFEFF/, "") : source, { isStart })) {
    if (token.level === 0 && token.map !== null) {
      blocks.push({ type: token.type, startLine: token.map[0], endLine: token.map[1], tokens: [] });
    }
    blocks.at(-1)?.tokens.push(token);
  }
  return blocks;
}

export function parseInline(source: string): Token[] {
  return markdown.parseInline(source, {});
}

export function decodeEntities(text: string): string {
  return text.replace(/&#?\w+;/g, (entity) => markdown.utils.unescapeAll(entity));
}
