package markdown

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
)

// Builder concatenates fragments into one sanitized document. The zero value is empty.
type Builder struct{ source strings.Builder }

// Append adds source as separate blocks.
func (b *Builder) Append(source string) {
	source = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '\ufffd' // the document may be printed to a terminal
		}
		return r
	}, normalizeFragment(source))
	b.source.WriteString("\n" + closeFence(source) + "\n")
}

// Build returns the document and a sentence that lists what was sanitized. The fragments are sanitized together,
// because one can change how the next is parsed.
func (b *Builder) Build() (document, notice string) { return Sanitize(b.source.String()) }

var lineEndingReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// normalizeFragment removes a byte order mark and surrounding empty lines, and ends lines with LF as the editor does.
func normalizeFragment(source string) string {
	return strings.Trim(lineEndingReplacer.Replace(strings.TrimPrefix(source, "\ufeff")), "\n")
}

// closeFence closes a code block that would otherwise include the text after source, as in an interrupted reply.
func closeFence(source string) string {
	const probe = "\n\nprobe"
	if !strings.Contains(source, "```") && !strings.Contains(source, "~~~") {
		return source
	}
	last := parseBlocks(source + probe).LastChild()
	if last.Kind() != ast.KindFencedCodeBlock {
		return source
	}
	lineStart := findLineStart(source, last.Pos())
	return source + "\n" + source[lineStart:skipRun(source, lineStart+strings.IndexAny(source[lineStart:], "`~"))]
}

// FenceCode returns text as a fenced code block that no backtick run in text can close.
func FenceCode(infoString, text string) string {
	fenceLength := 3
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		fenceLength = max(fenceLength, len(run)+1)
	}
	fence := strings.Repeat("`", fenceLength)
	return fence + infoString + "\n" + text + "\n" + fence + "\n"
}
