import type { MarkdownIt, StateCore, Token } from "markdown-it";

/** markdown-it has already replaced every NUL of the source. */
const MASKED_PIPE = "\0";

/** Keeps the pipe of [[Note|alias]] from ending a table cell. */
function maskWikilinkPipes(state: StateCore): void {
  state.src = state.src.replace(/\[\[[^[\]\n]{1,500}\]\]/g, (link) =>
    link.replace(/\\?\|/g, (pipe) => (pipe === "|" ? MASKED_PIPE : pipe)),
  );
}

const CALLOUT = /^\[!([^\]|\n]+)(?:\|[^\]\n]*)?\]([+-]?)[ \t]*(.*)\n?/;
const TASK = /^\[([^\]\n])\](?:\s+|$)/u;
const BLOCK_ID = /(?:^|\s+)\^[A-Za-z0-9-]+$/;

/** Moves the markers of callouts and tasks from a block's text to its container's token, and removes block IDs. */
function extractMarkers({ tokens }: StateCore): void {
  tokens.forEach((token, index) => {
    if (token.content.includes(MASKED_PIPE)) token.content = token.content.replaceAll(MASKED_PIPE, "|");
    if (typeof token.meta?.title === "string") token.meta.title = token.meta.title.replaceAll(MASKED_PIPE, "|");
    const [container, paragraph] = [tokens[index - 2], tokens[index - 1]];
    if (token.type !== "inline" || paragraph?.type !== "paragraph_open") return;
    const removeMarker = (pattern: RegExp): string[] | null => {
      const match = pattern.exec(token.content);
      if (match) token.content = token.content.replace(pattern, "");
      return match;
    };
    if (token.content.includes("^")) removeMarker(BLOCK_ID);
    const callout = container?.type === "blockquote_open" && removeMarker(CALLOUT);
    if (callout) container.meta = { kind: callout[1]?.trim().toLowerCase(), fold: callout[2], title: callout[3] };
    const task = container?.type === "list_item_open" && removeMarker(TASK);
    if (task) container.meta = token.meta = { task: task[1] };
    if (token.content === "" && !task) hideTokens(paragraph, tokens[index + 1]);
  });
}

function hideTokens(...tokens: (Token | undefined)[]): void {
  for (const token of tokens) if (token) token.hidden = true;
}

export function addCoreRules({ core: { ruler } }: MarkdownIt): void {
  ruler.before("block", "mask_wikilink_pipes", maskWikilinkPipes);
  ruler.after("block", "extract_markers", extractMarkers);
}
