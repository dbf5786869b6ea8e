import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

const stylesheets = readdirSync("src/styles").map((name) => readFileSync(`src/styles/${name}`, "utf8").replace(/\/\*.*?\*\//gs, ""));

// Stylesheets are global, and a vault may also have the original plugin, whose classes start with "gryphon-".
void test("every selector contains a class with our own prefix", () => {
  const selectors = stylesheets
    .flatMap((css) => [...css.replace(/@keyframes[^{]*\{(?:[^{}]*\{[^}]*\})*\s*\}/g, "").matchAll(/([^{};]+)\{/g)])
    .flatMap(([, list = ""]) => (list.trim().startsWith("@") ? [] : list.split(/,\n/)))
    .map((selector) => selector.trim());
  assert.ok(selectors.length > 100);
  assert.deepEqual(
    selectors.filter((selector) => !selector.includes(".gbroker") || selector.includes(".gryphon")),
    [],
  );
});
