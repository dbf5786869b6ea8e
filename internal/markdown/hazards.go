package markdown

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gryphon/internal/worddiff"
)

// wordJoiner is invisible, and no Markdown parser or plugin treats it as a space. It disables the token that it is in.
const wordJoiner = "\u2060"

type hazardKind int

const (
	activeCodeBlock hazardKind = iota
	remoteImage
	activeHTML
	inlineQuery
	templaterCommand
	activeFormula
)

const joinerChange = "disabled with an invisible character"

var hazardDescriptions = [...]struct{ singular, plural, change string }{
	activeCodeBlock:  {"a code block", "code blocks", "labelled “text”"},
	remoteImage:      {"a remote image", "remote images", "turned into a link"},
	activeHTML:       {"an HTML tag", "HTML tags", joinerChange},
	inlineQuery:      {"an inline query", "inline queries", joinerChange},
	templaterCommand: {"a Templater command", "Templater commands", joinerChange},
	activeFormula:    {"a formula command", "formula commands", joinerChange},
}

// hazardKey identifies a construct by the text that determines its effect, wherever it is in the note.
type hazardKey struct {
	kind   hazardKind
	source string
}

// hazard is a construct that would execute or load, with the edit that disables it.
type hazard struct {
	hazardKey
	fix worddiff.Edit
}

// compileLazily keeps the compilation of pattern out of the program's start.
func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// scanner finds hazards lexically, so that a difference between Markdown parsers cannot hide one. The parsed
// structure only exempts text that is code in every parser.
type scanner struct {
	*structure
	hazards     []hazard
	indexCache  map[string]int
	definitions map[string]string
}

// findHazards returns the hazards of note in the order of their fixes.
func findHazards(note string) []hazard {
	s := &scanner{structure: parseStructure(note), indexCache: map[string]int{}}
	for offset := 0; offset < len(s.text); offset++ {
		switch s.text[offset] {
		case '<':
			s.checkTemplater(offset, offset+1)
			s.checkHTMLTag(offset)
		case '&':
			if entity := s.text[offset:min(offset+32, len(s.text))]; strings.HasPrefix(html.UnescapeString(entity), "<") {
				s.checkTemplater(offset, offset+len(getLessThanEntity().FindString(entity)))
			}
		case '!':
			s.checkImage(offset)
		case '`', '~':
			end := skipRun(s.text, offset)
			s.checkFence(offset, end)
			s.checkCodeStart(offset, end)
			offset = end - 1
		case '=':
			s.checkIndentedQuery(offset)
		case ':':
			s.checkInlineField(offset)
		case '\\':
			s.checkFormulaCommand(offset)
		}
	}
	slices.SortStableFunc(s.hazards, func(a, b hazard) int { return a.fix.Start - b.fix.Start })
	return s.hazards
}

func (s *scanner) addHazard(kind hazardKind, source string, fix worddiff.Edit) {
	s.hazards = append(s.hazards, hazard{hazardKey{kind, source}, fix})
}

func insertJoiner(offset int) worddiff.Edit {
	return worddiff.Edit{Start: offset, End: offset, Text: wordJoiner}
}

// findNext returns the offset of the next substring, or the text's length. The cache keeps the scan linear, and
// requires that offset never decreases for a substring.
func (s *scanner) findNext(substring string, offset int) int {
	index, isCached := s.indexCache[substring]
	if !isCached || index < offset {
		index = findFrom(s.text, substring, offset)
		s.indexCache[substring] = index
	}
	return index
}

// maxSourceLength bounds the text that is examined for a construct whose end is not known.
const maxSourceLength = 2000

// getParagraphRest returns the text from offset to the next empty line, up to maxSourceLength bytes.
func (s *scanner) getParagraphRest(offset int) string {
	rest, _, _ := strings.Cut(s.text[offset:min(offset+maxSourceLength, len(s.text))], "\n\n")
	return rest
}

var (
	getLessThanEntity = compileLazily(`^&#?\w+;?`)
	getEncodedPercent = compileLazily(`^(?:\\?%|&percnt;|&#0*37|&#[xX]0*25)`)
)

// checkTemplater ignores code, as Templater does. Its dynamic commands are read from the rendered text, where
// entities and escapes are decoded.
func (s *scanner) checkTemplater(start, end int) {
	if end == len(s.text) || !strings.Contains(`%\&`, s.text[end:end+1]) || !getEncodedPercent().MatchString(s.text[end:]) {
		return
	}
	source := s.getParagraphRest(start)
	if strings.HasPrefix(s.text[start:], "<%") {
		// A nested command ends this one's source, and is compared by itself.
		source = s.text[start:min(s.findNext("%>", end+1), s.findNext("<%", end))]
		if s.findNext("%>", end+1) == len(s.text) {
			source = "<%" // the text after an unclosed command has no effect
		}
	} else if s.isCode(start) {
		return
	}
	s.addHazard(templaterCommand, source, insertJoiner(end))
}

func isQuerySpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '>' }

// startsWithQuery reports whether Dataview evaluates code. An operator such as == or => is not an expression.
func startsWithQuery(code string) bool {
	if expression, isQuery := strings.CutPrefix(code, "="); isQuery {
		return expression != "" && !strings.Contains("=>~`", expression[:1])
	}
	return strings.HasPrefix(code, "$=") && !strings.HasPrefix(code, "$=`")
}

// The inline commands of Meta Bind and React Components.
var inlineCommandPrefixes = []string{"INPUT[", "VIEW[", "BUTTON[", "jsx:", "jsx-"}

// checkCodeStart checks the code span or the code block that the delimiter text[start:end] may open.
func (s *scanner) checkCodeStart(start, end int) {
	delimiter := s.text[start:end]
	if delimiter[0] == '`' {
		code := strings.TrimLeftFunc(s.text[end:], isQuerySpace)
		isCommand := slices.ContainsFunc(inlineCommandPrefixes, func(prefix string) bool { return strings.HasPrefix(code, prefix) })
		if offset := len(s.text) - len(code); (isCommand || startsWithQuery(code)) && !s.isCode(start) {
			s.addHazard(inlineQuery, s.text[offset:findClosingRun(s.text, delimiter, offset)], insertJoiner(offset))
			return
		}
	}
	if len(delimiter) < 3 {
		return
	}
	// Dataview also evaluates a whole block that starts like an inline query.
	code := strings.TrimLeftFunc(s.text[s.findNext("\n", end):], isQuerySpace)
	if offset := len(s.text) - len(code); startsWithQuery(code) && !s.isCode(start) {
		s.addHazard(inlineQuery, s.text[offset:findFrom(s.text, delimiter, offset)], insertJoiner(offset))
	}
}

// checkIndentedQuery checks whether the equals sign at offset starts an indented code block.
func (s *scanner) checkIndentedQuery(offset int) {
	start := len(strings.TrimSuffix(s.text[:offset], "$"))
	textEnd := len(strings.TrimRightFunc(s.text[:start], func(r rune) bool { return r != '\n' && r != '>' && isQuerySpace(r) }))
	if indent := s.text[textEnd:start]; !strings.Contains(indent, "    ") && !strings.Contains(indent, "\t") || !startsWithQuery(s.text[start:]) {
		return
	}
	if mayStartLine(s.text, textEnd) && !s.isFencedCode(start) && !s.continuesParagraph(start) {
		s.addHazard(inlineQuery, s.getParagraphRest(start), insertJoiner(start))
	}
}

var getEncodedSyntax = compileLazily("!\\\\*\\[|\\\\`|&#|&(?:excl|grave|lbrack|lsqb|Diacritical)")

// checkInlineField checks Dataview's [key:: value], whose rendered value is rendered as Markdown a second time.
func (s *scanner) checkInlineField(offset int) {
	if !strings.HasPrefix(s.text[offset:], "::") || s.isFencedCode(offset) {
		return
	}
	key := s.text[max(offset-200, 0):offset]
	bracket := strings.LastIndexAny(key, "[(\n")
	if bracket < 0 || key[bracket] == '\n' {
		return
	}
	if value := s.getParagraphRest(offset); strings.ContainsAny(value, "\\&`") {
		if closing := strings.LastIndexAny(value, "])"); closing > 0 && getEncodedSyntax().MatchString(value[:closing]) {
			s.addHazard(inlineQuery, value[:closing], insertJoiner(offset+1))
		}
	}
}

// MathJax copies the arguments of these commands into CSS or into attributes. An argument without parentheses,
// escapes and macro parameters cannot name a URL.
var (
	styleCommands   = []string{"style", "bbox", "fcolorbox", "mmlToken", "unicode", "href"}
	getPlainCommand = compileLazily(`^(?:(?:style|unicode)\{[\w\s:;,.%-]*\}|bbox(?:\{|\[(?:[\w\s:;,.%-]|#[\da-fA-F]{3})*\])|` +
		`fcolorbox\{\w+\}\{\w+\}|href\{https?://)`)
	getMacroDefinition = compileLazily(`\\(?:[gex]?def|(?:re)?new(?:command|environment)|Declare)`)
)

func (s *scanner) checkFormulaCommand(offset int) {
	rest := s.text[offset+1:]
	name := rest[:len(rest)-len(strings.TrimLeftFunc(rest, isASCIILetter))]
	if !slices.Contains(styleCommands, name) || !s.mayBeFormula(offset) {
		return
	}
	if plain := getPlainCommand().FindString(rest); plain == "" || strings.Contains(plain, "#") && s.definesMacros() {
		source, _, _ := strings.Cut(s.getParagraphRest(offset), "$")
		s.addHazard(activeFormula, source, insertJoiner(offset+1))
	}
}

func isASCIILetter(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) }

func findFrom(text, substring string, offset int) int {
	if index := strings.Index(text[min(offset, len(text)):], substring); index >= 0 {
		return offset + index
	}
	return len(text)
}

// skipRun returns the end of the run of equal bytes that starts at offset.
func skipRun(text string, offset int) int {
	return len(text) - len(strings.TrimLeft(text[offset:], text[offset:offset+1]))
}

// findClosingRun returns the offset of the next backtick run that equals delimiter, or the length of text.
func findClosingRun(text, delimiter string, offset int) int {
	for {
		start := findFrom(text, delimiter, offset)
		if start == len(text) {
			return start
		}
		if offset = skipRun(text, start); offset-start == len(delimiter) {
			return start
		}
	}
}

// isEscaped reports whether an odd number of backslashes precedes offset.
func isEscaped(text string, offset int) bool {
	return (offset-len(strings.TrimRight(text[:offset], `\`)))%2 == 1
}
