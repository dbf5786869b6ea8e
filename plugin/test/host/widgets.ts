// Obsidian's dialogs, menus and setting rows, which the mocks leave undrawn.
import { type IconNode, createElement, icons } from "lucide";

export function setIcon(parent: HTMLElement, name: string): void {
  const node = (icons as Record<string, IconNode | undefined>)[name.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase())];
  if (node === undefined) throw new Error(`There is no icon ${name}.`);
  parent.replaceChildren(createElement(node, { class: "svg-icon", "aria-hidden": "true" }));
}

export class Notice {
  readonly containerEl = document.body.find(".notice-container").createDiv("notice");

  constructor(message: string, duration = 5000) {
    this.containerEl.createDiv({ cls: "notice-message", text: message });
    this.containerEl.addEventListener("click", () => this.hide());
    if (duration > 0) window.setTimeout(() => this.hide(), duration);
  }

  hide(): void {
    this.containerEl.remove();
  }
}

export class Modal {
  readonly containerEl = createDiv("modal-container");
  readonly modalEl = this.containerEl.createDiv("modal");
  readonly titleEl = this.modalEl.createDiv("modal-title");
  readonly contentEl = this.modalEl.createDiv("modal-content");
  private focusedBefore: Element | null = null;

  constructor(readonly app: unknown) {
    this.containerEl.addEventListener("click", (event) => event.target === this.containerEl && this.close());
    setIcon(this.modalEl.createDiv("modal-close-button", (button) => button.addEventListener("click", () => this.close())), "x");
  }

  private readonly keyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Escape" || this.containerEl.nextElementSibling?.hasClass("modal-container")) return;
    event.preventDefault();
    this.close();
  };

  setTitle(title: string): this {
    this.titleEl.setText(title);
    return this;
  }

  open(): void {
    this.focusedBefore = activeDocument.activeElement;
    activeDocument.body.append(this.containerEl);
    activeWindow.addEventListener("keydown", this.keyDown, true);
    this.onOpen();
  }

  close(): void {
    this.containerEl.win.removeEventListener("keydown", this.keyDown, true);
    this.containerEl.remove();
    (this.focusedBefore as HTMLElement | null)?.focus();
    this.onClose();
  }

  onOpen(): void {}

  onClose(): void {}
}

export abstract class SuggestModal<T> extends Modal {
  emptyStateText = "";
  private readonly input = this.contentEl.createEl("input", { type: "text", cls: "prompt-input" });
  private readonly results = this.contentEl.createDiv("prompt-results");

  abstract getSuggestions(query: string): Promise<T[]>;
  abstract renderSuggestion(value: T, el: HTMLElement): void;
  abstract onChooseSuggestion(value: T): void;

  setPlaceholder(text: string): void {
    this.input.placeholder = text;
  }

  override onOpen(): void {
    this.modalEl.addClass("prompt");
    this.input.addEventListener("input", () => void this.search());
    this.input.focus();
    void this.search();
  }

  private async search(): Promise<void> {
    const values = await this.getSuggestions(this.input.value);
    this.results.setText(values.length === 0 ? this.emptyStateText : "");
    for (const value of values) {
      const el = this.results.createDiv("suggestion-item");
      this.renderSuggestion(value, el);
      el.addEventListener("click", () => {
        this.close();
        this.onChooseSuggestion(value);
      });
    }
  }
}

class MenuItem {
  private readonly iconEl: HTMLElement;

  constructor(private readonly el: HTMLElement) {
    this.iconEl = el.createDiv("menu-item-icon");
  }

  setTitle(title: string | DocumentFragment): this {
    this.el.createDiv().append(title);
    return this;
  }

  setIcon(name: string): this {
    setIcon(this.iconEl, name);
    return this;
  }

  setChecked(checked: boolean): this {
    return checked ? this.setIcon("check") : this;
  }

  setIsLabel(isLabel: boolean): this {
    this.el.toggleClass("is-label", isLabel);
    return this;
  }

  onClick(run: () => void): this {
    this.el.addEventListener("click", run);
    return this;
  }
}

export class Menu {
  private readonly el = createDiv("menu");

  setUseNativeMenu(): this {
    return this;
  }

  addItem(build: (item: MenuItem) => void): this {
    build(new MenuItem(this.el.createDiv("menu-item")));
    return this;
  }

  addSeparator(): this {
    this.el.createDiv("menu-separator");
    return this;
  }

  showAtMouseEvent({ x, y }: MouseEvent): void {
    this.showAtPosition({ x, y }, activeDocument);
  }

  showAtPosition({ x, y }: { x: number; y: number }, doc: Document): void {
    doc.body.append(this.el);
    const { offsetWidth: width, offsetHeight: height } = this.el;
    const top = y + height > doc.body.clientHeight ? Math.max(0, y - height - 28) : y;
    this.el.setCssStyles({ left: `${Math.min(x, doc.body.clientWidth - width - 4)}px`, top: `${top}px` });
    doc.win.addEventListener("keydown", this.handleKeyDown, true);
    window.setTimeout(() => doc.addEventListener("click", () => this.hideMenu(), { once: true }));
  }

  private hideMenu(): void {
    this.el.win.removeEventListener("keydown", this.handleKeyDown, true);
    this.el.remove();
  }

  /** As in Obsidian, the arrow keys select an item while the focus stays where it was. */
  private readonly handleKeyDown = (event: KeyboardEvent): void => {
    if (!["ArrowDown", "ArrowUp", "Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    const items = this.el.findAll(".menu-item:not(.is-label)");
    const index = items.findIndex((item) => item.hasClass("selected"));
    if (event.key === "Enter") items[index]?.click();
    if (event.key === "Enter" || event.key === "Escape") return this.hideMenu();
    items[index]?.removeClass("selected");
    items.at(event.key === "ArrowDown" ? (index + 1) % items.length : Math.max(index, 0) - 1)?.addClass("selected");
  };
}

export class Setting {
  readonly settingEl: HTMLElement;
  readonly nameEl: HTMLElement;
  readonly descEl: HTMLElement;
  readonly controlEl: HTMLElement;

  constructor(parent: HTMLElement) {
    this.settingEl = parent.createDiv("setting-item");
    const info = this.settingEl.createDiv("setting-item-info");
    this.nameEl = info.createDiv("setting-item-name");
    this.descEl = info.createDiv("setting-item-description");
    this.controlEl = this.settingEl.createDiv("setting-item-control");
  }

  setName(name: string | DocumentFragment): this {
    this.nameEl.replaceChildren(name);
    return this;
  }

  setDesc(text: string): this {
    this.descEl.setText(text);
    return this;
  }

  setHeading(): this {
    this.settingEl.addClass("setting-item-heading");
    return this;
  }

  addToggle(build: (toggle: object) => void): void {
    const toggleEl = this.controlEl.createDiv({ cls: "checkbox-container", attr: { tabindex: 0 } });
    const toggle = {
      toggleEl,
      setValue: (on: boolean): object => (toggleEl.toggleClass("is-enabled", on), toggle),
      onChange: (changed: (on: boolean) => void): void => toggleEl.addEventListener("click", () => changed(toggleEl.classList.toggle("is-enabled"))),
    };
    build(toggle);
  }

  addDropdown(build: (dropdown: object) => void): void {
    const select = this.controlEl.createEl("select", "dropdown");
    const dropdown = {
      addOption: (value: string, text: string): void => void select.createEl("option", { value, text }),
      setValue: (value: string): object => ((select.value = value), dropdown),
      onChange: (changed: (value: string) => void): void => select.addEventListener("change", () => changed(select.value)),
    };
    build(dropdown);
  }
}
