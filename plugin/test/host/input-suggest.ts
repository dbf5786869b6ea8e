// Obsidian's suggestion popover for a text input.
import type { App } from "./app";
import { Scope } from "./keymap";

export abstract class AbstractInputSuggest<T> {
  private readonly popoverEl = createDiv({ cls: "suggestion-container menu" });
  private readonly scope = new Scope();
  private values: T[] = [];
  private selectedIndex = 0;

  constructor(
    readonly app: App,
    private readonly input: HTMLInputElement,
  ) {
    for (const type of ["input", "focus"]) input.addEventListener(type, () => void this.showSuggestions());
    input.addEventListener("blur", () => this.close());
    this.popoverEl.addEventListener("mousedown", (event) => event.preventDefault());
    this.scope.register([], "ArrowDown", () => (this.highlightItem(this.selectedIndex + 1), false));
    this.scope.register([], "ArrowUp", () => (this.highlightItem(this.selectedIndex - 1 + this.values.length), false));
    this.scope.register([], "Enter", () => (this.selectSuggestion(this.values[this.selectedIndex] as T), false));
    this.scope.register([], "Escape", () => (this.close(), false));
  }

  protected abstract getSuggestions(query: string): T[] | Promise<T[]>;
  abstract renderSuggestion(value: T, el: HTMLElement): void;
  abstract selectSuggestion(value: T): void;

  setValue(value: string): void {
    this.input.value = value;
  }

  close(): void {
    this.app.keymap.popScope(this.scope);
    this.popoverEl.remove();
  }

  private async showSuggestions(): Promise<void> {
    this.values = await this.getSuggestions(this.input.value);
    this.close();
    if (this.values.length === 0) return;
    this.popoverEl.empty();
    for (const value of this.values) {
      const el = this.popoverEl.createDiv("suggestion-item");
      this.renderSuggestion(value, el);
      el.addEventListener("click", () => this.selectSuggestion(value));
    }
    const { left, bottom } = this.input.getBoundingClientRect();
    this.popoverEl.setCssStyles({ left: `${left}px`, top: `${bottom}px` });
    this.input.doc.body.append(this.popoverEl);
    this.app.keymap.pushScope(this.scope);
    this.highlightItem(0);
  }

  private highlightItem(index: number): void {
    this.selectedIndex = index % this.values.length;
    this.popoverEl.findAll(".suggestion-item").forEach((el, i) => el.toggleClass("is-selected", i === this.selectedIndex));
  }
}
