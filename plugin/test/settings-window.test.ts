import assert from "node:assert/strict";
import { scenario } from "./suite";

scenario("the settings render in a container that is attached after the broker has answered", { provider: "anthropic" }, async (d) => {
  await d.openChat();
  await d.openSettings("General");
  const fieldCount = await d.page.locator(".gbroker-settings").evaluate(async (el) => {
    const parent = el.parentElement;
    el.remove();
    el.findAll(".gbroker-pages > button").find((button) => button.textContent === "Security")?.click();
    for (const deadline = Date.now() + 10_000; !el.querySelector('[data-key="private_paths"]') && Date.now() < deadline; ) await sleep(20);
    parent?.append(el);
    return el.findAll('[data-key="private_paths"]').length;
  });
  assert.equal(fieldCount, 1);
});
