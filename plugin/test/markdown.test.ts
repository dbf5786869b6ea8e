import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import type { Desktop } from "./desktop";
import { waitForValue, scenario } from "./suite";

const provider = "anthropic";
const SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10"/>';

/** Each row is Markdown and its outline, which names the elements and their meaningful attributes. */
const SYNTAX: [source: string, outline: string][] = [
  ["**a _b_** ~~c~~ ==**d**== \\*e\\* a&nbsp;b\nnext ^block-1", "p(strong(a em(b)) s(c) mark(strong(d)) *e* a\u00a0bbr()next)"],
  ["**注意：**これ", "p(strong(注意：)これ)"],
  ["\\(x_1\\) $0<x<1$ $\\color{red}{\\$}$ \\[ E = mc^2 \\]", "p(var(x_1) var(0<x<1) var(\\color{red}{\\$}) var(E = mc^2))"],
  ["$5-$10 each, or 20$ and 30$; \\[1\\] \\(see above\\)", "p($5-$10 each, or 20$ and 30$; [1] (see above))"],
  ["$$a\n- b$$\n\\[\n+ c\n\\]\n> $$\n> d\n> $$", "var(a\n- b)var(+ c)blockquote(var(d))"],
  ["> [!WARNING] Watch the **frost**\n> Tonight", "div[data-callout=warning](Watch the strong(frost)p(Tonight))"],
  ["> [!faq]- Why\n> > [!todo]+\n> > So", "details[data-callout=faq](summary(Why)details[data-callout=todo][open=](summary(Todo)p(So)))"],
  [
    "| A | B |\n|-|-:|\n| [[Seeds list\\|seeds]] [[Seeds list|all]] | a<br>b |",
    "table(thead(tr(th(A)th[align=right](B)))tbody(tr(td(a[data-note=Seeds list](seeds) a[data-note=Seeds list](all))td[align=right](abr()b))))",
  ],
  ["[[Home#Beds]] ![[Home]] [a](Seeds%20list.md)", "p(a[data-note=Home#Beds](Home > Beds) a[data-note=Home](Home) a[data-note=Seeds list.md](a))"],
  ["![[Plan.svg|40x20]] ![Map|30](Plan.svg) ![[Song.mp3]]", "p(img[alt=Plan.svg][width=40][height=20]() img[alt=Map][width=30]() audio())"],
  ["#garden/beds #春 #2031 C# `#code`", "p(a[data-tag=garden/beds](#garden/beds) a[data-tag=春](#春) #2031 C# code(#code))"],
  ["3) [ ] a\n\t- [?] b", "ol[start=3](li[data-task= ](input()aul(li[data-task=?](input[checked=]()b))))"],
  ["a %%*b*%%\n\n%%\n# c\n\nd\n%%", "p(a %%*b*%%)%%\n# c\n\nd\n%%"],
  [
    '<u>*a*</u> <kbd onclick="x()">b</kbd> <span style="color: red; position: fixed; background: url(/a)">c</span> List<String>',
    "p(u(em(a)) kbd(b) span[style=color: red;](c) List<String>)",
  ],
  ["<details>\n<summary>More</summary>\n\n- a\n\n</details>", "details(summary(More)ul(li(a)))"],
  ["<table><tr><td colspan=2>a &amp; *b*</td></tr></table>", "table(tr(td[colspan=2](a & *b*)))\n"],
  ["```mermaid\ngraph TD\n```", "img[alt=Diagram: graph TD\n]()"],
  ['```mermaid\ngraph\nA@{ img: "/a" }\n```', 'pre(code(graph\nA@{ img: "/a" }\n))'],
  ["```mermaid\nnonsense\n```", "pre(code(nonsense\n))This diagram could not be drawn."],
  ["a[^z] b^[Inline *c*] [^none] [d][Site] [*e*] f[^z]", "p(asup(a([1])) bsup(a([2])) [^none] a[title=https://example.org/](d) [em(e)] fsup(a([1])))"],
  ["[site]: https://example.org/\n\n[^z]: One\n  two\n\nThe end.", "p(The end.)ol(li(p(Onebr()two))li(p(Inline em(c))))"],
];

function getOutline(root: Locator): Promise<string> {
  return root.evaluate((rootElement) => {
    const formatNode = (node: Node): string => {
      if (!node.instanceOf(Element)) return node.textContent ?? "";
      if (node.matches("svg, .gbroker-code-bar")) return "";
      const children = Array.from(node.childNodes, formatNode).join("");
      const attributes = Array.from(node.attributes)
        .filter(({ name }) => /^(data-(callout|note|tag|task)|open|align|alt|width|height|start|checked|style|colspan|title|on\w+)$/.test(name))
        .map(({ name, value }) => `[${name}=${value}]`);
      return node.matches("div, span") && attributes.length === 0 ? children : `${node.localName}${attributes.join("")}(${children})`;
    };
    return formatNode(rootElement);
  });
}

async function serveImages(d: Desktop): Promise<void> {
  await d.page.route(`${d.origin}/vault/*`, (route) => route.fulfill({ contentType: "image/svg+xml", body: SVG }));
}

scenario("Obsidian's syntax renders alike when streamed and after a restart", { provider, files: { "Plan.svg": SVG, "Song.mp3": "" } }, async (d) => {
  await serveImages(d);
  await d.openChat();
  const text = `---\ntags:\n  - a\n---\n${SYNTAX.map(([source]) => source).join("\n\n")}`;
  const expected = `pre(code(tags:\n  - a\n))${SYNTAX.map(([, outline]) => outline).join("")}`;
  await d.testEnv.enqueueSteps({ text, piece: 5, delayMS: 15 });
  await d.send("Go");
  await d.waitForReply("The end.");
  const reply = d.page.locator(".is-reply .gbroker-markdown");
  await waitForValue(() => getOutline(reply), expected);
  await d.load();
  await waitForValue(() => getOutline(reply), expected);
  await waitForValue(() => reply.getByAltText("Diagram").evaluate((image: HTMLImageElement) => image.naturalWidth), 160);

  await reply.getByText("Why").locator("..").press("Enter");
  await reply.getByText("So", { exact: true }).waitFor();
  await reply.getByRole("link", { name: "Footnote 2" }).press("Enter");
  assert.equal(await d.page.evaluate(() => document.activeElement?.textContent), "Inline c");
  await reply.getByRole("link", { name: "#garden/beds" }).press("Enter");
  assert.match((await d.page.evaluate(() => window.host.opened)).join(), /^obsidian:\/\/search\?vault=.+&query=tag%3A%23garden%2Fbeds$/);
  assert.deepEqual(d.unexpectedRequests, []);
});

scenario("streaming keeps a formula, a loaded image, a fold and the selection when their block changes", { provider }, async (d) => {
  await d.openChat();
  const filler = "and more ".repeat(12);
  // The bold text closes late, and the empty line then wraps each item in a paragraph.
  const text = `- $x^2$ ![chart](${d.origin}/chart.png) **ripe quince ${filler}now**\n\n- Next\n\n> [!note]- Fold\n> ${filler}\n\nThe end.`;
  await d.testEnv.enqueueSteps({ text, piece: 8, delayMS: 40 });
  const formulaCount = d.page.evaluate(async () => {
    const formulas = new Set<Element>();
    const createElement = window.createEl;
    window.createEl = (tag, ...options) => {
      const el = createElement(tag, ...options);
      if (tag === "var") formulas.add(el);
      return el;
    };
    let [isSelected, isUnfolded] = [false, false];
    for (; !document.querySelector(".is-reply")?.textContent.includes("The end."); await new Promise((resolve) => window.requestAnimationFrame(resolve))) {
      document.querySelector<HTMLElement>(".gbroker-remote-image")?.click();
      const node = document.querySelector(".is-reply li")?.lastChild;
      if (!isSelected && node?.nodeValue?.startsWith(" **ripe quince")) {
        getSelection()?.setBaseAndExtent(node, 8, node, 14);
        isSelected = true;
      }
      const callout = document.querySelector<HTMLDetailsElement>("details.callout");
      if (callout && !isUnfolded) callout.open = isUnfolded = true;
    }
    return formulas.size;
  });
  await d.send("Go");
  await d.waitForReply("The end.");
  assert.equal(await formulaCount, 1);
  assert.deepEqual(d.unexpectedRequests, ["/chart.png"]);
  assert.equal(await d.page.locator(".is-reply li > p :is(var, img), details.callout[open]").count(), 3);
  assert.equal(await d.page.evaluate(() => getSelection()?.toString()), "quince");
});

scenario("Insert into note keeps harmless Markdown, and reports what it disables", { provider, files: { "Note.md": "" } }, async (d) => {
  await d.openChat();
  await d.openNote("Note.md");
  const text = "> [!tip]\n> ```html\n> <img src='https://example.org/a'>\n> ```\n\n`https://a.b` $0<x<1$ ![[Home]]\n\n```mermaid\ngraph TD\n```\n\n![a][logo] The end.";
  await d.testEnv.enqueueSteps({ text });
  await d.send("Go");
  await d.waitForReply("The end.");
  await d.editor.fillText("Before after");
  await d.editor.setCursorAfter("Before ");
  await d.button("Insert into note").press("Enter");
  await waitForValue(() => d.editor.getText(), `Before \n\n${text}\n\nafter`);
  assert.equal(await d.page.getByText("Changed so that").count(), 0);

  const definition = "\n[logo]: https://example.org/logo.png";
  await d.editor.fillText(`Top\n${definition}`);
  await d.editor.setCursorAfter("Top\n");
  await d.button("Insert into note").press("Enter");
  await waitForValue(() => d.editor.getText(), `Top\n\n${text.replace("![a]", "[a]")}\n${definition}`);
  await d.page.getByText("a remote image (turned into a link)").waitFor();
});
