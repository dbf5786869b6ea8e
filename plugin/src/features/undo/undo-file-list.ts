import type { ChangedFile, UndoPreview } from "../../broker/protocol";
import { createButton } from "../../ui/buttons";
import { renderDiff } from "../../ui/diff";
import { createDisclosure } from "../../ui/disclosure";
import { createHint } from "../../ui/text";

interface FileRow {
  file: ChangedFile;
  el: HTMLElement;
  checkbox: HTMLInputElement;
  details: HTMLDetailsElement;
}

interface ListHandlers {
  onSelectionChange: () => void;
  onShowMore: () => Promise<void>;
}

/** Returns the badge that names the kind of change. */
export function renderFileName(row: HTMLElement, file: ChangedFile): HTMLElement {
  row.createSpan({ cls: "gbroker-ellipsis gbroker-file", text: file.label });
  if (file.added) row.createSpan({ cls: "gbroker-count is-added", text: `+${file.added}` });
  if (file.removed) row.createSpan({ cls: "gbroker-count is-removed", text: `−${file.removed}` });
  return row.createSpan({ cls: "gbroker-badge", text: file.change });
}

/** The files of an undo's preview, each with a checkbox and its diff. */
export class UndoFileList {
  private rows = new Map<string, FileRow>();
  private unlistedCount = 0;
  private readonly untickedUnlistedPaths = new Set<string>();
  private readonly el: HTMLElement;
  private readonly unlisted: { el: HTMLElement; checkbox: HTMLInputElement; textEl: HTMLElement };

  constructor(
    parent: HTMLElement,
    private readonly verb: string,
    private readonly handlers: ListHandlers,
  ) {
    this.el = parent.createDiv("gbroker-dialog-body");
    const el = parent.createDiv("gbroker-undo-unlisted");
    const checkbox = this.renderCheckbox(el, "the files that are not listed");
    checkbox.checked = true;
    this.unlisted = { el, checkbox, textEl: el.createDiv() };
    createButton(el, "Show more", handlers.onShowMore);
  }

  countSelectedFiles(): number {
    return this.getSelectedFiles().length + (this.unlisted.checkbox.checked ? this.unlistedCount : 0);
  }

  /** Returns the unticked files if the undo includes unlisted ones, and otherwise undefined. */
  getExcludedPaths(): string[] | undefined {
    if (this.unlistedCount === 0 || !this.unlisted.checkbox.checked) return undefined;
    const untickedRows = [...this.rows.values()].filter(({ checkbox }) => !checkbox.checked);
    return [...untickedRows.map(({ file }) => file.path), ...this.untickedUnlistedPaths];
  }

  getSelectedFiles(): ChangedFile[] {
    return [...this.rows.values()].filter(({ checkbox }) => checkbox.checked).map(({ file }) => file);
  }

  /** Replaces only the rows that differ, so that the others keep their state. Returns whether any did. */
  setPreview({ files, more = 0, moreSkipped = 0 }: UndoPreview): boolean {
    const previousRows = this.rows;
    let [hasChanged, previousEl] = [files.length !== previousRows.size, undefined as HTMLElement | undefined];
    hasChanged ||= more !== this.unlistedCount;
    this.unlistedCount = more;
    const skippedText = moreSkipped > 0 ? `, and ${moreSkipped.toLocaleString()} that will be skipped` : "";
    this.unlisted.textEl.setText(`${more.toLocaleString()} more${skippedText}`);
    this.unlisted.el.toggle(more + moreSkipped > 0);
    this.rows = new Map();
    for (const file of files) {
      let row = previousRows.get(file.path);
      if (row === undefined || row.file.revision !== file.revision || row.file.caution !== file.caution) {
        const replaced = row;
        row = this.renderRow(file, replaced?.details.open ?? files.length === 1);
        // A tick given for other content does not count, and a file that the user has unticked stays so.
        row.checkbox.checked = !file.caution && (replaced?.checkbox.checked ?? this.isTickedByDefault(file));
        if (previousEl) previousEl.after(row.el);
        else this.el.prepend(row.el);
        if (replaced?.el.contains(this.el.doc.activeElement)) row.checkbox.focus();
        hasChanged = true;
      }
      this.rows.set(file.path, row);
      previousEl = row.el;
    }
    for (const [path, row] of previousRows) {
      if (this.rows.get(path) !== row) row.el.remove();
      // A file that has left a truncated list may be among the unlisted ones.
      if (!this.rows.has(path) && !row.checkbox.checked && !row.file.caution) this.untickedUnlistedPaths.add(path);
    }
    for (const path of this.rows.keys()) this.untickedUnlistedPaths.delete(path);
    this.handlers.onSelectionChange();
    return hasChanged;
  }

  private isTickedByDefault({ path }: ChangedFile): boolean {
    return this.unlisted.checkbox.checked && !this.untickedUnlistedPaths.has(path);
  }

  private renderCheckbox(row: HTMLElement, name: string): HTMLInputElement {
    const attr = { "aria-label": `${this.verb} ${name}` };
    const checkbox = row.createEl("label").createEl("input", { type: "checkbox", attr });
    checkbox.addEventListener("change", this.handlers.onSelectionChange);
    return checkbox;
  }

  private renderRow(file: ChangedFile, isOpen: boolean): FileRow {
    const el = this.el.createDiv("gbroker-undo-row");
    const checkbox = this.renderCheckbox(el, file.label);
    checkbox.disabled = file.impossible === true;
    const main = el.createDiv();
    const { details, summary, body } = createDisclosure(main);
    renderFileName(summary, file);
    if (file.caution) main.createDiv({ cls: "gbroker-caution", text: file.caution });
    const { diff, words } = file;
    const renderBody = (): unknown =>
      diff ? renderDiff(body, [{ diff, words }]) : createHint(body, "There are no lines to compare.");
    details.addEventListener("toggle", renderBody, { once: true });
    details.open = isOpen;
    return { file, el, checkbox, details };
  }
}
