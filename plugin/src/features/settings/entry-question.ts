import type { App } from "obsidian";
import type { EntryQuestion } from "../../broker/protocol";
import { createButton } from "../../ui/buttons";
import { createCancelButton, openDialog } from "../../ui/dialogs";

/** Asks about a typed path that matches nothing. A dialog also reaches a user who has left the settings. */
export function showEntryQuestion(
  app: App,
  listLabel: string,
  typedEntry: string,
  question: EntryQuestion,
  addEntry: (entry: string) => void,
): void {
  const modal = openDialog(app, `${listLabel}: not added yet`);
  modal.contentEl.createEl("p", { text: question.text });
  const createHandler = (entry: string) => (): void => {
    modal.close();
    addEntry(entry);
  };
  if (question.suggestions.length > 0) modal.contentEl.createEl("p", { text: "Did you mean:" });
  const suggestionList = modal.contentEl.createDiv("gbroker-chips");
  for (const path of question.suggestions) createButton(suggestionList, path, createHandler(path), "mod-cta");
  const buttons = modal.contentEl.createDiv("modal-button-container");
  if (question.canAdd) createButton(buttons, "Add as typed", createHandler(typedEntry));
  createCancelButton(buttons, modal);
  modal.contentEl.find("button").focus();
}
