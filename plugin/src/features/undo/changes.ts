import { setIcon } from "obsidian";
import type { ChangedFile } from "../../broker/protocol";
import { createNoteLink } from "../../markdown/links";
import { createButton, createIcon, createIconButton } from "../../ui/buttons";
import { renderDiff } from "../../ui/diff";
import { createDisclosure } from "../../ui/disclosure";
import { createHint, createTruncatedText } from "../../ui/text";
import type { Chat } from "../chat/chat";
import type { SystemMessageItem } from "../chat/transcript";
import { HunkList } from "./hunk-list";
import { type UndoContext, revertPart, showUndoDialog } from "./undo-dialog";
import { renderFileName } from "./undo-file-list";
import { type FileState, UndoHistory } from "./undo-state";

/** The number of rows that a list has at first, and that "Show more" adds. */
const PAGE_SIZE = 100;

/** Renders the files that a turn changed, with the controls that undo them. Returns the updater of their states. */
export function renderChanges(
  context: UndoContext,
  chat: Chat,
  el: HTMLElement,
  item: SystemMessageItem,
): (() => boolean) | undefined {
  const { text, files = [], turn = "", more, hunks } = item;
  // The hunk itself shows that it is reverted. Overwritten edits need a Redo button of their own.
  if (hunks && !hunks.forced) return void el.hide();
  const head = el.createDiv("gbroker-changes-head");
  createIcon(head, "files");
  createTruncatedText(head, text);
  const badge = head.createSpan("gbroker-badge");
  const verb = new UndoHistory(chat).isUndo(item) ? "Redo" : "Undo";
  let pendingDialog: Promise<void> | undefined; // the preview of a large turn leaves time for another click
  const button = createButton(head, verb, () => {
    return (pendingDialog ??= showUndoDialog(context, chat, turn, verb).finally(() => (pendingDialog = undefined)));
  });
  createIcon(button, verb === "Redo" ? "redo-2" : "undo-2");
  const list = el.createDiv("gbroker-changes-list");
  const rowsEl = list.createDiv();
  const rows: { file: ChangedFile; updateRow: ((state: FileState) => void) | undefined }[] = [];
  const moreHint = more || files.length > PAGE_SIZE ? createHint(list, "") : undefined;
  const moreButton = files.length > PAGE_SIZE ? createButton(list, "Show more", () => showNextPage()) : undefined;
  const updateDeliveries = renderDeliveries(context, rowsEl, item);

  let [itemCount, changesCount] = [0, 0];
  const updateStates = (): boolean => {
    updateDeliveries?.();
    if (itemCount === chat.transcript.items.length) return true;
    itemCount = chat.transcript.items.length;
    const history = new UndoHistory(chat);
    if (changesCount === history.items.length) return true;
    changesCount = history.items.length;
    const state = history.getState(item);
    const label = verb === "Redo" ? "Redone" : "Undone";
    badge.setText({ standing: "", partial: `Partly ${label.toLowerCase()}`, undone: label }[state]);
    badge.toggle(state !== "standing");
    for (const { file, updateRow } of rows) updateRow?.(history.getFileState(item, file));
    return true;
  };
  const showNextPage = (): void => {
    for (const file of files.slice(rows.length, rows.length + PAGE_SIZE))
      rows.push({ file, updateRow: renderFileRow(context, chat, rowsEl, item, file) });
    const hiddenCount = files.length - rows.length + (more ?? 0);
    moreHint?.setText(`And ${hiddenCount.toLocaleString()} more. ${verb} lists them all.`);
    moreHint?.toggle(hiddenCount > 0);
    moreButton?.toggle(rows.length < files.length);
    [itemCount, changesCount] = [-1, -1];
    updateStates();
  };
  showNextPage();
  return updateStates;
}

/** Returns the updater of the marks on the rows whose change sync has not delivered to this device. */
function renderDeliveries(
  { noteSync }: UndoContext,
  list: HTMLElement,
  { files = [], turn = "" }: SystemMessageItem,
): (() => void) | undefined {
  if (noteSync === undefined) return undefined;
  const marks = new Map<ChangedFile, HTMLElement | undefined>();
  return () => {
    for (const [index, file] of files.slice(0, list.children.length).entries()) {
      if (noteSync.deliveries.isMissing(turn, file) === marks.has(file)) continue;
      marks.get(file)?.remove();
      if (!marks.delete(file))
        marks.set(
          file,
          list.children[index]?.createDiv({ cls: "gbroker-caution", text: "Not synced to this device yet" }),
        );
    }
  };
}

/** Returns the updater of the row's state. The rows of an undo have no controls. */
function renderFileRow(
  context: UndoContext,
  chat: Chat,
  list: HTMLElement,
  { turn = "", undoes }: SystemMessageItem,
  file: ChangedFile,
): ((state: FileState) => void) | undefined {
  const { path, diff, words } = file;
  const row = list.createDiv("gbroker-change-row");
  const { details, summary, body } = createDisclosure(row);
  const badge = renderFileName(summary, file);
  let hunkList: HunkList | undefined;
  const renderBody = (): void => {
    const renderStoredDiff = (el: HTMLElement): void => {
      if (diff) renderDiff(el, [{ diff, words }]);
      else createHint(el, "There are no lines to compare.");
    };
    if (undoes) renderStoredDiff(body);
    else hunkList = new HunkList(context, chat, { turn, path }, body.createDiv("gbroker-hunks"), renderStoredDiff);
    if (context.app.vault.getFileByPath(path))
      createNoteLink(context.app, body.createDiv("gbroker-hint"), path).setText("Open");
  };
  details.addEventListener("toggle", renderBody, { once: true });
  if (undoes) return undefined;

  let current: FileState | undefined;
  const button = createIconButton(row, "undo-2", "", () => {
    if (current?.state !== "undone") return revertPart(context, chat, { turn, path }, "Revert");
    return revertPart(context, chat, { turn: current.undo?.turn ?? turn, path, reapply: !current.undo }, "Redo");
  });
  return (fileState) => {
    const isUndone = fileState.state === "undone";
    if (isUndone !== (current?.state === "undone")) setIcon(button, isUndone ? "redo-2" : "undo-2");
    current = fileState;
    button.ariaLabel = `${isUndone ? "Redo" : "Revert"} ${file.label}`;
    badge.setText({ standing: file.change, partial: "Partly reverted", undone: "Reverted" }[fileState.state]);
    hunkList?.scheduleRefresh();
  };
}
