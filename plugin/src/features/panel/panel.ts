import type { App, WorkspaceLeaf } from "obsidian";
import { ignoreError } from "../../base/errors";
import type { ViewSettings } from "../../broker/protocol";
import type { Chat } from "../chat/chat";
import type { ChatList } from "../chat/chat-list";
import { ChatView, VIEW_TYPE } from "./chat-view";

interface PanelContext {
  app: App;
  chats: ChatList;
  preferences: ViewSettings;
  refreshSettings(): Promise<void>;
}

const SETTINGS_TIMEOUT_MS = 400;

/** Finds and opens the chat view in Obsidian's workspace. */
export class Panel {
  constructor(private readonly context: PanelContext) {}

  private getLeaves(): WorkspaceLeaf[] {
    return this.context.app.workspace.getLeavesOfType(VIEW_TYPE);
  }

  /** Whether the user can see the chat now. */
  isChatVisible(chat: Chat): boolean {
    return (
      chat === this.context.chats.active &&
      this.getLeaves().some(({ view }) => view instanceof ChatView && view.containerEl.isShown())
    );
  }

  async revealView(): Promise<void> {
    const { workspace } = this.context.app;
    let leaf = this.getLeaves()[0];
    if (leaf === undefined) {
      // openInMainTab comes from the broker. After SETTINGS_TIMEOUT_MS, use the last known value.
      await Promise.race([this.context.refreshSettings().catch(ignoreError), sleep(SETTINGS_TIMEOUT_MS)]);
      leaf =
        this.getLeaves()[0] ??
        (this.context.preferences.openInMainTab ? null : workspace.getRightLeaf(false)) ??
        workspace.getLeaf("tab");
      await leaf.setViewState({ type: VIEW_TYPE, active: true });
    }
    await workspace.revealLeaf(leaf);
    if (leaf.view instanceof ChatView) leaf.view.focusInput();
  }
}
