import { createButton, createIcon, createIconButton } from "../../ui/buttons";
import { describeSilence, formatElapsedTime } from "../../ui/elapsed-time";
import { Region } from "../../ui/region";
import { createHint, createTruncatedText } from "../../ui/text";
import type { Approvals } from "../approvals/approvals";
import type { Chat } from "../chat/chat";
import { type ErrorStateContext, getErrorState, renderErrorState } from "../setup/error-state";
import { UndoProgressBar } from "../undo/undo-progress";
import { getTurnClock } from "./turn-clock";

interface ActivityContext extends ErrorStateContext {
  approvals: Approvals;
}

const CLOCK_INTERVAL_MS = 500;

const ACTIVITY_LABELS: Record<string, string> = {
  starting: "Starting the model and checking the guard…",
  compacting: "Summarising…",
};

/** Replaces the progress row, whose clock would take a lost connection for a silent model. */
function renderOfflineRow(el: HTMLElement): void {
  const row = el.createDiv("gbroker-working");
  createIcon(row, "cloud-off");
  row.appendText("Waiting for the connection…");
}

/** The area above the input: the turn's progress, a pending approval and the queued prompts. */
export class Activity {
  private readonly region: Region;
  private readonly statusEl: HTMLElement;
  private readonly undoProgressBar: UndoProgressBar;
  private wasRunning = false;

  constructor(
    private readonly context: ActivityContext,
    parent: HTMLElement,
  ) {
    this.region = new Region(parent.createDiv("gbroker-activity gbroker-column"));
    this.undoProgressBar = new UndoProgressBar(parent, "gbroker-column");
    this.statusEl = parent.createDiv({ cls: "gbroker-for-readers", attr: { role: "status" } });
  }

  renderChat(chat: Chat): void {
    const { state } = this.context.broker;
    getTurnClock(chat); // starts recording before the first turn
    this.undoProgressBar.renderProgress(state.kind === "ready" ? chat.status.undoProgress : undefined);
    const hasMessages = chat.transcript.items.length > 0;
    this.region.renderIfChanged(
      [
        chat,
        state,
        hasMessages,
        chat.session.errorMessage,
        chat.isRunning,
        chat.status.activity,
        chat.approval,
        chat.interaction,
        chat.prompts.queued.filter(({ isPaused }) => isPaused).length,
        ...chat.prompts.queued,
      ],
      (el) => {
        if (hasMessages && getErrorState(this.context, chat)) renderErrorState(this.context, chat, el);
        else if (chat.approval) this.renderPendingApproval(el, chat, chat.approval.question.title);
        else if (chat.isRunning && state.kind === "offline") renderOfflineRow(el);
        else if (chat.isRunning && !chat.interaction) this.renderProgress(el, chat);
        this.renderQueue(el, chat);
        this.announceStatus(chat);
      },
    );
  }

  private announceStatus(chat: Chat): void {
    if (chat.approval) this.statusEl.setText(`Approval needed: ${chat.approval.question.title}`);
    else if (chat.interaction) this.statusEl.setText("The model needs your answer, in the form above the input.");
    else if (chat.isRunning) this.statusEl.setText("Working");
    else if (this.wasRunning)
      this.statusEl.setText(
        `Finished. ${chat.transcript.items.findLast((item) => "text" in item)?.text.slice(0, 500) ?? ""}`,
      );
    this.wasRunning = chat.isRunning;
  }

  private renderPendingApproval(el: HTMLElement, chat: Chat, title: string): void {
    const row = el.createDiv("gbroker-waiting");
    createIcon(row, "hand");
    createTruncatedText(row, title);
    createButton(row, "Review", () => this.context.approvals.reviewApproval(chat), "mod-cta");
  }

  private renderProgress(el: HTMLElement, chat: Chat): void {
    const row = el.createDiv("gbroker-working");
    createIcon(row, "loader-circle").addClass("gbroker-spin");
    row.appendText(ACTIVITY_LABELS[chat.status.activity ?? ""] ?? "Working…");
    const [elapsedEl, hintEl] = [row.createSpan("gbroker-elapsed"), createHint(el, "")];
    hintEl.addClass("gbroker-silence");
    const renderClock = (): void => {
      const { startTime, lastUpdateTime } = getTurnClock(chat);
      const hint = describeSilence(lastUpdateTime);
      elapsedEl.setText(formatElapsedTime(startTime));
      if (hint !== hintEl.textContent) this.statusEl.setText(hint || "Working");
      hintEl.setText(hint);
      // The timer ends with the row, when the region is rebuilt or the view closes.
      row.win.setTimeout(() => row.isConnected && renderClock(), CLOCK_INTERVAL_MS);
    };
    renderClock();
  }

  private renderQueue(el: HTMLElement, chat: Chat): void {
    const { prompts } = chat;
    for (const prompt of prompts.queued) {
      const row = el.createDiv("gbroker-queued");
      createIcon(row, prompt.isPaused ? "pause" : "clock");
      createTruncatedText(row, prompt.draft.text || "Image");
      if (prompt === prompts.queued.find(({ isPaused }) => isPaused))
        createIconButton(row, "play", "Send the queued prompts", () => prompts.resumeQueue());
      createIconButton(row, "pencil", "Edit this prompt", () => chat.editQueuedPrompt(prompt));
      createIconButton(row, "x", "Remove this prompt", () => prompts.removePrompt(prompt));
    }
  }
}
