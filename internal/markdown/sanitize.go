// Package markdown disables the constructs in untrusted Markdown, such as a model's reply, that would execute or
// load from the network in an Obsidian note. It changes nothing else.
package markdown

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/worddiff"
)

// EditSanitizer sanitizes replacements of one selection in a note.
type EditSanitizer struct {
	before, selection, after string
	// getExisting returns the note's own active constructs, which stay active. It scans the note on its first call.
	getExisting func() map[hazardKey]bool
}

// NewEditSanitizer returns a sanitizer for the note that consists of before, selection and after.
func NewEditSanitizer(before, selection, after string) *EditSanitizer {
	return &EditSanitizer{before, selection, after, sync.OnceValue(func() map[hazardKey]bool {
		existing := map[hazardKey]bool{}
		for _, found := range findHazards(before + selection + after) {
			existing[found.hazardKey] = true
		}
		return existing
	})}
}

// SanitizeEdits returns edits with every construct disabled that they add, change or activate, and a sentence
// that lists those constructs. Edits are sorted, and their offsets refer to the selection. If such a construct
// starts outside the selection, it stays active and err names it; the other results are still valid.
func (s *EditSanitizer) SanitizeEdits(edits []worddiff.Edit) (sanitized []worddiff.Edit, notice string, err error) {
	var counts [len(hazardDescriptions)]int
	for { // a fix can change how the following text is parsed
		replacement := worddiff.Apply(s.selection, edits)
		var fixes []worddiff.Edit
		err = nil
		for _, found := range findHazards(s.before + replacement + s.after) {
			fix := worddiff.Edit{Start: found.fix.Start - len(s.before), End: found.fix.End - len(s.before), Text: found.fix.Text}
			switch {
			case s.getExisting()[found.hazardKey]:
			case fix.Start < 0 || fix.End > len(replacement):
				err = fmt.Errorf("the new text would change or activate %s elsewhere in the note, which could then run or load "+
					"from the network; move the cursor out of it or select all of it, and try again", hazardDescriptions[found.kind].singular)
			case len(fixes) == 0 || fix.Start > fixes[len(fixes)-1].End:
				fixes = append(fixes, fix)
				counts[found.kind]++
			}
		}
		if len(fixes) == 0 {
			return edits, formatNotice(counts[:]), err
		}
		edits = composeEdits(edits, fixes, replacement)
	}
}

// composeEdits returns the edits that have the effect of first, which produces intermediate, and then of second.
func composeEdits(first, second []worddiff.Edit, intermediate string) (composed []worddiff.Edit) {
	shift := 0 // an offset in intermediate minus the same offset in the original
	for len(first) > 0 || len(second) > 0 {
		start := len(intermediate)
		if len(first) > 0 {
			start = first[0].Start + shift
		}
		if len(second) > 0 {
			start = min(start, second[0].Start)
		}
		originalStart, end := start-shift, start
		var inner []worddiff.Edit
		for { // merges all edits that touch intermediate[start:end]
			if len(first) > 0 && first[0].Start+shift <= end {
				end = max(end, first[0].Start+shift+len(first[0].Text))
				shift += len(first[0].Text) - (first[0].End - first[0].Start)
				first = first[1:]
			} else if len(second) > 0 && second[0].Start <= end {
				end = max(end, second[0].End)
				inner = append(inner, worddiff.Edit{Start: second[0].Start - start, End: second[0].End - start, Text: second[0].Text})
				second = second[1:]
			} else {
				break
			}
		}
		if text := worddiff.Apply(intermediate[start:end], inner); text != "" || originalStart < end-shift {
			composed = append(composed, worddiff.Edit{Start: originalStart, End: end - shift, Text: text})
		}
	}
	return composed
}

func formatNotice(counts []int) string {
	if slices.Max(counts) == 0 {
		return ""
	}
	var changes []string
	for kind, count := range counts {
		if description := hazardDescriptions[kind]; count == 1 {
			changes = append(changes, description.singular+" ("+description.change+")")
		} else if count > 1 {
			changes = append(changes, fmt.Sprintf("%d %s (%s)", count, description.plural, description.change))
		}
	}
	return "Changed so that nothing runs or loads from the network: " + strings.Join(changes, ", ") + "."
}

// Sanitize returns source as a note that executes and loads nothing, and a sentence that lists the changes.
func Sanitize(source string) (note, notice string) {
	// No construct can start outside the selection, so there is no error.
	edits, notice, _ := NewEditSanitizer("", "", "").SanitizeEdits([]worddiff.Edit{{Text: source}})
	return worddiff.Apply("", edits), notice
}

// SanitizeLine collapses the whitespace of text into single spaces, and sanitizes the resulting line.
func SanitizeLine(text string) string {
	line, _ := Sanitize(textfmt.CollapseWhitespace(text))
	return line
}
