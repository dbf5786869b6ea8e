package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const eof = -1

// ahead returns a character as the language sees it: typographic quotes and
// dashes count as plain ones, and there is one kind of space and of line end.
func (p *parser) ahead(n int) rune {
	if p.at+n >= len(p.src) {
		return eof
	}
	switch c := p.src[p.at+n]; {
	case c == '\r':
		return '\n'
	case c == '\t', c == '\v', c == '\f', c == 0x85:
		return ' '
	case c < 0x80:
		return c
	case c >= '‘' && c <= '‛':
		return '\''
	case c >= '“' && c <= '„':
		return '"'
	case c >= '–' && c <= '―':
		return '-'
	case unicode.Is(unicode.Z, c):
		return ' '
	default:
		return c
	}
}

func (p *parser) peek() rune { return p.ahead(0) }

func (p *parser) sees(text string) bool {
	for i, c := range text {
		if p.ahead(i) != c {
			return false
		}
	}
	return true
}

func (p *parser) accept(text string) bool {
	if !p.sees(text) {
		return false
	}
	p.at += len(text)
	return true
}

// acceptAny returns the first of the texts that comes next, or "".
func (p *parser) acceptAny(texts ...string) string {
	for _, text := range texts {
		if p.accept(text) {
			return text
		}
	}
	return ""
}

func (p *parser) expect(text string) {
	if p.skipLines(); !p.accept(text) {
		p.fail(strconv.Quote(text))
	}
}

func (p *parser) while(ok func(rune) bool) string {
	start := p.at
	for c := p.peek(); c != eof && ok(c); c = p.peek() {
		p.at++
	}
	return string(p.src[start:p.at])
}

func oneOf(c rune, set string) bool { return c != eof && strings.ContainsRune(set, c) }

func isNamePart(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

func isDigit(c rune) bool { return c >= '0' && c <= '9' }

// endsWord reports whether a character ends a bare word.
func endsWord(c rune) bool { return c == eof || oneOf(c, " \n&(),;{|}") }

func (p *parser) acceptLineEnd() bool {
	if p.peek() != '\n' {
		return false
	}
	if p.at++; p.src[p.at-1] == '\r' && p.at < len(p.src) && p.src[p.at] == '\n' {
		p.at++
	}
	return true
}

// skip passes spaces, comments and escaped line ends.
func (p *parser) skip() {
	for {
		switch c := p.peek(); {
		case c == ' ':
			p.at++
		case c == '`' && oneOf(p.ahead(1), " \n"):
			if p.at++; !p.acceptLineEnd() {
				p.at++
			}
		case c == '#':
			p.while(func(c rune) bool { return c != '\n' })
		case c == '<' && p.accept("<#"):
			for !p.accept("#>") {
				if p.peek() == eof {
					p.fail(`"#>"`)
					return
				}
				p.at++
			}
		default:
			return
		}
	}
}

func (p *parser) skipLines() {
	for p.skip(); p.acceptLineEnd(); {
		p.skip()
	}
}

// text gathers the parts of a string or a bare word.
type text struct {
	parts   []*Node
	pending strings.Builder
}

func (t *text) flush() {
	if t.pending.Len() > 0 {
		t.parts = append(t.parts, node(Literal, t.pending.String()))
		t.pending.Reset()
	}
}

func (t *text) node(kind Kind) *Node {
	if t.parts == nil {
		return node(kind, t.pending.String())
	}
	if t.flush(); kind == Bare {
		return node(Template, "bare", t.parts...)
	}
	return node(Template, "", t.parts...)
}

func (p *parser) copyTo(t *text) {
	t.pending.WriteRune(p.src[p.at])
	p.at++
}

// expandTo takes one character, escape, variable or sub-expression.
func (p *parser) expandTo(t *text) {
	switch c := p.peek(); {
	case c == '`' && p.ahead(1) != eof:
		p.at++
		p.escapeTo(t)
	case p.sees("$("):
		t.flush()
		t.parts = append(t.parts, p.embedded())
	case c == '$' && startsVariable(p.ahead(1)):
		t.flush()
		t.parts = append(t.parts, p.variable())
	default:
		p.copyTo(t)
	}
}

// embedded parses $( ) inside a string. PowerShell finds its end by counting
// parentheses, quoted ones too, and rewrites doubled or escaped quotes in it;
// code on which that could differ from a plain parse is refused.
func (p *parser) embedded() *Node {
	start := p.at
	group := p.group()
	open := 0
	for i := start + 1; i < p.at && p.err == nil; i++ {
		switch p.src[i] {
		case '(':
			open++
		case ')':
			open--
		}
		if (open == 0) != (i == p.at-1) {
			p.at = start
			return p.fail("balanced parentheses")
		}
	}
	return group
}

// escapeTo leaves "`e" as the letter, which is how Windows PowerShell 5 reads it.
// The control characters below backspace all become U+0001, which the guard takes for unknown text.
func (p *parser) escapeTo(t *text) {
	if i := strings.IndexRune("0abfnrtv", p.src[p.at]); i >= 0 {
		t.pending.WriteByte("\x01\x01\b\f\n\r\t\v"[i])
		p.at++
	} else if p.accept("u{") {
		code, err := strconv.ParseInt(p.while(isNamePart), 16, 32)
		if err != nil || !p.accept("}") {
			p.fail("a character code")
		}
		if code < '\b' {
			code = 1
		}
		t.pending.WriteRune(rune(code))
	} else {
		p.copyTo(t)
	}
}

func (p *parser) quotedTo(t *text) {
	quote := p.peek()
	for p.at++; ; {
		switch c := p.peek(); {
		case c == eof:
			p.fail("a closing quote")
			return
		case c == quote:
			if p.at++; p.peek() != quote {
				return
			}
			p.copyTo(t)
		case quote == '"':
			p.expandTo(t)
		default:
			p.copyTo(t)
		}
	}
}

func (p *parser) hereString() *Node {
	quote := p.ahead(1)
	p.at += 2
	if p.while(func(c rune) bool { return c == ' ' }); p.peek() != '\n' {
		return p.fail("a line end after the start of a here-string")
	}
	var t text
	for first := true; p.peek() != eof; first = false {
		start := p.at
		switch {
		case p.acceptLineEnd():
			if p.accept(string(quote) + "@") {
				return t.node(Literal)
			}
			if !first {
				t.pending.WriteString(string(p.src[start:p.at]))
			}
		case quote == '"' && !p.sees("`\n"):
			p.expandTo(&t)
		case p.sees("`\n"+`"@`) && quote == '"':
			return p.fail("no escape before the end of a here-string")
		default:
			p.copyTo(&t)
		}
	}
	return p.fail("the end of a here-string")
}

func (p *parser) bareWord() *Node {
	var t text
	start := p.at
	for c := p.peek(); !endsWord(c); c = p.peek() {
		if c == '"' || c == '\'' {
			p.quotedTo(&t)
		} else {
			p.expandTo(&t)
		}
	}
	if p.at == start {
		return p.fail("a word")
	}
	return t.node(Bare)
}

func startsVariable(c rune) bool { return isNamePart(c) || oneOf(c, "{$?^:") }

// variable starts at its "$" or "@".
func (p *parser) variable() *Node {
	p.at++
	if name := p.acceptAny("$", "?", "^"); name != "" {
		return node(Variable, name)
	}
	if !p.accept("{") {
		return node(Variable, p.while(func(c rune) bool { return isNamePart(c) || c == '?' || c == ':' && p.ahead(1) != ':' }))
	}
	var t text
	for !p.accept("}") {
		switch {
		case p.peek() == eof:
			return p.fail(`"}"`)
		case p.peek() == '`':
			p.expandTo(&t)
		default:
			p.copyTo(&t)
		}
	}
	return t.node(Variable)
}

// number returns nil, and takes nothing, unless a whole number token comes next.
func (p *parser) number() *Node {
	start := p.at
	digits := p.while(isDigit)
	switch {
	case digits == "0" && oneOf(p.peek(), "xX"):
		p.at++
		p.while(func(c rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, c) })
	case p.peek() == '.' && p.ahead(1) != '.' && (digits != "" || isDigit(p.ahead(1))):
		p.at++
		p.while(isDigit)
	}
	if p.at > start && oneOf(p.peek(), "eE") && isDigit(p.ahead(1)) {
		p.at++
		p.while(isDigit)
	}
	if p.at > start {
		suffix := strings.ToLower(p.while(unicode.IsLetter))
		if c := p.peek(); equalsAny(suffix, "", "kb", "mb", "gb", "tb", "pb", "l", "d") && (endsWord(c) || oneOf(c, "!#%*+-./<=>]?:")) {
			return node(Number, string(p.src[start:p.at]))
		}
	}
	p.at = start
	return nil
}

func equalsAny(text string, list ...string) bool { return slices.Contains(list, text) }
