package worddiff

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func formatEdits(before string, edits []Edit) string {
	marked := make([]Edit, len(edits))
	for index, edit := range edits {
		marked[index] = Edit{edit.Start, edit.End, "{" + before[edit.Start:edit.End] + ">" + edit.Text + "}"}
	}
	return Apply(before, marked)
}

func TestEditsCoverWholeWords(t *testing.T) {
	for _, test := range []struct{ before, after, expected string }{
		{"", "", ""},
		{"", "New", "{>New}"},
		{"Thw ferry leaves at nine.", "The ferry leaves at ten.", "{Thw>The} ferry leaves at {nine>ten}."},
		{"a red old door", "a blue new door", "a {red old>blue new} door"},
		{"and the the sea is suppose to be calm.", "and the sea should be calm. Good!", "and the {the >}sea {is suppose to>should} be calm.{> Good!}"},
		{"line  \nnext", "line\nnext", "line{  >}\nnext"},
		{"See [[Seeds]].", "See [[Seeds|the list]].", "See [[Seeds{>|the list}]]."},
		{"今天天气很好", "今天天气不好", "今天天气{很>不}好"},
		{"Family 👨‍👩‍👧 here", "Family 👨‍👩‍👦 here", "Family {👨‍👩‍👧>👨‍👩‍👦} here"},
		{"cafe\u0301 noir\r\n", "cafe noir\r\n", "{cafe\u0301>cafe} noir\r\n"},
		{"One two.\n\nLast.\n", "Added\n\nOne three.\n\nLast.\n", "{>Added\n\n}One {two>three}.\n\nLast.\n"},
	} {
		if actual := formatEdits(test.before, Compute(test.before, test.after)); actual != test.expected {
			t.Errorf("Compute(%q, %q) = %q, expected %q", test.before, test.after, actual, test.expected)
		}
	}
}

// generateTexts changes every interval-th word, and returns the number of changed words.
func generateTexts(wordCount, vocabularySize, interval int, separator string) (before, after string, changeCount int) {
	random := rand.New(rand.NewPCG(1, 2))
	var oldText, newText strings.Builder
	for index := range wordCount {
		word, suffix := fmt.Sprint("w", random.IntN(vocabularySize)), " "
		if index%60 == 59 {
			suffix = separator
		}
		oldText.WriteString(word + suffix)
		if index%interval == 1 {
			word, changeCount = "changed", changeCount+1
		}
		newText.WriteString(word + suffix)
	}
	return oldText.String(), newText.String(), changeCount
}

func TestManyChangesStaySeparate(t *testing.T) {
	for _, vocabularySize := range []int{1, 20, 3000, 1_000_000} {
		for _, separator := range []string{" ", "\n\n"} {
			before, after, changeCount := generateTexts(30_000, vocabularySize, 25, separator)
			edits := Compute(before, after)
			checkEdits(t, before, after, edits)
			if insertedBytes := countInsertedBytes(edits); insertedBytes > 2*changeCount*len("changed") {
				t.Errorf("%d distinct words, separator %q: %d changed words gave %d edits that insert %d bytes",
					vocabularySize, separator, changeCount, len(edits), insertedBytes)
			}
		}
	}
}

func countInsertedBytes(edits []Edit) (byteCount int) {
	for _, edit := range edits {
		byteCount += len(edit.Text)
	}
	return byteCount
}

func TestLongInsertionBetweenSmallChangesStaysSeparate(t *testing.T) {
	before, after, changeCount := generateTexts(6000, 3000, 25, " ")
	insertion := strings.Repeat("inserted words ", 500)
	middle := strings.LastIndexByte(after[:len(after)/2], ' ') + 1
	edits := Compute(before, after[:middle]+insertion+after[middle:])
	if actual, limit := countInsertedBytes(edits), len(insertion)+2*changeCount*len("changed"); actual > limit {
		t.Errorf("the edits insert %d bytes, expected at most %d", actual, limit)
	}
}

func checkEdits(t *testing.T, before, after string, edits []Edit) {
	t.Helper()
	for index, edit := range edits {
		if edit.End < edit.Start || index > 0 && edit.Start < edits[index-1].End {
			t.Fatalf("edit %d is out of order: %v", index, edits)
		}
		if utf8.ValidString(before) && utf8.ValidString(after) && (!utf8.ValidString(edit.Text) || !utf8.ValidString(before[edit.Start:edit.End])) {
			t.Fatalf("edit %v splits a character", edit)
		}
	}
	if actual := Apply(before, edits); actual != after {
		t.Fatalf("the edits give %.200q, expected %.200q", actual, after)
	}
}

func TestEditsReproduceRandomTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	generateText := func() string {
		pieces := []string{" ", " ", "\n", "\r\n", "a", "the", "語", "😀", "\u0301", "**", "."}
		var text strings.Builder
		for range random.IntN(400) {
			text.WriteString(pieces[random.IntN(len(pieces))])
			if random.IntN(8) == 0 {
				fmt.Fprint(&text, " ", random.IntN(60), " ")
			}
		}
		return text.String()
	}
	for range 500 {
		common := generateText()
		before, after := generateText()+common+generateText(), generateText()+common+generateText()
		checkEdits(t, before, after, Compute(before, after))
	}
}

func FuzzCompute(f *testing.F) {
	f.Add("One two.\n\nLast\xff\n", "Added\r\n\nOne 語.\n")
	f.Fuzz(func(t *testing.T, before, after string) { checkEdits(t, before, after, Compute(before, after)) })
}

func BenchmarkComputeOneMegabyte(b *testing.B) {
	for _, interval := range []int{50_000, 25, 2} {
		for _, separator := range []string{" ", "\n\n"} {
			before, after, _ := generateTexts(180_000, 3000, interval, separator)
			b.Run(fmt.Sprintf("interval=%d/separator=%q", interval, separator), func(b *testing.B) {
				for b.Loop() {
					Compute(before, after)
				}
			})
		}
	}
}
