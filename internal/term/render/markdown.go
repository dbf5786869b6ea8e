package render

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// maxProseWidth is the maximum width of a paragraph in columns.
const maxProseWidth = 120

// Markdown formats streamed Markdown incrementally. Each source line is formatted once, so the cost is linear in the
// text, and line breaks are preserved as in Obsidian.
type Markdown struct {
	Style Style // applied to every line

	partial             strings.Builder
	fence               string   // opening delimiter of the current code block
	table               []string // buffered rows, since the column widths depend on all of them
	hasPendingBlankLine bool
	hasOutput           bool
}

// AppendText appends text and returns the output lines that it completes. Code is not wrapped, so that it can be
// copied.
func (m *Markdown) AppendText(text string, width int) (lines []string) {
	for sourceLine := range strings.Lines(StripControlChars(text)) {
		line, ends := strings.CutSuffix(sourceLine, "\n")
		m.partial.WriteString(line)
		if ends {
			lines = append(lines, m.formatSourceLine(m.partial.String(), width)...)
			m.partial.Reset()
		}
	}
	return lines
}

// FlushLines returns the remaining output lines and resets m.
func (m *Markdown) FlushLines(width int) []string {
	lines := m.formatRemaining(m.partial.String(), width)
	*m = Markdown{}
	return lines
}

// PreviewLines returns at most the last rows lines of the incomplete input, without changing m.
func (m *Markdown) PreviewLines(width, rows int) (lines []string) {
	snapshot := Markdown{Style: m.Style, fence: m.fence, hasPendingBlankLine: m.hasPendingBlankLine, hasOutput: m.hasOutput}
	snapshot.table = append(snapshot.table, m.table[max(len(m.table)-rows, 0):]...)
	partial := m.partial.String()
	if maxBytes := 4 * width * rows; len(partial) > maxBytes {
		partial = strings.ToValidUTF8(partial[len(partial)-maxBytes:], "")
	}
	for _, line := range snapshot.formatRemaining(partial, width) {
		lines = append(lines, WrapCode(line, width)...)
	}
	return lines[max(len(lines)-rows, 0):]
}

func (m *Markdown) formatRemaining(partial string, width int) (lines []string) {
	if partial != "" {
		lines = m.formatSourceLine(partial, width)
	}
	return append(lines, m.flushTable(width)...)
}

func (m *Markdown) formatSourceLine(source string, width int) []string {
	text := strings.TrimSpace(source)
	switch {
	case m.fence != "" && strings.HasPrefix(text, m.fence) && strings.Trim(text, m.fence[:1]) == "":
		m.fence = ""
		return m.emitLines(Faint.FormatLine(source))
	case m.fence != "":
		return m.emitLines(Cyan.FormatLine(expandTabs(source)))
	case strings.HasPrefix(text, "|"):
		m.table = append(m.table, text)
		return nil
	}
	lines := m.flushTable(width)
	m.fence = parseFence(text)
	switch {
	case m.fence != "":
		return append(lines, m.emitLines(Faint.FormatLine(source))...)
	case text == "":
		m.hasPendingBlankLine = m.hasOutput
		return lines
	}
	return append(lines, m.emitLines(formatBlock(expandTabs(source), min(width, maxProseWidth))...)...)
}

func (m *Markdown) emitLines(lines ...string) []string {
	for i := range lines {
		lines[i] = m.Style.FormatLine(lines[i])
	}
	if m.hasPendingBlankLine {
		lines = append([]string{""}, lines...)
	}
	m.hasPendingBlankLine, m.hasOutput = false, true
	return lines
}

func parseFence(text string) string {
	for _, mark := range []string{"`", "~"} {
		if info := strings.TrimLeft(text, mark); len(text)-len(info) >= 3 && !strings.Contains(info, "`") {
			return text[:len(text)-len(info)]
		}
	}
	return ""
}

// formatBlock formats a source line that is not in a code block or a table.
func formatBlock(source string, width int) []string {
	text := strings.TrimLeft(source, " ")
	indent := source[:min(len(source)-len(text), max(width/2, 0))]
	word, rest, _ := strings.Cut(text, " ")
	formatNested := func(first, later, inner string) []string {
		return IndentLines(indent+first, indent+later, formatBlock(inner, width-len(indent)-ansi.StringWidth(later)))
	}
	const minBlockWidth = 12
	switch marks := strings.ReplaceAll(text, " ", ""); {
	case width < minBlockWidth || text == "":
	case len(marks) >= 3 && strings.Contains("-*_", marks[:1]) && strings.Trim(marks, marks[:1]) == "":
		return []string{Faint.FormatLine(strings.Repeat("─", min(width, 40)))}
	case len(word) <= 6 && strings.Trim(word, "#") == "" && rest != "":
		return WrapText(Bold.FormatLine(Blue.FormatLine(formatInline(rest))), width)
	case text[0] == '>':
		return formatNested(Faint.FormatLine("▎ "), Faint.FormatLine("▎ "), strings.TrimPrefix(text[1:], " "))
	case word == "-" || word == "*" || word == "+":
		return formatNested("- ", "  ", rest)
	case len(word) > 1 && len(word) < 6 && strings.Contains(".)", word[len(word)-1:]) &&
		strings.Trim(word[:len(word)-1], "0123456789") == "":
		return formatNested(word+" ", strings.Repeat(" ", len(word)+1), rest)
	}
	return IndentLines(indent, indent, WrapText(formatInline(text), width-len(indent)))
}
