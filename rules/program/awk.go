package program

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
)

var awkRows = []programSpec{{names: "awk gawk mawk nawk goawk", ordered: true, run: awk,
	options: "F|field-separator= v|assign= f|file|E|exec=!script e|source= i|include= l|load=!script W= " +
		"o|pretty-print?!unknown-target p|profile?!unknown-target d|dump-variables?!unknown-target D|debug?!script"}}

func awk(c *invocation) {
	files, sources := c.operands, c.values("e")
	if !c.hasAny("e f") && len(files) > 0 {
		sources, files = files[:1], files[1:]
	}
	inPlace := false
	for _, library := range c.texts("i") {
		if inPlace = ContainsField(library, "inplace inplace.awk"); !inPlace {
			c.flag(effect.Script)
		}
	}
	if option, _ := c.value("W"); strings.HasPrefix(option.Text, "e") {
		c.flag(effect.Script)
	}
	p := awkProgram{invocation: c, scanner: scanner{text: effect.Join(sources, "\n").Text}}
	p.tokenize()
	p.check()
	for _, file := range files {
		if name, _, assigns := strings.Cut(file.Text, "="); assigns && !strings.ContainsAny(name, "./ ") {
			continue
		}
		if c.apply("read", file); inPlace && !p.prints() {
			c.Empty(file)
		} else if inPlace {
			c.Write(file)
		}
	}
}

// awkProgram finds where a program starts commands or opens files.
type awkProgram struct {
	*invocation
	scanner
	opened []string // the token before each open parenthesis
	headed bool     // the last ")" ended the head of an if or a loop
	tokens []string // a string keeps its opening quote; a regular expression is just "/re/"
}

func (p *awkProgram) tokenize() {
	for p.skip(" \t"); !p.done(); p.skip(" \t") {
		start, char := p.at, p.peek()
		p.at++
		token := ""
		switch {
		case char == '#':
			p.upTo("\n")
			continue
		case char == '\\' && p.peek() == '\n':
			p.at++
			continue
		case char == '"':
			text, _ := p.until('"', false)
			token = `"` + text
		case char == '/' && p.expectsOperand():
			// Some awks end it at a "/" inside [...], and what follows would be code.
			if text, closed := p.until('/', true); !closed || strings.Contains(text, "system") && strings.Contains(text, "/") {
				p.Flag(effect.Unreadable, "an awk program")
			}
			token = "/re/"
		case isWordByte(char):
			for isWordByte(p.peek()) {
				p.at++
			}
		case strings.IndexByte("|&>+-", char) >= 0 && p.peek() == char, char == '>' && p.peek() == '=':
			p.at++
		}
		if token == "" {
			token = p.text[start:p.at]
		}
		if last := len(p.opened) - 1; token == "(" {
			p.opened = append(p.opened, p.token(len(p.tokens)-1))
		} else if token == ")" && last >= 0 {
			p.headed, p.opened = ContainsField(p.opened[last], "if while for"), p.opened[:last]
		}
		p.tokens = append(p.tokens, token)
	}
}

// expectsOperand tells the start of a regular expression from a division.
func (p *awkProgram) expectsOperand() bool {
	if len(p.tokens) == 0 {
		return true
	}
	last := p.tokens[len(p.tokens)-1]
	if isWordByte(last[0]) {
		return ContainsField(last, "print printf return in else do case")
	}
	return last == ")" && p.headed || last[0] != '"' && !ContainsField(last, ") ] ++ -- /re/") && !effect.IsPlaceholder(last[0])
}

func (p *awkProgram) token(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ";"
	}
	return p.tokens[i]
}

func (p *awkProgram) check() {
	printing, depth, reading := false, 0, false
	for i, token := range p.tokens {
		switch token {
		case "system", "@":
			p.flag(effect.InlineCode)
		case effect.Decoded:
			p.flag(effect.Encoded)
		case effect.AnyText:
			if p.MayHaveSideEffects = true; len(p.tokens) == 1 {
				p.Flag(effect.UnknownCode, "an awk program")
			}
		case "ENVIRON":
			p.Impure = true
		case "ARGV":
			if p.token(i+4) == "=" && p.token(i+5) != "=" || p.token(i+3) != "]" {
				p.Read(p.operandAt(i + 5))
			}
		case "print", "printf":
			printing, depth = true, 0
		case "getline":
			reading = true
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		case ";", "}", "{", "\n":
			if token != "\n" || !ContainsField(p.token(i-1), ", && ||") {
				printing, reading = false, false
			}
		case "<":
			if reading && (p.token(i-1) == "getline" || p.token(i-2) == "getline" || p.token(i-3) == "getline" && p.token(i-1) != ")" || p.token(i-1) == "]") {
				p.opens(p.operandAt(i+1), p.Read)
			}
		case ">", ">>":
			if printing && depth <= 0 {
				p.opens(p.operandAt(i+1), p.Write)
			}
		case "|":
			if command := p.operandAt(i + 1); printing && command.Known() {
				p.Stdin = effect.Stream{}
				p.apply("code", command)
			} else {
				p.flag(effect.InlineCode)
			}
		}
	}
}

func (p *awkProgram) opens(file word, do func(word)) {
	if strings.HasPrefix(file.Text, "/inet") {
		p.flag(effect.Network)
	}
	do(file)
}

// prints reports whether the program has any way to print: a print statement, or a pattern with no action.
func (p *awkProgram) prints() bool {
	depth := 0
	for i, token := range p.tokens {
		switch {
		case token == "{":
			depth++
		case token == "}":
			depth--
		case token == "print" || token == "printf":
			return true
		case depth == 0 && ContainsField(p.token(i+1), "; \n") && !ContainsField(token, "; \n") && (token != "0" || p.token(i-1) != ";"):
			return true
		}
	}
	return p.has("f")
}

// operandAt returns the value of the expression at a token, if it only joins strings, counters and variables set by -v.
func (p *awkProgram) operandAt(i int) word {
	const longest = 16
	var parts []word
	for end, open := i+longest, 0; !ContainsField(p.token(i), "; } \n >") && (p.token(i) != ")" || open > 0); i++ {
		switch token := p.token(i); {
		case i == end || token == "(" && len(parts) > 0:
			return effect.Unknown
		case token == "(":
			open++
		case token == ")":
			open--
		case token[0] == '"':
			parts = append(parts, word{Text: Unescape(token[1:])})
		default:
			parts = append(parts, p.variable(token))
		}
	}
	if len(parts) == 0 {
		return effect.Unknown
	}
	return effect.Concat(parts...)
}

func (p *awkProgram) variable(name string) word {
	if !isWordByte(name[0]) || !p.ConsumeSteps(len(p.tokens)/8) || slices.ContainsFunc(p.operands[min(1, len(p.operands)):], func(w word) bool {
		return strings.HasPrefix(w.Text, name+"=")
	}) {
		return effect.Unknown
	}
	counted := name == "NR" || name == "FNR"
	for i, token := range p.tokens {
		switch before, after := p.token(i-1), p.token(i+1); {
		case token != name:
		case after == "++" || before == "++":
			counted = true
		case after == "=" || after == "in" || after == "[" || before == "getline" || before == ",":
			return effect.Unknown
		}
	}
	for _, assignment := range slices.Backward(p.values("v")) {
		if value, ok := strings.CutPrefix(assignment.Text, name+"="); ok {
			return assignment.With(Unescape(value))
		}
	}
	if counted {
		return word{Text: effect.AnyFileName}
	}
	return effect.Unknown
}
