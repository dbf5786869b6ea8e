// Package render formats approval requests and Markdown as terminal lines. For any input,
// the only escape sequences in the output are the styles of this package.
package render

import (
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Style is the parameters of an SGR sequence.
type Style string

// The colours come from the terminal's palette, which is legible on light and dark backgrounds.
const (
	Bold      Style = "1"
	Faint     Style = "2"
	Italic    Style = "3"
	Underline Style = "4"
	Red       Style = "31"
	Green     Style = "32"
	Yellow    Style = "33"
	Blue      Style = "34"
	Cyan      Style = "36"
)

const reset = "\x1b[m"

// FormatLine applies s to line. Styles nested in line are combined with s.
func (s Style) FormatLine(line string) string {
	isColour := len(s) == 2
	if line == "" || s == "" || isColour && os.Getenv("NO_COLOR") != "" {
		return line
	}
	start := "\x1b[" + string(s) + "m"
	return start + strings.ReplaceAll(line, reset, reset+start) + reset
}

// StripControlChars removes control characters other than newline and tab. Unlike textfmt.EscapeControlChars it
// keeps format characters, which many scripts need.
func StripControlChars(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// WrapText wraps styled text to width at word boundaries. Each returned line opens and resets its own styles.
func WrapText(text string, width int) []string {
	width = max(width, 4)
	return splitStyledLines(ansi.Hardwrap(ansi.Wrap(expandTabs(text), width, ""), width, true))
}

// WrapCode wraps text to width at any character, and preserves all spaces.
func WrapCode(text string, width int) []string {
	return splitStyledLines(ansi.Hardwrap(expandTabs(text), max(width, 4), true))
}

// TruncateLine truncates a styled line to width columns.
func TruncateLine(line string, width int) string {
	return ansi.Truncate(expandTabs(line), max(width, 1), "…")
}

func expandTabs(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// splitStyledLines splits text at newlines, and reopens on each line the styles that were active at the end of the
// previous one.
func splitStyledLines(text string) []string {
	lines, open := strings.Split(text, "\n"), ""
	for i, line := range lines {
		lines[i], line = open+line, open+line
		if at := strings.LastIndex(line, reset); at >= 0 {
			line = line[at+len(reset):]
		}
		open = ""
		for _, rest := range strings.Split(line, "\x1b[")[1:] {
			style, _, _ := strings.Cut(rest, "m")
			open += "\x1b[" + style + "m"
		}
		if open != "" {
			lines[i] += reset
		}
	}
	return lines
}

// IndentLines prefixes lines[0] with first and the other lines with rest. It modifies lines.
func IndentLines(first, rest string, lines []string) []string {
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}
