package textfmt

import "testing"

func TestFoldText(t *testing.T) {
	for text, expected := range map[string]string{"CAFE\u0301": "caf\u00e9", "Οδός": "οδός", "A\u200dB": "a\u200db"} {
		if actual := FoldText(text); actual != expected {
			t.Errorf("FoldText(%q): got %q, expected %q", text, actual, expected)
		}
	}
}
