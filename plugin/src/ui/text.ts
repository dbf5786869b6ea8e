export function createHint(parent: HTMLElement, text: string): HTMLElement {
  return parent.createDiv({ cls: "gbroker-hint", text });
}

export function createLabel(parent: HTMLElement, text: string): void {
  parent.createDiv({ cls: "gbroker-label", text });
}

/** Creates a span that CSS truncates with an ellipsis. */
export function createTruncatedText(parent: HTMLElement, text: string): HTMLElement {
  return parent.createSpan({ cls: "gbroker-ellipsis", text });
}
