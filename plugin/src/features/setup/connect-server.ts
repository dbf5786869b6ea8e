import type { Provider } from "../../broker/protocol";
import { createHint } from "../../ui/text";
import { type ConnectFormHost, createLabelledField, handleSubmit } from "./connect-form";
import { createExternalLink } from "./links";

const SERVERS = [
  { name: "Ollama", address: "http://localhost:11434", url: "https://ollama.com/download" },
  { name: "LM Studio", address: "http://localhost:1234", url: "https://lmstudio.ai" },
  { name: "llama.cpp", address: "http://localhost:8080", url: "https://github.com/ggml-org/llama.cpp" },
];

/** Renders the forms that list a local server's models and connect one. No address is contacted before a submit. */
export function renderServerForm(host: ConnectFormHost, parent: HTMLElement, provider: Provider): void {
  const form = parent.createEl("form", "gbroker-stack");
  createHint(
    form,
    "Use a model that runs on your own computer. Start its server first, with a model that supports tools and a context length of 32,000 or more.",
  );
  const select = createLabelledField(form, "Server").createEl("select", "dropdown");
  for (const { name } of SERVERS) select.createEl("option", { text: name });
  const linkEl = form.createDiv();
  const input = createLabelledField(form, "Address").createEl("input", { type: "text", attr: { spellcheck: "false" } });
  const listButton = form.createDiv("gbroker-buttons").createEl("button", { cls: "mod-cta", text: "Show its models" });
  const modelsEl = parent.createDiv();
  const clearModels = (): void => {
    modelsEl.empty();
    listButton.addClass("mod-cta");
  };
  const applyPreset = (): void => {
    const { name = "", address = "", url = "" } = SERVERS[select.selectedIndex] ?? {};
    input.value = address;
    linkEl.empty();
    createExternalLink(linkEl, `Get ${name}`, url);
    clearModels();
  };
  select.selectedIndex = Math.max(
    0,
    SERVERS.findIndex(({ address }) => address === provider.serverUrl),
  );
  applyPreset();
  input.value = provider.serverUrl ?? input.value;
  select.addEventListener("change", applyPreset);
  input.addEventListener("input", clearModels);
  handleSubmit(host, form, "Asking the server…", async () => {
    clearModels();
    const address = input.value;
    const { models } = await host.context.broker.callExtension("providers/list_server_models", {
      id: provider.id,
      address,
    });
    if (address !== input.value) return;
    listButton.removeClass("mod-cta");
    renderModelForm(host, modelsEl, provider, address, models);
  });
}

function renderModelForm(
  host: ConnectFormHost,
  parent: HTMLElement,
  provider: Provider,
  address: string,
  models: string[],
): void {
  const form = parent.createEl("form", "gbroker-stack");
  const select = createLabelledField(form, "Model").createEl("select", "dropdown");
  for (const model of models) select.createEl("option", { value: model, text: model });
  if (provider.hasKey)
    createHint(form, `In this vault, the server takes the place of ${provider.name}.`);
  form.createDiv("gbroker-buttons").createEl("button", { cls: "mod-cta", text: "Connect" });
  handleSubmit(host, form, "Connecting…", async () => {
    const model = select.value;
    await host.context.broker.callExtension("providers/connect_server", { id: provider.id, address, model });
    await host.finishConnection(provider.id, model);
  });
  select.focus();
  form.scrollIntoView({ block: "nearest" });
}
