package render

import (
	"testing"

	"gryphon/streamjson"
)

func TestUndoProgressFitsTheWidth(t *testing.T) {
	for width, expected := range map[int]string{
		200: "Restoring [██████░░░░░░░░░░░░░░░░░░░░░░░░] 10,000 of 50,000",
		39:  "Restoring [██░░░░░░░░] 10,000 of 50,000",
		30:  "Restoring 10,000 of 50,000",
	} {
		if line := FormatUndoProgress("Restoring", streamjson.UndoProgress{DoneCount: 10_000, TotalCount: 50_000}, width); line != expected {
			t.Errorf("width %d: got %q, expected %q", width, line, expected)
		}
	}
}
