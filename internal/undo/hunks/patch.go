// Package hunks splits the change of a text into hunks, finds them in a later version of that text, and reverts or
// reapplies each one separately. It does no I/O.
package hunks

import (
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/worddiff"
)

const maxContextRunes = 80

// State says which version of a hunk a text contains.
type State int

// The states of a hunk. The first two are also the indexes of segment.versions.
const (
	Applied State = iota
	Reverted
	Conflicting // neither version
)

// Hunk is a run of changed lines.
type Hunk struct {
	ID string // its line ranges in both versions

	segmentIndex int
}

// segment is a hunk, or one unchanged line.
type segment struct {
	versions [2][]string
	isHunk   bool
}

// Patch is the change from one text to another.
type Patch struct {
	Hunks    []Hunk
	segments []segment
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

// NewPatch compares two texts. It aligns them by words, so that a paragraph and its edited version form one hunk.
func NewPatch(before, after string) Patch {
	var segments []segment
	var oldOffset, newOffset, oldStart, newStart int // the starts are those of the pending segment
	flushAtLineStart := func() {
		if isLineStart(before, oldOffset) && isLineStart(after, newOffset) {
			segments = appendLines(segments, before[oldStart:oldOffset], after[newStart:newOffset])
			oldStart, newStart = oldOffset, newOffset
		}
	}
	for _, edit := range append(worddiff.Compute(before, after), worddiff.Edit{Start: len(before), End: len(before)}) {
		for line := range strings.Lines(before[oldOffset:edit.Start]) {
			oldOffset, newOffset = oldOffset+len(line), newOffset+len(line)
			flushAtLineStart()
		}
		oldOffset, newOffset = edit.End, newOffset+len(edit.Text)
		flushAtLineStart()
	}
	patch := Patch{segments: appendLines(segments, before[oldStart:], after[newStart:])}
	beforeLine, afterLine := 0, 0
	for index, s := range patch.segments {
		oldCount, newCount := len(s.versions[Reverted]), len(s.versions[Applied])
		if s.isHunk {
			id := fmt.Sprintf("-%d,%d +%d,%d", beforeLine+1, oldCount, afterLine+1, newCount)
			patch.Hunks = append(patch.Hunks, Hunk{id, index})
		}
		beforeLine, afterLine = beforeLine+oldCount, afterLine+newCount
	}
	return patch
}

func isLineStart(text string, offset int) bool { return offset == 0 || text[offset-1] == '\n' }

// appendLines appends the segments that turn the lines of before into those of after. Adjacent hunks are merged,
// unless each replaces one line with one line, as in an edited list.
func appendLines(segments []segment, before, after string) []segment {
	oldLines, newLines := splitLines(before), splitLines(after)
	if last := len(segments) - 1; before != after && last >= 0 && segments[last].isHunk {
		previous := segments[last].versions
		if len(previous[Applied]) != 1 || len(previous[Reverted]) != 1 || len(oldLines) != 1 || len(newLines) != 1 {
			oldLines, newLines = append(previous[Reverted], oldLines...), append(previous[Applied], newLines...)
			segments = segments[:last]
		}
	}
	prefixCount, suffixCount, commonCount := 0, 0, min(len(oldLines), len(newLines))
	for prefixCount < commonCount && oldLines[prefixCount] == newLines[prefixCount] {
		prefixCount++
	}
	for prefixCount+suffixCount < commonCount && oldLines[len(oldLines)-1-suffixCount] == newLines[len(newLines)-1-suffixCount] {
		suffixCount++
	}
	appendUnchanged := func(lines []string) {
		for index := range lines {
			segments = append(segments, segment{versions: [2][]string{lines[index : index+1], lines[index : index+1]}})
		}
	}
	appendUnchanged(oldLines[:prefixCount])
	oldEnd, newEnd := len(oldLines)-suffixCount, len(newLines)-suffixCount
	if oldEnd > prefixCount || newEnd > prefixCount {
		segments = append(segments, segment{[2][]string{Applied: newLines[prefixCount:newEnd], Reverted: oldLines[prefixCount:oldEnd]}, true})
	}
	appendUnchanged(oldLines[oldEnd:])
	return segments
}

// FormatHunk returns hunk as a unified diff. An insertion or a deletion has the start of the previous paragraph as
// its context.
func (p Patch) FormatHunk(hunk Hunk) string {
	var text strings.Builder
	text.WriteString("@@ " + hunk.ID + " @@\n")
	versions := p.segments[hunk.segmentIndex].versions
	if len(versions[Applied]) == 0 || len(versions[Reverted]) == 0 {
		for _, previous := range slices.Backward(p.segments[:hunk.segmentIndex]) {
			if previous.isHunk {
				break
			}
			if line := strings.TrimRight(previous.versions[Applied][0], "\r\n"); !isBlank(line) {
				text.WriteString(" " + textfmt.TruncateRunes(line, maxContextRunes) + "\n")
				break
			}
		}
	}
	for _, state := range []State{Reverted, Applied} {
		for _, line := range versions[state] {
			text.WriteString("+-"[state:state+1] + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return text.String()
}

// IsCombination reports whether text is exactly the earlier text with some of the hunks applied.
func (p Patch) IsCombination(text string) bool {
	lines := splitLines(text)
	return newLocator(p.segments, lines).matchAll(span{0, len(p.segments)}, span{0, len(lines)}, isSameLine)
}
