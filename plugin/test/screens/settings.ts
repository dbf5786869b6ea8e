import type { Browser } from "playwright-core";
import { Explorer } from "../explorer";
import { type Visit, runWithDesktop } from "./visit";

const files = { "Journal/Health.md": "a\n", "Journal/Work.md": "b\n", "Projects/Garden.md": "c\n", "Salary.md": "d\n" };

export function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  return runWithDesktop(browser, { provider: "anthropic", mode: "yolo", files }, async (d) => {
    const explorer = await Explorer.show(d);
    await explorer.pickMenuItem("Journal", "Make private");
    await explorer.getRow("Journal").getByRole("img").waitFor();
    await explorer.pickMenuItem("Journal", "Stop keeping private…");
    await d.button("Cancel", d.dialog).waitFor();
    await visit("private-removal", d);
    await d.page.keyboard.press("Escape");
    await d.page.locator('[data-type="file-explorer"]').evaluate((el) => el.remove());
    await d.openChat();
    await visit("longest-mode-name", d);
    d.testEnv.runBroker("rules", "add", "--vault", ".", "private", "Health/Notes.md");
    for (const page of ["General", "Providers", "Rules", "Records", "Advanced", "Security"]) {
      await d.openSettings(page);
      await d.dialog.locator(".setting-item-heading").first().waitFor();
      if (page === "Providers") await d.dialog.getByText(/^Version/).nth(2).waitFor();
      await visit(`settings-${page.toLowerCase()}`, d);
    }
    await d.page.locator('[data-key="custom_commands"] input').fill("echo (launch");
    await d.page.keyboard.press("Enter");
    await d.button("echo \\(launch").waitFor();
    await visit("settings-invalid-pattern", d);
  });
}
