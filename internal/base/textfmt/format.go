package textfmt

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// FormatCount returns count followed by singular, with an "s" unless count is 1.
func FormatCount(count int, singular string) string {
	if count == 1 {
		return "1 " + singular
	}
	return strconv.Itoa(count) + " " + singular + "s"
}

// FormatThousands formats a non-negative number with a comma between groups of three digits.
func FormatThousands(number int64) string {
	digits := strconv.FormatInt(number, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Capitalize converts the first byte of text to upper case if it is an ASCII letter.
func Capitalize(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// CutWord splits line at its first whitespace character and trims the whitespace around rest.
func CutWord(line string) (word, rest string) {
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		return line[:end], strings.TrimSpace(line[end:])
	}
	return line, ""
}

// FoldText returns text in lower case and Unicode form NFC, for search and for names that are not paths.
// Unlike fspath.FoldName, it keeps every character, so the result can be displayed.
func FoldText(text string) string { return strings.ToLower(norm.NFC.String(text)) }

// TruncateBytes returns the longest prefix of text that has at most limit bytes and splits no UTF-8 sequence.
// Bytes that were already invalid in text are retained.
func TruncateBytes(text string, limit int) string {
	return text[:FindRuneStart(text, limit)]
}

// FindRuneStart returns the index of the first byte of the character at offset, or len(text) if offset is past the end.
func FindRuneStart(text string, offset int) int {
	if offset >= len(text) {
		return len(text)
	}
	for index := offset; index >= 0 && index > offset-utf8.UTFMax; index-- {
		if utf8.RuneStart(text[index]) {
			return index
		}
	}
	return offset
}

// TruncateRunes shortens text to at most limit characters. A shortened result ends with an ellipsis.
func TruncateRunes(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// CollapseWhitespace trims text and replaces each run of whitespace with one space.
func CollapseWhitespace(text string) string {
	var out strings.Builder // strings.Fields would allocate 16 bytes per word
	for word := range strings.FieldsSeq(text) {
		if out.Len() > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(word)
	}
	return out.String()
}
