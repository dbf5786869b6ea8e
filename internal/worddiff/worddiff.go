// Package worddiff compares two texts word by word, since a paragraph of a note is one long line.
package worddiff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/clipperhouse/uax29/v2/words"
)

// Edit replaces the bytes from Start to End of the old text with Text.
type Edit struct {
	Start, End int
	Text       string
}

// Compute returns the sorted, disjoint edits that turn before into after. They start and end at Unicode word
// boundaries, and changed words that only spaces separate form one edit.
func Compute(before, after string) (edits []Edit) {
	oldLines, newLines := splitLines(before), splitLines(after)
	for _, block := range oldLines.diffAgainst(newLines) {
		oldOffset, newOffset := oldLines.offsets[block.Start], newLines.offsets[block.ReplStart]
		oldWords := splitWords(before, oldOffset, oldLines.offsets[block.End])
		newWords := splitWords(after, newOffset, newLines.offsets[block.ReplEnd])
		var oldIndex, newIndex int
		// skipMatches compares the text before each matching word up to oldEnd. The last match is the block's end.
		skipMatches := func(oldEnd int) {
			for ; oldIndex < oldEnd; oldIndex, newIndex = oldIndex+1, newIndex+1 {
				oldStart, newStart, length := oldWords.offsets[oldIndex], newWords.offsets[newIndex], len(oldWords.texts[oldIndex])
				edits = appendEdit(edits, oldOffset, before[oldOffset:oldStart], after[newOffset:newStart])
				oldOffset, newOffset = oldStart+length, newStart+length
			}
		}
		for _, diff := range oldWords.diffAgainst(newWords) {
			skipMatches(diff.Start)
			oldIndex, newIndex = diff.End, diff.ReplEnd
		}
		skipMatches(len(oldWords.texts))
	}
	return edits
}

// appendEdit adds the replacement of oldText at start, without the spaces that both texts start or end with.
func appendEdit(edits []Edit, start int, oldText, newText string) []Edit {
	if oldText == newText {
		return edits
	}
	for strings.HasPrefix(oldText, " ") && strings.HasPrefix(newText, " ") {
		start, oldText, newText = start+1, oldText[1:], newText[1:]
	}
	for strings.HasSuffix(oldText, " ") && strings.HasSuffix(newText, " ") {
		oldText, newText = oldText[:len(oldText)-1], newText[:len(newText)-1]
	}
	return append(edits, Edit{start, start + len(oldText), newText})
}

// Apply returns text with edits, which must be sorted and disjoint.
func Apply(text string, edits []Edit) string {
	var result strings.Builder
	offset := 0
	for _, edit := range edits {
		result.WriteString(text[offset:edit.Start])
		result.WriteString(edit.Text)
		offset = edit.End
	}
	result.WriteString(text[offset:])
	return result.String()
}

// tokenList holds pieces of a text and their offsets. The last piece is empty, and marks the end.
type tokenList struct {
	texts   []string
	offsets []int
}

func (l *tokenList) addToken(text string, offset int) {
	l.texts, l.offsets = append(l.texts, text), append(l.offsets, offset)
}

func (l *tokenList) diffAgainst(other tokenList) []lcs.Diff {
	return DiffTokens(l.texts[:len(l.texts)-1], other.texts[:len(other.texts)-1])
}

// splitLines keeps blank lines with the preceding line. As tokens of their own, they would match
// between unrelated paragraphs and separate a paragraph from its edited version.
func splitLines(text string) (list tokenList) {
	for offset := 0; offset < len(text); {
		_, rest, _ := strings.Cut(text[offset:], "\n")
		end := len(text) - len(strings.TrimLeft(rest, "\r\n"))
		list.addToken(text[offset:end], offset)
		offset = end
	}
	list.addToken("", len(text))
	return list
}

// splitWords omits spaces, whose matches would outweigh those of words.
func splitWords(text string, start, end int) (list tokenList) {
	for iterator := words.FromString(text[start:end]); iterator.Next(); {
		if word := iterator.Value(); strings.TrimLeft(word, " ") != "" {
			list.addToken(word, start+iterator.Start())
		}
	}
	list.addToken("", end)
	return list
}
