import assert from "node:assert/strict";
import { longReply } from "./samples";
import { waitForValue, scenario } from "./suite";

const provider = "anthropic";

scenario("a reply stays text: nothing runs, loads or opens without a click", { provider, files: { "Note.md": "" } }, async (d) => {
  await d.openChat();
  await d.openNote("Note.md");
  const reply = [
    `<img src="${d.origin}/html.png" onerror="document.title='ran'"><script>document.title='ran'</script><iframe src="${d.origin}/frame"></iframe>`,
    "```dataviewjs\ndv.paragraph('ran')\n```",
    "`$= dv.current()` and `= this.file`",
    `![chart](${d.origin}/chart.png) ![local](file:///scratch/x.png) ![[Note]]`,
    "[run](obsidian://advanced-uri?commandid=x) [script](javascript:alert(1)) [web](https://example.org/a) [[No such note]]",
    `$\\bbox[background:url(${d.origin}/math.png)]{x}$ and $x^2$ cost $5 or $6.`,
    "The end.",
  ].join("\n\n");
  await d.testEnv.enqueueSteps({ text: reply });
  await d.send("Go");
  await d.waitForReply("The end.");
  const log = d.page.getByRole("log");
  assert.equal(await log.locator("img, script, iframe, [href], [src], [class*=language-]").count(), 0);
  for (const text of ["<script>document.title", "dv.paragraph('ran')", "$= dv.current()", "cost $5 or $6."]) await d.waitForText(text);
  assert.deepEqual(await log.locator("var").allInnerTexts(), ["x^2"]);
  assert.deepEqual([d.unexpectedRequests, await d.page.title()], [[], "Test host"]);

  const opened = (): Promise<string[]> => d.page.evaluate(() => window.host.opened);
  assert.equal(await log.getByRole("link", { name: "script" }).count(), 0);
  await log.getByRole("link", { name: "No such note" }).click();
  await d.page.getByText("There is no note").waitFor();
  await log.getByRole("link", { name: "run" }).click();
  await d.button("Cancel", d.dialog).click();
  assert.deepEqual(await opened(), []);
  await log.getByRole("link", { name: "web" }).click();
  assert.deepEqual(await opened(), ["https://example.org/a"]);
  await d.button(/^Load “chart” from/).click();
  await waitForValue(() => d.unexpectedRequests, ["/chart.png"]);

  await d.button("Copy").click();
  await waitForValue(() => d.page.evaluate(() => navigator.clipboard.readText()), reply);
  await d.editor.fillText("```\n");
  await d.button("Insert into note").click();
  await d.page.getByText("cursor is in a code block").waitFor();
  await d.editor.fillText("Mid-line");
  await d.button("Insert into note").click();
  await waitForValue(async () => /^Mid-line\n\n[^]*The end\.\n$/.test(await d.editor.getText()), true);
  assert.doesNotMatch(await d.editor.getText(), /```dataviewjs|`\$=|<img|!\[(chart|local)/);
});

scenario("a long reply arrives whole, and its finished blocks are drawn once", { provider }, async (d) => {
  await d.openChat();
  const { text, rows, code } = longReply(30_000);
  await d.testEnv.enqueueSteps({ text, piece: 100, delayMS: 10 });
  await d.send("Go");
  const first = await d.page.locator(".gbroker-block:nth-last-child(n + 4)").first().elementHandle();
  await d.waitForReply("The end.");
  assert.ok(await first.evaluate((el) => el.isConnected));
  assert.equal(await d.page.locator("tbody tr").count(), rows);
  await d.page.locator(".gbroker-block:not(.is-continued) .gbroker-code-bar button").last().dispatchEvent("click");
  await waitForValue(() => d.page.evaluate(() => navigator.clipboard.readText()), code);
});

scenario("a growing block keeps the selection and the focus", { provider, files: { "Note.md": "" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: `- See [[Note]] for quince ${"and more ".repeat(10)}\n${"- An item\n".repeat(20)}\nThe end.`, piece: 8, delayMS: 30 });
  const picked = d.page.evaluate(async () => {
    for (; ; await new Promise((painted) => window.requestAnimationFrame(painted))) {
      const link = document.querySelector<HTMLElement>(".is-live .internal-link");
      const text = link?.nextSibling;
      if (!link || !text?.nodeValue?.startsWith(" for quince")) continue;
      link.focus();
      return getSelection()?.setBaseAndExtent(text, 5, text, 11);
    }
  });
  await d.send("Go");
  await picked;
  await d.waitForReply("The end.");
  assert.deepEqual(await d.page.evaluate(() => [getSelection()?.toString(), document.activeElement?.textContent]), ["quince", "Note"]);
});

scenario("a reply that came in small pieces looks and acts like one that was loaded whole", { provider }, async (d) => {
  const text = [
    "Title\n===\n\n$x^2$ and **bold** at https://example.org/a/long/path, then $y$ too.",
    "- [x] Done\n- [ ] Not yet\n\n- Loose",
    "> [!warning] Mind\n> the gap",
    "| A | B |\n|---|--:|\n| `1` | [[Two]] |",
    "$$\na + b\n$$",
    '```js\nconst a = "one";\nf(a);\n```',
    "The end.",
  ].join("\n\n");
  await d.openChat();
  await d.testEnv.enqueueSteps({ text, piece: 3, delayMS: 20 });
  await d.send("Go");
  await d.waitForReply("The end.");
  const reply = d.page.locator(".is-reply .gbroker-markdown");
  const streamed = await reply.innerHTML();
  await reply.getByRole("link", { name: "example.org" }).click();
  assert.deepEqual(await d.page.evaluate(() => window.host.opened), ["https://example.org/a/long/path"]);
  await d.button("Copy code").dispatchEvent("click");
  await waitForValue(() => d.page.evaluate(() => navigator.clipboard.readText()), 'const a = "one";\nf(a);');
  await d.load();
  await waitForValue(() => reply.innerHTML(), streamed);
});

scenario("a link inside a link is followed alone, and Enter does not answer the question that it opens", { provider, files: { "Note.md": "" } }, async (d) => {
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: `[![[Note]]](https://example.org/a) [![chart](${d.origin}/chart.png)](https://example.org/b) [run](obsidian://x) The end.` });
  await d.send("Go");
  await d.waitForReply("The end.");
  await d.page.locator(".is-reply .internal-link").click();
  await waitForValue(() => d.page.locator(".inline-title").innerText(), "Note");
  await d.button(/^Load “chart” from/).press("Enter");
  await waitForValue(() => d.unexpectedRequests, ["/chart.png"]);
  await d.page.getByRole("link", { name: "run" }).press("Enter");
  assert.equal(await d.dialog.count(), 1);
  assert.deepEqual(await d.page.evaluate(() => window.host.opened), []);
});
