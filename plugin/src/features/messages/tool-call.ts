import type { ToolKind } from "@agentclientprotocol/sdk";
import { createIcon } from "../../ui/buttons";
import { renderDiff, renderPlainText } from "../../ui/diff";
import { createDisclosure } from "../../ui/disclosure";
import { Region } from "../../ui/region";
import { createHint, createTruncatedText } from "../../ui/text";
import type { ToolItem } from "../chat/transcript";

const ICONS: Partial<Record<ToolKind, string>> = {
  read: "file-text",
  edit: "pencil",
  delete: "trash-2",
  move: "folder-input",
  search: "search",
  execute: "terminal",
  fetch: "globe",
};

export function renderToolCall(el: HTMLElement, item: ToolItem): () => boolean {
  if (item.depth > 0) el.dataset.depth = String(item.depth);
  const { details, summary, body } = createDisclosure(el);
  const head = new Region(summary.createSpan("gbroker-fold-head"));
  const content = new Region(body);
  const updateContent = (): boolean => {
    head.renderIfChanged([item.revision], (row) => renderHead(row, item));
    if (details.open) content.renderIfChanged([item.revision], () => renderBody(body, item));
    return true;
  };
  details.addEventListener("toggle", updateContent);
  return updateContent;
}

function renderHead(row: HTMLElement, item: ToolItem): void {
  createIcon(row, item.denied ? "ban" : (ICONS[item.kind] ?? "wrench"));
  if (item.depth > 0) row.createSpan({ cls: "gbroker-for-readers", text: "Subagent: " });
  createTruncatedText(row, item.title);
  if (item.denied || item.status === "failed")
    row.createSpan({ cls: "gbroker-badge is-bad", text: item.denied ? "Denied" : "Failed" });
  else if (item.status !== "completed") createIcon(row, "loader-circle").addClass("gbroker-spin");
  else if (item.allowedByRule) row.createSpan({ cls: "gbroker-badge", text: "Allow rule" });
}

function renderBody(body: HTMLElement, item: ToolItem): void {
  if (item.diff) renderDiff(body, [{ diff: item.diff, words: item.words }]);
  else if (item.detail) renderPlainText(body, item.detail);
  const isOutputRedundant = item.diff !== undefined && item.status === "completed";
  if (item.output && !item.denied && !isOutputRedundant) renderPlainText(body, item.output).addClass("is-output");
  if (item.verdict) createHint(body, item.verdict);
}
