/** Creates a link that opens in the system's browser. */
export function createExternalLink(parent: HTMLElement, text: string, href: string): HTMLAnchorElement {
  return parent.createEl("a", { cls: "external-link", text, href, attr: { target: "_blank", rel: "noopener" } });
}
