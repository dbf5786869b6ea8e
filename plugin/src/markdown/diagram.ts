import { loadMermaid } from "obsidian";
import { renderCode } from "./code";
import { createWidget } from "./widgets";

interface Mermaid {
  parse(source: string): Promise<unknown>;
  render(id: string, source: string): Promise<{ svg: string }>;
}

/** Mermaid lays a diagram out in the page, which would load the images and CSS that it or its tags' attributes name. */
const UNSAFE_SYNTAX =
  /url\(|image-set|@import|themeCSS|\bimg\b|"icon"|\$sprite|!\[|\\[^n]|<(?!\w+ ?\/?>)[a-z]|<style|<iframe|<script/i;
/** Mermaid deletes directives and CSS comments, which can join the text around them into UNSAFE_SYNTAX. */
const DELETED_SYNTAX = /\S[ \t]*%%\{|\*\/|[^:]\/\//;
let diagramCount = 0;

function canLoadResource(source: string): boolean {
  // Mermaid also deletes ";" and "!important" from style declarations.
  return [source, source.replace(/;|!important/g, "")].some((text) => UNSAFE_SYNTAX.test(text) || DELETED_SYNTAX.test(text));
}

/** The source is shown until the diagram is ready, and stays if it is invalid or could load something. */
export function renderDiagram(parent: HTMLElement, source: string): void {
  if (canLoadResource(source)) return renderCode(parent, source, "mermaid");
  const widget = createWidget(parent, "gbroker-diagram", `mermaid ${source}`, (el) => {
    drawDiagram(el, source).catch(() =>
      el.createDiv({ cls: "gbroker-hint", text: "This diagram could not be drawn." }),
    );
  });
  renderCode(widget, source, "mermaid");
}

/** The result is an image, in which the browser runs no script and loads no resource. */
async function drawDiagram(el: HTMLElement, source: string): Promise<void> {
  const mermaid = (await loadMermaid()) as Mermaid;
  await mermaid.parse(source); // for invalid syntax, render would leave an error graphic in the page
  const { svg } = await mermaid.render(`gbroker-diagram-${++diagramCount}`, source);
  // Mermaid's labels are HTML, and an image must be well-formed XML.
  const root = new DOMParser().parseFromString(svg, "text/html").querySelector("svg");
  if (root === null) throw new Error("Mermaid returned no svg element.");
  const { width, height } = root.viewBox.baseVal;
  if (width > 0) for (const [name, size] of Object.entries({ width, height })) root.setAttribute(name, String(size));
  // The labels were measured in this font.
  root.style.setProperty("--font-mermaid", getComputedStyle(el.doc.body).getPropertyValue("--font-mermaid"));
  const src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(root))}`;
  el.replaceChildren(createEl("img", { attr: { src, alt: `Diagram: ${source}` } }));
}
