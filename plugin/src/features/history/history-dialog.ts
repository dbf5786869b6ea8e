import { SuggestModal } from "obsidian";
import { getErrorMessage } from "../../base/errors";
import type { BrokerContext } from "../../broker/client";
import type { ChatHit } from "../../broker/protocol";
import { showErrorOnReject } from "../../ui/errors";
import { formatTime } from "../../ui/format";
import { createTruncatedText } from "../../ui/text";
import type { ChatList } from "../chat/chat-list";

export interface HistoryContext extends BrokerContext {
  chats: ChatList;
  panel: { revealView(): Promise<void> };
}

/** Full-text search of the stored chats. */
export class HistoryDialog extends SuggestModal<ChatHit> {
  private latestSearch: Promise<ChatHit[]> = Promise.resolve([]);

  constructor(private readonly context: HistoryContext) {
    super(context.app);
    this.setPlaceholder("Search chats…");
  }

  async getSuggestions(query: string): Promise<ChatHit[]> {
    this.latestSearch = this.findChats(query);
    await this.latestSearch;
    return this.latestSearch; // a slow response must not replace that of a later query
  }

  private async findChats(query: string): Promise<ChatHit[]> {
    try {
      this.emptyStateText = query === "" ? "No chats yet." : "No chat mentions that.";
      return (await this.context.broker.callExtension("history/search", { query })).hits;
    } catch (error) {
      this.emptyStateText = getErrorMessage(error);
      return [];
    }
  }

  renderSuggestion(hit: ChatHit, el: HTMLElement): void {
    const row = el.createDiv("gbroker-hit");
    createTruncatedText(row, hit.title);
    row.createSpan({ cls: "gbroker-hint", text: formatTime(hit.updatedAt) });
    if (hit.excerpt && !hit.title.includes(hit.excerpt.replaceAll("…", "")))
      el.createDiv({ cls: "gbroker-hint gbroker-ellipsis", text: hit.excerpt });
  }

  onChooseSuggestion(hit: ChatHit): void {
    this.context.chats.openChat(hit.sessionId).title ||= hit.title;
    showErrorOnReject(this.context.panel.revealView());
  }
}
