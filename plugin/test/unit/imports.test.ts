import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { posix } from "node:path";
import { test } from "node:test";
import ts from "typescript";

type Edge = [importer: string, imported: string];

const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".ts"));

/** Includes type imports, which the no-cycle rule of eslint-plugin-import ignores. */
const edges = sources.flatMap((source) =>
  ts
    .preProcessFile(readFileSync(`src/${source}`, "utf8"))
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .map(({ fileName }): Edge => [source, `${posix.join(posix.dirname(source), fileName)}.ts`]),
);

/** Removes the edges that start or end a path until none is left to remove. The remainder has a cycle. */
function findCyclicEdges(graph: Edge[]): Edge[] {
  const inner = graph.filter(
    ([from, to]) => graph.some((edge) => edge[1] === from) && graph.some((edge) => edge[0] === to),
  );
  return inner.length === graph.length ? inner : findCyclicEdges(inner);
}

void test("no file is in an import cycle", () => {
  assert.ok(edges.length > sources.length);
  assert.deepEqual(
    edges.filter(([, imported]) => !sources.includes(imported)),
    [],
  );
  assert.deepEqual(findCyclicEdges(edges), []);
});

void test("no directory is in an import cycle", () => {
  const directoryEdges = edges.map(([from, to]): Edge => [posix.dirname(from), posix.dirname(to)]);
  assert.deepEqual(findCyclicEdges(directoryEdges.filter(([from, to]) => from !== to)), []);
});

void test("only main.ts imports the context and the stdio transport", () => {
  const importers = edges
    .filter(([, to]) => ["context.ts", "broker/stdio-transport.ts"].includes(to))
    .map(([from]) => from);
  assert.deepEqual(importers, ["main.ts", "main.ts"]);
});

void test("only the transport imports Node", () => {
  assert.deepEqual(
    sources.filter((name) => /"node:|\brequire\(|\bprocess\.|\bBuffer\b/.test(readFileSync(`src/${name}`, "utf8"))),
    ["broker/stdio-transport.ts"],
  );
});
