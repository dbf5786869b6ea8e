package inline

import (
	"slices"
	"strings"
	"unicode/utf8"

	"gryphon/internal/worddiff"
)

const (
	// A match of this many bytes shows that the replacement has reached that part of the selection.
	reliableMatchBytes = 32
	// The selection is searched this far beyond the length of the new text, for the end of a deletion.
	lookaheadBytes = 4 << 10
	// New text without a reliable match is compared again with each update until it has this size.
	maxUnmatchedBytes = 2 << 10
)

// partialDiff compares a replacement that is still growing with the selection. The part of the selection that the
// replacement has not reached counts as unchanged. The cost of an update depends only on the new text.
type partialDiff struct {
	selection string
	// fixedEdits turn selection[:fixedOffset] into fixedText. Later updates keep them.
	fixedEdits  []worddiff.Edit
	fixedOffset int
	fixedText   string
}

// computeEdits returns edits that turn a prefix of the selection into replacement.
func (d *partialDiff) computeEdits(replacement string) []worddiff.Edit {
	if !strings.HasPrefix(replacement, d.fixedText) { // a retry, or a preamble before the opening tag
		*d = partialDiff{selection: d.selection}
	}
	newText := replacement[len(d.fixedText):]
	windowEnd := min(len(d.selection), d.fixedOffset+len(newText)+lookaheadBytes)
	for windowEnd < len(d.selection) && !utf8.RuneStart(d.selection[windowEnd]) {
		windowEnd++
	}
	window := d.selection[d.fixedOffset:windowEnd]
	edits, reached := trimUnreachedEdits(window, newText)

	fixedCount, oldLength := findLastReliableMatch(edits, reached)
	fixedLength := len(worddiff.Apply(window[:oldLength], edits[:fixedCount]))
	if len(newText)-fixedLength > maxUnmatchedBytes {
		fixedCount, oldLength, fixedLength = len(edits), reached, len(newText)
	}
	for index := range edits {
		edits[index].Start += d.fixedOffset
		edits[index].End += d.fixedOffset
	}
	d.fixedEdits = append(d.fixedEdits, edits[:fixedCount]...)
	d.fixedOffset, d.fixedText = d.fixedOffset+oldLength, replacement[:len(d.fixedText)+fixedLength]
	return slices.Concat(d.fixedEdits, edits[fixedCount:])
}

// trimUnreachedEdits returns the edits that turn window[:reached] into newText. It discards the last matches if they
// are shorter than the deletions before them: those are common words, found in text that is still to come.
func trimUnreachedEdits(window, newText string) (edits []worddiff.Edit, reached int) {
	if strings.HasPrefix(window, newText) {
		return nil, len(newText)
	}
	edits, reached = worddiff.Compute(window, newText), len(window)
	unmatchedLength := 0
	for len(edits) > 0 {
		last := edits[len(edits)-1]
		matchLength := reached - last.End
		if matchLength > 0 && matchLength >= min(last.End-last.Start, reliableMatchBytes) {
			break
		}
		unmatchedLength += len(last.Text) + matchLength
		edits, reached = edits[:len(edits)-1], last.Start
	}
	// The last word may be incomplete, so it can be the start of the selection's next word.
	if unmatched := newText[len(newText)-unmatchedLength:]; strings.HasPrefix(window[reached:], unmatched) {
		reached += len(unmatched)
	} else {
		edits = append(edits, worddiff.Edit{Start: reached, End: reached, Text: unmatched})
	}
	return edits, reached
}

// findLastReliableMatch returns the end of the last reliable match, and the number of edits before it.
func findLastReliableMatch(edits []worddiff.Edit, reached int) (editCount, end int) {
	for editCount, end = len(edits), reached; editCount > 0; editCount-- {
		if end-edits[editCount-1].End >= reliableMatchBytes {
			break
		}
		end = edits[editCount-1].Start
	}
	return editCount, end
}
