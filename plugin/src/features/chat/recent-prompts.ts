import type { BrokerClient } from "../../broker/client";

const MAX_PROMPT_COUNT = 100;
const MAX_PROMPT_LENGTH = 10_000;

export interface RecentPrompt {
  text: string;
  /** Empty if the chat is unknown. */
  chatId: string;
}

/** The prompts that ArrowUp recalls, from all chats. */
export class RecentPrompts {
  /** Oldest first. */
  entries: RecentPrompt[] = [];
  private uncheckedChatIds: string[] = [];

  get texts(): string[] {
    return this.entries.map(({ text }) => text);
  }

  restoreEntries(entries: RecentPrompt[]): void {
    this.entries = entries;
    this.uncheckedChatIds = [...new Set(entries.map(({ chatId }) => chatId))].filter(Boolean);
  }

  addPrompt(prompt: RecentPrompt): void {
    if (prompt.text.trim() === "" || prompt.text.length > MAX_PROMPT_LENGTH) return;
    this.entries = [...this.entries.filter(({ text }) => text !== prompt.text), prompt].slice(-MAX_PROMPT_COUNT);
  }

  /** `texts` identifies the prompts of that chat that were recorded without its ID. */
  removeChat(chatId: string, texts: string[] = []): void {
    this.entries = this.entries.filter((entry) =>
      entry.chatId === "" ? !texts.includes(entry.text) : entry.chatId !== chatId,
    );
  }

  /** Removes the restored prompts of the chats that were deleted in a terminal or on another device. */
  async removeMissingChats(broker: BrokerClient): Promise<void> {
    const chats = this.uncheckedChatIds.splice(0);
    if (chats.length === 0) return;
    const missing = await broker.callExtension("history/find_missing", { chats });
    for (const chatId of missing.chats) this.removeChat(chatId);
  }
}
