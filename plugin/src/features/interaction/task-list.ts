import type { PlanEntry } from "@agentclientprotocol/sdk";
import { createIcon } from "../../ui/buttons";
import { type Disclosure, createDisclosure } from "../../ui/disclosure";
import { createTruncatedText } from "../../ui/text";
import type { Chat } from "../chat/chat";

const STATUSES = {
  pending: { icon: "circle", label: "To do" },
  in_progress: { icon: "circle-dot", label: "In progress" },
  completed: { icon: "check-circle-2", label: "Done" },
};

/** The model's current task list, above the input. */
export class TaskList {
  private readonly el: HTMLElement;
  private readonly disclosure: Disclosure;
  private readonly titleEl: HTMLElement;
  private shownTasks: PlanEntry[] | undefined;

  constructor(parent: HTMLElement) {
    this.el = parent.createDiv("gbroker-tasks gbroker-column");
    this.disclosure = createDisclosure(this.el);
    this.disclosure.details.open = true;
    this.titleEl = createTruncatedText(this.disclosure.summary, "");
  }

  renderChat({ transcript: { tasks }, interaction }: Chat): void {
    this.el.toggle(tasks.length > 0 && interaction === undefined); // a form needs the space
    if (tasks === this.shownTasks) return;
    this.shownTasks = tasks;
    this.titleEl.setText(`Tasks: ${tasks.filter(({ status }) => status === "completed").length} of ${tasks.length} done`);
    const { body } = this.disclosure;
    body.empty();
    const list = body.createEl("ul");
    for (const { content, status } of tasks) {
      const row = list.createEl("li", { attr: { "data-status": status } });
      createIcon(row, STATUSES[status].icon);
      row.createSpan({ cls: "gbroker-for-readers", text: `${STATUSES[status].label}: ` });
      row.createSpan({ text: content, attr: { dir: "auto" } });
    }
  }
}
