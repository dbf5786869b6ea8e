package hunks

import (
	"slices"

	"gryphon/internal/worddiff"
)

// maxBacktrackCount bounds one matchAll, which is quadratic in a text of identical lines.
const maxBacktrackCount = 100_000

// span is a half-open range of indexes.
type span struct{ start, end int }

// location is the position of a hunk in the current text. If the hunk's own lines cannot be told from their changed
// neighbours, it covers these too.
type location struct{ segments, lines span }

// locator aligns the segments of a patch with the lines of the current text.
type locator struct {
	segments  []segment
	lines     []string
	locations []location // by segment index
}

func newLocator(segments []segment, lines []string) *locator {
	return &locator{segments, lines, make([]location, len(segments))}
}

func isSameLine(a, b string) bool { return a == b }

// isSameKindOfLine treats any two lines with text as versions of each other.
func isSameKindOfLine(a, b string) bool { return isBlank(a) == isBlank(b) }

// locate sets the locations of segments, which lie within lines.
func (l *locator) locate(segments, lines span) {
	if !slices.ContainsFunc(l.segments[segments.start:segments.end], func(s segment) bool { return s.isHunk }) ||
		l.matchAll(segments, lines, isSameLine) {
		return
	}
	for _, state := range []State{Applied, Reverted} {
		anchors := l.findAnchors(segments, lines, state)
		for _, anchor := range anchors {
			l.locations[anchor.segments.start] = anchor
			l.locate(span{segments.start, anchor.segments.start}, span{lines.start, anchor.lines.start})
			segments.start, lines.start = anchor.segments.end, anchor.lines.end
		}
		if len(anchors) > 0 {
			l.locate(segments, lines)
			return
		}
	}
	if l.matchAll(segments, lines, isSameKindOfLine) {
		return
	}
	isUnchangedAt := func(segmentIndex, lineIndex int) bool {
		s := l.segments[segmentIndex]
		return lines.start < lines.end && !s.isHunk && s.versions[Applied][0] == l.lines[lineIndex]
	}
	for isUnchangedAt(segments.start, lines.start) {
		segments.start, lines.start = segments.start+1, lines.start+1
	}
	for isUnchangedAt(segments.end-1, lines.end-1) {
		segments.end, lines.end = segments.end-1, lines.end-1
	}
	for index := segments.start; index < segments.end; index++ {
		l.locations[index] = location{segments, lines}
	}
}

// matchAll reports whether lines consist of one version of each segment, and if so sets their locations.
func (l *locator) matchAll(segments, lines span, isMatch func(a, b string) bool) bool {
	failures := map[[2]int]bool{}
	hasPrefix := func(lineIndex int, prefix []string) bool {
		end := lineIndex + len(prefix)
		return end <= lines.end && slices.EqualFunc(prefix, l.lines[lineIndex:end], isMatch)
	}
	var matchFrom func(segmentIndex, lineIndex int) bool
	matchFrom = func(segmentIndex, lineIndex int) bool {
		for ; segmentIndex < segments.end && !l.segments[segmentIndex].isHunk; segmentIndex, lineIndex = segmentIndex+1, lineIndex+1 {
			if !hasPrefix(lineIndex, l.segments[segmentIndex].versions[Applied]) {
				return false
			}
		}
		if segmentIndex == segments.end {
			return lineIndex == lines.end
		}
		key := [2]int{segmentIndex, lineIndex}
		if failures[key] || len(failures) > maxBacktrackCount {
			return false
		}
		for _, version := range l.segments[segmentIndex].versions {
			if end := lineIndex + len(version); hasPrefix(lineIndex, version) && matchFrom(segmentIndex+1, end) {
				l.locations[segmentIndex] = location{span{segmentIndex, segmentIndex + 1}, span{lineIndex, end}}
				return true
			}
		}
		failures[key] = true
		return false
	}
	return matchFrom(segments.start, lines.start)
}

// findAnchors returns, in order, the segments whose version for state is intact within lines. Blank lines are not
// aligned, since they would match between unrelated paragraphs.
func (l *locator) findAnchors(segments, lines span, state State) (anchors []location) {
	type origin struct{ segmentIndex, lineOffset int }
	var origins []origin
	var lineIndexes []int
	var expectedTexts, currentTexts []string
	for index := segments.start; index < segments.end; index++ {
		for offset, line := range l.segments[index].versions[state] {
			if !isBlank(line) {
				origins, expectedTexts = append(origins, origin{index, offset}), append(expectedTexts, line)
			}
		}
	}
	for index := lines.start; index < lines.end; index++ {
		if !isBlank(l.lines[index]) {
			lineIndexes, currentTexts = append(lineIndexes, index), append(currentTexts, l.lines[index])
		}
	}
	expectedIndex, currentIndex := 0, 0
	addMatchesUpTo := func(expectedEnd int) {
		for ; expectedIndex < expectedEnd; expectedIndex, currentIndex = expectedIndex+1, currentIndex+1 {
			index := origins[expectedIndex].segmentIndex
			version := l.segments[index].versions[state]
			start := lineIndexes[currentIndex] - origins[expectedIndex].lineOffset
			end := start + len(version)
			if index >= segments.start && start >= lines.start && end <= lines.end && slices.Equal(version, l.lines[start:end]) {
				anchors = append(anchors, location{span{index, index + 1}, span{start, end}})
				segments.start, lines.start = index+1, end
			}
		}
	}
	for _, diff := range worddiff.DiffTokens(expectedTexts, currentTexts) {
		addMatchesUpTo(diff.Start)
		expectedIndex, currentIndex = diff.End, diff.ReplEnd
	}
	addMatchesUpTo(len(expectedTexts))
	return anchors
}
