import { createIcon } from "./buttons";

export interface Disclosure {
  details: HTMLDetailsElement;
  summary: HTMLElement;
  body: HTMLElement;
}

/** Creates a collapsible <details> element. */
export function createDisclosure(parent: HTMLElement): Disclosure {
  const details = parent.createEl("details", "gbroker-fold");
  const summary = details.createEl("summary");
  createIcon(summary, "chevron-right").addClass("gbroker-chevron");
  return { details, summary, body: details.createDiv("gbroker-fold-body") };
}
