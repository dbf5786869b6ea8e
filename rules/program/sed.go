package program

import (
	"regexp"
	"slices"
	"strings"

	"gryphon/rules/effect"
)

var sedRows = []programSpec{{names: "sed", run: sed,
	options: "e|expression= f|file=!script i|in-place|I? n|quiet|silent E|r|regexp-extended l|line-length="}}

// sedScript is what a script does besides editing its input.
type sedScript struct {
	*invocation
	scanner
	commands      int
	prints        bool // it prints something even under -n
	dropsAll      bool
	copies        bool        // it writes its input to another file
	substitutions [][3]string // pattern, replacement and flags of each unconditional "s"
}

func sed(c *invocation) {
	files := c.operands
	// On BSD, -i takes its suffix as a separate argument.
	if suffix, ok := c.value("i"); ok && suffix.Text == "" && len(files) > 1 {
		if first := files[0].Text; first == "" || ContainsField(first, ".bak .orig .tmp .old .backup") {
			files = files[1:]
		}
	}
	scripts := c.values("e")
	if !c.hasAny("e f") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	script := sedScript{invocation: c, scanner: scanner{text: effect.Join(scripts, "\n").Text}}
	script.read()
	suffix, inPlace := c.value("i")
	if suffix.Text == "" && len(files) < len(c.operands)-1 || len(files) < len(c.operands) && c.hasAny("e f") {
		suffix = c.operands[0] // BSD's separate argument
	}
	blank := script.dropsAll && !script.prints || c.has("n") && !script.prints && !c.has("f")
	for _, file := range files {
		switch {
		case !inPlace || file.Text == "":
			c.apply("read", file)
		case blank:
			c.Empty(file)
		default:
			c.apply("edit", file)
			if strings.ContainsAny(suffix.Text, "/*"+effect.AnyText) { // the backup can land anywhere
				c.Write(suffix.With(strings.ReplaceAll(suffix.Text, "*", file.Base().Text)))
			} else if suffix.Text != "" {
				c.Write(effect.Concat(file, suffix))
			}
		}
		if inPlace && script.copies {
			c.Read(file)
		}
	}
	if blank && !inPlace {
		c.out = effect.Nothing()
	} else if len(files) == 0 && script.commands == len(script.substitutions) {
		c.out = script.edit()
	}
}

func (s *sedScript) read() {
	for s.skip(" \t\n;}"); !s.done(); s.skip(" \t\n;}") {
		start := s.at
		s.address()
		address := strings.ReplaceAll(s.text[start:min(s.at, len(s.text))], " ", "")
		always := address == "" || ContainsField(address, "1,$ 0,$ 1~1 /.*/ /./ /^/ /$/ /^.*$/")
		command := s.peek()
		s.at++
		s.commands++
		switch command {
		case 's':
			s.substitute(address == "")
		case 'y':
			delimiter := s.peek()
			s.at++
			s.until(delimiter, false)
			s.until(delimiter, false)
		case 'a', 'i', 'c':
			s.prints = true
			s.until('\n', false)
		case 'r', 'R':
			s.prints = true
			s.Read(s.file())
		case 'w', 'W':
			s.write()
		case '#':
			s.upTo("\n")
		case ':', 'b', 't', 'T', 'v':
			s.upTo(";\n")
		case 'q', 'Q', 'l', 'L':
			s.skip(" 0123456789")
			s.prints = s.prints || command == 'l'
			s.dropsAll = s.dropsAll || command == 'Q' && (address == "" || address == "1")
		case 'p', 'P', '=', 'F':
			s.prints = true
		case 'd':
			s.dropsAll = s.dropsAll || always && s.commands == 1
		case '{', 'D', 'g', 'G', 'h', 'H', 'n', 'N', 'x', 'z':
		case 'e':
			s.flag(effect.InlineCode)
			return
		default:
			if strings.ContainsAny(address, effect.AnyText+effect.Decoded) {
				s.Flag(effect.UnknownCode, "a sed script")
			} else {
				s.Flag(effect.Unreadable, "a sed script")
			}
			return
		}
	}
}

// address passes over the addresses before a command. An unknown value there is taken for a line number.
func (s *sedScript) address() {
	for {
		s.skip("0123456789$,~+! \tIM" + effect.AnyText + effect.AnyFileName)
		delimiter := s.peek()
		if delimiter != '/' && delimiter != '\\' {
			return
		}
		if s.at++; delimiter == '\\' {
			delimiter = s.peek()
			s.at++
		}
		s.until(delimiter, true)
	}
}

func (s *sedScript) substitute(always bool) {
	delimiter := s.peek()
	s.at++
	pattern, _ := s.until(delimiter, true)
	replacement, closed := s.until(delimiter, false)
	start := s.at
	s.skip("gpiImM0123456789 ")
	flags := s.text[start:s.at]
	s.prints = s.prints || strings.Contains(flags, "p")
	s.MayHaveSideEffects = s.MayHaveSideEffects || strings.Contains(pattern+replacement, effect.AnyText)
	switch {
	case !closed:
		s.Flag(effect.Unreadable, "a sed script")
	case s.peek() == 'e' || strings.Contains(pattern+replacement, effect.Decoded):
		s.flag(effect.InlineCode)
	case s.peek() == 'w':
		s.at++
		s.write()
	case always:
		s.dropsAll = s.dropsAll || replacement == "" && ContainsField(pattern, ".* ^.*$ ^.* .*$")
		s.substitutions = append(s.substitutions, [3]string{pattern, replacement, flags})
	}
}

func (s *sedScript) file() word {
	s.skip(" \t")
	return word{Text: s.upTo("\n")}
}

func (s *sedScript) write() {
	s.copies = true
	s.Write(s.file())
}

// edit follows substitutions through known input, since scripts make file names with them.
func (s *sedScript) edit() effect.Stream {
	items := slices.Clone(s.Stdin.Items())
	for i := range items {
		for _, sub := range s.substitutions {
			if items[i].Unbounded() || !s.ConsumeSteps(8+len(items[i].Text)) {
				return effect.Stream{}
			}
			items[i] = s.substituted(items[i], sub[0], sub[1], sub[2])
		}
	}
	return effect.Lines(items...)
}

func (s *sedScript) substituted(item word, pattern, replacement, flags string) word {
	if !item.Known() {
		if prefix, ok := strings.CutPrefix(item.Text, "./"); ok && replacement == "" && ContainsField(pattern, `^\./ ^\.\/ ^./`) {
			return item.With(prefix)
		}
		mayChangeDirectory := strings.Contains(item.Text, "/") && (strings.Contains(pattern, ".*") || strings.HasPrefix(pattern, "^"))
		if mayChangeDirectory || strings.ContainsAny(pattern+replacement, "/"+effect.AnyText) || strings.HasPrefix(replacement, ".") && !strings.Contains(pattern, ".") {
			return effect.Unknown
		}
		return item.Reworded()
	}
	d := basic
	if s.has("E") {
		d = extended
	}
	expr := goPattern(pattern, d)
	re, err := regexp.Compile(expr)
	if expr == "" || err != nil || strings.ContainsAny(replacement, `\&`) ||
		ContainsAnySubstring(pattern, `\<`, `\>`) || flags != "" && flags != "g" {
		return effect.Unknown
	}
	re.Longest()
	if flags == "g" {
		return item.With(re.ReplaceAllLiteralString(item.Text, replacement))
	}
	if at := re.FindStringIndex(item.Text); at != nil {
		return item.With(item.Text[:at[0]] + replacement + item.Text[at[1]:])
	}
	return item
}
