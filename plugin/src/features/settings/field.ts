import { Notice, Setting } from "obsidian";
import { getErrorMessage } from "../../base/errors";
import type { EntryQuestion, Field, ProviderCheck, SettingChange, SettingOperation } from "../../broker/protocol";
import { createButton, createIconButton } from "../../ui/buttons";
import { setAriaLabelledBy } from "../../ui/dialogs";
import { Region } from "../../ui/region";
import { createHint } from "../../ui/text";
import { type CheckMethod, runProviderCheck } from "../setup/provider-check";
import type { SetupContext } from "../setup/welcome";
import { showEntryQuestion } from "./entry-question";
import { renderModelDropdown } from "./model-dropdown";
import { PathSuggest } from "./path-suggest";

export interface FieldHost {
  context: SetupContext;
  changeSetting(change: SettingChange): Promise<EntryQuestion | undefined>;
}

/** One setting. The broker validates the input, and its error message is shown under the row. */
export class FieldRow {
  private readonly region: Region;
  private errorEl: HTMLElement | undefined;
  private textInput: HTMLInputElement | undefined;
  /** Submits the text in the row's form, if it has a form. */
  private submitForm: (() => void) | undefined;
  private formInput: HTMLInputElement | undefined;
  private submittedValue = "";
  private unitSelect: HTMLSelectElement | undefined;
  private pathSuggest: PathSuggest | undefined;
  /** Incremented when the key or the address of the field's provider changes, so that its models are listed again. */
  private providerRevision = 0;

  constructor(
    private readonly host: FieldHost,
    parent: HTMLElement,
    private field: Field,
  ) {
    this.region = new Region(parent.createDiv({ cls: "gbroker-field", attr: { "data-key": field.key } }));
    this.updateField(field);
  }

  updateField(field: Field, changedKey = ""): void {
    this.field = field;
    if (field.provider && changedKey.endsWith(`.${field.provider}`)) this.providerRevision++;
    this.region.renderIfChanged([JSON.stringify(field), this.providerRevision], (el) => {
      this.pathSuggest?.close();
      // Another change can re-render the row while the user is typing in its form.
      const draft = this.getUnsubmittedValue();
      this.formInput = this.submitForm = undefined;
      const setting = new Setting(el).setName(formatInlineCode(field.label)).setDesc(formatInlineCode(field.help));
      this.errorEl = el.createDiv({ cls: "gbroker-error", attr: { role: "alert" } });
      this.renderControl(setting, el, draft);
      for (const control of setting.controlEl.findAll("input, select:not([aria-label]), [role=switch]"))
        setAriaLabelledBy(control, setting.nameEl);
    });
  }

  focusControl(): void {
    const { el } = this.region;
    el.scrollIntoView({ block: "center" });
    el.querySelector<HTMLElement>("input, select, [role=switch], button")?.focus({ preventScroll: true });
  }

  /** Stores what was typed. Leaving the page fires neither a change nor a submit event. */
  commitInput(): void {
    this.pathSuggest?.close();
    const value = this.textInput && this.appendUnit(this.textInput.value);
    if (value !== undefined && value !== this.field.value + (this.field.unit ?? "")) this.sendChange("set", value);
    // An incomplete allow rule, such as "command git", would allow more than the user intended.
    if (this.getUnsubmittedValue() !== "" && this.field.kind !== "allow_rules") this.submitForm?.();
  }

  /** Appends the selected unit to `text`, unless that is empty or has its own. */
  private appendUnit(text: string): string {
    return text.trim() + (text.trim() === "" || /\p{L}/u.test(text) ? "" : (this.unitSelect?.value ?? ""));
  }

  private getUnsubmittedValue(): string {
    const value = this.formInput?.value.trim() ?? "";
    return value === this.submittedValue ? "" : value;
  }

  private sendChange(op: SettingOperation, value: string): void {
    const { host, field } = this;
    host.changeSetting({ op, key: field.key, value }).then(
      (question) => {
        this.errorEl?.setText("");
        if (question !== undefined)
          showEntryQuestion(host.context.app, field.label, value, question, (entry) => this.sendChange("add", entry));
      },
      (error: unknown) => {
        if (this.errorEl?.isConnected === true) this.errorEl.setText(getErrorMessage(error));
        else new Notice(`Gryphon: “${field.label}” was not saved. ${getErrorMessage(error)}`, 0);
      },
    );
  }

  private renderControl(setting: Setting, el: HTMLElement, draft: string): void {
    const { field } = this;
    const setValue = (value: string | boolean): void => this.sendChange("set", String(value));
    switch (field.kind) {
      case "toggle":
        setting.addToggle((toggle) => {
          toggle.setValue(field.value === "true").onChange(setValue);
          toggle.toggleEl.setAttrs({ role: "switch", "aria-checked": field.value });
        });
        break;
      case "rule": {
        const checkbox = setting.controlEl.createEl("input", { type: "checkbox" });
        checkbox.checked = field.value === "true";
        checkbox.disabled = field.locked === true;
        checkbox.addEventListener("change", () => setValue(checkbox.checked));
        break;
      }
      case "choice":
        setting.addDropdown((dropdown) => {
          for (const { value, name } of field.choices ?? []) dropdown.addOption(value, name);
          dropdown.setValue(field.value).onChange(setValue);
        });
        break;
      case "list":
      case "servers":
        this.renderList(setting, el, draft);
        break;
      case "allow_rules":
        this.renderAllowRules(setting, el, draft);
        break;
      case "key":
        this.renderKey(setting, draft);
        break;
      case "provider":
        this.renderProvider(setting);
        break;
      case "model":
        renderModelDropdown(this.host.context, setting.controlEl, field, setValue);
        break;
      default: {
        const input = this.createValidatedInput(setting.controlEl);
        input.value = field.value;
        this.textInput = input;
        input.addEventListener("change", () => this.commitInput());
        if (field.unit) this.renderUnitSelect(setting.controlEl, field.unit);
        input.toggleClass("gbroker-number", field.kind === "count" || field.unit !== undefined);
      }
    }
  }

  private renderUnitSelect(parent: HTMLElement, unit: string): void {
    const select = parent.createEl("select", { cls: "dropdown", attr: { "aria-label": `${this.field.label}: unit` } });
    for (const { value, name } of this.field.choices ?? []) select.createEl("option", { value, text: name });
    select.value = unit;
    select.addEventListener("change", () => this.commitInput());
    this.unitSelect = select;
  }

  private createValidatedInput(parent: HTMLElement): HTMLInputElement {
    const input = parent.createEl("input", {
      type: "text",
      placeholder: this.field.placeholder ?? (this.field.paths ? "Type to search the vault" : ""),
      attr: { spellcheck: "false" },
    });
    if (this.field.paths)
      this.pathSuggest = new PathSuggest(this.host.context.app, input, this.field, () => this.commitInput());
    input.addEventListener("input", () => {
      const { value } = input;
      const showError = (text: string): void => {
        if (input.value === value) this.errorEl?.setText(text);
      };
      if (value.trim() === "") return showError("");
      this.host.changeSetting({ op: "check", key: this.field.key, value: this.appendUnit(value) }).then(
        () => showError(""),
        (error: unknown) => showError(getErrorMessage(error)),
      );
    });
    return input;
  }

  private renderForm(
    setting: Setting,
    action: string,
    op: SettingOperation,
    draft: string,
    createInput: (form: HTMLElement) => HTMLInputElement,
  ): void {
    const form = setting.controlEl.createEl("form", "gbroker-row");
    const input = createInput(form);
    input.value = draft;
    form.createEl("button", { text: action });
    this.formInput = input;
    this.submittedValue = "";
    this.submitForm = (): void => {
      this.submittedValue = input.value.trim();
      if (this.submittedValue !== "") this.sendChange(op, this.submittedValue);
    };
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submitForm?.();
    });
  }

  private renderList(setting: Setting, el: HTMLElement, draft: string): void {
    this.renderForm(setting, "Add", "propose", draft, (form) => this.createValidatedInput(form));
    const list = el.createDiv("gbroker-chips");
    for (const { value, name, unmatched } of this.field.items ?? []) {
      const chip = list.createDiv("gbroker-chip");
      chip.createSpan({ cls: "gbroker-ellipsis", text: name, title: name });
      if (unmatched === true) chip.createSpan({ cls: "gbroker-badge is-bad", text: "Matches nothing" });
      createIconButton(chip, "x", `Remove ${name}`, () => this.sendChange("remove", value));
    }
  }

  private renderAllowRules(setting: Setting, el: HTMLElement, draft: string): void {
    this.renderForm(setting, "Add", "add", draft, (form) => this.createValidatedInput(form));
    for (const { value, name, detail, problem } of this.field.items ?? []) {
      const row = el.createDiv("gbroker-record gbroker-allow-rule");
      const text = row.createDiv();
      text.createDiv({ text: name });
      createHint(text, detail ?? "");
      if (problem) text.createDiv({ cls: "gbroker-caution", text: problem });
      createIconButton(row, "x", `Remove ${value}`, () => this.sendChange("remove", value));
    }
  }

  private renderKey(setting: Setting, draft: string): void {
    const { keyUrl } = this.field;
    if (keyUrl) setting.descEl.createDiv().createEl("a", { text: `Get a key at ${new URL(keyUrl).host}`, href: keyUrl });
    const isStored = this.field.value !== "";
    const placeholder = isStored ? "Paste a new key" : "Paste the key";
    this.renderForm(setting, "Save", "set", draft, (form) => form.createEl("input", { type: "password", placeholder }));
    if (isStored) createButton(setting.controlEl, "Remove key", () => this.sendChange("remove", ""));
  }

  private renderProvider(setting: Setting): void {
    const { context } = this.host;
    let latestRequest: Promise<ProviderCheck> | undefined;
    const checkProvider = (method: CheckMethod, pendingText: string): void => {
      setting.setDesc(pendingText).descEl.removeClass("gbroker-good", "gbroker-error");
      const request = (latestRequest = runProviderCheck(context.broker, method, this.field.value));
      void request.then(({ ok, detail }) => {
        if (request !== latestRequest) return;
        setting.setDesc(detail).descEl.toggleClass("gbroker-good", ok);
        setting.descEl.toggleClass("gbroker-error", !ok && method === "providers/test");
      });
    };
    setting.descEl.setAttr("role", "status");
    createButton(setting.controlEl, "Test", () => checkProvider("providers/test", "Sending a short prompt…"));
    checkProvider("providers/detect", "Looking…");
    // Detect again after a settings change, which may have set an API key or a CLI path.
    const removeListener = context.settingsChanged.addListener(() =>
      setting.descEl.isConnected ? checkProvider("providers/detect", setting.descEl.getText()) : removeListener(),
    );
  }
}

/** Renders the parts of `text` between backticks as <code>. */
function formatInlineCode(text: string): DocumentFragment {
  const fragment = createFragment();
  for (const [i, part] of text.split("`").entries()) fragment.createEl(i % 2 === 0 ? "span" : "code", { text: part });
  return fragment;
}
