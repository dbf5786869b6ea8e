import { ignoreError } from "../../base/errors";
import type { BrokerContext } from "../../broker/client";
import type { Field } from "../../broker/protocol";
import { showInputDialog } from "../../ui/dialogs";

/** A model name cannot start with a hyphen, so this value is not one. */
const OTHER_MODEL = "-other";

/** Renders the current model at once, and adds the provider's list when it arrives. */
export function renderModelDropdown(
  { app, broker }: BrokerContext,
  parent: HTMLElement,
  { value, provider }: Field,
  setValue: (value: string) => void,
): void {
  const select = parent.createEl("select", "dropdown gbroker-model-dropdown");
  const renderOptions = (names: string[]): void => {
    select.empty();
    select.createEl("option", { text: "The provider's default" }).value = "";
    if (value !== "" && !names.includes(value))
      select.createEl("option", { value, text: names.length > 0 ? `${value} (not in the provider's list)` : value });
    for (const name of names) select.createEl("option", { value: name, text: name });
    select.createEl("option", { value: OTHER_MODEL, text: "Another model…" });
    select.value = value;
  };
  renderOptions([]);
  select.addEventListener("change", () => {
    if (select.value !== OTHER_MODEL) return setValue(select.value);
    select.value = value;
    showInputDialog(app, "Model name", value, setValue);
  });
  if (provider)
    broker.callExtension("settings/models", { id: provider }).then(({ names }) => renderOptions(names), ignoreError);
}
