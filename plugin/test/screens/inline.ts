import type { Browser } from "playwright-core";
import { InlineBox } from "../inline-box";
import { type Visit, runWithDesktop } from "./visit";

const PARAGRAPH = "We was thinking to take the ferry on tuesday, because its cheaper and the the weather is suppose to be good.";
const EDITED_PARAGRAPH = "We plan to take the ferry on Tuesday, because it's cheaper and the weather should be good.\n\nThe crossing takes two hours.";
const files = {
  "Azores.md": `Four days in the Azores, in the second week of May.\n\n${PARAGRAPH}\n\n| Item | Cost |\n|-|-|\n| Ferry | 28 |\n\nThe lava caves need a booking.\n`,
  "Gryphon/Skills/proofread.md": "---\nname: proofread\ndescription: Fixes spelling and grammar\n---\nFix the text.\n",
};

export function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  return runWithDesktop(browser, { provider: "anthropic", files }, async (d) => {
    const box = new InlineBox(d);
    await d.openNote("Azores.md");
    await box.openOnSelection(PARAGRAPH);
    await box.getButton("Skills").waitFor();
    await visit("inline-instruction", d);
    await box.getButton("Skills").click();
    await visit("inline-skills", d);
    await box.input.fill("");
    await box.sendInstruction("Fix the grammar", { status: 401 });
    await box.getButton("Try again").waitFor();
    await visit("inline-error", d);
    await box.sendInstruction("", { text: EDITED_PARAGRAPH, piece: 44, delayMS: 600_000 });
    await d.page.locator("ins").first().waitFor();
    await visit("inline-streaming", d);
    await box.getButton("Stop").click();
    await box.getButton("Send").waitFor();
    await box.requestResult("", EDITED_PARAGRAPH);
    await visit("inline-result", d);
    await d.editor.setCursorAfter("take the ");
    await d.page.keyboard.type("early ");
    await box.getButton("Try again").getByText("Try again").waitFor();
    await visit("inline-conflict", d);
    await box.getButton("Reject").click();

    await d.page.evaluate(() => window.host.enableLivePreview());
    await box.openOnSelection("| Ferry | 28 |");
    await box.requestResult("Add the guide", "| Ferry | 28 |\n| Guide | 65 |");
    await visit("inline-table", d);
    await box.getButton("Reject").click();

    await d.openChat();
    for (const [index, title] of ["Plan the ferry crossing", "Summarise my reading list", "Tidy the inbox"].entries()) {
      if (index > 0) await d.button("Start a new chat").click();
      await d.testEnv.enqueueSteps({ text: "Let me see.", piece: 6, delayMS: 600_000 });
      await d.send(title);
      await d.waitForText("Let me");
      if (index === 1) await visit("tabs-two", d);
    }
    await d.page.clock.setFixedTime(Date.now() + 25_000);
    await d.page.locator(".gbroker-activity").getByText("sent nothing").waitFor();
    await visit("tabs-three-silent", d);
  });
}
