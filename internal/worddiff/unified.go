package worddiff

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxUnchangedBytes = 3000 // ElideUnchanged shortens a longer run
	elisionMargin     = 400  // the bytes that it keeps at each end of the run
)

// Range is a half-open range of byte offsets.
type Range struct{ Start, End int }

// FindChangedWords returns the sorted ranges of a unified diff in which a run of removed lines differs from the added
// lines that follow it. Each lies within one line. Lines that were replaced entirely have none.
func FindChangedWords(diff string) (ranges []Range) {
	visitRuns(diff, func(_, changed []Range) { ranges = append(ranges, changed...) })
	return ranges
}

// visitRuns calls visit, in order, for each context line and for each run of removed and added lines that have text
// in common. lines are without their prefixes, and all of their text outside changed is unchanged.
func visitRuns(diff string, visit func(lines, changed []Range)) {
	var removed, added []Range
	flushRun := func() {
		if len(removed) > 0 && len(added) > 0 {
			if changed := compareLines(diff, removed, added); len(changed) > 0 {
				visit(slices.Concat(removed, added), changed)
			}
		}
		removed, added = nil, nil
	}
	offset := 0
	for line := range strings.Lines(diff) {
		content := Range{offset + 1, offset + len(strings.TrimSuffix(line, "\n"))}
		offset += len(line)
		switch {
		case line[0] == '-':
			if len(added) > 0 {
				flushRun()
			}
			removed = append(removed, content)
		case line[0] == '+':
			added = append(added, content)
		case line[0] == ' ':
			flushRun()
			visit([]Range{content}, nil)
		case !strings.HasPrefix(line, `\ No newline`):
			flushRun()
		}
	}
	flushRun()
}

func compareLines(diff string, removed, added []Range) []Range {
	joinLines := func(lines []Range) string {
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(diff[line.Start:line.End])
			text.WriteByte('\n')
		}
		return text.String()
	}
	before := joinLines(removed)
	var oldRanges, newRanges []Range
	hasCommonText, oldEnd, shift := false, 0, 0
	for _, edit := range Compute(before, joinLines(added)) {
		hasCommonText = hasCommonText || strings.TrimSpace(before[oldEnd:edit.Start]) != ""
		oldRanges = append(oldRanges, Range{edit.Start, edit.End})
		newRanges = append(newRanges, Range{edit.Start + shift, edit.Start + shift + len(edit.Text)})
		oldEnd, shift = edit.End, shift+len(edit.Text)-(edit.End-edit.Start)
	}
	if !hasCommonText && strings.TrimSpace(before[oldEnd:]) == "" {
		return nil
	}
	return slices.Concat(mapToLines(oldRanges, removed), mapToLines(newRanges, added))
}

// mapToLines converts ranges of the joined lines to ranges of the diff, and splits them at line breaks.
func mapToLines(ranges, lines []Range) (mapped []Range) {
	lineStart := 0
	for _, line := range lines {
		lineEnd := lineStart + line.End - line.Start
		for ; len(ranges) > 0 && ranges[0].Start <= lineEnd; ranges = ranges[1:] {
			if start, end := max(ranges[0].Start, lineStart), min(ranges[0].End, lineEnd); start < end {
				mapped = append(mapped, Range{line.Start + start - lineStart, line.Start + end - lineStart})
			}
			if ranges[0].End > lineEnd {
				break
			}
		}
		lineStart = lineEnd + 1
	}
	return mapped
}

// ElideUnchanged shortens the very long unchanged runs within the lines of a unified diff, so that a change in such a
// line can be found. It removes no changed text.
func ElideUnchanged(diff string) string {
	if !slices.ContainsFunc(strings.Split(diff, "\n"), func(line string) bool { return len(line) > maxUnchangedBytes }) {
		return diff
	}
	var edits []Edit
	elide := func(start, end int) {
		if end-start <= maxUnchangedBytes {
			return
		}
		for start += elisionMargin; start < end && !utf8.RuneStart(diff[start]); {
			start++
		}
		for end -= elisionMargin; start < end && !utf8.RuneStart(diff[end]); {
			end--
		}
		if start < end {
			edits = append(edits, Edit{start, end, fmt.Sprintf("[… %d unchanged characters …]", utf8.RuneCountInString(diff[start:end]))})
		}
	}
	visitRuns(diff, func(lines, changed []Range) {
		for _, line := range lines {
			for ; len(changed) > 0 && changed[0].Start < line.End; changed = changed[1:] {
				elide(line.Start, changed[0].Start)
				line.Start = changed[0].End
			}
			elide(line.Start, line.End)
		}
	})
	return Apply(diff, edits)
}
