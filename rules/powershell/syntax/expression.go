package syntax

import (
	"strings"
	"unicode"
)

// The levels at which binary operators bind, loosest first.
const (
	ternary = iota + 1
	logical
	bitwise
	comparison
	coalescing
	additive
	multiplicative
	format
	span
)

// expression parses operands and operators. In a method's arguments commas do not make a list.
func (p *parser) expression(commas bool) *Node { return p.binary(ternary, commas) }

// binary keeps the operators of one chain side by side, so that a long chain is not a deep tree.
func (p *parser) binary(lowest int, commas bool) *Node {
	left := p.list(commas)
	chain := node(Binary, "", left)
	for {
		p.skip()
		start := p.at
		op, level := p.operator()
		if level < lowest {
			p.at = start
			break
		}
		if level == ternary {
			chain.add(node(Operator, op, p.choices(commas)))
		} else {
			chain.add(node(Operator, op, p.binary(level+1, commas)))
		}
	}
	if len(chain.Kids) == 1 {
		return left
	}
	return chain
}

func (p *parser) choices(commas bool) *Node {
	p.nest()
	defer p.unnest()
	first := p.expression(commas)
	p.expect(":")
	return node(List, "", first, p.expression(commas))
}

// operator returns a level of 0 if none comes next. It drops the prefix that only sets case sensitivity.
func (p *parser) operator() (string, int) {
	switch c, next := p.peek(), p.ahead(1); {
	case c == '-' && unicode.IsLetter(next):
		p.at++
		return namedOperator(strings.ToLower(p.while(unicode.IsLetter)))
	case next == '=' || p.sees("??=") || c == '*' && next == '>':
	case p.accept(".."):
		return "..", span
	case p.accept("??"):
		return "??", coalescing
	case p.accept("?"):
		return "?", ternary
	case oneOf(c, "+-"):
		p.at++
		return string(c), additive
	case oneOf(c, "*/%"):
		p.at++
		return string(c), multiplicative
	}
	return "", 0
}

func namedOperator(name string) (string, int) {
	switch name {
	case "and", "or", "xor":
		return name, logical
	case "band", "bor", "bxor":
		return name, bitwise
	case "f":
		return name, format
	case "is", "isnot", "as", "join", "shl", "shr":
		return name, comparison
	}
	for _, plain := range [...]string{name, strings.TrimPrefix(name, "c"), strings.TrimPrefix(name, "i")} {
		if equalsAny(plain, "eq", "ne", "gt", "ge", "lt", "le", "like", "notlike", "match", "notmatch", "replace", "contains", "notcontains", "in", "notin", "split") {
			return plain, comparison
		}
	}
	return "", 0
}

func (p *parser) list(commas bool) *Node {
	first := p.unary()
	if p.skip(); !commas || p.peek() != ',' {
		return first
	}
	list := node(List, "", first)
	for ; p.accept(","); p.skip() {
		list.add(p.unary())
	}
	return list
}

func (p *parser) unary() *Node {
	p.skipLines()
	if p.peek() == '[' {
		return p.typed()
	}
	op := p.acceptAny("++", "--", "+", "-", "!", ",")
	if op == "" {
		operand := p.access(p.primary())
		if p.skip(); p.acceptAny("++", "--") != "" {
			return node(Unary, "++", operand)
		}
		return operand
	}
	if op == "-" && unicode.IsLetter(p.peek()) {
		if op = strings.ToLower(p.while(unicode.IsLetter)); !equalsAny(op, "not", "bnot", "join", "split") {
			return p.fail("an operand")
		}
	}
	p.nest()
	defer p.unnest()
	return node(Unary, op, p.unary())
}

// typed parses a cast, or a type that stands for itself.
func (p *parser) typed() *Node {
	name := p.typeName()
	if p.sees("::") || p.peek() == '.' {
		return p.access(name)
	}
	p.skip()
	if c := p.peek(); !oneOf(c, `$(@[{'"!`) && !isDigit(c) && (c != '-' || !isDigit(p.ahead(1))) {
		return name
	}
	p.nest()
	defer p.unnest()
	return node(Cast, "", name, p.unary())
}

func (p *parser) typeName() *Node {
	p.at++
	open := 0
	name := p.while(func(c rune) bool {
		switch c {
		case '[':
			open++
		case ']':
			open--
		}
		return open >= 0 && (isNamePart(c) || oneOf(c, "[].,+` "))
	})
	n := node(Type, strings.TrimSpace(name))
	if p.accept("(") {
		p.nest()
		defer p.unnest()
		for p.skipLines(); p.err == nil && !p.accept(")"); p.skipLines() {
			if unicode.IsLetter(p.peek()) {
				p.while(isNamePart)
			} else if p.acceptAny("=", ",") == "" {
				n.add(p.expression(false))
			}
		}
	}
	p.expect("]")
	return n
}

func (p *parser) primary() *Node {
	switch c, next := p.peek(), p.ahead(1); {
	case c == '(', oneOf(c, "$@") && next == '(':
		return p.group()
	case c == '$' && startsVariable(next):
		return p.variable()
	case c == '"' || c == '\'':
		var t text
		p.quotedTo(&t)
		return t.node(Literal)
	case c == '@' && oneOf(next, `'"`):
		return p.hereString()
	case p.accept("@{"):
		return p.table()
	case p.accept("{"):
		p.nest()
		defer p.unnest()
		return p.scriptBody('}')
	}
	if number := p.number(); number != nil {
		return number
	}
	return p.fail("a value")
}

func (p *parser) group() *Node {
	opening := p.acceptAny("(", "$(", "@(")
	return node(Group, opening, p.statements(')').Kids...)
}

func (p *parser) table() *Node {
	p.nest()
	defer p.unnest()
	n := node(Table, "")
	for p.skipLines(); p.err == nil && !p.accept("}"); p.skipLines() {
		if p.accept(";") {
			continue
		}
		if c := p.peek(); unicode.IsLetter(c) || c == '_' {
			n.add(node(Literal, p.while(isNamePart)))
		} else {
			n.add(p.unary())
		}
		p.expect("=")
		n.add(p.statement())
	}
	return n
}

// access parses the members, calls and subscripts that follow an operand with no space between.
func (p *parser) access(operand *Node) *Node {
	n := node(Access, "", operand)
	for p.err == nil {
		if p.acceptAny("[", "?[") != "" {
			p.nest()
			n.add(node(Index, "", p.expression(true)))
			p.unnest()
			p.expect("]")
		} else if member := p.member(); member != nil {
			n.add(member)
		} else {
			break
		}
	}
	if len(n.Kids) == 1 {
		return operand
	}
	return n
}

func (p *parser) member() *Node {
	start := p.at
	op := p.acceptAny("::", "?.", ".")
	if op == "" {
		return nil
	}
	p.nest()
	defer p.unnest()
	n := node(Member, strings.TrimPrefix(op, "?"))
	switch c := p.peek(); {
	case isNamePart(c):
		n.add(node(Literal, p.while(isNamePart)))
	case oneOf(c, `$('"`):
		n.add(p.primary())
	case p.err == nil:
		p.at = start
		return nil
	}
	switch {
	case p.peek() == '{':
		n.Kind = Method
		n.add(p.primary())
	case p.accept("("):
		n.Kind = Method
		for p.skipLines(); p.err == nil && !p.accept(")"); p.skipLines() {
			if len(n.Kids) > 1 {
				p.expect(",")
			}
			n.add(p.expression(false))
		}
	}
	return n
}
