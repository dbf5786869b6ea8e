import type { Token } from "markdown-it";
import { parseInline } from "./parser";

/** Returns the key of a token that cites or defines a footnote or a link. A footnote's key starts with "^". */
export function getReferenceKey(token: Token): string | undefined {
  const normalizeLabel = (label: string): string => label.trim().toLowerCase().replace(/\s+/g, " ");
  switch (token.type) {
    case "definition":
      return normalizeLabel(token.info);
    case "footnote_reference":
      return normalizeLabel(token.content);
    case "inline_footnote":
      return `^ ${token.content}`;
    case "link_reference":
      return normalizeLabel(token.info.slice(1, -1) || token.content.replace(/^!?\[|\]$/g, ""));
    default:
      return undefined;
  }
}

/** The definitions of a reply, and its footnote numbers in the order of citation. */
export class References {
  private readonly definitions: Map<string, string>;
  private readonly citedFootnotes: Set<string>;
  private numbers: Map<string, number> | undefined;

  /** Starts as a copy of `earlier`. */
  constructor(earlier?: References) {
    this.definitions = new Map(earlier?.definitions);
    this.citedFootnotes = new Set(earlier?.citedFootnotes);
  }

  /** Records the references in `tokens`, and returns the keys that they cite. */
  addTokens(tokens: Token[], citedKeys: string[] = []): string[] {
    this.numbers = undefined;
    for (const token of tokens) {
      if (token.children) this.addTokens(token.children, citedKeys);
      if (typeof token.meta?.title === "string") this.addTokens(parseInline(token.meta.title), citedKeys);
      const key = getReferenceKey(token);
      if (key === undefined) continue;
      const isDefinition = token.type === "definition" || token.type === "inline_footnote";
      if (isDefinition && !this.definitions.has(key)) this.definitions.set(key, token.content);
      if (token.type === "definition") continue;
      citedKeys.push(key);
      if (key.startsWith("^")) this.citedFootnotes.add(key);
    }
    return citedKeys;
  }

  /** Returns a footnote's number or a link's address, or undefined if `key` has no definition. */
  resolveKey(key: string): string | undefined {
    return key.startsWith("^") ? this.getNumbers().get(key)?.toString() : this.definitions.get(key);
  }

  /** Returns the Markdown of each footnote. Those that are not cited come last. */
  listFootnotes(): string[] {
    return [...this.getNumbers().keys()].map((key) => this.definitions.get(key) ?? "");
  }

  private getNumbers(): Map<string, number> {
    return (this.numbers ??= new Map(
      [...new Set([...this.citedFootnotes, ...this.definitions.keys()])]
        .filter((key) => key.startsWith("^") && this.definitions.has(key))
        .map((key, index) => [key, index + 1]),
    ));
  }
}
