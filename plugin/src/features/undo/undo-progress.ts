import type { Chat } from "../chat/chat";

/** A progress bar that is visible while the broker reports a slow undo or redo. */
export class UndoProgressBar {
  private readonly el: HTMLElement;
  private readonly countEl: HTMLElement;
  private readonly barEl: HTMLProgressElement;
  private readonly statusEl: HTMLElement;

  constructor(parent: HTMLElement, cls = "") {
    this.el = parent.createEl("label", { cls: `gbroker-undo-progress ${cls}`.trim(), text: "Restoring files" });
    this.countEl = this.el.createSpan({ attr: { "aria-hidden": "true" } });
    this.barEl = this.el.createEl("progress");
    // Only the start is announced. A live region with the counts would speak five times a second.
    this.statusEl = parent.createDiv({ cls: "gbroker-for-readers", attr: { "aria-live": "polite" } });
    this.el.hide();
  }

  renderProgress(progress: Chat["status"]["undoProgress"]): void {
    const status = progress ? "Restoring files" : "";
    if (status !== this.statusEl.textContent) {
      this.statusEl.setText(status);
      this.el.toggle(progress !== undefined);
    }
    if (progress === undefined) return;
    const counts = `${progress.done.toLocaleString()} of ${progress.total.toLocaleString()}`;
    this.countEl.setText(counts);
    this.barEl.max = progress.total;
    this.barEl.value = progress.done;
    this.barEl.ariaValueText = counts;
  }
}
