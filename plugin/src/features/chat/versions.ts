import type { Signal } from "../../base/signal";
import type { BrokerClient } from "../../broker/client";
import type { PromptVersion } from "../../broker/protocol";
import type { Item } from "./transcript";

/** The unsent changes to a stored prompt. Its keys are a stored format. */
export interface PromptEdit {
  text: string;
  omittedIndexes: number[];
}

/** The versions of a chat's prompts. Each version is in a chat of its own. */
export class PromptVersions {
  private readonly versionsByKey = new Map<string, PromptVersion[]>();

  constructor(
    private readonly host: { broker: BrokerClient },
    private readonly changed: Signal,
  ) {}

  /** Returns undefined for a prompt that has only one version. */
  getVersions(promptKey: string): PromptVersion[] | undefined {
    return this.versionsByKey.get(promptKey);
  }

  async loadVersions(items: Item[]): Promise<void> {
    const promptKeys = items.flatMap((item) => (item.type === "user" && item.key ? [item.key] : []));
    if (promptKeys.length === 0) return;
    const { groups } = await this.host.broker.callExtension("history/versions", { promptKeys });
    for (const key of promptKeys) this.versionsByKey.delete(key);
    for (const { promptKey, versions } of groups) this.versionsByKey.set(promptKey, versions);
    this.changed.notifyListeners();
  }
}
