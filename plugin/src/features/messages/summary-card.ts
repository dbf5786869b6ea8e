import { MarkdownBox } from "../../markdown/markdown-box";
import { createButton } from "../../ui/buttons";
import { Region } from "../../ui/region";
import type { Chat } from "../chat/chat";
import type { ProposalOutcome, SystemMessageItem } from "../chat/transcript";
import type { MessageUpdater } from "./message-updater";
import { renderTextEditor } from "./text-editor";
import type { TurnActionContext } from "./turn-actions";

const TITLES: Record<ProposalOutcome | "pending", string> = {
  pending: "Replace the earlier messages with this summary?",
  accepted: "Accepted. The model now sees this summary in place of the earlier messages",
  edited: "Edited and accepted. The model now sees this summary in place of the earlier messages",
  discarded: "Summary discarded. The context stays as it is",
  outdated: "Summary not used, because the chat went on",
};

/** Renders the summary that /compact proposes, with its buttons or its outcome. */
export function renderSummaryCard(
  context: TurnActionContext,
  chat: Chat,
  el: HTMLElement,
  item: SystemMessageItem,
): MessageUpdater {
  const title = el.createDiv("gbroker-card-title");
  const body = el.createDiv();
  const box = new MarkdownBox(context.app, body.createDiv());
  const controls = new Region(el.createDiv());
  const sendDecision = (decision: string): Promise<void> => {
    chat.sendCommand(`/compact ${decision}`);
    return context.panel.revealView();
  };
  const setEditedText = (text: string | undefined): void => {
    item.editedText = text;
    updateControls();
    controls.el.find("textarea, button").focus();
  };
  const renderControls = (parent: HTMLElement): void => {
    title.setText(TITLES[item.outcome ?? "pending"]);
    body.toggle(item.outcome !== undefined || item.editedText === undefined);
    if (item.outcome) return;
    if (item.editedText === undefined) {
      const buttons = parent.createDiv("gbroker-choices");
      createButton(buttons, "Accept", () => sendDecision("accept"), "mod-cta");
      createButton(buttons, "Edit", () => setEditedText(item.text));
      createButton(buttons, "Discard", () => sendDecision("discard"));
    } else {
      renderTextEditor(parent.createDiv(), {
        label: "Summary",
        text: item.editedText,
        submitLabel: "Accept",
        onInput: (text) => (item.editedText = text),
        onSubmit: () => {
          if (!item.editedText?.trim()) throw new Error("The summary is empty. Type one, or cancel the edit.");
          return sendDecision(`accept ${item.editedText}`);
        },
        onCancel: () => setEditedText(undefined),
      });
    }
  };
  const updateControls = (): void =>
    controls.renderIfChanged([item.outcome, item.editedText === undefined], renderControls);
  updateControls();
  return (_isStreaming, deadline) => {
    updateControls();
    return box.updateText(item.text, deadline);
  };
}
