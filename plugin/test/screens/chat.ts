import type { Browser } from "playwright-core";
import { type Visit, runWithDesktop } from "./visit";

const FILES = { "Azores.md": "Four days in May.\n", "Budget.md": "Ferry: 28\nGuide: 65\n" };

export function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  return runWithDesktop(browser, { provider: "anthropic", files: FILES }, async (d) => {
    await d.openChat();
    await d.openNote("Azores.md");
    await d.testEnv.enqueueSteps({ text: "The ferry and the guide cost **€93** together." }, { text: "The ferry costs **€28**, and the guide **€65**." });
    await d.send("What is left to pay in [[Budget]]?");
    await d.waitForReply("together");
    await d.button("Edit and resend").click();
    await d.page.keyboard.type(" List each item.");
    await visit("chat-edit-prompt", d);

    await d.button("Resend").click();
    await d.waitForReply("2/2");
    await d.button("Message actions").first().focus();
    await visit("chat-versions", d);

    await d.testEnv.enqueueSteps({ status: 401 });
    await d.send("And the caves?");
    await d.button("Retry").waitFor();
    await visit("chat-retry", d);

    await d.send("/compact");
    await d.button("Discard").waitFor();
    await visit("chat-summary", d);
    await d.button("Edit").click();
    await d.page.getByRole("textbox", { name: "Summary" }).fill("The trip to the Azores has two unpaid items: the ferry (€28) and the guide (€65).");
    await visit("chat-summary-edit", d);
    await d.button("Accept").click();
    await d.waitForReply("Edited and accepted");
    await visit("chat-summary-accepted", d);
  });
}
