package hunks

import (
	"slices"
	"strings"
)

// Document is a later version of a patched text, with the position of each hunk in it.
type Document struct {
	*locator
	lineEnding      string
	hasAddedNewline bool // the last element of lines has a line ending that the text lacks
}

// Locate finds the hunks in text, which may have been edited anywhere.
func (p Patch) Locate(text string) Document {
	lines := splitLines(text)
	document := Document{locator: newLocator(p.segments, lines), lineEnding: "\n"}
	crlfCount, lineEndingCount := strings.Count(text, "\r\n"), strings.Count(text, "\n")
	if crlfCount > 0 && crlfCount == lineEndingCount {
		document.lineEnding = "\r\n"
	}
	allSegments, allLines := span{0, len(p.segments)}, span{0, len(lines)}
	if document.matchAll(allSegments, allLines, isSameLine) {
		return document
	}
	// An editor converts all line endings when it saves, and typing at the end adds or removes the last one.
	isUniform := lineEndingCount > 0 && (crlfCount == 0 || crlfCount == lineEndingCount)
	convertLine := func(line string) string {
		if content, hasEnding := strings.CutSuffix(line, "\n"); hasEnding && isUniform {
			return strings.TrimSuffix(content, "\r") + document.lineEnding
		}
		return line
	}
	isEndEdited := len(lines) > 0 && !slices.ContainsFunc([]State{Applied, Reverted}, func(state State) bool {
		return convertLine(p.getLastLine(state)) == lines[len(lines)-1]
	})
	document.segments = slices.Clone(p.segments)
	for index := range document.segments {
		for state, version := range document.segments[index].versions {
			version = slices.Clone(version)
			for lineIndex, line := range version {
				if version[lineIndex] = convertLine(line); isEndEdited && !strings.HasSuffix(line, "\n") {
					version[lineIndex] += document.lineEnding
				}
			}
			document.segments[index].versions[state] = version
		}
	}
	if document.hasAddedNewline = isEndEdited && !strings.HasSuffix(text, "\n"); document.hasAddedNewline {
		lines[len(lines)-1] += document.lineEnding
	}
	document.locate(allSegments, allLines)
	return document
}

func (p Patch) getLastLine(state State) string {
	for _, s := range slices.Backward(p.segments) {
		if version := s.versions[state]; len(version) > 0 {
			return version[len(version)-1]
		}
	}
	return ""
}

// GetState returns the version of hunk that the document contains.
func (d Document) GetState(hunk Hunk) State {
	at := d.locations[hunk.segmentIndex]
	for _, state := range []State{Reverted, Applied} {
		if at.segments.end-at.segments.start == 1 && slices.Equal(d.segments[hunk.segmentIndex].versions[state], d.lines[at.lines.start:at.lines.end]) {
			return state
		}
	}
	return Conflicting
}

// CountHunks counts those of hunks that are in the given state.
func (d Document) CountHunks(hunks []Hunk, state State) (count int) {
	for _, hunk := range hunks {
		if d.GetState(hunk) == state {
			count++
		}
	}
	return count
}

// SetStates returns the text with each of hunks, which must be in order, in the given state. It overwrites the lines
// of a conflicting hunk.
func (d Document) SetStates(hunks []Hunk, state State) string {
	var lines []string
	segmentEnd, lineEnd := 0, 0
	for _, hunk := range hunks {
		at := d.locations[hunk.segmentIndex]
		if at.segments.start < segmentEnd { // it shares the location of the previous hunk
			continue
		}
		lines = append(lines, d.lines[lineEnd:at.lines.start]...)
		for _, s := range d.segments[at.segments.start:at.segments.end] {
			lines = append(lines, s.versions[state]...)
		}
		segmentEnd, lineEnd = at.segments.end, at.lines.end
	}
	lines = append(lines, d.lines[lineEnd:]...)
	for index, line := range lines {
		if index < len(lines)-1 && !strings.HasSuffix(line, "\n") {
			lines[index] += d.lineEnding
		}
	}
	if d.hasAddedNewline {
		return strings.TrimSuffix(strings.Join(lines, ""), d.lineEnding)
	}
	return strings.Join(lines, "")
}
