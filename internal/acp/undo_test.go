package acp

import (
	"slices"
	"strings"
	"testing"

	"gryphon/internal/acp/wire"
	"gryphon/internal/undo"
)

func TestAChangedFileCannotDisguiseItsName(t *testing.T) {
	row := newChangedFile("Plan\u202edm.sh", "Old\nPlan.md", "moved", "")
	if expected := "Old<U+000A>Plan.md → Plan<U+202E>dm.sh"; row.Label != expected || row.Path != "Plan\u202edm.sh" {
		t.Errorf("got %+v, expected the label %q and the path unchanged", row, expected)
	}
}

func TestSaveReportNeedsVaultPathAndHash(t *testing.T) {
	for _, report := range []wire.SaveReport{{Path: "../Plan.md", SHA256: undo.Hash{1}}, {SHA256: undo.Hash{1}}, {Path: "Plan.md"}} {
		if _, err := new(server).reportSave(t.Context(), report); err == nil || !strings.Contains(err.Error(), "inside the vault") {
			t.Errorf("%q: got %v", report.Path, err)
		}
	}
}

func TestChangedWordsAreInUTF16Units(t *testing.T) {
	diff, words := formatDiff("-😀 é old\r\n+😀 é new\r\n", maxPreviewBytes)
	if expected := (wire.Words{6, 9, 16, 19}); diff != "-😀 é old\n+😀 é new\n" || !slices.Equal(words, expected) {
		t.Errorf("got %q with %v, expected the ranges %v", diff, words, expected)
	}
}

func TestTruncatedDiffMarksOnlyChangedWords(t *testing.T) {
	if _, words := formatDiff("-old and the rest\n+new and the rest\n", 23); !slices.Equal(words, wire.Words{1, 4, 19, 22}) {
		t.Errorf("got the ranges %v, expected those of old and new", words)
	}
}
