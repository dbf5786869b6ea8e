import type { MarkdownIt, StateBlock, Token } from "markdown-it";

type BlockRule = (state: StateBlock, start: number, end: number, isSilent: boolean) => boolean;

/** Returns a line without its indentation and the markers of its containers. */
function getLine(state: StateBlock, line: number): string {
  return state.src.slice((state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0), state.eMarks[line]).trimEnd();
}

function getIndent(state: StateBlock, line: number): number {
  return (state.sCount[line] ?? 0) - state.blkIndent;
}

/** Returns the first line from `start` that `isMatch` accepts or that is outside the container, or else `end`. */
function findLine(
  state: StateBlock,
  start: number,
  end: number,
  isMatch: (text: string, line: number) => boolean,
): number {
  let line = start;
  while (line < end && (state.isEmpty(line) || getIndent(state, line) >= 0) && !isMatch(getLine(state, line), line))
    line++;
  return line;
}

function pushBlock(state: StateBlock, type: string, start: number, end: number, content: string): Token {
  state.line = end;
  return Object.assign(state.push(type, "", 0), { content, map: [start, end] });
}

/** Prevents the lines of a formula or a comment from being parsed as lists or headings. */
function createDelimitedRule(type: string, opening: string, closing: string, mustBeAlone = false): BlockRule {
  return (state, start, end, isSilent) => {
    const firstLine = getLine(state, start);
    const isAlone = firstLine === opening;
    if (!firstLine.startsWith(opening) || firstLine.includes(closing, 2) || (mustBeAlone && !isAlone)) return false;
    if (getIndent(state, start) >= 4) return false; // indented code
    if (isSilent) return true;
    const last = findLine(state, start + 1, end, (text) => text.endsWith(closing) || (!isAlone && text === ""));
    const isClosed = last < end && getIndent(state, last) >= 0 && getLine(state, last).endsWith(closing);
    const blockEnd = isClosed ? last + 1 : last;
    const source = state.getLines(start, blockEnd, state.blkIndent, false).trim();
    // An unclosed formula is shown as its source, so that streaming does not typeset every prefix.
    if (type === "math_display" && isClosed) pushBlock(state, type, start, blockEnd, source.slice(2, -2).trim());
    else pushBlock(state, type === "math_display" ? "source" : type, start, blockEnd, source);
    return true;
  };
}

const PROPERTY_KEY = /^[\p{L}\p{N}_][\p{L}\p{N}_ -]*:(?:\s|$)/u;

const parseProperties: BlockRule = (state, start, end) => {
  if (start > 0 || state.level > 0 || !state.env.isStart) return false;
  if (getLine(state, 0) !== "---" || !PROPERTY_KEY.test(getLine(state, 1))) return false;
  const isYaml = (text: string, line: number): boolean =>
    PROPERTY_KEY.test(text) || text.startsWith("- ") || getIndent(state, line) > 0;
  const last = findLine(state, 1, end, (text, line) => !isYaml(text, line));
  const isClosed = last < end && getLine(state, last) === "---";
  if (!isClosed && last < end - 1) return false; // the last line may be incomplete
  pushBlock(state, "properties", 0, isClosed ? last + 1 : end, state.getLines(1, isClosed ? last : end, 0, true));
  return true;
};

const FOOTNOTE_START = /^\[(\^[^[\]\s]+)\]:\s*/;

const parseFootnote: BlockRule = (state, start, end, isSilent) => {
  const [marker, label = ""] = FOOTNOTE_START.exec(getLine(state, start)) ?? [];
  if (marker === undefined || isSilent) return marker !== undefined;
  const last = findLine(state, start + 1, end, (text, line) => text !== "" && getIndent(state, line) < 2);
  const rest = state.getLines(start + 1, last, state.blkIndent + 4, false);
  pushBlock(state, "definition", start, last, `${getLine(state, start).slice(marker.length)}\n${rest}`.trim()).info =
    label;
  return true;
};

/** The destination must resemble a URL or a file, so that a line such as "[Speaker]: Hello" stays visible. */
const LINK_DEFINITION = /^\[([^[\]]+)\]:\s*(?:<([^<>]+)>|(\w+:\S+|\S+\.\w+(?:#\S*)?))(?:\s+["'(].*["')])?$/;

const parseLinkDefinition: BlockRule = (state, start) => {
  const [, label, bracketed, bare = ""] = LINK_DEFINITION.exec(getLine(state, start)) ?? [];
  if (label !== undefined) pushBlock(state, "definition", start, start + 1, bracketed ?? bare).info = label;
  return label !== undefined;
};

const DETAILS_START = /^<details( open)?>\s*(?:<summary>(.*)<\/summary>)?$/i;

/** Keeps the Markdown between the two tags in one block. */
const parseDetails: BlockRule = (state, start, end) => {
  const match = DETAILS_START.exec(getLine(state, start));
  if (match === null) return false;
  const nextSummary = start + 1 < end ? /^<summary>(.*)<\/summary>$/i.exec(getLine(state, start + 1))?.[1] : undefined;
  let depth = 1;
  const last = findLine(state, start + 1, end, (text) => {
    depth += Number(DETAILS_START.test(text)) - Number(/<\/details>$/i.test(text));
    return depth === 0;
  });
  const isClosed = depth === 0;
  if (isClosed && getLine(state, last).length > "</details>".length) return false;
  const blockEnd = isClosed ? last + 1 : last;
  const meta = { title: match[2] ?? nextSummary ?? "Details", fold: match[1] ? "+" : "-" };
  Object.assign(state.push("details_open", "details", 1), { meta, map: [start, blockEnd] });
  const { lineMax } = state;
  state.lineMax = last;
  state.md.block.tokenize(state, start + (nextSummary === undefined ? 1 : 2), last);
  state.push("details_close", "details", -1);
  Object.assign(state, { lineMax, line: blockEnd });
  return true;
};

export function addBlockRules({ block: { ruler } }: MarkdownIt): void {
  const interrupting = { alt: ["paragraph", "blockquote"] };
  ruler.before("table", "properties", parseProperties);
  ruler.before("table", "math_block", createDelimitedRule("math_display", "$$", "$$"), interrupting);
  ruler.before("table", "tex_block", createDelimitedRule("math_display", "\\[", "\\]", true), interrupting);
  ruler.before("fence", "comment_block", createDelimitedRule("comment", "%%", "%%"), interrupting);
  ruler.before("fence", "footnote", parseFootnote, interrupting);
  ruler.before("fence", "link_definition", parseLinkDefinition);
  ruler.before("html_block", "details", parseDetails);
}
