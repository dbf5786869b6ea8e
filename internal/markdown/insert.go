package markdown

import (
	"errors"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"gryphon/internal/worddiff"
)

var errInsideBlock = errors.New("the cursor is in a code block, a formula, a comment or the properties, " +
	"where the reply's code blocks would break; move it out and insert again")

// PrepareInsertion returns reply as separate blocks to insert between before and after, the note's text around the
// cursor, and a sentence that lists what was sanitized.
func PrepareInsertion(reply, before, after string) (insertion, notice string, err error) {
	var separator string
	if before != "" && !strings.HasSuffix(before, "\n\n") {
		separator = strings.TrimSuffix("\n\n", before[len(before)-1:])
	}
	reply = closeFence(normalizeFragment(reply))
	if containsFenceLine(reply) && !canOpenFence(before+separator) {
		return "", "", errInsideBlock
	}
	insertion = separator + reply + "\n"
	if after != "" && !strings.HasPrefix(after, "\n") {
		insertion += "\n"
	}
	edits, notice, err := NewEditSanitizer(before, "", after).SanitizeEdits([]worddiff.Edit{{Text: insertion}})
	if err != nil {
		return "", "", err
	}
	return worddiff.Apply("", edits), notice, nil
}

func canOpenFence(prefix string) bool {
	source := prefix + "```\n"
	document := parseBlocks(source)
	if last := document.LastChild(); last.Kind() != ast.KindFencedCodeBlock || last.Pos() != len(prefix) {
		return false
	}
	// CommonMark parses Obsidian's math, comment and property blocks as prose.
	var prose strings.Builder
	for block := document.FirstChild(); block.NextSibling() != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindFencedCodeBlock {
			prose.WriteString(source[max(block.Pos(), 0):max(block.Pos(), block.NextSibling().Pos(), 0)])
		}
	}
	outsideCode := regexp.MustCompile("`[^`\n]+`").ReplaceAllString(prose.String(), "")
	inProperties := strings.HasPrefix(prefix, "---\n") && !strings.Contains(prefix, "\n---\n")
	return !inProperties && strings.Count(outsideCode, "$$")%2 == 0 && strings.Count(outsideCode, "%%")%2 == 0
}
