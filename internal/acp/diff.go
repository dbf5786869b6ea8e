package acp

import (
	"slices"
	"strings"
	"unicode/utf16"

	"gryphon/internal/acp/wire"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/worddiff"
)

// formatDiff prepares a unified diff for display, and finds its changed words.
func formatDiff(diff string, maxBytes int) (string, wire.Words) {
	diff = worddiff.ElideUnchanged(strings.ReplaceAll(diff, "\r\n", "\n"))
	diff = textfmt.EscapeControlChars(diff)
	// The ranges come from the whole diff, or all removed text whose counterpart is cut off would seem changed.
	shownLength := len(textfmt.TruncateBytes(diff, maxBytes))
	ranges := slices.DeleteFunc(worddiff.FindChangedWords(diff), func(changed worddiff.Range) bool { return changed.End > shownLength })
	return truncateText(diff, maxBytes), convertRanges(diff, ranges)
}

// convertRanges converts sorted byte ranges of diff to UTF-16 offsets.
func convertRanges(diff string, ranges []worddiff.Range) (words wire.Words) {
	byteOffset, unitOffset := 0, 0
	for _, changed := range ranges {
		for _, boundary := range []int{changed.Start, changed.End} {
			unitOffset += countUTF16Units(diff[byteOffset:boundary])
			words, byteOffset = append(words, unitOffset), boundary
		}
	}
	return words
}

func countUTF16Units(text string) (unitCount int) {
	for _, r := range text {
		unitCount += utf16.RuneLen(r)
	}
	return unitCount
}
