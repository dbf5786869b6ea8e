import type { Browser } from "playwright-core";
import { BAD_KEY, removeProviders } from "../first-run";
import { type Visit, runWithDesktop } from "./visit";

const FILES = { ".obsidian/plugins/gryphon/data.json": JSON.stringify({ effort: "low" }), "Gryphon/Skills/broken.md": "---\nname: broken\nNo closing line" };

export async function visitScreens(browser: Browser, visit: Visit): Promise<void> {
  await runWithDesktop(browser, { provider: "auto", installed: false, prepare: removeProviders }, async (d) => {
    await d.command("Open chat");
    await d.page.getByText("Get the helper app").waitFor();
    await visit("setup-install", d);
    await d.page.getByText("Give its location").click();
    await d.page.getByLabel("Location of the helper app").fill("~/Tools");
    await d.button("Use this location").click();
    await d.page.getByText("There is no file or folder").waitFor();
    await visit("setup-location", d);
    d.installBroker();
    await d.button("Find the helper app").click();
    await d.page.getByLabel("API key").waitFor();
    await visit("setup-key", d);
    await d.page.getByLabel("API key").fill(BAD_KEY);
    await d.button("Connect").click();
    await d.page.getByText("did not accept the key").waitFor();
    await visit("setup-wrong-key", d);
    await d.button("Subscription").click();
    await visit("setup-subscription", d);
    await d.button("Local server").click();
    await d.page.getByLabel("Address").fill(d.testEnv.env.OPENAI_BASE_URL ?? "");
    await d.button("Show its models").click();
    await d.button("Connect").waitFor();
    await visit("setup-server", d);
    await d.send("Hello");
    await d.button("Connect a model", d.page.getByRole("log")).waitFor();
    await visit("setup-remedy", d);
  });
  await runWithDesktop(browser, { provider: "anthropic", files: FILES }, async (d) => {
    await d.openChat();
    await d.button(/^Gemini CLI Version/).waitFor();
    await visit("setup-welcome", d);
    await d.button("Connect another model…").click();
    await d.dialog.getByLabel("API key").waitFor();
    await visit("setup-dialog", d);
    await d.page.keyboard.press("Escape");
    await d.command("Show help");
    await d.button("Open the manual").click();
    await d.dialog.getByText("Keep notes private").waitFor();
    await visit("setup-manual", d);
  });
}
