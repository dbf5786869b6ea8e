import { Component, debounce } from "obsidian";
import { ignoreError } from "../../base/errors";
import { Signal } from "../../base/signal";
import type { BrokerContext } from "../../broker/client";
import type { PrivateStatus, PrivateStatuses } from "../../broker/protocol";

const HAS_ENTRIES_KEY = "gryphon-broker:has-private-paths";
/** The broker mirrors the vault's rules into this note, which also arrives by sync. */
const RULES_NOTE_PATH = "Gryphon/Guard rules.md";
const MAX_PATHS_PER_REQUEST = 500;
const QUERY_DELAY_MS = 30;
/** A sync creates files in bursts, which should cause one query. */
const FILE_CHANGE_DELAY_MS = 2000;

/** Caches the broker's verdicts on the paths that are displayed, so the cost does not grow with the vault. */
export class PrivateStatusCache extends Component {
  readonly changed = new Signal();
  /** null means that the path is not private. */
  private statuses = new Map<string, PrivateStatus | null>();
  private isOutdated = false;
  private isQuerying = false;
  private readonly scheduleQuery = debounce(() => void this.queryStatuses().catch(ignoreError), QUERY_DELAY_MS);

  constructor(
    private readonly context: BrokerContext,
    private readonly listDisplayedPaths: () => string[],
  ) {
    super();
  }

  get hasEntries(): boolean {
    return this.context.app.loadLocalStorage(HAS_ENTRIES_KEY) === true;
  }

  override onload(): void {
    const { app, broker } = this.context;
    const watchIfReady = (): void => {
      if (broker.state.kind === "ready") this.watchSettings().catch(ignoreError); // rejects when the broker stops
    };
    const scheduleInvalidation = debounce(() => this.invalidateStatuses(), FILE_CHANGE_DELAY_MS, true);
    const handleFileChange = ({ path }: { path: string }): void => {
      if (path === RULES_NOTE_PATH) broker.startBroker();
      scheduleInvalidation();
    };
    this.register(broker.changed.addListener(watchIfReady));
    this.register(() => this.scheduleQuery.cancel());
    this.register(() => scheduleInvalidation.cancel());
    // Whether a file is a copy of a private note depends on the other files.
    this.registerEvent(app.vault.on("create", handleFileChange));
    this.registerEvent(app.vault.on("rename", handleFileChange));
    this.registerEvent(app.vault.on("delete", scheduleInvalidation));
    // settings/wait does not cover the rules of an overlapping vault.
    this.registerDomEvent(window, "focus", () => this.invalidateStatuses());
    watchIfReady();
    if (this.hasEntries || app.vault.getFileByPath(RULES_NOTE_PATH)) broker.startBroker();
  }

  /** Returns undefined if the broker has not been asked about `path`. */
  getStatus(path: string): PrivateStatus | null | undefined {
    return this.statuses.get(path);
  }

  requestMissingStatuses(): void {
    if (this.context.broker.state.kind === "ready") this.scheduleQuery();
  }

  invalidateStatuses(): void {
    this.isOutdated = true;
    this.requestMissingStatuses();
  }

  private async watchSettings(): Promise<void> {
    const { broker } = this.context;
    const { state } = broker;
    for (let revision = ""; broker.state === state; this.invalidateStatuses())
      ({ revision } = await broker.callExtension("settings/wait", { revision }));
  }

  /** Outdated statuses stay in use until the new ones arrive, so that the marks do not flicker. */
  private async queryStatuses(): Promise<void> {
    if (this.isQuerying) return this.requestMissingStatuses();
    const wasOutdated = this.isOutdated;
    const statuses = wasOutdated ? new Map<string, PrivateStatus | null>() : this.statuses;
    const paths = this.listDisplayedPaths().filter((path) => !statuses.has(path));
    if (paths.length === 0 && !wasOutdated) return;
    this.isOutdated = false;
    this.isQuerying = true;
    try {
      for (let start = 0; start === 0 || start < paths.length; start += MAX_PATHS_PER_REQUEST) {
        const batch = paths.slice(start, start + MAX_PATHS_PER_REQUEST);
        this.storeResponse(statuses, batch, await this.context.broker.callExtension("private/status", { paths: batch }));
      }
    } finally {
      this.isQuerying = false;
    }
    this.statuses = statuses;
    this.changed.notifyListeners();
  }

  private storeResponse(statuses: typeof this.statuses, paths: string[], response: PrivateStatuses): void {
    for (const path of paths) statuses.set(path, null);
    for (const status of response.statuses) statuses.set(status.path, status);
    if (response.hasEntries !== this.hasEntries)
      this.context.app.saveLocalStorage(HAS_ENTRIES_KEY, response.hasEntries || null);
  }
}
