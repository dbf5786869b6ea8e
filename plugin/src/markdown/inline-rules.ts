import type { MarkdownIt, StateInline } from "markdown-it";

interface InlineRule {
  /** The token's content is the pattern's first group, and its info is the second. */
  type: string;
  startCharacters: string;
  pattern: RegExp;
  isAccepted?: (content: string, precedingCharacter: string) => boolean;
}

const TEX_SYNTAX = /[\\^_={<>+]/;
/** An amount followed by a word, or by CJK text, as between the signs of "$10 each, or 20$". */
const PRICE = /^\d[\d.,]*[kKM]?(?:\/\p{L}+)?(?:[,;)]?\s+\p{L}{2}|[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef])/u;

function isDollarFormula(content: string, precedingCharacter: string): boolean {
  return !/\d/.test(precedingCharacter) && (TEX_SYNTAX.test(content) || !PRICE.test(content));
}

/** Rules for syntax that starts like an escape or a link. */
const EARLY_RULES: InlineRule[] = [
  // Models write TeX's delimiters, which are also Markdown's escaped brackets: "\[1\]" and "\(see above\)" are text.
  {
    type: "math",
    startCharacters: "\\",
    pattern: /\\\(([^\n`]{1,500}?)\\\)/y,
    isAccepted: (content) => TEX_SYNTAX.test(content) || !/\p{L}{3}/u.test(content),
  },
  {
    type: "math_display",
    startCharacters: "\\",
    pattern: /\\\[(?!\\\[)([^`]{1,2000}?)\\\]/y,
    isAccepted: (content) => TEX_SYNTAX.test(content) || /^\s.*\S.*\s$/s.test(content),
  },
  { type: "math_display", startCharacters: "$", pattern: /\$\$((?:[^$\\]|\\.){1,2000})\$\$/sy },
  {
    type: "math",
    startCharacters: "$",
    pattern: /\$(?!\s)((?:[^$\\\n`]|\\.){0,500}?(?:[^$\\\s`]|\\.))\$(?!\d)/y,
    isAccepted: isDollarFormula,
  },
  { type: "embed", startCharacters: "!", pattern: /!\[\[([^[\]\n]{1,500})\]\]/y },
  { type: "wikilink", startCharacters: "[", pattern: /\[\[([^[\]\n]{1,500})\]\](?!\()/y },
  { type: "inline_footnote", startCharacters: "^", pattern: /\^\[((?:[^[\]\n]|\[\[?[^[\]\n]*\]\]?){1,1000})\]/y },
  { type: "comment", startCharacters: "%", pattern: /(%%.{0,2000}?%%)/sy },
  {
    type: "tag",
    startCharacters: "#",
    pattern: /#((?:[\p{L}\p{N}\p{M}_/-]|\p{Extended_Pictographic}|\u200d)+)/uy,
    isAccepted: (name, precedingCharacter) => /^[\s*_=~]?$/.test(precedingCharacter) && /\D/.test(name),
  },
];

/** Rules for brackets that are not an inline link. */
const LATE_RULES: InlineRule[] = [
  { type: "footnote_reference", startCharacters: "[", pattern: /\[(\^[^[\]\s]{1,100})\]/y },
  { type: "link_reference", startCharacters: "![", pattern: /(!?\[[^[\]\n]{1,500}\])(\[[^[\]\n^]{0,100}\](?!\())?/y },
];

function applyRule(rule: InlineRule, state: StateInline, isSilent: boolean): boolean {
  if (!rule.startCharacters.includes(state.src.charAt(state.pos))) return false;
  // In silent mode markdown-it measures a link's text, and rejects one that contains a token in brackets.
  if (isSilent && state.src[state.pos] === "[") return false;
  rule.pattern.lastIndex = state.pos;
  const [match, content = "", info = ""] = rule.pattern.exec(state.src) ?? [];
  if (match === undefined || state.pos + match.length > state.posMax) return false;
  if (rule.isAccepted?.(content, state.src.charAt(state.pos - 1)) === false) return false;
  if (!isSilent) Object.assign(state.push(rule.type, "", 0), { content, info });
  state.pos += match.length;
  return true;
}

export function addInlineRules({ inline: { ruler } }: MarkdownIt): void {
  ruler.before("escape", "obsidian", (state, isSilent) => EARLY_RULES.some((rule) => applyRule(rule, state, isSilent)));
  ruler.after("image", "references", (state, isSilent) => LATE_RULES.some((rule) => applyRule(rule, state, isSilent)));
}
