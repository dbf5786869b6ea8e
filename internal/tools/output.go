package tools

import (
	"fmt"
	"strings"
	"unicode"
)

// maxOutput bounds the text of one result, at roughly 25,000 tokens.
const maxOutput = 100_000

// toValidUTF8 replaces invalid bytes with U+FFFD, since the APIs reject invalid UTF-8.
func toValidUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// quoteIfMultiline quotes a name that contains control characters, so that it occupies one line of a listing.
func quoteIfMultiline(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Sprintf("%q", name)
	}
	return name
}

// listing gathers lines up to a count and to maxOutput.
type listing struct {
	text  strings.Builder
	limit int
	lines int
	cut   bool // a line was refused
}

func (l *listing) add(line string) bool {
	if l.cut = l.cut || l.lines >= l.limit || l.text.Len()+len(line) >= maxOutput; l.cut {
		return false
	}
	l.text.WriteString(line)
	l.text.WriteByte('\n')
	l.lines++
	return true
}

// note appends a bracketed message, regardless of the limits.
func (l *listing) note(format string, args ...any) {
	fmt.Fprintf(&l.text, "["+format+"]\n", args...)
}

func (l *listing) result() Result {
	return Result{Text: toValidUTF8(strings.TrimSuffix(l.text.String(), "\n"))}
}
