import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import { scenario, waitForValue } from "./suite";

const options = { provider: "anthropic", files: { "Café/Menu.md": "x\n", "Café/Old/Menu 2019.md": "y\n", "Tom's drafts/A.md": "z\n" } };
const getRow = (d: Desktop, key: string): Locator => d.page.locator(`[data-key="${key}"]`);
const getSetting = (d: Desktop, key: string): string => d.testEnv.runBroker("config", "get", "--vault", ".", key).trim();
const listSuggestions = (d: Desktop): Promise<string[]> => d.page.locator(".suggestion-container .suggestion-item").allInnerTexts();

scenario("each path setting suggests vault paths, and takes one by keyboard", options, async (d) => {
  const pickPath = async (key: string, query: string, expectedPaths: string[], ...keys: string[]): Promise<void> => {
    await getRow(d, key).getByRole("textbox").fill(query);
    await waitForValue(() => listSuggestions(d), expectedPaths);
    for (const pressedKey of [...keys, "Enter"]) await d.page.keyboard.press(pressedKey);
  };
  await d.openChat();
  await d.openSettings("Security");
  await pickPath("private_paths", "cafe menu", ["Café/Menu.md", "Café/Old/Menu 2019.md"], "ArrowDown");
  await d.button("Remove Café/Old/Menu 2019.md").waitFor();
  await pickPath("custom_paths", "tom", ["Tom's drafts/", "Tom's drafts/A.md"]);
  await d.button("Remove Tom's drafts/").waitFor();
  await pickPath("allow_rules", "edit caf", ["Café/", "Café/Old/"]);
  await d.page.keyboard.press("Enter");
  await d.button("Remove edit Café/").waitFor();
  await d.openSettings("Advanced");
  await pickPath("cwd", "caf", ["Café/", "Café/Old/"]);
  await waitForValue(() => getSetting(d, "cwd"), "Café/");
});

scenario("a duration or a size is a number and a unit, also after a restart", options, async (d) => {
  const readQuantity = (key: string): Promise<string[]> =>
    Promise.all([getRow(d, key).getByRole("textbox").inputValue(), getRow(d, key).locator("option:checked").innerText()]);
  await d.openChat();
  await d.openSettings("Advanced");
  assert.deepEqual(await readQuantity("undo_max_age"), ["30", "days"]);
  await getRow(d, "undo_max_age").getByRole("textbox").fill("0");
  await getRow(d, "undo_max_age").getByText("The least is 1 minute.", { exact: true }).waitFor();
  await getRow(d, "undo_max_age").getByRole("textbox").fill("12");
  await getRow(d, "undo_max_age").getByRole("combobox").selectOption({ label: "hours" });
  await waitForValue(() => getSetting(d, "undo_max_age"), "12h");
  await getRow(d, "undo_max_size").getByRole("textbox").fill("1,5");
  await d.page.keyboard.press("Enter");
  await waitForValue(() => readQuantity("undo_max_size"), ["1500", "MB"]);
  await d.load();
  await d.openSettings("Advanced");
  assert.deepEqual(await readQuantity("undo_max_age"), ["12", "hours"]);
});

scenario("the Providers page shows the key fields first, each with its vendor's page, and lists models", options, async (d) => {
  await d.openChat();
  await d.openSettings("Providers");
  for (const name of ["anthropic", "openai", "google"]) {
    const box = await getRow(d, `key.${name}`).locator("input").boundingBox();
    assert.ok(box && box.y + box.height < 600, name);
    assert.match((await getRow(d, `key.${name}`).getByRole("link").getAttribute("href")) ?? "", /^https:/);
  }
  const dropdown = getRow(d, "model.claude").getByRole("combobox");
  const model = await dropdown.locator("option", { hasText: "sonnet" }).first().innerText();
  await dropdown.selectOption(model);
  await waitForValue(() => getSetting(d, "model.claude"), model);
  await dropdown.selectOption({ label: "Another model…" });
  await d.dialog.getByRole("textbox").fill("my-own-model");
  await d.page.keyboard.press("Enter");
  await waitForValue(() => dropdown.locator("option:checked").innerText(), "my-own-model (not in the provider's list)");
  await dropdown.selectOption("");
  await waitForValue(() => getSetting(d, "model.claude"), "");
});

scenario("no page shows a setting's key or a terminal command, and an invalid pattern is explained", options, async (d) => {
  const keys = (JSON.parse(d.testEnv.runBroker("config", "list", "--json")) as { key: string }[]).map(({ key }) => key).filter((key) => /[_.]/.test(key));
  assert.ok(keys.length > 20);
  await d.openChat();
  for (const page of ["General", "Providers", "Rules", "Records", "Advanced", "Security"]) {
    await d.openSettings(page);
    await d.dialog.locator(".setting-item-heading").first().waitFor();
    const text = await d.dialog.innerText();
    assert.deepEqual([...keys, "'gryphon-broker "].filter((key) => text.includes(key)), [], page);
  }
  await getRow(d, "custom_commands").getByRole("textbox").fill("echo (launch");
  assert.doesNotMatch(await getRow(d, "custom_commands").getByText("( without a closing )").innerText(), /custom_commands|regexp/);
  await d.page.keyboard.press("Enter");
  await d.button("echo \\(launch", d.dialog).click();
  await waitForValue(() => getSetting(d, "custom_commands"), "echo \\(launch");
});

scenario("a mistyped model gets a warning and a button for the similar name", {}, async (d) => {
  await d.openChat();
  await d.send("/model sonet");
  await d.waitForText("does not list a model named");
  await d.button(/^Use .*sonnet/).first().click();
  await waitForValue(() => getSetting(d, "model.claude").includes("sonnet"), true);
  await d.button(/^Model: /).click();
  await d.pick("Another model…");
  await d.dialog.getByRole("textbox").fill("haikku");
  await d.page.keyboard.press("Enter");
  await d.waitForText(/Did you mean .*haiku/);
});
