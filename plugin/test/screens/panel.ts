import type { Browser } from "playwright-core";
import type { Desktop } from "../desktop";
import { PLAN_STEP, QUESTION_STEP, createTaskStep } from "../samples";
import { type Visit, runWithDesktop } from "./visit";

const PLAN = `Four days in the Azores, in the second week of May.

## To book

- [x] Flights to Ponta Delgada
- [ ] Ferry to Pico, Tuesday morning
- [ ] A guide for the crater walk

## Ideas

The lava caves need a booking. See [[Packing list]] for the boots, and [[Budget]] before adding a whale trip.
`;

const FILES = {
  "Trips/Azores.md": PLAN,
  "Trips/Packing list.md": "- Walking boots\n- Rain jacket\n",
  "Trips/Budget.md": "Ferry: 28\nGuide: 65\nCaves: 8\n",
  "Inbox/Old ferry times.md": "Out of date.\n",
  "Inbox/Untitled.md": "\n",
  ".obsidian/plugins/gryphon/data.json": JSON.stringify({ effort: "low", permissionMode: "bypassPermissions", protectedPathsCustom: ["Thesis/"], maxReadFileSizeMb: 20 }),
};

const SUMMARY = `Two things are left to book, and both fit your [[Budget]]:

| To book | When | Cost |
|---|---|--:|
| Ferry to Pico | Tuesday, 08:15 | €28 |
| Crater guide | Wednesday | €65 |

I added the ferry's time to [[Azores]] and put the details in a new note, [[Bookings]].`;

const SAMPLER = `## Markdown

**Bold**, *italic*, ==marked==, \`code\`, a [link](https://example.org) and [[No such note]].

> [!tip] A callout
> With a line of text.

1. First
2. Second
   - [x] Done
   - [ ] Not yet

\`\`\`js
const total = costs.reduce((sum, cost) => sum + cost, 0); // in euros
\`\`\`

![A map](https://example.org/map.png)`;

function visitInteractionScreens(browser: Browser, visit: Visit): Promise<void> {
  return runWithDesktop(browser, { files: FILES, provider: "anthropic", mode: "plan" }, async (d) => {
    await d.openChat();
    await d.testEnv.enqueueSteps(QUESTION_STEP, PLAN_STEP, createTaskStep("completed"), { text: "The ferry is booked." });
    await d.send("Plan the trip");
    await d.page.getByRole("radio", { name: /^Tuesday/ }).check();
    await visit("questions", d);
    await d.button("Send", d.page.locator(".gbroker-form")).click();
    await d.button("Approve").waitFor();
    await visit("plan", d);
    await d.button("Approve").click();
    await d.waitForReply("The ferry is booked.");
    await visit("tasks", d);
  });
}

export async function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  await visitInteractionScreens(browser, visit);
  await runWithDesktop(browser, { files: FILES }, async (d) => {
    await conversation(d, (name) => visit(name, d));
    await dialogs(d, (name) => visit(name, d));
  });
  await runWithDesktop(browser, { files: FILES, provider: "anthropic", mode: "yolo", prepare: (testEnv) => testEnv.runBroker("config", "set", "open_in_main_tab", "true") }, async (d) => {
    await d.openChat();
    await d.testEnv.enqueueSteps({ text: SAMPLER, promptTokens: 850_000 }, { status: 401 });
    await d.send("Show me what you can draw");
    await d.waitForReply("A callout");
    await visit("markdown", d);
    await d.send("/perm");
    await d.send("And again");
    await d.page.locator(".is-error").waitFor();
    await visit("asides", d);
  });
  await runWithDesktop(browser, { files: { ...FILES, "Scripts/tidy.sh": "rm Inbox/*.md\n" }, provider: "anthropic", mode: "auto" }, async (d) => {
    await d.openChat();
    await d.testEnv.enqueueSteps({ text: "I will run your script.", shell: "sh Scripts/tidy.sh" }, { text: "The notes are back.", promptTokens: 240_000 });
    await d.send("Tidy the inbox");
    await d.button("Keep", d.dialog).and(d.page.locator(":enabled")).waitFor();
    await visit("review", d);
    await d.button("Revert", d.dialog).click();
    await d.waitForReply("The notes are back.");
    await visit("reverted", d);
    await d.button("Sandbox on").click();
    await visit("sandbox", d);
    await d.button("Close", d.dialog).click();
    d.testEnv.runBroker("config", "add", "allow_rules", "edit Trips/", "command git commit", "script Scripts/tidy.sh network");
    d.testEnv.writeFiles({ "Scripts/tidy.sh": "true\n" });
    await d.openSettings("Security");
    await d.page.setViewportSize({ width: 320, height: 760 }); // the page is longest at this width
    await d.dialog.locator(".gbroker-allow-rule").last().scrollIntoViewIfNeeded();
    await visit("allow-rules", d);
  });
}

async function conversation(d: Desktop, visit: (name: string) => Promise<void>): Promise<void> {
  await d.openNote("Trips/Azores.md");
  await d.openChat();
  await d.button(/^Gemini CLI Version/).waitFor();
  await visit("welcome");
  await d.testEnv.enqueueSteps(
    { thinking: "The open note has a list of bookings. I should compare it with the budget.", read: "Trips/Azores.md" },
    { read: "Trips/Budget.md" },
    { edit: ["Trips/Azores.md", "Tuesday morning", "Tuesday at 08:15"] },
    { write: ["Trips/Bookings.md", "# Bookings\n\n- Ferry to Pico: €28\n- Crater guide: €65\n"] },
    { text: SUMMARY, promptTokens: 24_000 },
  );
  await d.send("What is left to book for this trip? Note down the details.");
  for (const name of ["approve-edit", "approve-write"]) {
    await d.dialog.getByText(name === "approve-edit" ? "08:15" : "# Bookings").waitFor();
    await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
    await visit(name);
    await d.button("Allow", d.dialog).click();
  }
  await d.waitForReply("2 files changed");
  await d.openNote("Trips/Azores.md");
  await d.page.locator("a:not(.is-unresolved)", { hasText: "Bookings" }).waitFor();
  await visit("chat");
  for (const text of ["Thoughts", "Edit Trips/Azores.md"]) await d.page.getByText(text).click();
  await visit("unfolded");
  d.testEnv.writeFiles({ "Trips/Bookings.md": "# Bookings\n\nCalled the guide.\n" });
  await d.button("Undo").click();
  await d.dialog.getByText("Trips/Azores.md").click();
  await visit("undo");
  await d.button("Cancel").click();

  await d.button("Start a new chat").click();
  await d.testEnv.enqueueSteps({ text: "Both notes in the inbox are out of date.", shell: "rm -r Inbox" });
  await d.send("Clear out the inbox");
  await d.button("Allow", d.dialog).and(d.page.locator(":enabled")).waitFor();
  await visit("approve-command");
  await d.testEnv.enqueueSteps({ text: "Then I will move them to the archive instead. ", delayMS: 500, shell: "mkdir Archive" });
  await d.button("Deny", d.dialog).click();
  await d.send("Then tag what is left");
  await d.input.fill("Compare with @pa");
  await d.button("Review").waitFor();
  await visit("mention");
  await d.input.press("Tab");
  await visit("waiting");
  await d.button("Stop").click();
  await d.waitForReply("Stopped");
  await d.button("Remove this prompt").click();
  await d.input.fill("/");
  await visit("commands");
  await d.input.fill("");
}

async function dialogs(d: Desktop, visit: (name: string) => Promise<void>): Promise<void> {
  await d.button(/^Mode: /).click();
  await visit("picker");
  await d.pick("Edit freely");
  await d.button("Search chats").click();
  await d.dialog.getByRole("textbox").fill("out of date");
  await d.dialog.locator(".gbroker-hint.gbroker-ellipsis").first().waitFor();
  await visit("history");
  await d.page.keyboard.press("Escape");
  await d.command("Show help");
  await visit("help");
  await d.page.keyboard.press("Escape");
  await d.openSettings("Advanced");
  await d.button("Import…", d.dialog).click();
  await d.dialog.getByText("For you to decide").waitFor();
  await visit("import");
}
