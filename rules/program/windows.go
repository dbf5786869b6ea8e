package program

import (
	"path"
	"slices"
	"strings"
	"sync"

	"gryphon/rules/effect"
)

// AnalyzeWindowsCommand is AnalyzeCommand for PowerShell and cmd, where some names denote other programs than on Unix.
func AnalyzeWindowsCommand(s effect.Scope, argv []effect.Word) effect.Stream {
	if len(argv) == 0 {
		return effect.Stream{}
	}
	name := strings.ToLower(strings.ReplaceAll(argv[0].Text, `\`, "/"))
	variant := windowsVariants()[strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "c:/windows/system32/"), ".exe"), ".com")]
	switch {
	case variant != nil && !slices.ContainsFunc(argv[1:], func(w word) bool { return len(w.Text) > 1 && w.Text[0] == '-' }):
		return analyzeWithSpec(s, variant, argv)
	case ContainsField(path.Ext(name), windowsScripts):
		s.Flag(effect.Script, argv[0].String())
		return effect.Stream{}
	}
	return AnalyzeCommand(s, argv)
}

// AnalyzeCmdBuiltin is AnalyzeCommand for the cmd built-ins that do not change the shell's state.
func AnalyzeCmdBuiltin(s effect.Scope, argv []effect.Word) effect.Stream {
	r := builtins()[argv[0].Text]
	if r == nil {
		s.Flag(effect.Unreadable, argv[0].String())
		return effect.Stream{}
	}
	return analyzeWithSpec(s, r, argv)
}

var (
	windowsVariantSpecs, builtinSpecs []programSpec // set by init, since their functions lead back here
	windowsVariants                   = sync.OnceValue(func() map[string]*programSpec { return indexSpecsByName(0, windowsVariantSpecs) })
	builtins                          = sync.OnceValue(func() map[string]*programSpec { return indexSpecsByName(0, builtinSpecs) })
)

func analyzeWithSpec(s effect.Scope, r *programSpec, argv []word) effect.Stream {
	c := &invocation{Scope: s.Nested(), name: strings.ToLower(argv[0].Text), args: argv[1:]}
	if c.ConsumeSteps(1 + len(argv)/8) {
		if s.Started != nil {
			s.Started(argv)
		}
		c.applySpec(r)
	}
	return c.out
}

// Files that Windows runs or installs when they are opened, beyond those of isScriptName.
const windowsScripts = ".lnk .url .reg .jse .wsh .msc .cpl .pif .msix .appx .msp .psm1 .ahk .inf .chm .application .pyw"

// StartWindows records "start" and Start-Process, which run a program or open a file or an address.
func StartWindows(s effect.Scope, argv []effect.Word) {
	s.MayHaveSideEffects = true
	if len(argv) == 0 {
		return
	}
	target := argv[0].With(strings.ReplaceAll(argv[0].Text, `\`, "/"))
	switch extension := strings.ToLower(path.Ext(target.Text)); {
	case isRemotePath(target.Text), s.Exists(target), strings.HasSuffix(target.Text, "/"), extension == ".":
	case extension == "" && target.Known(), ContainsField(extension, ".exe .com "+windowsScripts), !target.Known() && (extension == "" || effect.IndexPlaceholder(extension) >= 0):
		AnalyzeWindowsCommand(s, argv)
		return
	}
	open(&invocation{Scope: s, name: "start", operands: []word{target}})
}

// slashed makes a spec for a program that writes its options as /name or /name:value, in either case.
// The spec lists them, and its subcommands, in lower case.
func slashed(r programSpec) programSpec {
	r.singleDash = true
	for i := range r.subs {
		r.subs[i].singleDash = true
	}
	return programSpec{names: r.names, raw: true, run: func(c *invocation) {
		c.Windows = true
		var args []word
		for _, arg := range c.args {
			args = append(args, dashed(arg)...)
		}
		if len(args) == 1 && args[0].Text == "-?" {
			return
		}
		if len(r.subs) > 0 && len(args) > 0 {
			args[0].Text = strings.ToLower(args[0].Text)
		}
		c.args = args
		c.applySpec(&r)
	}}
}

// dashed rewrites /A:x as -a=x and /s/q as -s -q. It leaves alone what looks like a Unix path.
func dashed(arg word) []word {
	text := arg.Text
	if len(text) > 2 && text[:2] == "//" && !strings.Contains(text[2:], "/") { // as typed in Git Bash
		text = text[1:]
	}
	if len(text) < 2 || text[0] != '/' && text[0] != '-' || text == "--" {
		return []word{arg}
	}
	names, value, hasValue := strings.Cut(text[1:], ":")
	var options []word
	for name := range strings.SplitSeq(strings.ToLower(names), "/") {
		if strings.Contains(names, "/") && (len(name) > 2 || name == "" || name[0] == '.') {
			return []word{arg}
		}
		options = append(options, word{Text: "-" + name})
	}
	if last := len(options) - 1; hasValue {
		options[last] = arg.With(options[last].Text + "=" + value)
	}
	return options
}

// WindowsPattern turns "*" and "?" into placeholders, as a program that expands them itself would read them.
func WindowsPattern(w effect.Word) effect.Word {
	if !strings.ContainsAny(w.Text, "*?") || isURL(w.Text) || strings.HasPrefix(w.Text, "-") || w.Text == "/?" || strings.HasPrefix(w.Text, `\\?\`) {
		return w
	}
	text := w.Text
	if before, ok := strings.CutSuffix(text, ".*"); ok && strings.HasSuffix(before, "*") {
		text = before
	}
	return w.With(strings.NewReplacer("*", effect.GlobStarWithDot, "?", effect.GlobChar).Replace(text))
}

// SplitCommandLine splits a command line as the C runtime of a Windows program does.
func SplitCommandLine(line effect.Word) []effect.Word {
	var args []word
	var b strings.Builder
	quoted, started := false, false
	for text, i := line.Text, 0; i <= len(text); i++ {
		switch {
		case i == len(text), !quoted && (text[i] == ' ' || text[i] == '\t'):
			if started {
				args = append(args, line.With(b.String()))
			}
			b.Reset()
			started = false
			continue
		case text[i] == '\\':
			n := len(text[i:]) - len(strings.TrimLeft(text[i:], `\`))
			if i += n - 1; i+1 == len(text) || text[i+1] != '"' {
				b.WriteString(strings.Repeat(`\`, n))
			} else if b.WriteString(strings.Repeat(`\`, n/2)); n%2 == 1 {
				b.WriteByte('"')
				i++
			}
		case quoted && strings.HasPrefix(text[i:], `""`):
			b.WriteByte('"')
			i++
		case text[i] == '"':
			quoted = !quoted
		default:
			b.WriteByte(text[i])
		}
		started = true
	}
	return args
}
