import type { Browser } from "playwright-core";
import { type Visit, runWithDesktop } from "./visit";

const REPLY = `Sow the beans in May[^frost], ==**not** earlier==. #garden/beds %%check the date%%

> [!warning]- Watch the **frost**
> Cover the beds.

> [!tip]+ Spacing
> Use \\(d = 2r\\), or press <kbd>Tab</kbd>.
> > [!quote] A title alone

| Bed | Seeds |
|---|---|
| North | [[Seeds\\|beans]]<br>peas |

<details open><summary>Diagram</summary>

\`\`\`mermaid
graph TD
\`\`\`

</details>

[^frost]: After the last frost.`;

export function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  return runWithDesktop(browser, { files: { "Seeds.md": "" }, provider: "anthropic" }, async (d) => {
    await d.openChat();
    await d.testEnv.enqueueSteps({ text: REPLY });
    await d.send("When do I sow?");
    await d.waitForReply("After the last frost.");
    await d.page.getByAltText("Diagram").waitFor();
    await visit("obsidian-syntax", d);
  });
}
