// Package textfmt formats text for messages, terminals and Markdown.
package textfmt

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// EscapeControlChars replaces each control, format or invisible character in text with <U+XXXX>, since these can
// hide or reorder text or control a terminal. Newlines and tabs are preserved.
func EscapeControlChars(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControlOrInvisible) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isControlOrInvisible(r) {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isControlOrInvisible(r rune) bool {
	if ' ' <= r && r <= '~' || r == '\n' || r == '\t' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
}

// EscapeControlCharsInLine is EscapeControlChars for text that must stay on one line.
func EscapeControlCharsInLine(text string) string {
	return strings.ReplaceAll(EscapeControlChars(text), "\n", "<U+000A>")
}
