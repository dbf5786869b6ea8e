import { setIcon } from "obsidian";
import { showErrorOnReject } from "./errors";

/** If it returns a promise that rejects, a notice shows the error. */
type ClickHandler = () => unknown;

export function createIcon(parent: HTMLElement, name: string): HTMLElement {
  const el = parent.createSpan({ cls: "gbroker-icon", attr: { "aria-hidden": "true" } });
  setIcon(el, name);
  return el;
}

let lastClickedButton: WeakRef<HTMLElement> | undefined;

/** A button without `text` gets its content from the caller. */
export function createButton(parent: HTMLElement, text: string, onClick: ClickHandler, cls = ""): HTMLButtonElement {
  const button = parent.createEl("button", { cls, text });
  button.addEventListener("click", ({ detail: clickCount }) => {
    // If the first click of a double click removes a row, the second one lands on the button of the next row.
    if (clickCount > 1 && lastClickedButton?.deref() !== button) return;
    lastClickedButton = new WeakRef(button);
    showErrorOnReject(onClick());
  });
  return button;
}

/** Obsidian shows an aria-label as the tooltip. */
export function createIconButton(
  parent: HTMLElement,
  name: string,
  label: string,
  onClick: ClickHandler,
): HTMLButtonElement {
  const button = createButton(parent, "", onClick, "clickable-icon gbroker-icon-button");
  button.ariaLabel = label;
  setIcon(button, name);
  return button;
}

export function createCopyButton(
  parent: HTMLElement,
  label: string,
  getText: () => string | Promise<string>,
): HTMLButtonElement {
  const button = createIconButton(parent, "copy", label, async () => {
    await button.win.navigator.clipboard.writeText(await getText()); // a pop-out window has its own navigator
    setIcon(button, "check");
    button.win.setTimeout(() => setIcon(button, "copy"), 1200);
  });
  return button;
}
