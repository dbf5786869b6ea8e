package markdown

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// containerCharacters make up the indentation and the markers of quotations and lists.
const containerCharacters = " \t>-+*.)0123456789"

// textRange is a range of byte offsets. For fenced code, contentEnd is where the closing line starts.
type textRange struct{ start, end, contentEnd int }

// structure holds what CommonMark and Obsidian's two parsers, for reading and for editing, agree on.
// Text on which they could disagree is never reported as code.
type structure struct {
	text           string
	fencedCode     []textRange // from after the first character of the opening fence to the end of the closing fence
	indentedCode   []textRange
	paragraphs     []textRange // also headings
	htmlBlocks     []textRange
	htmlLines      []textRange         // what another parser may take for HTML blocks
	codeSpans      map[int][]textRange // by the start of the paragraph, computed on demand
	firstDollar    int
	ambiguousMath  int // the offset from which a $$ formula may be open
	ambiguousFence int // the offset of the first fence on which parsers could disagree
	definesMacros  func() bool
}

var getBlockParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
})

// maxQuoteDepth bounds the parser's time, which is quadratic in the depth.
const maxQuoteDepth = 100

// parseBlocks returns a note that exceeds maxQuoteDepth as one HTML block, in which nothing is exempt.
func parseBlocks(note string) ast.Node {
	for line := range strings.Lines(note) {
		if len(line) > maxQuoteDepth && strings.Count(line[:len(line)-len(strings.TrimLeft(line, containerCharacters))], ">") > maxQuoteDepth {
			document, block := ast.NewDocument(), ast.NewHTMLBlock(ast.HTMLBlockType1)
			block.Lines().Append(text.NewSegment(0, len(note)))
			document.AppendChild(document, block)
			return document
		}
	}
	return getBlockParser().Parse(text.NewReader([]byte(note)))
}

// normalizeLineEnds replaces carriage returns and a byte order mark without changing any offset.
func normalizeLineEnds(note string) string {
	if strings.Contains(note, "\r") {
		note = strings.ReplaceAll(note, "\n\r", "\n\n") // an empty line stays empty
		note = strings.ReplaceAll(strings.ReplaceAll(note, "\r\n", " \n"), "\r", "\n")
	}
	if rest, hasMark := strings.CutPrefix(note, "\ufeff"); hasMark {
		return "\n\n\n" + rest
	}
	return note
}

func parseStructure(note string) *structure {
	note = normalizeLineEnds(note)
	s := &structure{
		text: note, codeSpans: map[int][]textRange{}, firstDollar: findFrom(note, "$", 0), ambiguousMath: len(note), ambiguousFence: len(note),
		definesMacros: sync.OnceValue(func() bool { return getMacroDefinition().MatchString(note) }),
	}
	var fences []*ast.FencedCodeBlock
	var fenceContents []textRange
	_ = ast.Walk(parseBlocks(note), func(node ast.Node, isEntering bool) (ast.WalkStatus, error) { // the callback never fails
		if fence, isFence := node.(*ast.FencedCodeBlock); isFence && isEntering {
			fences = append(fences, fence)
			if lines := fence.Lines(); lines.Len() > 0 {
				fenceContents = append(fenceContents, textRange{start: lines.At(0).Start, end: lines.At(lines.Len() - 1).Stop})
			}
		} else if isEntering && node.Type() == ast.TypeBlock {
			s.addBlock(node)
		}
		return ast.WalkContinue, nil
	})
	s.addHTMLLines(fenceContents)
	s.addFences(fences)
	if len(s.fencedCode) < len(fences) { // the content of a fence may be HTML
		s.ambiguousFence = fences[len(s.fencedCode)].Pos()
		s.htmlLines = nil
		s.addHTMLLines(s.fencedCode)
	}
	return s
}

func (s *structure) addBlock(node ast.Node) {
	lines := node.Lines()
	if lines.Len() == 0 {
		return
	}
	block := textRange{start: lines.At(0).Start, end: lines.At(lines.Len() - 1).Stop}
	switch node := node.(type) {
	case *ast.HTMLBlock:
		s.htmlBlocks = append(s.htmlBlocks, textRange{start: block.start, end: max(block.end, node.ClosureLine.Stop)})
	case *ast.CodeBlock:
		// After a list or a footnote, parsers disagree on whether indented text continues it.
		previous := node.PreviousSibling()
		if node.Parent().Kind() == ast.KindDocument && (previous == nil || previous.Kind() == ast.KindParagraph &&
			s.isPlainParagraph(s.paragraphs[len(s.paragraphs)-1]) && strings.HasSuffix(s.text[:findLineStart(s.text, block.start)], "\n\n")) &&
			!getMixedIndent().MatchString(s.text[findLineStart(s.text, block.start):block.end]) {
			s.indentedCode = append(s.indentedCode, block)
		}
	case *ast.Heading:
		s.paragraphs = append(s.paragraphs, block)
	default:
		if s.mayContinueParagraph(block.start) {
			s.paragraphs[len(s.paragraphs)-1].end = block.end
		} else {
			s.paragraphs = append(s.paragraphs, block)
		}
	}
}

var getMixedIndent = compileLazily(`(?m)^ {1,3}\t`)

// mayContinueParagraph reports whether no empty line, fence or marker separates offset from the last paragraph.
func (s *structure) mayContinueParagraph(offset int) bool {
	if len(s.paragraphs) == 0 || strings.Trim(s.text[findLineStart(s.text, offset):offset], " \t") != "" {
		return false
	}
	gap := s.text[min(s.paragraphs[len(s.paragraphs)-1].end, offset):offset]
	return !strings.Contains(gap, "\n\n") && !strings.Contains(gap, "```")
}

func (s *structure) isPlainParagraph(paragraph textRange) bool {
	return findLineStart(s.text, paragraph.start) == paragraph.start && !getBlockSyntax().MatchString(s.text[paragraph.start:paragraph.end])
}

// getBlockSyntax matches a line that Obsidian may parse as the start of a block where CommonMark does not.
var getBlockSyntax = compileLazily(`(?m)\[\^.*\]:|\$\$|%%|^\s*(?:[<>]|[-+*]\s|[-+*]$|\d+[.)])`)

// addFences accepts fences up to the first on which parsers could disagree. After that one, a closing fence
// may be an opening fence to another parser.
func (s *structure) addFences(fences []*ast.FencedCodeBlock) {
	propertiesEnd := findPropertiesEnd(s.text)
	isMathAmbiguous, isCommentAmbiguous, offset := false, false, 0
	for _, fence := range fences {
		lineStart := findLineStart(s.text, min(fence.Pos(), len(s.text)))
		block, isRegular := s.readFence(fence, lineStart)
		if !isRegular || lineStart < max(offset, propertiesEnd) {
			return
		}
		prose, code := s.text[offset:lineStart], s.text[lineStart:block.end]
		if !isMathAmbiguous && hasUnpairedDelimiter(prose, "$$") {
			isMathAmbiguous, s.ambiguousMath = true, offset
		}
		isCommentAmbiguous = isCommentAmbiguous || hasUnpairedDelimiter(prose, "%%")
		if containsFenceLine(prose) || endsInDefinition(prose) || s.mayBeHTMLBlock(lineStart) ||
			isMathAmbiguous && strings.Contains(code, "$$") || isCommentAmbiguous && strings.Contains(code, "%%") {
			return
		}
		s.fencedCode = append(s.fencedCode, block)
		offset = block.end
	}
}

// readFence checks that every line of a fenced block repeats the prefix of its opening line.
func (s *structure) readFence(fence *ast.FencedCodeBlock, lineStart int) (block textRange, isRegular bool) {
	start := len(s.text) - len(strings.TrimLeft(s.text[lineStart:], containerCharacters))
	if start == len(s.text) || s.text[start] != '`' && s.text[start] != '~' {
		return block, false
	}
	delimiter, prefix := s.text[start:skipRun(s.text, start)], getContinuation(s.text[lineStart:start])
	offset := findFrom(s.text, "\n", start) + 1
	for lineCount := 0; offset < len(s.text); lineCount++ {
		lineEnd := findFrom(s.text, "\n", offset)
		line := s.text[offset:lineEnd]
		content, hasPrefix := strings.CutPrefix(line, prefix)
		if !hasPrefix && strings.TrimRight(line, " \t") != strings.TrimRight(prefix, " \t") {
			return block, false
		}
		isClosing := strings.HasPrefix(strings.TrimSpace(content), delimiter) && strings.Trim(strings.TrimSpace(content), delimiter[:1]) == ""
		if isClosing || lineCount == fence.Lines().Len() {
			return textRange{start + 1, lineEnd, offset}, isClosing && lineCount == fence.Lines().Len() &&
				strings.Trim(strings.TrimRight(content, " "), delimiter[:1]) == ""
		}
		offset = lineEnd + 1
	}
	return textRange{start + 1, len(s.text), len(s.text)}, prefix == ""
}

// getContinuation returns the prefix of the lines that follow a line with prefix: its list markers become spaces.
func getContinuation(prefix string) string {
	return strings.Map(func(r rune) rune {
		if r != '>' && r != '\t' && strings.ContainsRune(containerCharacters, r) {
			return ' '
		}
		return r
	}, prefix)
}

var getFenceLine = compileLazily("(?m)(?:^|\\]:?|\\$\\$|%%)[\\s>+*.)\\d-]*(?:```[^`\n]*$|~~~)")

func containsFenceLine(prose string) bool {
	return (strings.Contains(prose, "```") || strings.Contains(prose, "~~~")) && getFenceLine().MatchString(prose)
}

var getOpenDefinition = compileLazily(`^\]:\s*(?:\S+\s+(?:"[^"]*|'[^']*|\([^)]*))?$`)

// endsInDefinition reports whether "[label]: destination" may be incomplete. Obsidian continues it across a fence.
func endsInDefinition(prose string) bool {
	if bracket := strings.LastIndexAny(prose, "[]"); bracket >= 0 && prose[bracket] == '[' && mayStartLine(prose, bracket) {
		return true
	}
	colon := strings.LastIndex(prose, "]:")
	return colon >= 0 && getOpenDefinition().MatchString(prose[colon:])
}

// hasUnpairedDelimiter reports whether a $$ formula or a %% comment may still be open after prose. A pair is either
// in one line, or has the same prefix at the start of its first line and ends its last line.
func hasUnpairedDelimiter(prose, delimiter string) bool {
	for start := findFrom(prose, delimiter, 0); start < len(prose); {
		end := findFrom(prose, delimiter, start+2)
		if end == len(prose) || skipRun(prose, start) != start+2 || skipRun(prose, end) != end+2 {
			return true
		}
		if strings.Contains(prose[start:end], "\n") {
			prefix, lastLine := prose[findLineStart(prose, start):start], prose[findLineStart(prose, end):findFrom(prose, "\n", end)]
			if strings.Trim(prefix, " >") != "" || !strings.HasSuffix(strings.TrimRight(lastLine, " "), delimiter) ||
				len(lastLine)-len(strings.TrimLeft(lastLine, " >")) != len(prefix) || !strings.HasPrefix(lastLine, prefix) {
				return true
			}
		}
		start = findFrom(prose, delimiter, end+2)
	}
	return false
}

// findPropertiesEnd returns the offset of the line that closes the note's properties, or 0 if it has none.
func findPropertiesEnd(note string) int {
	rest, hasProperties := strings.CutPrefix(strings.TrimLeft(note, "\n"), "---")
	if end := strings.Index(rest, "\n---"); hasProperties && end >= 0 {
		return len(note) - len(rest) + end + 1
	}
	return 0
}

func findLineStart(text string, offset int) int {
	return strings.LastIndexByte(text[:offset], '\n') + 1
}

// findRange returns the range that contains offset, or else the preceding one.
func findRange(ranges []textRange, offset int) (found textRange, isInside bool) {
	if index := sort.Search(len(ranges), func(i int) bool { return ranges[i].start > offset }); index > 0 {
		found = ranges[index-1]
	}
	return found, offset < found.end
}

func containsOffset(ranges []textRange, offset int) bool {
	_, isInside := findRange(ranges, offset)
	return isInside
}

// addHTMLLines adds the text from each line that starts with a tag to the next empty line.
func (s *structure) addHTMLLines(fenceContents []textRange) {
	for offset := findFrom(s.text, "<", 0); offset < len(s.text); offset = findFrom(s.text, "<", offset+1) {
		if mayStartLine(s.text, offset) && !containsOffset(fenceContents, offset) && getBlockTag().MatchString(s.text[offset:]) &&
			!getInlineMarkup().MatchString(s.text[offset:]) {
			emptyLine := strings.TrimRight(getContinuation(s.text[findLineStart(s.text, offset):offset]), " \t")
			end := findFrom(s.text, "\n", offset)
			for end < len(s.text) && !strings.HasPrefix(s.text[end:], "\n\n") && !strings.HasPrefix(s.text[end:], "\n"+emptyLine+"\n") {
				end = findFrom(s.text, "\n", end+1)
			}
			s.htmlLines = append(s.htmlLines, textRange{start: offset, end: end})
			offset = end
		}
	}
}

// A line that starts with an autolink, or with a formatting tag and more text, is a paragraph.
var (
	getBlockTag     = compileLazily(`^<(?:[!?]|/?[A-Za-z][A-Za-z0-9-]*(?:[\s/>]|$))`)
	getInlineMarkup = compileLazily(`^<(?:b|i|u|s|em|strong|kbd|mark|sub|sup)>\w`)
)

func (s *structure) mayBeHTMLBlock(offset int) bool {
	return containsOffset(s.htmlBlocks, offset) || containsOffset(s.htmlLines, offset)
}

// mayStartLine reports whether only the markers of quotations, lists, callouts and footnotes precede offset in its line.
func mayStartLine(text string, offset int) bool {
	prefix := strings.TrimRight(text[:offset], containerCharacters)
	return prefix == "" || slices.ContainsFunc([]string{"\n", "]:", "]", "$$", "%%"}, func(end string) bool { return strings.HasSuffix(prefix, end) })
}

func (s *structure) isFencedCode(offset int) bool { return containsOffset(s.fencedCode, offset) }

// isCode reports whether offset is in code. The first character of an opening delimiter is not.
func (s *structure) isCode(offset int) bool {
	if s.isFencedCode(offset) || offset < s.ambiguousFence && containsOffset(s.indentedCode, offset) {
		return true
	}
	paragraph, isInside := findRange(s.paragraphs, offset)
	if !isInside || s.mayBeHTMLBlock(offset) {
		return false
	}
	if offset > s.ambiguousFence && !strings.HasSuffix(s.text[:findLineStart(s.text, paragraph.start)], "\n\n") {
		return false // the paragraph may continue a block that starts earlier
	}
	spans, isCached := s.codeSpans[paragraph.start]
	if !isCached {
		spans = findCodeSpans(s.text[paragraph.start:paragraph.end])
		s.codeSpans[paragraph.start] = spans
	}
	return containsOffset(spans, offset-paragraph.start)
}

// mayBeFormula also covers code, if a formula can enclose it.
func (s *structure) mayBeFormula(offset int) bool {
	if s.isFencedCode(offset) {
		return offset > s.ambiguousMath
	}
	return offset > s.firstDollar
}

// continuesParagraph reports whether the line at offset cannot start an indented code block.
func (s *structure) continuesParagraph(offset int) bool {
	paragraph, isInside := findRange(s.paragraphs, offset)
	lineStart := findLineStart(s.text, offset)
	if !isInside || offset > s.ambiguousFence || lineStart <= paragraph.start || strings.Trim(s.text[lineStart:offset], " \t") != "" {
		return false
	}
	firstLine := findLineStart(s.text, paragraph.start)
	lineAbove := s.text[findLineStart(s.text, max(firstLine-1, 0)):firstLine]
	hasMarker := strings.Trim(s.text[firstLine:paragraph.start], " \t") != ""
	if strings.Contains(lineAbove, "|") || !hasMarker && getBlockSyntax().MatchString(lineAbove) {
		return false // the paragraph may belong to the preceding table or container
	}
	return !getBlockEnd().MatchString(s.text[findLineStart(s.text, lineStart-1) : lineStart-1])
}

// getBlockEnd matches a line that may end a block: an empty one, a quotation, a rule, a heading, a table row, a fence or a definition.
var getBlockEnd = compileLazily("^[\\s>=*_|:+.)\\d-]*(?:$|[#<>])|(?:\\$\\$|%%|\\||>)\\s*$|```|~~~|\\]:")
