import assert from "node:assert/strict";
import { scenario, waitForValue } from "./suite";

/** Mermaid 11.4.1 joins each of these into an image or a CSS URL. The host's Mermaid would draw any "graph". */
const UNSAFE_FRAGMENTS = [
  `A["<%%{a}%%image src='http://127.0.0.1/a'>"]`,
  `A@{ i%%{a}%%mg: "http://127.0.0.1/a" }`,
  "classDef a background:ur/**/l(http://127.0.0.1/a)",
  "classDef a background:ur;l(http://127.0.0.1/a)",
  "classDef a background:ur/*c*;/l(http://127.0.0.1/a)",
  "%%{init:{'fontFamily':'a;background:ur//c\\nl(http://127.0.0.1/a)'}}%%",
];
const SAFE_FRAGMENTS = [
  "%%{init: {'theme': 'forest'}}%%\n  %% A comment\nA --> B; B --> C;",
  `A["https://example.org/api/*"] --> B[/Input/]`,
  "classDef a fill:#f9f,color:red !important;",
];

scenario("a diagram stays source if Mermaid would join its text into a URL", { provider: "anthropic" }, async (d) => {
  const formatSource = (fragment: string): string => `graph\n${fragment}\n`;
  const blocks = [...UNSAFE_FRAGMENTS, ...SAFE_FRAGMENTS].map((fragment) => `\`\`\`mermaid\n${formatSource(fragment)}\`\`\`\n\n`);
  await d.openChat();
  await d.testEnv.enqueueSteps({ text: `${blocks.join("")}The end.` });
  await d.send("Go");
  await d.waitForReply("The end.");
  await waitForValue(() => d.page.locator(".gbroker-diagram > img").count(), SAFE_FRAGMENTS.length);
  assert.equal(await d.page.locator(".gbroker-diagram").count(), SAFE_FRAGMENTS.length);
  assert.deepEqual(await d.page.locator(".gbroker-code code").allTextContents(), UNSAFE_FRAGMENTS.map(formatSource));
});
