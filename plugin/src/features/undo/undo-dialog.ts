import { type EventRef, Notice, debounce } from "obsidian";
import { getErrorMessage, ignoreError } from "../../base/errors";
import type { BrokerContext } from "../../broker/client";
import type { ChangedFile, UndoPreview, UndoPreviewRequest } from "../../broker/protocol";
import { createButton } from "../../ui/buttons";
import { createCancelButton, openDialog } from "../../ui/dialogs";
import type { Chat } from "../chat/chat";
import type { NoteSync } from "../sync/note-sync";
import { UndoFileList } from "./undo-file-list";
import { UndoProgressBar } from "./undo-progress";

const REFRESH_DELAY_MS = 150;
/** The number of files that a preview lists at first, and that "Show more" adds. */
const PAGE_SIZE = 200;
const RESTORE_HINT = "Each ticked file goes back to how it was before. An undo can itself be undone.";

export interface UndoContext extends BrokerContext {
  /** Set on a device that has its own copy of the vault. */
  noteSync?: NoteSync;
  saveEditors(): Promise<void>;
  registerEvent(eventRef: EventRef): void;
}

export type UndoChoice = "undone" | "kept" | "cancelled";

type UndoTarget = Omit<UndoPreviewRequest, "sessionId">;

interface DialogOptions {
  title: string;
  hint: string;
  verb: string;
  noun?: string;
  canKeep?: boolean;
}

/** The preview and the application of one undo. */
class UndoOperation {
  limit = PAGE_SIZE;

  constructor(
    private readonly context: UndoContext,
    readonly chat: Chat,
    private readonly target: UndoTarget,
  ) {}

  async fetchPreview(): Promise<UndoPreview> {
    const preview = await this.context.broker.callExtension("undo/preview", await this.prepareRequest());
    this.target.turn ||= preview.turn; // otherwise a later request could mean a newer turn
    return preview;
  }

  /**
   * Returns false, and restores nothing, if one of `files` has changed after its preview.
   * With `excluded`, the undo also restores the unlisted files: it leaves only those that `excluded` names.
   */
  async applyUndo(files: ChangedFile[], excluded?: string[]): Promise<boolean> {
    const { outdated } = await this.context.broker.callExtension("undo/apply", {
      ...(await this.prepareRequest()),
      paths: files.map(({ path }) => path),
      forced: files.filter(({ caution }) => caution).map(({ path }) => path),
      revisions: Object.fromEntries(files.map(({ path, revision = "" }) => [path, revision])),
      ...(excluded && { rest: true, excluded }),
    });
    return !outdated;
  }

  private async prepareRequest(): Promise<UndoPreviewRequest> {
    const sessionId = await this.chat.session.attachUnlessOffline();
    await this.context.broker.waitUnlessOffline(() => this.context.saveEditors()); // the broker must see unsaved edits
    return { sessionId, limit: this.limit, ...this.target };
  }
}

/** Previews the undo of `turn`, and applies it to the files that the user selects. */
export async function showUndoDialog(
  context: UndoContext,
  chat: Chat,
  turn: string,
  verb: "Undo" | "Redo" = "Undo",
): Promise<void> {
  const operation = new UndoOperation(context, chat, { turn });
  const preview = await operation.fetchPreview();
  if (preview.files.length === 0) return void new Notice(`There is nothing left to ${verb.toLowerCase()}.`);
  await runDialog(context, operation, preview, { title: `${verb} these changes?`, hint: RESTORE_HINT, verb });
}

/** Offers to undo the files of the turn of `promptKey` and of all later turns, as one undo. */
export async function offerUndoFromPrompt(context: UndoContext, chat: Chat, promptKey: string): Promise<UndoChoice> {
  const operation = new UndoOperation(context, chat, { fromPrompt: promptKey });
  const preview = await operation.fetchPreview();
  if (preview.files.length === 0) {
    if (preview.warning) new Notice(preview.warning);
    return "kept";
  }
  return runDialog(context, operation, preview, {
    title: "Undo the files too?",
    hint: `These files were changed from this point of the chat on. ${RESTORE_HINT}`,
    verb: "Undo",
    canKeep: true,
  });
}

/** By chat, the reverts that have not finished, by their JSON-encoded targets. */
const pendingReverts = new WeakMap<Chat, Map<string, Promise<void>>>();

/** Reverts or redoes one file or hunk, after the chat's earlier reverts. A repeated click joins the first. */
export function revertPart(context: UndoContext, chat: Chat, target: UndoTarget, verb: "Revert" | "Redo"): Promise<void> {
  const pending = pendingReverts.get(chat) ?? new Map<string, Promise<void>>();
  const key = JSON.stringify(target);
  const revert =
    pending.get(key) ??
    Promise.allSettled(pending.values())
      .then(() => runRevert(context, new UndoOperation(context, chat, target), verb, target.hunk ? "change" : "file"))
      .finally(() => pending.delete(key));
  pendingReverts.set(chat, pending.set(key, revert));
  return revert;
}

/** Asks first only if something other than the model's change would be overwritten. */
async function runRevert(context: UndoContext, operation: UndoOperation, verb: string, noun: string): Promise<void> {
  let preview = await operation.fetchPreview();
  if (preview.files.length === 0) return void new Notice(`There is nothing left to ${verb.toLowerCase()}.`);
  if (!preview.warning && !preview.more && !preview.files.some(({ caution }) => caution)) {
    if (await operation.applyUndo(preview.files)) return;
    preview = await operation.fetchPreview();
  }
  const hint = "Check what would be replaced. You can take this back afterwards.";
  await runDialog(context, operation, preview, { title: `${verb} this ${noun}?`, hint, verb, noun });
}

/** Shows `preview` and keeps it up to date. Resolves when the dialog closes. */
function runDialog(
  { app }: UndoContext,
  operation: UndoOperation,
  preview: UndoPreview,
  { title, hint, verb, noun = "file", canKeep }: DialogOptions,
): Promise<UndoChoice> {
  const modal = openDialog(app, title);
  const { contentEl } = modal;
  contentEl.createEl("p", { cls: "gbroker-hint", text: hint });
  const warningEl = contentEl.createEl("p", { cls: "gbroker-caution" });
  const showWarning = (warning = ""): void => {
    warningEl.setText(warning);
    warningEl.toggle(warning !== "");
  };
  showWarning(preview.warning);
  const list = new UndoFileList(contentEl, verb, {
    onSelectionChange: () => updateButton(),
    onShowMore: () => {
      operation.limit += PAGE_SIZE;
      return refreshList();
    },
  });
  const { chat } = operation;
  const progressBar = new UndoProgressBar(contentEl);
  const renderProgress = (): void => {
    const progress = isApplying ? chat.status.undoProgress : undefined;
    progressBar.renderProgress(progress);
    cancelButton.setText(progress ? "Close" : "Cancel"); // closing the dialog does not stop the undo
  };
  const removeProgressListener = chat.changed.addListener(renderProgress);
  const statusEl = contentEl.createDiv({ cls: "gbroker-hint", attr: { role: "status" } });
  const errorEl = contentEl.createDiv({ cls: "gbroker-error", attr: { role: "alert" } });
  const buttons = contentEl.createDiv("modal-button-container");
  let choice: UndoChoice = "cancelled";
  let [isApplying, refreshCount] = [false, 0];

  const closeDialog = (result: UndoChoice): void => {
    choice = result;
    modal.close();
  };
  const updateButton = (): void => {
    const count = list.countSelectedFiles();
    undoButton.setText(`${verb} ${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`);
    undoButton.disabled = count === 0 || isApplying;
    renderProgress();
  };
  const showError = (error: unknown): void => errorEl.setText(getErrorMessage(error));
  // A preview of a large turn reads every file, so one runs at a time, and only the latest request waits for it.
  let [pendingRefresh, shownLimit] = [Promise.resolve(), operation.limit];
  const refreshList = (): Promise<void> => {
    const refreshNumber = ++refreshCount;
    const refresh = pendingRefresh.then(async () => {
      if (isApplying || refreshNumber !== refreshCount) return;
      const { limit } = operation;
      const latest = await operation.fetchPreview();
      showWarning(latest.warning);
      if (list.setPreview(latest) && limit === shownLimit)
        statusEl.setText(latest.files.length > 0 ? "A file has changed, so this list was updated." : "No file is left.");
      shownLimit = limit;
    });
    pendingRefresh = refresh.catch(ignoreError); // the caller shows it
    return refresh;
  };
  let pendingApply = Promise.resolve();
  const applySelection = async (): Promise<void> => {
    isApplying = true;
    errorEl.empty();
    updateButton();
    const isApplied = await operation.applyUndo(list.getSelectedFiles(), list.getExcludedPaths()).catch(showError);
    if (isApplied) return closeDialog("undone");
    isApplying = false;
    await refreshList().catch(showError);
    updateButton();
    cancelButton.focus(); // the disabled button has lost the focus
  };
  const undoButton = createButton(buttons, "", () => (pendingApply = applySelection()), "mod-cta");
  if (canKeep) createButton(buttons, "Keep files", () => closeDialog("kept"));
  const cancelButton = createCancelButton(buttons, modal);
  cancelButton.focus();
  list.setPreview(preview);

  const scheduleRefresh = debounce(() => void refreshList().catch(showError), REFRESH_DELAY_MS);
  const { vault } = app;
  const eventRefs = [
    vault.on("modify", scheduleRefresh),
    vault.on("create", scheduleRefresh),
    vault.on("delete", scheduleRefresh),
    vault.on("rename", scheduleRefresh),
  ];
  return new Promise((resolve) => {
    modal.onClose = (): void => {
      scheduleRefresh.cancel();
      removeProgressListener();
      for (const eventRef of eventRefs) vault.offref(eventRef);
      // Closing the dialog does not stop an undo that has started.
      void pendingApply.then(() => resolve(choice));
    };
  });
}
