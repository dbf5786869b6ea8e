import assert from "node:assert/strict";
import { test } from "node:test";
import { ChangeSet, Text } from "@codemirror/state";
import { applyChanges, convertToEditorChanges } from "../../src/features/inline-edit/changes";
import { splitIntoChunks } from "../../src/features/inline-edit/insertion-widget";
import { TrackedRange } from "../../src/features/inline-edit/tracked-range";

/** Returns a seeded generator of integers in [0, limit). */
function createRandom(seed: number): (limit: number) => number {
  return (limit) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * limit);
}

function createRange(markedText: string): TrackedRange {
  return new TrackedRange(Text.of(markedText.replace(/[«»]/g, "").split("\n")), markedText.indexOf("«"), markedText.indexOf("»") - 1);
}

function formatRange({ doc, from, to, isModified }: TrackedRange): string {
  return `${doc.sliceString(0, from)}«${doc.sliceString(from, to)}»${doc.sliceString(to)}${isModified ? " (modified)" : ""}`;
}

function replaceText(range: TrackedRange, from: number, to: number, insert: string): void {
  const changes = ChangeSet.of({ from, to, insert }, range.doc.length);
  range.mapChanges(changes, changes.apply(range.doc));
}

void test("a range is found again after the whole note is replaced", () => {
  const cases: [before: string, after: string][] = [
    ["A cat. The «cat» sat on the mat.", "New. A cat. The «cat» sat on the mat. New."],
    ["A cat sleeps. The «cat» sat on the mat.", "New. A cat sleeps. The «dog» sat on the mat. New. (modified)"],
    ["Some first words «» and the last words.", "New. Some first words «» and the last words. New."],
    ["«Everything.»", "Above. «Everything.» Below."],
    ["- «todo»\nDone: item\n- todo\nDone: other", "- «call»\nDone: item\n- todo\nDone: other (modified)"],
  ];
  for (const [before, after] of cases) {
    const text = after.replace(/[«»]| \(modified\)/g, "");
    const [mapped, relocated] = [createRange(before), createRange(before)];
    replaceText(mapped, 0, mapped.doc.length, text);
    relocated.relocateRange(Text.of(text.split("\n")));
    assert.deepEqual([formatRange(mapped), formatRange(relocated)], [after, after]);
  }
});

void test("after random edits, a range is unmodified exactly if it has its first text", () => {
  const random = createRandom(1);
  const createText = (maxLength: number): string => Array.from({ length: random(maxLength) }, () => "ab \n"[random(4)]).join("");
  for (let round = 0; round < 3000; round++) {
    const selection = createText(8);
    const range = createRange(`${createText(20)}«${selection}»${createText(20)}`);
    for (let step = 0; step < 6; step++) {
      const from = random(range.doc.length + 1);
      replaceText(range, from, Math.min(range.doc.length, from + random(6)), createText(4));
      assert.ok(range.from >= 0 && range.from <= range.to && range.to <= range.doc.length);
      assert.equal(range.doc.sliceString(range.from, range.to) !== selection, range.isModified, formatRange(range));
    }
  }
});

void test("separate and merged changes give the same document", () => {
  const random = createRandom(2);
  for (const changeCount of [0, 1, 20, 500, 501, 3000]) {
    const selection = "word\n".repeat(changeCount + 2);
    const changes = Array.from({ length: changeCount }, (_, index) => ({ from: 5 * index + 2, to: 5 * index + 2 + random(4), insert: "x\ny".slice(random(4)) }));
    const doc = Text.of(selection.split("\n"));
    assert.equal(ChangeSet.of(convertToEditorChanges(selection, changes), doc.length).apply(doc).toString(), applyChanges(selection, changes));
  }
});

void test("chunks are short, join to the text, and split no surrogate pair", () => {
  for (const text of ["", "line\n".repeat(5000), "word ".repeat(5000), `x${"🙂".repeat(9000)}`]) {
    const chunks = splitIntoChunks(text);
    assert.equal(chunks.join(""), text);
    assert.ok(chunks.every((chunk) => chunk.length <= 4001 && !/\p{Surrogate}/u.test(chunk)));
  }
});
