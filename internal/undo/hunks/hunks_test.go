package hunks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRevertOneHunkOfAnEditedText(t *testing.T) {
	const before, after = "# T\n\nOne old.\n\nKept.\n\nTwo old.\n", "# T\n\nOne new.\n\nKept.\n\nTwo new.\n"
	for _, test := range []struct {
		name, before, after, current string
		index                        int
		state                        State
		expected                     string
	}{
		{"unedited", before, after, after, 1, Applied, "# T\n\nOne new.\n\nKept.\n\nTwo old.\n"},
		{"edit elsewhere", before, after, "Top\n# T\n\nOne new.\n\nMine.\n\nTwo new.\n", 0, Applied, "Top\n# T\n\nOne old.\n\nMine.\n\nTwo new.\n"},
		{"edit in the hunk", before, after, "# T\n\nOne mine.\n\nKept.\n\nTwo new.\n", 0, Conflicting, "# T\n\nOne old.\n\nKept.\n\nTwo new.\n"},
		{"every paragraph edited", before, after, "# U\n\nA.\n\nB.\n\nC.\n", 1, Conflicting, "# U\n\nA.\n\nB.\n\nTwo old.\n"},
		{"hunk split in two", before, after, "# T\n\nOne\nnew.\n\nKept.\n\nTwo new.\n", 0, Conflicting, "# T\n\nOne old.\n\nKept.\n\nTwo new.\n"},
		{"adjacent list item edited", "- a\n- b x\n- c\n", "- a\n- b y\n- c\n", "- a!\n- b y\n- c!\n", 0, Applied, "- a!\n- b x\n- c!\n"},
		{"one of adjacent items", "- [ ] a\n- [ ] b\n", "- [x] a\n- [x] b\n", "- [x] a\n- [x] b\n", 1, Applied, "- [x] a\n- [ ] b\n"},
		{"edited insertion", "A\n\nB\n", "A\n\nNew\n\nB\n", "A\n\nNew, mine\n\nB\n", 0, Conflicting, "A\n\nB\n"},
		{"paragraph after an insertion", "A\n\nB\n", "A\n\nNew\n\nB\n", "A\n\nNew\n\nMine\n\nB\n", 0, Applied, "A\n\nMine\n\nB\n"},
		{"deletion beside an edit", "A\n\nOld\n\nB\n", "A\n\nB\n", "A\n\nB mine\n", 0, Applied, "A\n\nOld\n\nB mine\n"},
		{"deletion at the end, then typing", "A\nOld\n", "A\n", "A\nMine\n", 0, Conflicting, "A\nOld\n"},
		{"CRLF", "a x\r\nb\r\n", "a y\r\nb\r\n", "a y\r\nb\r\nc\r\n", 0, Applied, "a x\r\nb\r\nc\r\n"},
		{"CRLF saved as LF", "a x\r\nb\r\n", "a y\r\nb\r\n", "a y\nb\nc\n", 0, Applied, "a x\nb\nc\n"},
		{"no final newline", "a\nend", "a\nend\nmore\n", "mine\na\nend\nmore\n", 0, Applied, "mine\na\nend"},
		{"typing after the last line", "a\nend x", "a\nend y", "a\nend y\nmine", 0, Applied, "a\nend x\nmine"},
		{"empty before", "", "new\n", "new\nmine\n", 0, Applied, "mine\n"},
		{"emptied by the user", before, after, "", 0, Conflicting, before},
	} {
		patch := NewPatch(test.before, test.after)
		document, hunk := patch.Locate(test.current), patch.Hunks[test.index]
		if state, text := document.GetState(hunk), document.SetStates([]Hunk{hunk}, Reverted); state != test.state || text != test.expected {
			t.Errorf("%s: got state %d and %q, expected %d and %q", test.name, state, text, test.state, test.expected)
		}
	}
}

// The expected text is built from the generator's own blocks, without the patch.
func TestRandomRevertsAndRedosKeepOtherEdits(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 16))
		ending := []string{"\n", "\n\n", "\r\n", "\r\n\r\n"}[random.IntN(4)]
		var blocks [][2]string // by State; the even ones are unchanged by the patch
		for index := range 3 + 2*random.IntN(6) {
			old, edited := fmt.Sprintf("old%d 漢字 text%s", index, ending), fmt.Sprintf("new%d 漢字 text%s", index, ending)
			if kept := fmt.Sprintf("kept%d%s", index, ending); index%2 == 0 {
				blocks = append(blocks, [2]string{kept, kept})
			} else {
				blocks = append(blocks, [][2]string{{edited, old}, {edited, ""}, {"", old}, {edited + "extra" + edited, old}}[random.IntN(4)])
			}
		}
		states := make([]State, len(blocks))
		joinBlocks := func(states []State) (text string) {
			for index, block := range blocks {
				text += block[states[index]]
			}
			return text
		}
		patch := NewPatch(joinBlocks(slices.Repeat([]State{Reverted}, len(blocks))), joinBlocks(states))
		if len(patch.Hunks) != len(blocks)/2 {
			t.Fatalf("seed %d: %d hunks for %q", seed, len(patch.Hunks), blocks)
		}
		for range 25 {
			if index := random.IntN(len(blocks)); index%2 == 0 && seed%2 == 0 {
				blocks[index][Applied] = "x" + blocks[index][Applied]
			}
			current, index := joinBlocks(states), random.IntN(len(patch.Hunks))
			document, state := patch.Locate(current), &states[2*index+1]
			if got := document.GetState(patch.Hunks[index]); got != *state {
				t.Fatalf("seed %d: hunk %d of %q has state %d, expected %d", seed, index, current, got, *state)
			}
			*state = 1 - *state
			if got := document.SetStates(patch.Hunks[index:index+1], *state); got != joinBlocks(states) {
				t.Fatalf("seed %d: hunk %d of %q gave %q, expected %q", seed, index, current, got, joinBlocks(states))
			}
		}
	}
}

func FuzzPatch(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 16))
	generateText := func() (text string) {
		for range random.IntN(14) {
			text += []string{"a\n", "b\n", "\n", "a b", "c\r\n", " "}[random.IntN(6)]
		}
		return text
	}
	for range 500 {
		f.Add(generateText(), generateText(), generateText())
	}
	f.Fuzz(func(t *testing.T, before, after, current string) {
		patch := NewPatch(before, after)
		if got := patch.Locate(after).SetStates(patch.Hunks, Reverted); got != before {
			t.Errorf("reverting all hunks of %q gave %q, expected %q", after, got, before)
		}
		if got := patch.Locate(before).SetStates(patch.Hunks, Applied); got != after {
			t.Errorf("applying all hunks to %q gave %q, expected %q", before, got, after)
		}
		document := patch.Locate(current)
		for index, hunk := range patch.Hunks {
			got := document.SetStates(patch.Hunks[index:index+1], Reverted)
			if document.GetState(hunk) == Reverted && got != current {
				t.Errorf("reverting a reverted hunk changed %q to %q", current, got)
			}
		}
		document.SetStates(patch.Hunks, Applied) // the locations must be ordered, or this panics
	})
}

func BenchmarkRevertHunkOfLargeNote(b *testing.B) {
	var before, after strings.Builder
	for index := 0; before.Len() < 1<<20; index++ {
		fmt.Fprintf(&before, "Paragraph %d has some old text that is long enough to wrap.\n\n", index)
		fmt.Fprintf(&after, "Paragraph %d has some %s text that is long enough to wrap.\n\n", index, []string{"new", "old", "old"}[index%3])
	}
	for b.Loop() {
		patch := NewPatch(before.String(), after.String())
		patch.Locate("An edit.\n"+after.String()).SetStates(patch.Hunks[:1], Reverted)
	}
}
