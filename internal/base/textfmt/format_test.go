package textfmt

import (
	"fmt"
	"testing"
)

func TestFormatAndTruncate(t *testing.T) {
	cutWord := func(line string) string {
		word, rest := CutWord(line)
		return fmt.Sprintf("%s|%s", word, rest)
	}
	for index, test := range []struct{ actual, expected string }{
		{FormatCount(0, "file"), "0 files"},
		{FormatCount(1, "file"), "1 file"},
		{FormatCount(2, "earlier turn"), "2 earlier turns"},
		{FormatThousands(999), "999"},
		{FormatThousands(1000), "1,000"},
		{FormatThousands(123456789), "123,456,789"},
		{Capitalize(""), ""},
		{Capitalize("plan mode"), "Plan mode"},
		{Capitalize("été"), "été"},
		{cutWord("rename\t a  title \n"), "rename|a  title"},
		{cutWord("help"), "help|"},
		{TruncateBytes("a畑b", 0), ""},
		{TruncateBytes("a畑b", 3), "a"},
		{TruncateBytes("a畑b", 4), "a畑"},
		{TruncateBytes("a畑b", 99), "a畑b"},
		{TruncateBytes("\x80\x80\x80\x80\x80\x80", 5), "\x80\x80\x80\x80\x80"},
		{TruncateRunes("畑畑畑", 3), "畑畑畑"},
		{TruncateRunes("畑畑畑畑", 3), "畑畑…"},
	} {
		if test.actual != test.expected {
			t.Errorf("case %d: got %q, expected %q", index, test.actual, test.expected)
		}
	}
}
