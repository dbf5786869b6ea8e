import { type App, type TFile, prepareFuzzySearch } from "obsidian";
import { setAriaLabelledBy } from "../../ui/dialogs";
import { getNoteName } from "../../ui/format";
import type { Chat } from "../chat/chat";

type CompletionSource = Pick<Chat, "commands" | "draft">;

interface Suggestion {
  name: string;
  hint: string;
  detail: string;
  /** Returns the text that replaces what was typed. */
  accept(): string;
}

const MAX_NOTES = 20;
/** Ranks a match in a note's path below any match in a file name. */
const PATH_PENALTY = 1000;
let listCount = 0;

/** Suggests commands after a leading / and notes after an @. */
export class Completion {
  private readonly el: HTMLElement;
  private suggestions: Suggestion[] = [];
  private selected = 0;
  private start = 0;

  constructor(
    private readonly app: App,
    parent: HTMLElement,
    private readonly input: HTMLTextAreaElement,
  ) {
    this.el = parent.createDiv({
      cls: "gbroker-suggestions",
      attr: { role: "listbox", id: `gbroker-suggestions-${++listCount}`, tabindex: 0 },
    });
    setAriaLabelledBy(this.el, parent.createSpan({ text: "Suggestions", attr: { hidden: true } }));
    input.setAttrs({ "aria-controls": this.el.id, "aria-autocomplete": "list" });
    for (const event of ["blur", "click"]) input.addEventListener(event, () => this.closeList());
    this.el.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps the focus
    this.closeList();
  }

  get isOpen(): boolean {
    return this.suggestions.length > 0;
  }

  closeList(): void {
    this.showSuggestions([]);
  }

  updateSuggestions(chat: CompletionSource): void {
    const before = this.input.value.slice(0, this.input.selectionStart);
    const command = /^\/(\S*)$/.exec(before)?.[1];
    const note = /(?:^|[^\w.+-])@([^@\s][^@\n]{0,60})?$/.exec(before.slice(-70));
    const query = command ?? note?.[1] ?? "";
    this.start = before.length - query.length - 1;
    if (command !== undefined) this.showSuggestions(findCommands(chat, command.toLowerCase()));
    else this.showSuggestions(note ? this.findNotes(chat, query) : []);
  }

  handleKey(key: string): boolean {
    const current = this.suggestions[this.selected];
    if (current === undefined) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      this.selectSuggestion(
        (this.selected + (key === "ArrowDown" ? 1 : this.suggestions.length - 1)) % this.suggestions.length,
      );
      return true;
    }
    // Enter sends a fully typed command instead of completing it.
    if (key !== "Tab" && (key !== "Enter" || (current.name.startsWith("/") && current.name === this.input.value))) {
      if (/^(Arrow|Home|End)/.test(key)) this.closeList();
      return false;
    }
    this.accept(current);
    return true;
  }

  private findNotes(chat: CompletionSource, query: string): Suggestion[] {
    const matchQuery = prepareFuzzySearch(query);
    const scoreFile = ({ name, path, stat }: TFile): number =>
      query === "" ? stat.mtime : (matchQuery(name)?.score ?? (matchQuery(path)?.score ?? -Infinity) - PATH_PENALTY);
    return this.app.vault
      .getFiles()
      .map((file) => ({ file, score: scoreFile(file) }))
      .filter(({ score }) => score > -Infinity)
      .sort((a, b) => b.score - a.score)
      .slice(0, MAX_NOTES)
      .map(({ file }) => ({
        name: getNoteName(file.path),
        hint: "",
        detail: file.path.slice(0, Math.max(0, file.path.lastIndexOf("/"))),
        accept: (): string => {
          const linkPath = this.app.metadataCache.fileToLinktext(file, "");
          const link = `[[${linkPath}]]`;
          if (/[#^|[\]]/.test(linkPath)) (chat.draft.mentions ??= []).push({ path: file.path, link });
          return `${link} `;
        },
      }));
  }

  private accept(suggestion: Suggestion): void {
    this.input.setRangeText(suggestion.accept(), this.start, this.input.selectionStart, "end");
    this.input.dispatchEvent(new Event("input"));
    this.closeList();
  }

  private showSuggestions(suggestions: Suggestion[]): void {
    this.suggestions = suggestions;
    this.el.empty();
    this.el.toggle(this.isOpen);
    for (const [i, suggestion] of suggestions.entries()) {
      const row = this.el.createDiv({ cls: "gbroker-suggestion", attr: { role: "option", id: `${this.el.id}-${i}` } });
      row
        .createDiv({ cls: "gbroker-ellipsis", text: suggestion.name })
        .createSpan({ cls: "gbroker-hint", text: ` ${suggestion.hint}` });
      row.createDiv({ cls: "gbroker-ellipsis gbroker-hint", text: suggestion.detail });
      row.addEventListener("click", () => this.accept(suggestion));
    }
    this.selectSuggestion(0);
  }

  private selectSuggestion(index: number): void {
    this.selected = index;
    const rows = [...this.el.children];
    for (const [i, row] of rows.entries()) row.setAttr("aria-selected", i === index);
    this.input.setAttr("aria-activedescendant", rows[index]?.id ?? null);
    rows[index]?.scrollIntoView({ block: "nearest" });
  }
}

function findCommands(chat: CompletionSource, query: string): Suggestion[] {
  const rankName = (name: string): number => (name === query ? -1 : name.indexOf(query));
  return chat.commands
    .filter(({ name }) => name.includes(query))
    .sort((a, b) => rankName(a.name) - rankName(b.name))
    .map(({ name, description, input }) => ({
      name: `/${name}`,
      hint: input?.hint ?? "",
      detail: description,
      accept: (): string => `/${name} `,
    }));
}
