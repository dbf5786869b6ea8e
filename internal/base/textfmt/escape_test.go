package textfmt

import "testing"

func TestEscapeControlChars(t *testing.T) {
	if got := EscapeControlChars("é 畑\t\n\r\u202e\u200b\u009b\u3164\U000e0041"); got != "é 畑\t\n<U+000D><U+202E><U+200B><U+009B><U+3164><U+E0041>" {
		t.Errorf("got %q", got)
	}
}
