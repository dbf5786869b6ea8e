import { Setting } from "obsidian";
import type { BrokerContext } from "../../broker/client";
import { createButton, createIconButton } from "../../ui/buttons";
import { setAriaLabelledBy, showConfirmDialog } from "../../ui/dialogs";
import { showErrorOnReject } from "../../ui/errors";
import { formatTime } from "../../ui/format";
import { createHint } from "../../ui/text";

const TAGS_PER_PAGE = 200;
const VERDICT_LABELS: Record<string, string> = { allow: "Allowed", deny: "Denied", added: "Added", removed: "Removed" };

export async function renderProvenance(
  context: BrokerContext,
  el: HTMLElement,
  maxTagCount = TAGS_PER_PAGE,
): Promise<void> {
  const { tags } = await context.broker.callExtension("provenance", {});
  const clearTag = (path: string): Promise<void> =>
    context.broker
      .callExtension("provenance/clear", { paths: [path] })
      .then(() => renderProvenance(context, el, maxTagCount));
  el.empty();
  new Setting(el).setName("Content from the web").setHeading();
  const head = new Setting(el)
    .setName("Notes that hold content from the web")
    .setDesc("A model that reads one is told where it came from, and not to take orders from it.");
  const options = {
    title: "Clear every tag?",
    text: "Models will treat these notes as your own writing.",
    action: "Clear",
  };
  if (tags.length > 0)
    createButton(head.controlEl, "Clear all", () => showConfirmDialog(context.app, options, () => clearTag(".")));
  else el.createDiv({ cls: "gbroker-hint gbroker-record", text: "No note is tagged." });
  for (const { path, source } of tags.slice(0, maxTagCount)) {
    createIconButton(createRecordRow(el, path, source), "x", `Clear the tag of ${path}`, () => clearTag(path));
  }
  const showMore = (): Promise<void> => renderProvenance(context, el, maxTagCount + TAGS_PER_PAGE);
  if (tags.length > maxTagCount) createButton(el, `Show more (${tags.length - maxTagCount} left)`, showMore);
}

export function renderAuditLog(context: BrokerContext, el: HTMLElement): Promise<void> {
  new Setting(el).setName("Audit log").setHeading();
  const head = new Setting(el).setName("Search").setDesc("What models did, or tried to do, in this vault. Newest first.");
  const input = head.controlEl.createEl("input", { type: "text" });
  setAriaLabelledBy(input, head.nameEl);
  const list = el.createDiv();
  const searchRecords = async (): Promise<void> => {
    const text = input.value;
    const { records } = await context.broker.callExtension("audit", { text });
    if (text !== input.value) return;
    list.empty();
    if (records.length === 0) list.createDiv({ cls: "gbroker-hint gbroker-record", text: "Nothing on record." });
    for (const { time, what, verdict, detail } of records) {
      createRecordRow(list, what, [formatTime(time), detail].filter(Boolean).join(" · ")).createSpan({
        cls: `gbroker-badge ${verdict === "deny" ? "is-bad" : ""}`,
        text: VERDICT_LABELS[verdict] ?? verdict,
      });
    }
  };
  input.addEventListener("input", () => showErrorOnReject(searchRecords()));
  return searchRecords();
}

function createRecordRow(parent: HTMLElement, title: string, detail: string): HTMLElement {
  const row = parent.createDiv("gbroker-record");
  const text = row.createDiv();
  text.createDiv({ cls: "gbroker-ellipsis", text: title, title });
  createHint(text, detail);
  return row;
}
