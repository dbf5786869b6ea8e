package render

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxStyledLineBytes limits the input of the inline parser, which takes quadratic time for some delimiters.
const maxStyledLineBytes = 8 << 10

// getInlineParser returns a parser without HTML support, so that tags remain literal text.
var getInlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2), util.Prioritized(parser.NewEmphasisParser(), 3)))
})

// formatInline applies the inline styles of line. HTML entities are not decoded, because one could encode a control
// character.
func formatInline(line string) string {
	if len(line) > maxStyledLineBytes || !strings.ContainsAny(line, "*_`[\\") {
		return line
	}
	source := []byte(line)
	return formatNode(getInlineParser().Parse(text.NewReader(source)), source)
}

func formatNode(node ast.Node, source []byte) string {
	var children strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		children.WriteString(formatNode(child, source))
	}
	inner := children.String()
	switch node := node.(type) {
	case *ast.Text:
		if node.IsRaw() {
			return string(node.Value(source))
		}
		return string(util.UnescapePunctuations(node.Value(source)))
	case *ast.CodeSpan:
		if styledText := Cyan.FormatLine(inner); styledText != inner {
			return styledText
		}
		return "`" + inner + "`"
	case *ast.Emphasis:
		if node.Level == 1 && followsDigit(node, source) { // without the asterisks, 2*3*4 would be displayed as 234
			return "*" + inner + "*"
		}
		if node.Level == 1 {
			return Italic.FormatLine(inner)
		}
		return Bold.FormatLine(inner)
	case *ast.Link:
		return formatLink(inner, string(node.Destination))
	case *ast.Image:
		return formatLink(inner, string(node.Destination))
	}
	return inner
}

func followsDigit(node ast.Node, source []byte) bool {
	before, isText := node.PreviousSibling().(*ast.Text)
	if !isText {
		return false
	}
	last, _ := utf8.DecodeLastRune(before.Value(source))
	return unicode.IsDigit(last)
}

// formatLink always includes address, so that label cannot hide the destination.
func formatLink(label, address string) string {
	if label == address || label == "" {
		return Underline.FormatLine(address)
	}
	return label + " (" + Underline.FormatLine(address) + ")"
}
