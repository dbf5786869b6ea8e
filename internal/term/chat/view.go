package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/term/render"
	"gryphon/rules"
	"gryphon/streamjson"
)

const (
	promptWidth = 2
	menuRows    = 8
	draftRows   = 10
	queuedRows  = 3
)

// View has no row that fills the width, which a narrower window would wrap and leave behind.
func (m *model) View() tea.View {
	if m.width == 0 || m.leaving {
		return tea.NewView("")
	}
	above, input, below := []string{""}, []string(nil), []string{m.status()}
	var x, y int
	if q := m.approval; q != nil && q.open {
		above, input = m.renderApprovalInput()
		x, y = cellsOf(input[len(input)-1]), len(input)-1
		if m.input.text != "" {
			below = []string{render.Faint.FormatLine("  Kept for later: " + oneLine(m.input.text))}
		}
	} else {
		above = append(above, m.progress()...)
		input, x, y = m.draft()
		if len(m.menu.choices) > 0 {
			below = m.menuLines()
		}
	}
	availableRows := max(m.height-len(above)-len(input)-len(below)-1, 1)
	above = append(m.markdown.PreviewLines(m.width, availableRows), above...)
	lines := slices.Concat(above, input, below)
	for i, line := range lines {
		lines[i] = render.TruncateLine(line, m.width)
	}
	cut := min(max(len(lines)-m.height, 0), len(above))
	view := tea.NewView(strings.Join(lines[cut:min(len(lines), cut+m.height)], "\n"))
	view.Cursor = tea.NewCursor(x, len(above)-cut+y)
	return view
}

func oneLine(text string) string {
	const enough = 1 << 10
	return textfmt.CollapseWhitespace(render.StripControlChars(strings.ToValidUTF8(text[:min(len(text), enough)], "")))
}

// getVisibleRange returns at most maxRows of rowCount rows, centered on currentRow, within a third of the screen.
func (m *model) getVisibleRange(rowCount, currentRow, maxRows int) (first, end int) {
	maxRows = min(maxRows, max(m.height/3, 1))
	first = max(min(currentRow-maxRows/2, rowCount-maxRows), 0)
	return first, min(first+maxRows, rowCount)
}

func (m *model) draft() (lines []string, x, y int) {
	rows, current := m.input.layout(m.width - promptWidth)
	first, end := m.getVisibleRange(len(rows), current, draftRows)
	for _, r := range rows[first:end] {
		lines = append(lines, m.input.text[r.start:r.end])
	}
	mark := "> "
	if first > 0 {
		mark = "↑ "
	}
	return render.IndentLines(render.Cyan.FormatLine(mark), "  ", lines), promptWidth + cellsOf(m.input.text[rows[current].start:m.input.cursor]), current - first
}

func (m *model) progress() (lines []string) {
	if progress := m.state.UndoProgress; progress != nil {
		const hint = " · Ctrl-C stops"
		return []string{render.FormatUndoProgress("Restoring", *progress, m.width-cellsOf(hint)) + render.Faint.FormatLine(hint)}
	} else if m.requests == 0 {
		return nil
	} else if m.isFormOpen() {
		return []string{render.Faint.FormatLine("Enter answers · Esc dismisses · Ctrl-C stops")}
	}
	doing := "Working"
	switch {
	case (m.approval != nil || m.form != nil) && m.input.text != "":
		doing = "A question is waiting for a pause in your typing"
	case m.state.Activity == streamjson.Starting:
		doing = "Starting " + m.state.Provider
	case m.state.Activity == streamjson.Compacting:
		doing = "Summarising"
	case len(m.calls) > 0:
		doing = render.TruncateLine(textfmt.EscapeControlCharsInLine(m.calls[0].Title), m.width/2)
	case m.last == streamjson.Thinking:
		doing = "Thinking"
	}
	spinner, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), time.Since(m.busySince)
	lines = []string{render.Cyan.FormatLine(string(spinner[int(elapsed/frameTime)%len(spinner)])) + " " + doing +
		render.Faint.FormatLine(fmt.Sprintf(" · %v · Ctrl-C stops", elapsed.Truncate(time.Second)))}
	var queued []string
	for _, waiting := range m.state.Queue {
		queued = append(queued, render.Faint.FormatLine("Queued: "+oneLine(waiting.Text)))
	}
	return append(lines, render.IndentLines("  ", "  ", abridge(queued, queuedRows))...)
}

func (m *model) menuLines() (lines []string) {
	choices := m.menu.choices
	first, end := m.getVisibleRange(len(choices), m.menu.picked, menuRows)
	shown, labelWidth := slices.Clone(choices[first:end]), 0
	for i, choice := range shown {
		if len(choices) > 1 && strings.HasPrefix(choice.Label, "/") { // its arguments would crowd out what it does
			shown[i].Label, _, _ = strings.Cut(choice.Label, " ")
		}
		labelWidth = max(labelWidth, cellsOf(textfmt.EscapeControlCharsInLine(shown[i].Label)))
	}
	for i, choice := range shown {
		label := textfmt.EscapeControlCharsInLine(choice.Label)
		if choice.Detail != "" {
			label = render.TruncateLine(label, m.width/2)
			label += strings.Repeat(" ", max(min(labelWidth, m.width/2)-cellsOf(label), 0)+2) + render.Faint.FormatLine(textfmt.EscapeControlCharsInLine(choice.Detail))
		}
		if first+i == m.menu.picked {
			lines = append(lines, render.Cyan.FormatLine("› "+label))
		} else {
			lines = append(lines, "  "+label)
		}
	}
	help := "  Tab completes, arrows choose"
	if m.menu.sends {
		help = "  Arrows choose, Enter confirms, Esc closes"
	}
	if len(shown) < len(choices) {
		help += fmt.Sprintf(" · %d in all", len(choices))
	}
	return append(lines, render.Faint.FormatLine(help))
}

var modeStyles = map[rules.Mode]render.Style{rules.Auto: render.Cyan, rules.YOLO: render.Yellow}

// status puts the model's name last, as the first thing to lose on a narrow screen.
func (m *model) status() string {
	if m.hint != "" {
		return "  " + render.Yellow.FormatLine(m.hint)
	}
	state := m.state
	modeStyle := cmp.Or(modeStyles[rules.Mode(state.Mode)], render.Faint)
	parts := []string{render.Faint.FormatLine(cmp.Or(state.Provider, "no provider")), modeStyle.FormatLine(state.Mode + " mode")}
	add := func(format string, args ...any) {
		parts = append(parts, render.Faint.FormatLine(fmt.Sprintf(format, args...)))
	}
	if state.Sandbox == streamjson.SandboxOn {
		add("sandbox on")
	} else if state.Sandbox != "" {
		parts = append(parts, render.Yellow.FormatLine("sandbox "+string(state.Sandbox)))
	}
	if percent, known := state.Usage.Percent(); known {
		add("context %d%%", percent)
	} else if state.Usage.Context > 0 {
		add("context %d tokens", state.Usage.Context)
	}
	if cost := state.Usage.CostUSD; cost != nil && state.Unpriced {
		add("over $%.3f", *cost)
	} else if cost != nil {
		add("$%.3f", *cost)
	}
	if model := strings.TrimSpace(state.Model + " " + state.Effort); model != "" {
		add("%s", textfmt.EscapeControlCharsInLine(model))
	}
	return "  " + strings.Join(parts, render.Faint.FormatLine(" · "))
}
