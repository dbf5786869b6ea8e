import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";

void test("main.js is under 500 KB", () => {
  assert.ok(statSync("dist/main.js").size < 500_000);
});

void test("the styles hold no colour of their own", () => {
  assert.doesNotMatch(readFileSync("dist/styles.css", "utf8"), /#[0-9a-f]{3,8}\b|(rgb|hsl)a?\((?!var)/i);
});
