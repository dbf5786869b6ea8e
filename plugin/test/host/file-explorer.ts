// Obsidian's file explorer, with every folder expanded. As in Obsidian, only the rows near the viewport are in the DOM.
import type { App } from "./app";
import { Menu } from "./widgets";

const MAX_RENDERED_ROWS = 60;

export function listDirectoryPaths(files: { path: string }[]): string[] {
  return [...new Set(files.flatMap(({ path }) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))))];
}

export class FileExplorer {
  readonly containerEl = createDiv({ cls: "workspace-leaf-content", attr: { "data-type": "file-explorer" } });
  private readonly listEl = this.containerEl.createDiv("nav-files-container");
  private renderedPaths = "";

  constructor(private readonly app: App) {
    document.body.find("#ribbon").after(this.containerEl);
    this.containerEl.setCssStyles({ flex: "none", width: "220px", padding: "12px", overflow: "auto", background: "var(--background-secondary)", fontSize: "13px" });
    this.renderRows();
    window.setInterval(() => this.renderRows(), 100);
  }

  private renderRows(): void {
    const paths = [...listDirectoryPaths(this.app.files).map((path) => `${path}/`), ...this.app.files.map(({ path }) => path)].sort().slice(0, MAX_RENDERED_ROWS);
    if (paths.join("\n") === this.renderedPaths) return;
    this.renderedPaths = paths.join("\n");
    this.listEl.empty();
    const parents = new Map([["", this.listEl]]);
    for (const sortKey of paths) {
      const path = sortKey.replace(/\/$/, "");
      const kind = path === sortKey ? "file" : "folder";
      const nameStart = path.lastIndexOf("/") + 1;
      const item = parents.get(path.slice(0, nameStart))?.createDiv(`tree-item nav-${kind}`) ?? createDiv();
      const row = item.createDiv({ cls: `tree-item-self nav-${kind}-title is-clickable`, attr: { "data-path": path, style: "display: flex; padding: 4px 8px" } });
      row.createDiv({ cls: `tree-item-inner nav-${kind}-title-content`, text: path.slice(nameStart).replace(/\.md$/, "") });
      if (kind === "folder") parents.set(sortKey, item.createDiv({ cls: "tree-item-children nav-folder-children", attr: { style: "margin-left: 16px" } }));
      row.addEventListener("click", (event) => event.altKey && row.classList.toggle("is-selected"));
      row.addEventListener("contextmenu", (event) => this.showFileMenu(row, event));
    }
  }

  private showFileMenu(row: HTMLElement, event: MouseEvent): void {
    event.preventDefault();
    const menu = new Menu().addItem((item) => item.setTitle("Rename…"));
    const selection = this.listEl.findAll(".is-selected");
    const getFile = ({ dataset }: HTMLElement): object => this.app.vault.getFileByPath(dataset.path ?? "") ?? { path: dataset.path };
    if (selection.length > 1 && selection.includes(row)) this.app.workspace.trigger("files-menu", menu, selection.map(getFile), "file-explorer-context-menu");
    else this.app.workspace.trigger("file-menu", menu, getFile(row), "file-explorer-context-menu");
    menu.showAtMouseEvent(event);
  }
}
