import type { App } from "obsidian";
import { createLink } from "./links";
import { renderImage } from "./media";
import { decodeEntities } from "./parser";

// No text reaches the browser's HTML parser. Elements and attributes are created from these lists.
const VOID_ELEMENTS = new Set(["br", "hr", "wbr", "img"]);
const ELEMENTS = new Set(
  `a abbr b blockquote caption center cite code dd del details div dl dt em font h1 h2 h3 h4 h5 h6 i ins kbd li mark ol
  p pre q rp rt ruby s samp small span strike strong sub summary sup table tbody td tfoot th thead tr u ul var`.split(
    /\s+/,
  ),
);
const ATTRIBUTES = new Set(["align", "color", "colspan", "dir", "rowspan", "start", "title"]);
const STYLE =
  /^\s*(color|background(?:-color)?|font-(?:family|style|weight)|text-(?:align|decoration))\s*:\s*([\w\s#,'"-]+|(?:rgb|hsl)a?\([\d\s.,%]+\)|var\(--[\w-]+\))\s*$/i;

const MARKUP = /(<!--[^]*?-->|<\/?[a-z][^<>]*>)/i;
const TAG = /^<(\/?)([a-z][a-z0-9]*)((?:[\s/][^<>]*)?)>$/i;
const ATTRIBUTE = /([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))/g;

/** The elements that HTML tags have opened inside one Markdown element. */
export class HtmlStack {
  private readonly openElements: { name: string; el: HTMLElement }[] = [];

  constructor(private readonly root: HTMLElement) {}

  getParent(): HTMLElement {
    return this.openElements.at(-1)?.el ?? this.root;
  }

  /** Renders the allowed tags of `html`. Any other tag stays visible as text. */
  appendHtml(app: App, html: string): void {
    for (const part of html.split(MARKUP)) {
      const [, slash, tagName = "", attributeText = ""] = TAG.exec(part) ?? [];
      const name = tagName.toLowerCase();
      if (part.startsWith("<!--")) this.getParent().createSpan({ cls: "gbroker-comment", text: part });
      else if (!ELEMENTS.has(name) && !VOID_ELEMENTS.has(name)) this.getParent().appendText(decodeEntities(part));
      else if (slash) this.closeElement(name);
      else this.openElement(app, name, parseAttributes(attributeText));
    }
  }

  private closeElement(name: string): void {
    const index = this.openElements.findLastIndex((element) => element.name === name);
    if (index >= 0) this.openElements.length = index;
  }

  private openElement(app: App, name: string, attributes: Map<string, string>): void {
    const parent = this.getParent();
    if (name === "img") {
      const size = [attributes.get("width"), attributes.get("height")].filter(Boolean).join("x");
      const label = `${attributes.get("alt") ?? ""}${attributes.has("width") ? `|${size}` : ""}`;
      return renderImage(app, parent, attributes.get("src") ?? "", label);
    }
    const address = name === "a" ? attributes.get("href") : undefined;
    const el = address ? createLink(app, parent, address) : parent.createEl(name as keyof HTMLElementTagNameMap);
    // A link's title shows its address.
    if (!address) for (const [key, value] of attributes) if (ATTRIBUTES.has(key)) el.setAttr(key, value);
    for (const declaration of attributes.get("style")?.split(";") ?? []) {
      const [, property, value = ""] = STYLE.exec(declaration) ?? [];
      if (property) el.style.setProperty(property, value);
    }
    if (!VOID_ELEMENTS.has(name) && this.openElements.length < 50) this.openElements.push({ name, el });
  }
}

function parseAttributes(text: string): Map<string, string> {
  return new Map(
    Array.from(text.matchAll(ATTRIBUTE), ([, name = "", ...values]) => [
      name.toLowerCase(),
      decodeEntities(values.join("")),
    ]),
  );
}
