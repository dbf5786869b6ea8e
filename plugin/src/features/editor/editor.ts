import { type App, MarkdownView, Notice } from "obsidian";
import type { BrokerContext } from "../../broker/client";
import type { ChatList } from "../chat/chat-list";
import { type Draft, createDraft } from "../chat/draft";

/** Returns the view of the active note, also while the chat has the focus. */
function findActiveMarkdownView(app: App): MarkdownView | undefined {
  const path = app.workspace.getActiveFile()?.path;
  const views = [app.workspace.getMostRecentLeaf(), ...app.workspace.getLeavesOfType("markdown")].map(
    (leaf) => leaf?.view,
  );
  return views.find((view): view is MarkdownView => view instanceof MarkdownView && view.file?.path === path);
}

export function getEditorSelection(app: App): Draft["selection"] {
  const view = findActiveMarkdownView(app);
  const text =
    view?.getMode() === "preview" ? view.containerEl.win.getSelection()?.toString() : view?.editor.getSelection();
  return view?.file && text ? { path: view.file.path, text } : undefined;
}

/** The broker formats the quotation, because the note may be private. */
export async function quoteSelection(context: {
  app: App;
  chats: ChatList;
  panel: { revealView(): Promise<void> };
}): Promise<void> {
  const selection = getEditorSelection(context.app);
  await context.panel.revealView();
  await context.chats.active.session.runCommand({ ...createDraft("/quote"), selection });
}

const NOTICE_DURATION_MS = 12_000;

/** Inserts `reply` at the cursor. The broker disables what would execute or load from the network. */
export async function insertIntoNote(context: BrokerContext, reply: string): Promise<void> {
  const view = findActiveMarkdownView(context.app);
  if (view?.getMode() !== "source") throw new Error("Open a note for editing first.");
  const { editor, file } = view;
  const getCursorOffset = (): number => editor.posToOffset(editor.getCursor("to"));
  const [note, offset] = [editor.getValue(), getCursorOffset()];
  const request = { text: reply, before: note.slice(0, offset), after: note.slice(offset) };
  const { text, notice } = await context.broker.callExtension("inert", request);
  if (view.file !== file || getCursorOffset() !== offset || editor.getValue() !== note)
    throw new Error("The note or the cursor has changed meanwhile. Insert again.");
  editor.replaceRange(text, editor.offsetToPos(offset));
  editor.setCursor(editor.offsetToPos(offset + text.length));
  editor.focus();
  if (notice) new Notice(`${notice} Copy gives the reply unchanged.`, NOTICE_DURATION_MS);
}
