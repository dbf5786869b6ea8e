package cmdexe

import (
	"errors"
	"strings"
)

type kind uint8

const (
	simple   kind = iota // text is the command without its redirects
	sequence             // kids run one after another
	chain                // kids joined by && or, if text says so, also by ||
	pipeline
	ifElse // text is the condition; kids are the branches
	forIn  // text is what stands between "for" and "in"; the kid is the body
)

// node is one construct. Its texts are as typed: quotes, carets and variables are still in them.
type node struct {
	kind      kind
	text      string
	set       string // forIn: what stands in the parentheses; ifElse: the path after "exist"
	kids      []*node
	redirects []redirect
}

type redirect struct{ op, target string }

var errTooDeep = errors.New("nested too deeply")

// parser stops at its first error by jumping to the end of the source.
type parser struct {
	src            string
	at             int
	remainingDepth int // levels of nesting left
	blocks         int // open parentheses; outside them ")" is an ordinary character
	err            error
}

// parse returns a node for each line. A block in parentheses belongs to the line on which it starts.
func parse(code string, maxDepth int) ([]*node, error) {
	p := &parser{src: strings.ReplaceAll(code, "\r", ""), remainingDepth: maxDepth}
	lines := p.lines()
	return lines, p.err
}

// What cmd skips between the words of its own commands.
const delimiters = " \t,;=\v\f"

func (p *parser) rest() string { return p.src[p.at:] }

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.at = len(p.src)
}

func (p *parser) skip(set string) { p.at = len(p.src) - len(strings.TrimLeft(p.rest(), set)) }

func (p *parser) accept(text string) bool {
	ok := strings.HasPrefix(p.rest(), text)
	if ok {
		p.at += len(text)
	}
	return ok
}

func (p *parser) closes() bool { return p.blocks > 0 && strings.HasPrefix(p.rest(), ")") }

func (p *parser) lines() []*node {
	var lines []*node
	for p.skip(delimiters + "\n"); p.rest() != "" && !p.closes(); p.skip(delimiters + "\n") {
		lines = append(lines, p.joined(sequence))
	}
	return lines
}

// joined parses operators from the loosest, "&", to the tightest, "|".
func (p *parser) joined(k kind) *node {
	n := &node{kind: k}
	for more := true; more; {
		if k == pipeline {
			n.kids = append(n.kids, p.command())
		} else {
			n.kids = append(n.kids, p.joined(k+1))
		}
		p.skip(delimiters)
		switch k {
		case sequence:
			more = p.accept("&")
		case chain:
			if more = p.accept("||"); more {
				n.text = "||"
			}
			more = more || p.accept("&&")
		default:
			more = !strings.HasPrefix(p.rest(), "||") && p.accept("|")
		}
	}
	if len(n.kids) == 1 {
		return n.kids[0]
	}
	return n
}

func (p *parser) command() *node {
	defer func() { p.remainingDepth++ }()
	if p.remainingDepth--; p.remainingDepth < 0 {
		p.stop(errTooDeep)
	}
	n := &node{}
	for p.skip(delimiters + "@"); p.redirect(n); {
		p.skip(delimiters + "@")
	}
	switch {
	case p.accept("("):
		p.block(n)
	case p.keyword("rem"), p.accept(":"): // a remark or a label; what follows "&" is read anyway
		p.until("")
		if p.closes() {
			p.stop(errors.New("a remark holds the end of a block"))
		}
	case p.keyword("if"):
		p.ifElse(n)
	case p.keyword("for"):
		p.forIn(n)
	default:
		var text strings.Builder
		for more := true; more; more = p.redirect(n) {
			text.WriteString(p.until("<>"))
		}
		n.text = text.String()
	}
	return n
}

func (p *parser) block(n *node) {
	p.blocks++
	n.kind, n.kids = sequence, p.lines()
	if p.blocks--; !p.accept(")") {
		p.stop(errors.New(`expected ")"`))
	}
	for p.skip(delimiters); p.redirect(n); {
		p.skip(delimiters)
	}
}

// until takes text up to an operator or one of the stops, unless that is quoted or escaped.
func (p *parser) until(stops string) string {
	start, quoted := p.at, false
	for ; p.at < len(p.src); p.at++ {
		switch c := p.src[p.at]; {
		case c == '\n':
			return p.src[start:p.at]
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '^':
			if p.accept("^\n") { // the next line's first character is escaped too
				p.at--
			}
			p.at = min(p.at+1, len(p.src)-1)
		case c == '&', c == '|', p.closes(), strings.IndexByte(stops, c) >= 0,
			stops != "" && p.at > start && p.src[p.at-1] == ' ' && p.numberedRedirect():
			return p.src[start:p.at]
		}
	}
	return p.src[start:]
}

func (p *parser) numberedRedirect() bool {
	rest := p.rest()
	return len(rest) > 1 && rest[0] >= '0' && rest[0] <= '9' && (rest[1] == '>' || rest[1] == '<')
}

func (p *parser) word() string {
	p.skip(delimiters)
	return p.until(delimiters + "<>")
}

func (p *parser) keyword(word string) bool {
	rest := p.rest()
	if len(rest) <= len(word) || !strings.EqualFold(rest[:len(word)], word) || !strings.Contains(delimiters+"(/", rest[len(word):len(word)+1]) {
		return false
	}
	p.at += len(word)
	return true
}

func (p *parser) redirect(n *node) bool {
	start := p.at
	if p.numberedRedirect() {
		p.at++
	}
	if !p.accept(">>") && !p.accept(">") && !p.accept("<") {
		return false
	}
	op := p.src[start:p.at]
	if p.accept("&") {
		p.skip("0123456789")
		return true
	}
	target := p.word()
	if target == "" {
		p.stop(errors.New("expected a file after " + op))
		return false
	}
	n.redirects = append(n.redirects, redirect{op, target})
	return true
}

func (p *parser) ifElse(n *node) {
	start := p.at
	first := p.word()
	for strings.EqualFold(first, "/i") || strings.EqualFold(first, "not") {
		first = p.word()
	}
	n.kind = ifElse
	switch strings.ToLower(first) {
	case "exist":
		n.set = p.word()
	case "defined", "errorlevel", "cmdextversion":
		p.word()
	default:
		if p.skip(" \t"); !p.accept("==") && !strings.Contains(" equ neq lss leq gtr geq ", " "+strings.ToLower(p.word())+" ") {
			p.stop(errors.New(`expected a comparison after "if"`))
		}
		p.word()
	}
	n.text = p.src[start:p.at]
	n.kids = append(n.kids, p.joined(sequence))
	if p.keyword("else") {
		n.kids = append(n.kids, p.joined(sequence))
	}
}

func (p *parser) forIn(n *node) {
	start := p.at
	for p.skip(delimiters); !p.keyword("in"); p.skip(delimiters) {
		if p.word() == "" {
			p.stop(errors.New(`expected "in" after "for"`))
			return
		}
		n.text = p.src[start:p.at]
	}
	p.skip(delimiters)
	opened := p.accept("(")
	p.blocks++
	start = p.at
	for p.until(""); p.accept("\n"); {
		p.until("")
	}
	n.kind, n.set = forIn, p.src[start:p.at]
	p.blocks--
	closed := p.accept(")")
	if p.skip(delimiters); !opened || !closed || !p.keyword("do") {
		p.stop(errors.New(`expected "(...) do" after "in"`))
	}
	n.kids = append(n.kids, p.joined(sequence))
}

// unescape removes the carets outside quotes.
func unescape(text string) string {
	if !strings.Contains(text, "^") {
		return text
	}
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		if text[i] == '^' && !quoted {
			if i++; strings.HasPrefix(text[min(i, len(text)):], "\n") {
				i++
			}
		} else if text[i] == '"' {
			quoted = !quoted
		}
		if i < len(text) {
			b.WriteByte(text[i])
		}
	}
	return b.String()
}

// fields splits the arguments of cmd's own commands, which know no escapes, and drops the quotes.
func fields(text string) []string {
	var all []string
	var b strings.Builder
	quoted, started := false, false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text), !quoted && strings.IndexByte(delimiters+"\n", text[i]) >= 0:
			if started {
				all = append(all, b.String())
			}
			b.Reset()
			started = false
			continue
		case text[i] == '"':
			quoted = !quoted
		default:
			b.WriteByte(text[i])
		}
		started = true
	}
	return all
}
