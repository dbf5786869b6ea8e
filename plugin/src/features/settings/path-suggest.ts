import { AbstractInputSuggest, type App } from "obsidian";
import type { Field } from "../../broker/protocol";

const MAX_SUGGESTIONS = 50;

/** Ignores letter case and accents. */
function foldText(text: string): string {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** Suggests the vault paths that `field` takes. The path of a directory ends with a slash. */
export class PathSuggest extends AbstractInputSuggest<string> {
  private candidates: { path: string; foldedPath: string }[] | undefined;

  constructor(
    app: App,
    input: HTMLInputElement,
    private readonly field: Field,
    private readonly onPick: () => void,
  ) {
    super(app, input);
    input.addEventListener("blur", () => (this.candidates = undefined));
  }

  protected override getSuggestions(text: string): string[] {
    const prefix = this.field.pathPrefix ?? "";
    const query = foldText(text.slice(prefix.length)).trim().replaceAll("\\", "/");
    if (query === "" || !text.startsWith(prefix)) return [];
    this.candidates ??= this.listPaths().map((path) => ({ path, foldedPath: foldText(path) }));
    const words = query.split(/\s+/);
    const matches = this.candidates.filter(({ foldedPath }) => words.every((word) => foldedPath.includes(word)));
    // Enter picks the first suggestion, which must be the typed path if that exists.
    const getRank = ({ path, foldedPath }: (typeof matches)[number]): number =>
      prefix + path === text.trim() ? -1 : foldedPath.length + (foldedPath.startsWith(query) ? 0 : 1000);
    matches.sort((a, b) => getRank(a) - getRank(b));
    return matches.slice(0, MAX_SUGGESTIONS).map(({ path }) => path);
  }

  private listPaths(): string[] {
    const { vault } = this.app;
    const directories = vault.getAllFolders().map(({ path }) => `${path}/`);
    return this.field.paths === "directory" ? directories : [...directories, ...vault.getFiles().map(({ path }) => path)];
  }

  override renderSuggestion(path: string, el: HTMLElement): void {
    el.setText(path);
  }

  override selectSuggestion(path: string): void {
    this.setValue((this.field.pathPrefix ?? "") + path);
    this.close();
    this.onPick();
  }
}
