import { loadPrism } from "obsidian";
import { createCopyButton } from "../ui/buttons";

type PrismToken = string | { type: string; content: PrismToken | PrismToken[] };

interface Prism {
  languages: Record<string, unknown>;
  tokenize(code: string, grammar: object): PrismToken[];
}

const MAX_HIGHLIGHTED_LENGTH = 10_000;
let prism: Prism | undefined;

/** Code is rendered without highlighting until this has resolved. */
export async function loadHighlighter(): Promise<void> {
  prism = (await loadPrism()) as Prism;
}

export function renderCode(parent: HTMLElement, code: string, language: string, label = language): void {
  const box = parent.createDiv("gbroker-code");
  const bar = box.createDiv("gbroker-code-bar");
  bar.createSpan({ text: label });
  createCopyButton(bar, "Copy code", () => getFullCode(box));
  // No "language-" class: other plugins look for it.
  const el = box.createEl("pre", { attr: { tabindex: 0 } }).createEl("code");
  const grammar = prism && Object.hasOwn(prism.languages, language) ? prism.languages[language] : undefined;
  if (prism && grammar && typeof grammar === "object" && code.length <= MAX_HIGHLIGHTED_LENGTH)
    renderPrismTokens(el, prism.tokenize(code, grammar));
  else el.setText(code);
}

function renderPrismTokens(parent: HTMLElement, parts: PrismToken | PrismToken[]): void {
  for (const part of [parts].flat()) {
    if (typeof part === "string") parent.appendText(part);
    else renderPrismTokens(parent.createSpan(`token ${part.type}`), part.content);
  }
}

/** Concatenates the pieces into which the splitter has cut a long code block. */
function getFullCode(box: HTMLElement): string {
  let code = box.find("code").textContent;
  for (let piece: Element | null = box.parentElement; piece?.hasClass("is-cut");) {
    piece = piece.nextElementSibling ?? piece.parentElement?.nextElementSibling?.firstElementChild ?? null;
    code += piece?.querySelector("code")?.textContent ?? "";
  }
  return code.replace(/\n$/, "");
}
