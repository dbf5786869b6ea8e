package tools

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// textPosition is a position as the Read tool counts: line from 1, and skip in bytes from the start of that line.
type textPosition struct{ line, skip int }

var (
	startOfFile = textPosition{line: 1}
	endOfFile   = textPosition{line: math.MaxInt}
)

func (a textPosition) before(b textPosition) bool { return cmp.Or(a.line-b.line, a.skip-b.skip) < 0 }

// textRange is a contiguous range of text that was returned to the model.
type textRange struct{ from, to textPosition }

// readState records which ranges of a file the model has read.
type readState struct {
	sum   fingerprint // of the content that it last read or saved
	shown []textRange
}

// getReadState returns the readState of p, which is empty unless it was recorded for the content with the
// fingerprint sum.
func (s *Registry) getReadState(p resolvedPath, sum fingerprint) readState {
	if state, ok := s.readStates.Load(p.real); ok && state.(readState).sum == sum {
		return state.(readState)
	}
	return readState{sum: sum}
}

// findFirstUnread returns the first position that was not returned to the model.
func (state readState) findFirstUnread() textPosition {
	position := startOfFile
	for moved := true; moved; {
		moved = false
		for _, s := range state.shown {
			if !position.before(s.from) && position.before(s.to) {
				position, moved = s.to, true
			}
		}
	}
	return position
}

// checkFullyRead rejects a Write to a partly read file unless body contains the old text. A file that was never read
// is covered by the guard's preview and by undo.
func (s *Registry) checkFullyRead(before snapshot, body string) error {
	_, opened := s.readStates.Load(before.real)
	position := s.getReadState(before.resolvedPath, before.sum).findFirstUnread()
	if !opened || position == endOfFile || strings.Contains(body, strings.TrimSpace(before.Body)) {
		return nil
	}
	return fmt.Errorf("%s was not replaced, because you have not read all of it; use Edit, or read on with offset=%d column=%d", before.shown, position.line, position.skip+1)
}
