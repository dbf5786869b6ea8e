import { Component } from "obsidian";
import type { BrokerContext } from "../../broker/client";
import { createIcon } from "../../ui/buttons";
import { PrivateStatusCache } from "./private-statuses";

// Obsidian has no API for the file explorer's rows. It keeps only those near the viewport in the DOM.
const ROW_SELECTOR = ":is(.nav-file-title, .nav-folder-title)[data-path]";
const MARK_CLASS = "gbroker-private-mark";

/** Shows a lock on each private row of the file explorer. */
export class ExplorerMarks extends Component {
  readonly cache: PrivateStatusCache;
  private readonly observer = new MutationObserver(() => this.renderMarks());
  private containers: HTMLElement[] = [];

  constructor(private readonly context: BrokerContext) {
    super();
    this.cache = this.addChild(new PrivateStatusCache(context, () => this.listDisplayedPaths()));
  }

  override onload(): void {
    const { workspace } = this.context.app;
    this.register(this.cache.changed.addListener(() => this.renderMarks()));
    // A deferred view gets a new container when it is first shown.
    this.registerEvent(workspace.on("layout-change", () => this.observeExplorers()));
    this.registerEvent(workspace.on("active-leaf-change", () => this.observeExplorers()));
    this.registerEvent(workspace.on("file-open", () => this.cache.requestMissingStatuses()));
    this.observeExplorers();
  }

  override onunload(): void {
    this.observer.disconnect();
    for (const container of this.containers) for (const mark of container.findAll(`.${MARK_CLASS}`)) mark.remove();
    this.containers = [];
  }

  private observeExplorers(): void {
    this.observer.disconnect();
    this.containers = this.context.app.workspace.getLeavesOfType("file-explorer").map(({ view }) => view.containerEl);
    for (const container of this.containers)
      this.observer.observe(container, { subtree: true, childList: true, attributeFilter: ["data-path"] });
    this.renderMarks();
  }

  private listRows(): HTMLElement[] {
    return this.containers.flatMap((container) => container.findAll(ROW_SELECTOR));
  }

  /** Includes the open note, whose tab has a file menu too. */
  private listDisplayedPaths(): string[] {
    const paths = [...this.listRows().map((row) => row.dataset.path), this.context.app.workspace.getActiveFile()?.path];
    return paths.filter((path): path is string => path !== undefined && path !== "/");
  }

  private renderMarks(): void {
    let hasUnknownPath = false;
    for (const row of this.listRows()) {
      const status = this.cache.getStatus(row.dataset.path ?? "");
      hasUnknownPath ||= status === undefined;
      const mark = row.querySelector(`:scope > .${MARK_CLASS}`);
      if (mark?.ariaLabel === status?.description) continue;
      mark?.remove();
      if (!status) continue;
      const attr = { role: "img", "aria-label": status.description };
      createIcon(row.createSpan({ cls: MARK_CLASS, attr }), "lock");
    }
    this.observer.takeRecords(); // discards the mutations made above
    if (hasUnknownPath) this.cache.requestMissingStatuses();
  }
}
