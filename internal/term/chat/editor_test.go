package chat

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEditingKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, expected string }{
		{"a👩‍👩‍👧", "backspace", "a|"},
		{"e\u0301x", "left left delete", "|x"},
		{"one two  ", "ctrl+w", "one |"},
		{"one\r\ntwo three", "alt+b ctrl+u", "one\n|three"},
		{"one\ntwo", "home left home alt+f ctrl+k", "one|\ntwo"},
		{"\x1b[31m", "", "[31m|"},
	} {
		var e editor
		e.insert(c.text)
		for key := range strings.FieldsSeq(c.keys) {
			e.edit(key)
		}
		if got := e.before() + "|" + e.text[e.cursor:]; got != c.expected {
			t.Errorf("%q after %s is %q, expected %q", c.text, c.keys, got, c.expected)
		}
	}
}

func TestLayoutShowsAllOfTheDraftAndHoldsTheCursor(t *testing.T) {
	const width = 9
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", " ", "\n", "\t", "豆", "e\u0301", "unbreakablylong"}
	keys := []string{"left", "right", "backspace", "delete", "alt+b", "home", "end"}
	var e editor
	for range 3000 {
		switch random.IntN(3) {
		case 0:
			e.insert(pieces[random.IntN(len(pieces))])
		case 1:
			e.edit(keys[random.IntN(len(keys))])
		default:
			e.moveRow(random.IntN(2)*2-1, width)
		}
		rows, current := e.layout(width)
		var shown strings.Builder
		for _, r := range rows {
			if shown.WriteString(e.text[r.start:r.end]); cellsOf(e.text[r.start:r.end]) >= width {
				t.Fatalf("the row %q is too wide", e.text[r.start:r.end])
			}
		}
		if shown.String() != strings.ReplaceAll(e.text, "\n", "") || e.cursor > rows[current].end || !utf8.ValidString(e.before()) {
			t.Fatalf("%q with the cursor at %d is laid out as %v", e.text, e.cursor, rows)
		}
		if len(e.text) > 200 {
			e.set("")
		}
	}
}
