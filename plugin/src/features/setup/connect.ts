import type { BrokerContext } from "../../broker/client";
import type { Provider } from "../../broker/protocol";
import { createButton } from "../../ui/buttons";
import { openDialog } from "../../ui/dialogs";
import type { RemedyContext } from "../../ui/remedies";
import type { ChatList } from "../chat/chat-list";
import { renderCliChoices } from "./connect-cli";
import type { ConnectFormHost } from "./connect-form";
import { renderKeyForm } from "./connect-key";
import { renderServerForm } from "./connect-server";

export interface ConnectContext extends BrokerContext, RemedyContext {
  chats: ChatList;
  panel: { revealView(): Promise<void> };
  refreshSettings(): Promise<void>;
}

/** Renders the three ways to connect a model. `onConnected` runs after the active chat has switched to it. */
export function renderConnectChoices(
  context: ConnectContext,
  parent: HTMLElement,
  providers: Provider[],
  onConnected?: () => void,
): void {
  const host: ConnectFormHost = {
    context,
    async finishConnection(providerId, model) {
      await context.refreshSettings();
      const { session } = context.chats.active;
      await session.setOption("provider", providerId);
      if (model !== undefined && model !== session.getOptionValue("model")) await session.setOption("model", model);
      onConnected?.();
      await context.panel.revealView();
    },
  };
  const tabs = parent.createDiv({ cls: "gbroker-segments", attr: { role: "group" } });
  const choices: { button: HTMLElement; el: HTMLElement }[] = [];
  const selectChoice = (index: number): void => {
    for (const [otherIndex, { button, el }] of choices.entries()) {
      button.setAttr("aria-pressed", otherIndex === index);
      el.toggle(otherIndex === index);
    }
  };
  const addChoice = (label: string): HTMLElement => {
    const index = choices.length;
    const el = parent.createDiv("gbroker-stack");
    choices.push({ button: createButton(tabs, label, () => selectChoice(index), "gbroker-quiet"), el });
    return el;
  };
  renderKeyForm(
    host,
    addChoice("API key"),
    providers.filter(({ kind }) => kind === "api"),
  );
  const serverProvider = providers.find(({ supportsServer }) => supportsServer);
  if (serverProvider !== undefined) renderServerForm(host, addChoice("Local server"), serverProvider);
  renderCliChoices(
    host,
    addChoice("Subscription"),
    providers.filter(({ kind }) => kind === "cli"),
  );
  selectChoice(0);
}

export async function showConnectDialog(context: ConnectContext): Promise<void> {
  const { providers } = await context.broker.callExtension("welcome", {});
  const modal = openDialog(context.app, "Connect a model");
  const body = modal.contentEl.createDiv("gbroker-stack gbroker-connect");
  renderConnectChoices(context, body, providers, () => modal.close());
  body.find("input").focus();
}
