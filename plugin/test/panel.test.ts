import assert from "node:assert/strict";
import { scenario, waitForValue } from "./suite";

scenario("a silent provider shows the elapsed time, and a hint within 30 seconds", { provider: "anthropic" }, async (d) => {
  const startTime = Date.now();
  await d.page.clock.setFixedTime(startTime);
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: "One. Two.", piece: 5, delayMS: 600_000 });
  await d.send("Count");
  await d.waitForText("One.");
  const activity = d.page.locator(".gbroker-activity");
  await d.page.clock.setFixedTime(startTime + 5000);
  await activity.getByText("5 s").waitFor();
  assert.doesNotMatch(await activity.innerText(), /sent nothing/);
  await d.page.clock.setFixedTime(startTime + 29_000);
  await activity.getByText("sent nothing").waitFor();

  await d.button("Start a new chat").click();
  await d.page.clock.setFixedTime(startTime + 75_000);
  await d.button("Count, working").click();
  await activity.getByText("1 min 15 s").waitFor();
  await d.button("Stop").click();
  await waitForValue(() => activity.innerText(), "");
});

scenario("in a sidebar of 300 pixels two tabs are visible, and more are listed in a menu", { provider: "anthropic" }, async (d) => {
  const countClippedTabs = (): Promise<number> =>
    d.page.locator(".gbroker-tabs").evaluate((list) => {
      const { left, right } = list.getBoundingClientRect();
      return [...list.children].map((tab) => tab.getBoundingClientRect()).filter((tab) => tab.left < left - 1 || tab.right > right + 1).length;
    });
  await d.page.setViewportSize({ width: 300, height: 760 });
  await d.openChat();
  for (let index = 1; index <= 5; index++) {
    if (index > 1) await d.button("Start a new chat").click();
    await d.testEnv.enqueueSteps({ text: `Reply ${index}.` });
    await d.send(`Chat ${index} with a long title`);
    await d.waitForReply(`Reply ${index}.`);
    if (index === 2) assert.equal(await countClippedTabs(), 0);
  }
  assert.equal(await d.button("List the 5 open chats").innerText(), "5");
  await d.button("List the 5 open chats").click();
  await d.pick("Chat 1 with a long title");
  await d.waitForText("Reply 1.");
});
