package inline

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gryphon/internal/worddiff"
)

func TestUnreachedTextIsNotShownAsDeleted(t *testing.T) {
	const selection = "Thw ferry leaves the harbour at nine, and the guide waits at the crater."
	for _, test := range []struct{ replacement, expected string }{
		{"The ferry lea", "The ferry leaves the harbour at nine, and the guide waits at the crater."},
		{"The ferry leaves the harbour at ten, and the", "The ferry leaves the harbour at ten, and the guide waits at the crater."},
		{"Visit the", "Visit the" + selection},
	} {
		diff := partialDiff{selection: selection}
		if actual := worddiff.Apply(selection, diff.computeEdits(test.replacement)); actual != test.expected {
			t.Errorf("%q is shown as %q, expected %q", test.replacement, actual, test.expected)
		}
	}
}

func TestPartialEditsShowTheStreamedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, changeInterval := range []int{1, 3, 20, 500} {
		var selection, replacement strings.Builder
		changedBytes := 0
		for range 4000 {
			word := fmt.Sprint([]string{"w", "é", "語", "\n"}[random.IntN(4)], random.IntN(2000), " ")
			selection.WriteString(word)
			if random.IntN(changeInterval) == 0 {
				word = []string{"", "new ", "😀 " + word}[random.IntN(3)]
				changedBytes += len(word) + 1
			}
			replacement.WriteString(word)
		}
		diff, runes := partialDiff{selection: selection.String()}, []rune(replacement.String())
		var edits []worddiff.Edit
		for length := 0; length < len(runes); length += random.IntN(200) {
			if random.IntN(50) == 0 { // a discarded attempt
				diff.computeEdits("Discarded")
			}
			text := string(runes[:length])
			edits = diff.computeEdits(text)
			shown := worddiff.Apply(selection.String(), edits)
			if rest, hasText := strings.CutPrefix(shown, text); !hasText || !strings.HasSuffix(selection.String(), rest) {
				t.Fatalf("interval %d: the edits do not give the first %d characters and a suffix of the selection", changeInterval, length)
			}
		}
		insertedBytes := 0
		for _, edit := range edits {
			insertedBytes += len(edit.Text)
		}
		if insertedBytes > 2*changedBytes+100 {
			t.Errorf("interval %d: the edits insert %d bytes for %d changed bytes", changeInterval, insertedBytes, changedBytes)
		}
	}
}
