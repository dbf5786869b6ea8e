import type { Browser } from "playwright-core";
import { type Visit, runWithDesktop } from "./visit";

const formatNote = (days: string, booking: string, ideas: string): string =>
  `${days} days in the Azores, in the second week of May, when the hydrangeas are not out yet and the ferries are quiet.\n\n## To book\n\n- [x] Flights\n${booking}\n\n## Ideas\n\n${ideas}`;

export async function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  const files = { "Azores.md": formatNote("Four", "- [ ] Ferry to Pico, Tuesday morning", ""), "Budget.md": "Ferry: 28\n" };
  await runWithDesktop(browser, { provider: "anthropic", mode: "yolo", files }, async (d) => {
    await d.openChat();
    const note = formatNote("Five", "- [x] Ferry to Pico, Wednesday morning", "The lava caves need a booking.\n");
    await d.testEnv.enqueueSteps({ write: ["Azores.md", note] }, { write: ["Budget.md", "Ferry: 31\n"] }, { write: ["Bookings.md", "Ferry\n"] }, { text: "I updated the plan." });
    await d.send("Add a day and book the ferry");
    await d.waitForReply("3 files changed");
    d.testEnv.writeFiles({ "Azores.md": note.replace("Wednesday", "Friday") });
    await d.openNote("Azores.md");
    await d.button("Revert Budget.md").click();
    await d.button("Redo Budget.md").waitFor();
    await d.page.locator(".is-changes").getByText("Azores.md").click();
    await d.button("Revert the change at line 1").click();
    await d.button("Redo the change at line 1").waitFor();
    await d.page.evaluate(() => window.host.reloadNote());
    await visit("review-hunks", d);
    await d.button("Revert the change at line 6").click();
    await d.dialog.locator("del").waitFor();
    await visit("review-conflict", d);
    await d.button("Cancel", d.dialog).click();
    await d.button("Regenerate reply").click();
    await d.button("Keep files", d.dialog).waitFor();
    await visit("review-offer", d);
  });
}
