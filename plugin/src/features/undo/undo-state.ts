import type { ChangedFile } from "../../broker/protocol";
import type { Chat } from "../chat/chat";
import type { SystemMessageItem } from "../chat/transcript";

export type UndoState = "standing" | "partial" | "undone";

export interface FileState {
  state: UndoState;
  /** The undo that restored the whole file. */
  undo?: SystemMessageItem;
}

/** Derives from a chat's lists of changes what has been undone of each. */
export class UndoHistory {
  readonly items: SystemMessageItem[];

  constructor(chat: Chat) {
    this.items = chat.transcript.items.filter(
      (item): item is SystemMessageItem => item.type === "system" && item.kind === "changes",
    );
  }

  /** Returns whether reverting `item` reapplies the agent's changes. */
  isUndo(item: SystemMessageItem): boolean {
    const target = this.items.slice(0, this.items.indexOf(item)).find(({ turn }) => turn === item.undoes);
    return Boolean(item.undoes) && (target === undefined || !this.isUndo(target));
  }

  getState(item: SystemMessageItem): UndoState {
    const states = new Set((item.files ?? []).map((file) => this.getFileState(item, file).state));
    const undoneCount = this.countUndoneUnlistedFiles(item);
    if (undoneCount > 0) states.add("undone");
    if (undoneCount < (item.more ?? 0)) states.add("standing");
    return states.size > 1 ? "partial" : ([...states][0] ?? "standing");
  }

  /** The latest undo of `file` that has not been reversed decides. */
  getFileState(item: SystemMessageItem, file: ChangedFile): FileState {
    for (const undo of this.listUndos(item).reverse()) {
      const restored = undo.files?.find(({ path, from }) => path === file.path || from === file.path);
      const { hunks } = undo;
      if (hunks && hunks.turn === item.turn) {
        if (restored === undefined) continue;
        return { state: hunks.reverted === 0 ? "standing" : hunks.reverted < hunks.count ? "partial" : "undone" };
      }
      // An undo of several turns does not list a file whose changes cancel each other.
      if (restored === undefined && !undo.complete) continue;
      const state = restored ? this.getFileState(undo, restored).state : this.getState(undo);
      if (state === "standing") return { state: "undone", undo };
    }
    return { state: "standing" };
  }

  private listUndos(item: SystemMessageItem): SystemMessageItem[] {
    return this.items
      .slice(this.items.indexOf(item) + 1)
      .filter(({ undoes, laterTurns = [], hunks }) => [undoes, hunks?.turn, ...laterTurns].includes(item.turn));
  }

  private countUndoneUnlistedFiles(item: SystemMessageItem): number {
    if (!item.more) return 0;
    const counts = this.listUndos(item).map((undo) => (undo.more ?? 0) - this.countUndoneUnlistedFiles(undo));
    return Math.min(
      item.more,
      counts.reduce((sum, count) => sum + count, 0),
    );
  }
}
