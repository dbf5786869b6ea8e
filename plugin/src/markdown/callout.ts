import { setIcon } from "obsidian";

const KINDS_BY_ICON = {
  "clipboard-list": "abstract summary tldr",
  info: "info",
  "check-circle-2": "todo",
  flame: "tip hint important",
  check: "success check done",
  "help-circle": "question help faq",
  "alert-triangle": "warning caution attention",
  x: "failure fail missing",
  zap: "danger error",
  bug: "bug",
  list: "example",
  quote: "quote cite",
};

/** `fold` is "+" for an expanded callout, "-" for a collapsed one, and "" for one that does not fold. */
export function createCallout(
  parent: HTMLElement,
  kind: string,
  fold: string,
): { title: HTMLElement; content: HTMLElement } {
  const callout = parent.createEl(fold ? "details" : "div", { cls: "callout", attr: { "data-callout": kind } });
  const header = callout.createEl(fold ? "summary" : "div", "callout-title");
  const [icon = "pencil"] = Object.entries(KINDS_BY_ICON).find(([, kinds]) => kinds.split(" ").includes(kind)) ?? [];
  setIcon(header.createDiv("callout-icon"), icon);
  const title = header.createDiv({ cls: "callout-title-inner", attr: { dir: "auto" } });
  if (fold) {
    setFold(callout, fold);
    setIcon(header.createDiv("callout-fold"), "chevron-down");
  }
  return { title, content: callout.createDiv("callout-content") };
}

export function setFold(details: HTMLElement, fold: string): void {
  details.setAttrs({ "data-fold": fold, open: fold === "+" ? "" : null });
}
