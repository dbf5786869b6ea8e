import type { Provider } from "../../broker/protocol";
import { createHint } from "../../ui/text";
import { type ConnectFormHost, createLabelledField, handleSubmit } from "./connect-form";
import { createExternalLink } from "./links";

/** Renders the form that verifies an API key and then stores it. */
export function renderKeyForm(host: ConnectFormHost, parent: HTMLElement, apis: Provider[]): void {
  const form = parent.createEl("form", "gbroker-stack");
  createHint(
    form,
    "An API key is a password for a company's models. The company bills you for what you use, apart from any chat subscription.",
  );
  const select = createLabelledField(form, "Company").createEl("select", "dropdown");
  for (const { id, company = id } of apis) select.createEl("option", { value: id, text: company });
  const linkEl = form.createDiv();
  const input = createLabelledField(form, "API key").createEl("input", {
    type: "password",
    placeholder: "Paste the key",
    attr: { autocomplete: "off" },
  });
  const hint = createHint(form, "");
  const getSelected = (): Provider | undefined => apis.find(({ id }) => id === select.value);
  const renderSelected = (): void => {
    const { company = "", setupUrl = "", serverUrl } = getSelected() ?? {};
    linkEl.empty();
    createExternalLink(linkEl, `Create a key at ${company}`, setupUrl);
    hint.setText(
      "It is kept on this device, never in the vault." + (serverUrl ? ` It replaces the server at ${serverUrl}.` : ""),
    );
  };
  select.addEventListener("change", renderSelected);
  // One company's key must not be sent to another because the list was overlooked.
  input.addEventListener("input", () => {
    const key = input.value.replace(/^\W+/, "");
    const [issuer] = apis
      .filter(({ keyPrefix }) => keyPrefix && key.startsWith(keyPrefix))
      .sort((a, b) => (b.keyPrefix?.length ?? 0) - (a.keyPrefix?.length ?? 0));
    if (issuer === undefined) return;
    select.value = issuer.id;
    renderSelected();
  });
  renderSelected();
  form.createDiv("gbroker-buttons").createEl("button", { cls: "mod-cta", text: "Connect" });
  handleSubmit(host, form, "Checking the key…", async () => {
    const id = select.value;
    const replacesServer = Boolean(getSelected()?.serverUrl);
    await host.context.broker.callExtension("providers/connect_key", { id, key: input.value });
    input.value = "";
    await host.finishConnection(id, replacesServer ? "default" : undefined);
  });
}
