package syntax

import (
	"strings"
	"unicode"
)

func (p *parser) statements(closer rune) *Node {
	block := node(Block, "")
	for {
		for p.skipLines(); p.accept(";"); {
			p.skipLines()
		}
		if c := p.peek(); c == closer || c == eof {
			if closer != eof {
				p.expect(string(closer))
			}
			return block
		}
		block.add(p.statement())
	}
}

func (p *parser) block() *Node {
	p.expect("{")
	return p.statements('}')
}

// keyword takes the next word, on this line or a later one, if it is one of these.
func (p *parser) keyword(words ...string) string {
	start := p.at
	p.skipLines()
	if word := strings.ToLower(p.while(unicode.IsLetter)); endsWord(p.peek()) && equalsAny(word, words...) {
		return word
	}
	if p.err == nil {
		p.at = start
	}
	return ""
}

func (p *parser) scriptBody(closer rune) *Node {
	script := node(Script, "")
	for p.keyword("using") != "" {
		if p.keyword("namespace") == "" {
			return p.fail(`"namespace"`)
		}
		p.skip()
		p.bareWord()
		p.accept(";")
	}
	if p.skipLines(); p.seesFolded("[cmdletbinding(") {
		script.add(node(Param, "", nil, p.typeName()))
	}
	if p.keyword("param") != "" {
		p.parameters(script)
	}
	script.add(p.statements(closer))
	return script
}

func (p *parser) seesFolded(text string) bool {
	return p.peek() == rune(text[0]) && strings.EqualFold(string(p.src[p.at:min(p.at+len(text), len(p.src))]), text)
}

func (p *parser) parameters(script *Node) {
	p.expect("(")
	for p.skipLines(); p.err == nil && !p.accept(")"); p.skipLines() {
		param := node(Param, "", nil)
		for ; p.peek() == '['; p.skipLines() {
			param.add(p.typeName())
		}
		if p.peek() != '$' {
			p.fail("a parameter")
			return
		}
		param.Text = p.variable().Text
		if p.skipLines(); p.accept("=") {
			param.Kids[0] = p.expression(false)
		}
		script.add(param)
		p.skipLines()
		p.accept(",")
	}
}

func (p *parser) statement() *Node {
	p.nest()
	defer p.unnest()
	if p.skipLines(); p.peek() == ':' && isNamePart(p.ahead(1)) { // a loop's label
		start := p.at
		p.at++
		p.while(isNamePart)
		if word := p.keyword("for", "foreach", "while", "do", "switch"); word != "" {
			return p.compound(word)
		}
		p.at = start
	}
	word := p.keyword("if", "for", "foreach", "while", "do", "switch", "try", "trap", "function", "filter", "begin", "process", "end",
		"return", "throw", "exit", "break", "continue", "class", "enum", "using", "data", "workflow", "configuration", "dynamicparam", "clean")
	if word != "" {
		return p.compound(word)
	}
	return p.chain()
}

func (p *parser) compound(keyword string) *Node {
	switch keyword {
	case "if":
		n := node(If, "", p.condition(), p.block())
		for p.keyword("elseif") != "" {
			n.add(p.condition(), p.block())
		}
		if p.keyword("else") != "" {
			n.add(p.block())
		}
		return n
	case "for":
		header := p.condition()
		return node(Loop, keyword, header, p.block())
	case "while":
		return node(Loop, keyword, p.condition(), p.block())
	case "do":
		body := p.block()
		if p.keyword("while", "until") == "" {
			return p.fail(`"while" or "until"`)
		}
		return node(Loop, keyword, body, p.condition())
	case "foreach":
		return p.forEach()
	case "switch":
		return p.switchStatement()
	case "try":
		n := node(Try, keyword, p.block())
		for p.keyword("catch", "finally") != "" {
			n.add(p.handler())
		}
		return n
	case "trap":
		return node(Script, "", p.handler()) // it may run at any point, like a block that is handed on
	case "function", "filter":
		return p.function()
	case "begin", "end":
		return p.block()
	case "process":
		return node(Loop, keyword, p.block())
	case "return", "throw", "exit", "break", "continue":
		n := node(Jump, keyword)
		if p.skip(); p.endsCommand() {
			return n
		}
		if keyword == "break" || keyword == "continue" {
			n.add(p.argument())
		} else {
			n.add(p.chain())
		}
		return n
	}
	return p.fail("a plain command, not " + keyword + ",")
}

func (p *parser) condition() *Node {
	p.expect("(")
	return p.statements(')')
}

func (p *parser) handler() *Node {
	for p.skipLines(); p.peek() == '['; p.skipLines() {
		p.typeName()
		p.skipLines()
		p.accept(",")
	}
	return p.block()
}

func (p *parser) forEach() *Node {
	p.expect("(")
	if p.skipLines(); p.peek() != '$' {
		return p.fail("a variable")
	}
	name := p.variable().Text
	if p.skipLines(); !strings.EqualFold(p.while(unicode.IsLetter), "in") {
		return p.fail(`"in"`)
	}
	return node(ForEach, name, p.statements(')'), p.block())
}

func (p *parser) switchStatement() *Node {
	n := node(Switch, "")
	for p.skipLines(); p.accept("-"); p.skipLines() {
		if option := strings.ToLower(p.while(unicode.IsLetter)); strings.HasPrefix("file", option) {
			p.skipLines()
			n = node(Switch, "file", p.argument())
		}
	}
	if n.Text == "" {
		n.add(p.condition())
	}
	p.expect("{")
	for p.skipLines(); p.err == nil && !p.accept("}"); p.skipLines() {
		if !p.accept(";") {
			n.add(p.argument(), p.block())
		}
	}
	return n
}

func (p *parser) function() *Node {
	p.skipLines()
	name := p.bareWord()
	header := node(Script, "")
	if p.skipLines(); p.peek() == '(' {
		p.parameters(header)
	}
	p.expect("{")
	header.add(p.scriptBody('}').Kids...)
	return node(Function, name.Text, header)
}

func (p *parser) chain() *Node {
	chain := node(Chain, "", p.pipeline())
	for p.skip(); p.acceptAny("&&", "||") != ""; p.skip() {
		p.skipLines()
		chain.add(p.pipeline())
	}
	if p.accept("&") {
		return node(Pipeline, "&", chain)
	}
	if !p.endsCommand() {
		return p.fail("the end of the statement")
	}
	if len(chain.Kids) == 1 {
		return chain.Kids[0]
	}
	return chain
}

func (p *parser) pipeline() *Node {
	var first *Node
	if p.startsExpression() {
		first = p.expression(true)
		p.skip()
		if op := p.acceptAny("=", "+=", "-=", "*=", "/=", "%=", "??="); op != "" {
			return node(Assign, op, first, p.statement())
		}
		var redirects []*Node
		for redirect := p.redirect(); redirect != nil; redirect = p.redirect() {
			redirects = append(redirects, redirect)
			p.skip()
		}
		first = redirected(first, redirects)
	} else {
		first = p.command()
	}
	n := node(Pipeline, "", first)
	for p.acceptPipe() {
		if p.skipLines(); p.startsExpression() {
			return p.fail("a command")
		}
		n.add(p.command())
	}
	if len(n.Kids) == 1 {
		return first
	}
	return n
}

// acceptPipe also finds a pipe at the start of the next line.
func (p *parser) acceptPipe() bool {
	start := p.at
	if p.skipLines(); !p.sees("||") && p.accept("|") {
		return true
	}
	if p.err == nil {
		p.at = start
	}
	return false
}

func (p *parser) startsExpression() bool {
	start := p.at
	isNumber := p.number() != nil
	p.at = start
	return isNumber || oneOf(p.peek(), `$(@[{'"-+!,`)
}
