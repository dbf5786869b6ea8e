import type { Token } from "markdown-it";
import type { App } from "obsidian";
import { createCallout, setFold } from "./callout";
import { renderCode } from "./code";
import { renderDiagram } from "./diagram";
import { HtmlStack } from "./html";
import { createLink, renderFootnoteLink, renderTag, renderWikilink } from "./links";
import { renderFormula } from "./math";
import { renderEmbed, renderImage } from "./media";
import { parseInline } from "./parser";
import { type References, getReferenceKey } from "./references";

export interface RenderContext {
  app: App;
  references: References;
}

/** What the parser's rules record for a callout, a details element or a task. */
type Markers = Partial<Record<"kind" | "fold" | "title" | "task", string>>;

/** Builds elements from `tokens`. Text is never parsed by the browser. */
export function renderTokens(context: RenderContext, root: HTMLElement, tokens: Token[]): void {
  const rootStack = new HtmlStack(root);
  const stacks: HtmlStack[] = [];
  for (const token of tokens) {
    const stack = stacks.at(-1) ?? rootStack;
    if (token.hidden) continue;
    if (token.nesting === 1) stacks.push(new HtmlStack(openElement(context, stack.getParent(), token)));
    else if (token.nesting === -1) stacks.pop();
    else if (token.type.startsWith("html_")) stack.appendHtml(context.app, token.content);
    else renderLeaf(context, stack.getParent(), token);
  }
}

/** Returns the element that receives the token's children. */
function openElement(context: RenderContext, parent: HTMLElement, token: Token): HTMLElement {
  const { kind, fold = "", title = "", task }: Markers = token.meta ?? {};
  if (token.type === "link_open") return createLink(context.app, parent, String(token.attrGet("href") ?? ""));
  if (token.type === "table_open")
    return parent.createDiv({ cls: "gbroker-table", attr: { tabindex: 0 } }).createEl("table");
  if (kind !== undefined) {
    const callout = createCallout(parent, kind, fold);
    renderTokens(context, callout.title, parseInline(title || kind.charAt(0).toUpperCase() + kind.slice(1)));
    return callout.content;
  }
  const el = parent.createEl(token.tag as keyof HTMLElementTagNameMap);
  if (token.type === "details_open") {
    setFold(el, fold);
    renderTokens(context, el.createEl("summary"), parseInline(title));
  }
  if (task !== undefined)
    el.setAttrs({ class: `task-list-item${task === " " ? "" : " is-checked"}`, "data-task": task });
  if (/^(paragraph|heading|list_item)_open$/.test(token.type)) el.dir = "auto";
  el.setAttr("start", token.attrGet("start"));
  el.setAttr("align", String(token.attrGet("style") ?? "").split(":")[1] ?? null);
  return el;
}

function renderLeaf(context: RenderContext, parent: HTMLElement, token: Token): void {
  const { app } = context;
  switch (token.type) {
    case "inline":
      if (typeof token.meta?.task === "string") renderCheckbox(parent, token.meta.task !== " ");
      return renderTokens(context, parent, token.children ?? []);
    case "fence":
    case "code_block":
      return renderCodeBlock(parent, token);
    case "properties":
      return renderCode(parent, token.content, "yaml", "Properties");
    case "code_inline":
      return void parent.createEl("code", { text: token.content });
    case "source":
      return void parent.createEl("p", { cls: "gbroker-source", text: token.content });
    case "comment":
      return void parent.createSpan({ cls: "gbroker-comment", text: token.content });
    case "softbreak":
    case "hardbreak":
      return void parent.createEl("br");
    case "hr":
      return void parent.createEl("hr");
    case "wikilink":
      return renderWikilink(app, parent, token.content);
    case "embed":
      return renderEmbed(app, parent, token.content);
    case "tag":
      return renderTag(app, parent, token.content);
    case "image":
      return renderImage(app, parent, String(token.attrGet("src") ?? ""), token.content);
    case "math":
    case "math_display":
      return renderFormula(parent, token.content.trim(), token.type === "math_display");
    case "footnote_reference":
    case "inline_footnote":
    case "link_reference":
      return renderReference(context, parent, token);
    case "definition":
      return;
    default:
      if (token.content !== "") parent.appendText(token.content);
  }
}

function renderCodeBlock(parent: HTMLElement, token: Token): void {
  const language = token.info.trim().split(/\s/)[0] ?? "";
  const [startLine, endLine] = token.map ?? [0, 0];
  const isClosed = (): boolean =>
    token.content.endsWith("\n") && endLine - startLine > token.content.split("\n").length;
  if (language === "mermaid" && !token.meta?.isPartial && isClosed()) renderDiagram(parent, token.content);
  else renderCode(parent, token.content, language.toLowerCase());
}

function renderCheckbox(parent: HTMLElement, isChecked: boolean): void {
  const attr = { "aria-label": isChecked ? "Done" : "To do", disabled: "", checked: isChecked ? "" : null };
  parent.createEl("input", { type: "checkbox", cls: "task-list-item-checkbox", attr });
}

/** A reference without a definition is text. */
function renderReference(context: RenderContext, parent: HTMLElement, token: Token): void {
  const target = context.references.resolveKey(getReferenceKey(token) ?? "");
  if (token.type !== "link_reference")
    return target === undefined ? parent.appendText(`[${token.content}]`) : renderFootnoteLink(parent, Number(target));
  const isImage = token.content.startsWith("!");
  const text = token.content.slice(isImage ? 2 : 1, -1);
  if (target === undefined) {
    parent.appendText(isImage ? "![" : "[");
    renderTokens(context, parent, parseInline(text));
    parent.appendText(`]${token.info}`);
  } else if (isImage) renderImage(context.app, parent, target, text);
  else renderTokens(context, createLink(context.app, parent, target), parseInline(text));
}
