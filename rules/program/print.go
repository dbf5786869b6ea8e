package program

import (
	"strconv"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
)

// Programs that only print, and whose output later commands often use as a path.
var printRows = []programSpec{
	{names: "true false : sleep usleep sync", raw: true, run: func(c *invocation) { c.out = effect.Nothing() }},
	{names: "echo print", raw: true, run: echo},
	{names: "printf", raw: true, run: printf},
	{names: "pwd", run: func(c *invocation) { c.out = effect.Lines(c.Dir) }},
	{names: "basename", options: "s|suffix= a|multiple", run: basename},
	{names: "dirname", run: func(c *invocation) { c.printEach(word.Parent) }},
	{names: "realpath readlink", options: "relative-to= relative-base=", operands: "stat*", run: realpath},
	{names: "date", options: "d|date= f|file= r|reference= v= j I|iso-8601? s|set=!system-settings", run: date},
	{names: "seq jot whoami uuidgen nproc logname id uname", raw: true, run: printsName},
	{names: "hostname", options: "F|file=!system-settings", run: func(c *invocation) {
		if printsName(c); len(c.operands) > 0 {
			c.flag(effect.System)
		}
	}},
	{names: "expr", raw: true, run: func(c *invocation) {
		if ContainsField(c.operand(1), "+ - * / %") {
			printsName(c)
		}
	}},
	{names: "test [ yes cal ncal factor tty groups users uptime getconf locale tput clear reset which whereis type whatis apropos " +
		"help times dirs umask ulimit unalias fg bg caller whence where rehash numfmt pathchk", raw: true},
	{names: "jobs", options: "x!unknown-command"},
	{names: "compgen complete", options: "C|F|W=!unknown-command f|d|G|A", changes: true, run: func(c *invocation) {
		if c.has("f") {
			c.List(effect.Below(here, nil))
		}
	}},
	{names: "history", options: "w|a r|n", changes: true, run: func(c *invocation) { c.editsIf(c.has("w"), c.operands) }},
	{names: "ps top htop free vmstat iostat w who last lsof pgrep pidof pstree lscpu lsblk lsusb lspci lsmod sw_vers system_profiler vm_stat " +
		"ioreg netstat ss findmnt blkid getent dmesg lsb_release neofetch fastfetch fc-list pbpaste wl-paste pbcopy wl-copy notify-send " +
		"terminal-notifier afplay figlet cowsay fortune stty logger tldr df", raw: true, impure: true},
	{names: "printenv", impure: true, run: func(c *invocation) {
		for _, name := range c.operands {
			if IsSecretVariable(name.Text) {
				c.Flag(effect.SecretStore, "$"+name.Text)
			}
		}
	}},
	{names: "man info", options: "P|pager=helper H|html?!inline-code C|config-file=!script o|output=write", operands: "mention*", changes: true},
}

func printsName(c *invocation) { c.out = effect.Lines(word{Text: effect.AnyFileName}) }

func (c *invocation) printEach(f func(word) word) {
	c.out = effect.Lines(collections.Map(c.operands, f)...)
}

func basename(c *invocation) {
	suffix, ok := c.value("s")
	if !ok && !c.has("a") && len(c.operands) == 2 {
		suffix, c.operands = c.operands[1], c.operands[:1]
	}
	c.printEach(func(w word) word {
		if !suffix.Known() {
			return w.Base().Reworded()
		}
		return word{Text: strings.TrimSuffix(w.Base().Text, suffix.Text)}
	})
}

func realpath(c *invocation) {
	if !c.hasAny("relative-to relative-base") && (c.name == "realpath" || c.hasAny("f e m")) {
		c.printEach(c.Abs)
	}
}

func date(c *invocation) {
	text := effect.AnyFileName
	for _, operand := range c.operands {
		format, ok := strings.CutPrefix(operand.Text, "+")
		if !ok {
			if !c.has("j") && len(operand.Text) >= 8 && strings.Trim(operand.Text, "0123456789.") == "" {
				c.flag(effect.System)
			}
			continue
		}
		var b strings.Builder
		for s := (scanner{text: format}); !s.done(); {
			if b.WriteString(s.upTo("%")); !s.done() {
				s.at++
				s.skip("-_^#:0123456789")
				s.at++
				b.WriteString(effect.AnyFileName)
			}
		}
		text = b.String()
	}
	if file, ok := c.value("f"); ok && !c.has("j") {
		c.Read(file)
	}
	c.out = effect.Lines(word{Text: text})
}

func echo(c *invocation) {
	args, end := c.operands, "\n"
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		if strings.Contains(args[0].Text, "n") {
			end = ""
		}
		args = args[1:]
	}
	text := effect.Join(args, " ")
	if plain := text.Text; strings.Contains(plain, `\`) {
		// Whether escapes count depends on the shell.
		c.out = effect.Text(text).Or(effect.Text(text.With(Unescape(plain))))
		if len(args) < len(c.operands) && strings.Contains(c.operand(0), "e") {
			c.out = effect.Text(text.With(Unescape(plain) + end))
		}
		return
	}
	c.out = effect.Text(text.With(text.Text + end))
}

func printf(c *invocation) {
	args := c.operands
	if c.operand(0) == "--" {
		args = args[1:]
	}
	if len(args) == 0 || !c.ConsumeSteps(len(args)*len(args[0].Text)/64) {
		return
	}
	format, args := Unescape(args[0].Text), args[1:]
	var parts []word
	for consumed := true; consumed; consumed = consumed && len(args) > 0 {
		consumed = false
		for s := (scanner{text: format}); !s.done(); s.at++ {
			if parts = append(parts, word{Text: s.upTo("%")}); s.done() {
				break
			}
			s.at++
			start := s.at
			s.skip("-+ #0123456789.")
			var arg word
			if s.peek() != '%' && len(args) > 0 {
				arg, args, consumed = args[0], args[1:], true
			}
			switch verb := s.peek(); {
			case verb == '%':
				arg.Text = "%"
			case strings.IndexByte("diuxXofeg", verb) >= 0:
				arg = word{Text: effect.AnyFileName}
			case verb == 'b':
				arg.Text = Unescape(arg.Text)
			case verb != 's' || s.at > start:
				arg = effect.Unknown
			}
			parts = append(parts, arg)
		}
	}
	c.out = effect.Text(effect.Concat(parts...))
}

// Unescape decodes the backslash escapes of printf and $'...'.
func Unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for s := (scanner{text: text}); !s.done(); {
		b.WriteString(s.upTo(`\`))
		if s.at++; s.done() {
			break
		}
		letter := s.peek()
		digits, base, most := "0123456789abcdefABCDEF", 16, 0
		switch letter {
		case 'x':
			most = 2
		case 'u':
			most = 4
		case 'U':
			most = 8
		case '0', '1', '2', '3', '4', '5', '6', '7':
			digits, base, most = "01234567", 8, 3
			s.at--
		}
		s.at++
		start := s.at
		for s.at-start < most && !s.done() && strings.IndexByte(digits, s.peek()) >= 0 {
			s.at++
		}
		code, err := strconv.ParseUint(text[start:s.at], base, 32)
		switch i := strings.IndexByte(`ntrvfbe\'"?`, letter); {
		case err == nil && most > 3:
			b.WriteString(effect.Lit(string(rune(code))).Text)
		case err == nil:
			b.WriteString(effect.Lit(string([]byte{byte(code)})).Text)
		case i >= 0:
			b.WriteByte("\n\t\r\v\f\b\x1b\\'\"?"[i])
		case letter == 'c' || letter == 'a':
			b.WriteString(effect.AnyText)
		default:
			b.WriteString(text[start-2 : start])
		}
	}
	return b.String()
}
