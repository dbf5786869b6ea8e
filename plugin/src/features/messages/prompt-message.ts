import type { App } from "obsidian";
import type { Attachment } from "../../broker/protocol";
import { createNoteLink } from "../../markdown/links";
import { createIcon, createIconButton } from "../../ui/buttons";
import { getNoteName } from "../../ui/format";
import { Region } from "../../ui/region";
import type { Chat } from "../chat/chat";
import { removeLinks } from "../chat/mentions";
import type { UserItem } from "../chat/transcript";
import type { PromptEdit } from "../chat/versions";
import { type MessageAction, addMessageMenu, createActionButton, listTurnActions } from "./message-menu";
import { renderTextEditor } from "./text-editor";
import { type TurnActionContext, resendPrompt, switchVersion } from "./turn-actions";

/** A prompt with its attachments and actions, or its editor. */
export class PromptMessage {
  private readonly content: Region;
  private readonly toolbar: HTMLElement;
  private readonly switcher: Region;
  private editButton: HTMLElement | undefined;
  private input: HTMLTextAreaElement | undefined;

  constructor(
    private readonly context: TurnActionContext,
    private readonly chat: Chat,
    private readonly el: HTMLElement,
    private readonly item: UserItem,
  ) {
    el.createSpan({ cls: "gbroker-for-readers", text: "You:" });
    this.content = new Region(el.createDiv("gbroker-prompt"));
    this.toolbar = el.createDiv("gbroker-actions");
    if (item.key !== "") this.renderActions();
    this.switcher = new Region(this.toolbar.createDiv("gbroker-versions"));
    this.updateContent();
  }

  updateContent(): boolean {
    const { chat, item } = this;
    const edit = chat.promptEdits.get(item.key);
    this.content.renderIfChanged([edit, edit?.omittedIndexes], (el) => {
      this.el.toggleClass("is-editing", edit !== undefined);
      if (edit) this.renderEditor(el, edit);
      else this.renderText(el);
    });
    const versionKeys = chat.versions.getVersions(item.key)?.map(({ promptKey }) => promptKey) ?? [];
    this.switcher.renderIfChanged(versionKeys, (el) => this.renderSwitcher(el, versionKeys));
    return true;
  }

  private renderActions(): void {
    const { context, chat, el, item } = this;
    const { regenerate, fork } = listTurnActions(context, chat, item);
    const edit: MessageAction = { title: "Edit and resend", icon: "pencil", run: () => this.openEditor() };
    const copy: MessageAction = {
      title: "Copy",
      icon: "copy",
      run: () => el.win.navigator.clipboard.writeText(item.text),
    };
    this.editButton = createActionButton(this.toolbar, edit);
    addMessageMenu(el, this.toolbar, [edit, regenerate, fork, copy]);
  }

  private renderText(el: HTMLElement): void {
    const { text, attachments } = this.item;
    if (text !== "") el.createDiv({ cls: "gbroker-bubble", text, attr: { dir: "auto" } });
    const list = el.createDiv("gbroker-attached");
    for (const attachment of attachments) renderAttachment(this.context.app, list.createSpan(), attachment);
  }

  private renderSwitcher(el: HTMLElement, versionKeys: string[]): void {
    const { context, chat, item } = this;
    const index = versionKeys.indexOf(item.key);
    if (index < 0) return;
    const createArrow = (icon: string, label: string, offset: number): void => {
      const button = createIconButton(el, icon, label, () => switchVersion(context, chat, item, offset));
      button.disabled = versionKeys[index + offset] === undefined;
    };
    createArrow("chevron-left", "Previous version", -1);
    el.createSpan({ cls: "gbroker-for-readers", text: "Version " });
    el.createSpan({ text: `${index + 1}/${versionKeys.length}` });
    createArrow("chevron-right", "Next version", 1);
  }

  private openEditor(): void {
    const { chat, item } = this;
    if (!chat.promptEdits.has(item.key)) chat.promptEdits.set(item.key, { text: item.text, omittedIndexes: [] });
    this.updateContent();
    this.input?.focus();
    chat.changed.notifyListeners();
  }

  private closeEditor(): void {
    this.chat.promptEdits.delete(this.item.key);
    this.updateContent();
    this.editButton?.focus();
    this.chat.changed.notifyListeners();
  }

  private renderEditor(el: HTMLElement, edit: PromptEdit): void {
    const { context, chat, item } = this;
    const box = el.createDiv();
    const chips = box.createDiv("gbroker-chips");
    for (const [index, attachment] of item.attachments.entries()) {
      if (edit.omittedIndexes.includes(index)) continue;
      const chip = chips.createDiv("gbroker-chip");
      const content = chip.createSpan("gbroker-chip-content");
      createIcon(content, getAttachmentIcon(attachment));
      content.createSpan({ cls: "gbroker-ellipsis", text: getAttachmentName(attachment) });
      createIconButton(chip, "x", `Remove ${getAttachmentName(attachment)}`, () => this.omitAttachment(edit, index));
    }
    this.input = renderTextEditor(box, {
      label: "Edited prompt",
      text: edit.text,
      submitLabel: "Resend",
      onInput: (text) => {
        edit.text = text;
        chat.changed.notifyListeners();
      },
      onSubmit: () => resendPrompt(context, chat, item, edit),
      onCancel: () => this.closeEditor(),
    });
  }

  private omitAttachment(edit: PromptEdit, index: number): void {
    const { kind, path } = this.item.attachments[index] ?? {};
    const { metadataCache } = this.context.app;
    // A link in the text would attach the file again.
    if (path && (kind === "note" || kind === "image"))
      edit.text = removeLinks(edit.text, (link) => metadataCache.getFirstLinkpathDest(link, "")?.path === path);
    edit.omittedIndexes = [...edit.omittedIndexes, index];
    this.openEditor();
  }
}

function getAttachmentIcon({ kind }: Attachment): string {
  return kind === "image" ? "image" : "file-text";
}

function getAttachmentName({ kind, path }: Attachment): string {
  if (path) return getNoteName(path);
  return kind === "image" ? "Image" : "Selection";
}

function renderAttachment(app: App, chip: HTMLElement, attachment: Attachment): void {
  createIcon(chip, getAttachmentIcon(attachment));
  if (attachment.path) createNoteLink(app, chip, attachment.path).setText(getAttachmentName(attachment));
  else chip.appendText(getAttachmentName(attachment));
}
