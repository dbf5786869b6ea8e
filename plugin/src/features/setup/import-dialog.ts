import type { BrokerContext } from "../../broker/client";
import type { ImportChange, ImportLeftover, ImportPlan, ImportReport } from "../../broker/protocol";
import { createButton } from "../../ui/buttons";
import { createCancelButton, openDialog } from "../../ui/dialogs";
import { createLabel } from "../../ui/text";

export interface ImportContext extends BrokerContext {
  refreshSettings(): Promise<void>;
}

/** Previews and applies the import from the original plugin. A change with a concern has a checkbox. */
export async function showImportDialog(context: ImportContext): Promise<void> {
  const plan = await context.broker.callExtension("import/plan", {});
  const { changes } = plan;
  const modal = openDialog(context.app, "Import from the original Gryphon");
  const body = modal.contentEl.createDiv({ cls: "gbroker-dialog-body", attr: { tabindex: 0 } });
  const buttons = modal.contentEl.createDiv("modal-button-container");
  if (changes.length === 0) body.createEl("p", { text: "Everything has been imported already." });
  const answers = renderQuestions(
    body,
    changes.filter((change) => change.concern),
  );
  renderList(
    body,
    "Will be imported",
    changes.filter((change) => !change.concern),
  );
  renderLeftovers(body, plan);

  const applyImport = async (): Promise<void> => {
    buttons.empty();
    try {
      const report = await context.broker.callExtension("import/apply", { answers });
      body.empty();
      renderList(body, "Imported", report.done);
      renderList(body, "Left out, and offered again next time", report.declined);
      renderLeftovers(body, report);
      await context.refreshSettings();
    } finally {
      createButton(buttons, "Done", () => modal.close(), "mod-cta").focus();
    }
  };
  createButton(buttons, "Import", applyImport, "mod-cta").disabled = changes.length === 0;
  createCancelButton(buttons, modal).focus();
}

/** Returns the answers by change ID. The checkboxes keep that object up to date. */
function renderQuestions(parent: HTMLElement, questions: ImportChange[]): Record<string, boolean> {
  const answers: Record<string, boolean> = {};
  if (questions.length > 0) createLabel(parent, "For you to decide");
  for (const question of questions) {
    const label = parent.createEl("label", "gbroker-check");
    const checkbox = label.createEl("input", { type: "checkbox" });
    label.createDiv({ text: question.text }).createDiv({ cls: "gbroker-hint", text: question.why ?? "" });
    checkbox.checked = answers[question.id] = question.default;
    checkbox.addEventListener("change", () => (answers[question.id] = checkbox.checked));
  }
  return answers;
}

function renderLeftovers(parent: HTMLElement, { left, failed }: ImportPlan | ImportReport): void {
  const formatLines = (leftovers: ImportLeftover[]): { text: string }[] =>
    leftovers.map(({ what, why }) => ({ text: `${what}: ${why}` }));
  renderList(parent, "Could not be read", formatLines(failed));
  renderList(parent, "Not carried over", formatLines(left));
}

function renderList(parent: HTMLElement, heading: string, lines: { text: string }[]): void {
  if (lines.length === 0) return;
  createLabel(parent, heading);
  const el = parent.createEl("ul");
  for (const { text } of lines) el.createEl("li", { text });
}
