import type { SessionConfigOption, SessionConfigSelectOption } from "@agentclientprotocol/sdk";
import { type App, Menu } from "obsidian";
import { createButton, createIcon } from "../../ui/buttons";
import { showInputDialog } from "../../ui/dialogs";
import { showErrorOnReject } from "../../ui/errors";
import { showMenuBelow } from "../../ui/menus";
import type { Region } from "../../ui/region";
import { createTruncatedText } from "../../ui/text";
import type { Chat } from "../chat/chat";

/** An icon replaces the label of the value "default", and any label in a narrow panel. */
const ICONS: Record<string, string> = { model: "cpu", effort: "gauge" };

const HEADINGS: Record<string, string> = {
  provider: "Provider: the service that answers",
  effort: "Effort: how long the model thinks",
  mode: "Mode: what the model may do unasked",
};

function listChoices(option: SessionConfigOption): SessionConfigSelectOption[] {
  return option.type === "select"
    ? option.options.flatMap((entry) => ("options" in entry ? entry.options : [entry]))
    : [];
}

/** Renders a menu button for each option that the broker offers: provider, model, effort and mode. */
export function renderPickers(app: App, region: Region, { session }: Chat): void {
  region.renderIfChanged([session.options], (el) => {
    for (const option of session.options) {
      const value = String(option.currentValue);
      const name = listChoices(option).find((choice) => choice.value === value)?.name ?? value;
      const button = createButton(
        el,
        "",
        () => showMenuBelow(createMenu(app, session, option), button),
        "gbroker-quiet",
      );
      button.setAttrs({
        "aria-label": `${option.name}: ${name}`,
        "aria-haspopup": "menu",
        "data-option": option.id,
        "data-value": value,
      });
      const iconName = ICONS[option.id];
      if (iconName !== undefined) createIcon(button, iconName);
      if (iconName === undefined || value !== "default") createTruncatedText(button, name);
    }
  });
}

function createMenu(app: App, session: Chat["session"], option: SessionConfigOption): Menu {
  const selectValue = (value: string): void => showErrorOnReject(session.setOption(option.id, value));
  const menu = new Menu().setUseNativeMenu(false);
  menu.addItem((item) => item.setTitle(HEADINGS[option.id] ?? option.name).setIsLabel(true));
  for (const { value, name, description } of listChoices(option)) {
    if (option.id === "provider" && value === "none") continue; // a state, which cannot be selected
    const title = createFragment();
    title.createDiv({ text: name });
    if (description) title.createDiv({ cls: "gbroker-hint", text: description });
    menu.addItem((item) =>
      item
        .setTitle(title)
        .setChecked(value === option.currentValue)
        .onClick(() => selectValue(value)),
    );
  }
  if (option.id === "model")
    menu
      .addSeparator()
      .addItem((item) =>
        item.setTitle("Another model…").onClick(() => showInputDialog(app, "Model name", "", selectValue)),
      );
  return menu;
}
