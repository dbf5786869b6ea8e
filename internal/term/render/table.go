package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const minColumnWidth = 6

// flushTable formats the buffered table rows, and wraps cells to fit width.
func (m *Markdown) flushTable(width int) []string {
	if len(m.table) == 0 {
		return nil
	}
	sources := m.table
	m.table = nil
	var rows [][]string
	var widths []int
	for i, source := range sources {
		if i == 1 && strings.Trim(source, "|-: ") == "" {
			rows = append(rows, nil)
			continue
		}
		row := parseCells(source)
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], min(ansi.StringWidth(cell), width))
		}
		rows = append(rows, row)
	}
	if !shrinkColumns(widths, width) {
		return m.emitLines(sources...)
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, formatTableRow(row, widths)...)
	}
	return m.emitLines(lines...)
}

func parseCells(source string) []string {
	const escapedBar = "\x00" // StripControlChars has removed every NUL from source
	source = strings.ReplaceAll(expandTabs(source), `\|`, escapedBar)
	row := strings.Split(strings.TrimSuffix(source[1:], "|"), "|")
	for i, cell := range row {
		row[i] = formatInline(strings.ReplaceAll(strings.TrimSpace(cell), escapedBar, "|"))
	}
	return row
}

// shrinkColumns reduces the largest widths until the table fits maxWidth, and reports whether it does.
func shrinkColumns(widths []int, maxWidth int) bool {
	total := 3 * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; total > maxWidth; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minColumnWidth {
			return false
		}
		widths[widest]--
	}
	return true
}

// formatTableRow returns the lines of row, or the separator below the header if row is nil.
func formatTableRow(row []string, widths []int) (lines []string) {
	parts, wrapped, height := make([]string, len(widths)), make([][]string, len(widths)), 0
	if row == nil {
		for i, width := range widths {
			parts[i] = strings.Repeat("─", width)
		}
		return []string{Faint.FormatLine(strings.Join(parts, "─┼─"))}
	}
	for i, cell := range row {
		wrapped[i] = WrapText(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	for line := range height {
		for i, width := range widths {
			parts[i] = ""
			if line < len(wrapped[i]) {
				parts[i] = wrapped[i][line]
			}
			parts[i] += strings.Repeat(" ", max(width-ansi.StringWidth(parts[i]), 0))
		}
		lines = append(lines, strings.TrimRight(strings.Join(parts, Faint.FormatLine(" │ ")), " "))
	}
	return lines
}
