package chat

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/term/render"
)

// nearby is how much of the draft on each side of the cursor is laid out, so that a huge paste costs little.
const nearby = 16 << 10

// editor holds the draft. It has no control character but line breaks and tabs.
type editor struct {
	text   string
	cursor int
}

func (e *editor) before() string { return e.text[:e.cursor] }

func (e *editor) set(text string) {
	*e = editor{}
	e.insert(text)
}

func (e *editor) insert(text string) {
	text = render.StripControlChars(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
	e.text, e.cursor = e.before()+text+e.text[e.cursor:], e.cursor+len(text)
}

func (e *editor) replaceBefore(text string) {
	e.text, e.cursor = e.text[e.cursor:], 0
	e.insert(text)
}

// edit carries out a key that moves or deletes, as in a shell.
func (e *editor) edit(key string) {
	remove := func(to int) {
		from, to := min(e.cursor, to), max(e.cursor, to)
		e.text, e.cursor = e.text[:from]+e.text[to:], from
	}
	switch key {
	case "left", "ctrl+b":
		e.cursor = e.previous()
	case "right", "ctrl+f":
		e.cursor = e.next()
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart()
	case "end", "ctrl+e":
		e.cursor = e.lineEnd()
	case "backspace", "ctrl+h", "shift+backspace":
		remove(e.previous())
	case "delete", "ctrl+d":
		remove(e.next())
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		remove(e.wordStart())
	case "alt+d":
		remove(e.wordEnd())
	case "ctrl+u":
		remove(e.lineStart())
	case "ctrl+k":
		remove(e.lineEnd())
	}
}

// character returns the size in bytes and in cells of what a reader takes for the first character.
func character(text string) (size, width int) {
	if text == "" {
		return 0, 0
	}
	if text[0] == '\t' {
		return 1, 4
	}
	cluster, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	return len(cluster), width
}

func (e *editor) next() int {
	size, _ := character(e.text[e.cursor:])
	return e.cursor + size
}

func (e *editor) previous() (start int) {
	for at := e.findRuneStart(e.cursor - 256); at < e.cursor; {
		size, _ := character(e.text[at:])
		start, at = at, at+size
	}
	return start
}

// findRuneStart clamps offset to the text, and moves it back to the start of its rune.
func (e *editor) findRuneStart(offset int) int { return textfmt.FindRuneStart(e.text, max(offset, 0)) }

func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (e *editor) wordStart() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.before(), unicode.IsSpace), inWord))
}

func (e *editor) wordEnd() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.text[e.cursor:], unicode.IsSpace), inWord))
}

func (e *editor) lineStart() int { return strings.LastIndexByte(e.before(), '\n') + 1 }

func (e *editor) lineEnd() int {
	line, _, _ := strings.Cut(e.text[e.cursor:], "\n")
	return e.cursor + len(line)
}

// row is a part of the text that fills one row of the screen.
type row struct{ start, end int }

func cellsOf(text string) int { return ansi.StringWidth(strings.ReplaceAll(text, "\t", "    ")) }

// layout wraps between words, and returns the index of the cursor's row. A cell is kept free for the cursor.
func (e *editor) layout(width int) (rows []row, current int) {
	start, end := e.findRuneStart(e.cursor-nearby), e.findRuneStart(e.cursor+nearby)
	for at, used, gap := start, 0, 0; at < end; {
		size, cells := character(e.text[at:end])
		switch {
		case e.text[at] == '\n':
			rows, start = append(rows, row{start, at}), at+1
		case used+cells >= width && at > start:
			if gap > start {
				at = gap
			}
			rows, start = append(rows, row{start, at}), at
		default:
			if at, used = at+size, used+cells; e.text[at-1] == ' ' {
				gap = at
			}
			continue
		}
		at, used = start, 0
	}
	rows = append(rows, row{start, end})
	for i, r := range rows {
		if r.start <= e.cursor {
			current = i
		}
	}
	return rows, current
}

// moveRow reports whether there is such a row.
func (e *editor) moveRow(step, width int) bool {
	rows, current := e.layout(width)
	if current+step < 0 || current+step >= len(rows) {
		return false
	}
	column, to := cellsOf(e.text[rows[current].start:e.cursor]), rows[current+step]
	for e.cursor = to.start; e.cursor < to.end && cellsOf(e.text[to.start:e.cursor]) < column; {
		e.cursor = e.next()
	}
	if step < 0 && e.cursor == rows[current].start { // the end of a wrapped row is the start of the next
		e.cursor = e.previous()
	}
	return true
}
