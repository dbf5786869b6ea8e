import assert from "node:assert/strict";
import { test } from "node:test";
import type { Token } from "markdown-it";
import { type Block, parseBlocks } from "../../src/markdown/parser";
import { Splitter } from "../../src/markdown/splitter";

function createRandom(seed: number): (below: number) => number {
  return (below) => (seed = (seed * 48271) % 2147483647) % below;
}

/** Feeds the text in pieces, as MarkdownBox does. */
function splitIncrementally(text: string, pieceSize: () => number): Block[] {
  const splitter = new Splitter();
  const finalPieces: Block[] = [];
  for (let length = pieceSize(); ; ) {
    const step = splitter.splitNext(text.slice(0, length));
    finalPieces.push(...step.finalPieces);
    if (step.openPieces && length >= text.length) return [...finalPieces, ...step.openPieces];
    if (step.openPieces) length += pieceSize();
  }
}

const tokensOf = (blocks: Block[]): Token[] => blocks.flatMap((block) => block.tokens);
const shapeOf = (blocks: Block[]): string[] => tokensOf(blocks).map((token) => `${token.type} ${token.hidden} ${token.content}`);

void test("however the text arrives, it parses as it does in one go", () => {
  const lines = ["", "", "Some *text*", "# Title", "- item", "  - inner", "1. one", "2. two", "> quote", "```js", "```", "    code", "| a | b |", "|---|---|", "---", "===", "$$", "  more",
    "a: b", "$$x", "y$$", "\\[", "\\]", "%%", "[^1]: note", "[a]: b.md", "> [!tip]- title", "<details>", "<summary>a</summary>", "</details>", "<div>"];
  for (let seed = 1; seed <= 1000; seed++) {
    const random = createRandom(seed);
    const text = Array.from({ length: 25 }, () => lines[random(lines.length)]).join("\n");
    assert.deepEqual(shapeOf(splitIncrementally(text, () => 1 + random(12))), shapeOf(parseBlocks(text)), JSON.stringify(text));
  }
});

void test("a long block is cut into small pieces, and nothing is lost", () => {
  const many = (line: (i: number) => string): string => Array.from({ length: 1500 }, (_, i) => line(i)).join("");
  const texts = [
    `\`\`\`\`js\n${many((i) => `w${i} \`\`\`\n\n`)}\`\`\`\`\nw1500`,
    `| h | h |\n|---|---|\n${many((i) => `| w${i} | x |\n`)}\nw1500`,
    `${many((i) => `${i + 1}. w${i}\n   - inner\n`)}\nw1500`,
    `${many((i) => `w${i} `)}w1500`,
  ];
  for (const text of texts) {
    for (const size of [97, Infinity]) {
      const pieces = splitIncrementally(text, () => size);
      const contents = pieces.map((piece) => piece.tokens.map((token) => token.content).join(" "));
      assert.deepEqual(contents.join(" ").match(/w\d+/g), text.match(/w\d+/g));
      assert.ok(contents.every((content) => content.length < 6000));
      assert.deepEqual(new Set(pieces.map((piece) => piece.type)), new Set(parseBlocks(text).map((block) => block.type)));
    }
  }
});

void test("a cut list continues its numbering", () => {
  for (const size of [97, Infinity]) {
    const pieces = splitIncrementally(`1. ${"word ".repeat(20)}\n`.repeat(60), () => size);
    const numbers = pieces.flatMap(({ tokens }) =>
      tokens.filter((token) => token.type === "list_item_open").map((_, index) => Number(tokens[0]?.attrGet("start") ?? 1) + index),
    );
    assert.ok(pieces.length > 2);
    assert.deepEqual(numbers, Array.from({ length: 60 }, (_, index) => index + 1));
  }
});
