import assert from "node:assert/strict";
import { waitForValue, scenario } from "./suite";

const provider = "anthropic";

scenario("unsent text outlasts an earlier prompt in its place", { provider }, async (d) => {
  await d.openChat();
  await d.send("first");
  await d.waitForReply("done");
  const recall = async (): Promise<void> => {
    for (const key of ["Home", "ArrowUp"]) await d.input.press(key);
    assert.equal(await d.input.inputValue(), "first");
  };
  await d.input.fill("unsent");
  await recall();
  await d.button("Start a new chat").click();
  await d.button("first").click();
  await d.input.press("Enter");
  await waitForValue(() => d.input.inputValue(), "unsent");
  await waitForValue(() => d.page.locator(".is-reply").count(), 2);
  await recall();
  await d.load();
  await waitForValue(() => d.input.inputValue(), "unsent\n\nfirst");
});

scenario("unsent text moves along when /resume names a chat that has a tab", { provider }, async (d) => {
  await d.openChat();
  await d.send("quince");
  await d.waitForReply("done");
  await d.button("Start a new chat").click();
  await d.button(/^Mode: /).waitFor();
  const id = /"id": ?"([^"]+)"/.exec(d.testEnv.runBroker("history", "list", "--json"))?.[1];
  await d.input.evaluate((input: HTMLTextAreaElement, command) => {
    for (const text of [command, "Queued", "Half a thought"]) {
      input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
      input.value = text;
      input.dispatchEvent(new Event("input"));
    }
  }, `/resume ${id}`);
  await waitForValue(() => d.page.locator(".gbroker-tab").allInnerTexts(), ["quince"]);
  assert.equal(await d.input.inputValue(), "Half a thought");
  await d.button("Send the queued prompts").click();
  await waitForValue(() => d.page.locator(".gbroker-bubble").allInnerTexts(), ["quince", "Queued"]);
});

scenario("unsent text comes back when the broker dies under a command", { provider }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "Going on. ".repeat(2000), delayMS: 100 });
  await d.send("One");
  await d.waitForText("Going on.");
  for (const broker of d.brokers.values()) broker.kill("SIGSTOP");
  await d.send("/summarize with care");
  for (const broker of d.brokers.values()) broker.kill("SIGKILL");
  await waitForValue(() => d.input.inputValue(), "/summarize with care");
});

scenario("unsent text keeps a note that is renamed", { provider, files: { "Plan.md": "ZEBRA\n" } }, async (d) => {
  await d.openChat();
  await d.input.fill("See @Plan");
  await d.input.press("Tab");
  await d.page.evaluate(() => window.host.renameNote("Plan.md", "Trip.md"));
  await d.button("Remove Trip").waitFor();
  await d.input.press("Enter");
  await d.waitForReply("done");
  assert.match((await d.testEnv.getRequests())[0] ?? "", /ZEBRA/);
});
