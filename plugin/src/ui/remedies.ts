import type { Remedy } from "../broker/protocol";
import { createButton } from "./buttons";

export interface RemedyContext {
  runRemedy(remedy: Remedy): unknown;
}

/** Renders a button for each remedy of a message, and nothing if there is none. `onClick` runs first. */
export function renderRemedies(
  context: RemedyContext,
  parent: HTMLElement,
  remedies: Remedy[] = [],
  onClick?: () => void,
): void {
  if (remedies.length === 0) return;
  const row = parent.createDiv("gbroker-choices");
  for (const remedy of remedies) {
    createButton(row, remedy.label, () => {
      onClick?.();
      return context.runRemedy(remedy);
    });
  }
}
