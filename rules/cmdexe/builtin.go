package cmdexe

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
	"gryphon/rules/program"
)

var ownCommands = strings.Fields("assoc break call cd chdir cls color copy date del dir dpath echo endlocal erase exit for ftype goto if md mkdir mklink move path pause " +
	"popd prompt pushd rd rem ren rename rmdir set setlocal shift start time title type ver verify vol")

// cutName separates a command's name from the rest. Those of cmd's own commands also end at punctuation: "echo.", "cd..", "dir/s".
func cutName(line string) (name, rest string, own bool) {
	end := strings.IndexAny(line, delimiters+`./\:+[]("`)
	if end < 0 {
		end = len(line)
	}
	name, rest = strings.ToLower(line[:end]), line[end:]
	isFile := len(rest) > 1 && strings.IndexByte(`.\`, rest[0]) >= 0 && name != "echo" && name != "cd" && strings.Contains(".exe.com.bat.cmd", strings.ToLower(rest[:min(4, len(rest))]))
	if slices.Contains(ownCommands, name) && !isFile {
		return name, rest, true
	}
	quoted := false
	end = strings.IndexFunc(line, func(c rune) bool {
		quoted = quoted != (c == '"')
		return !quoted && strings.ContainsRune(delimiters, c)
	})
	if end < 0 {
		end = len(line)
	}
	// A switch may follow a program's name directly.
	if slash := strings.IndexByte(line[:end], '/'); slash > 0 && program.Known(strings.TrimSuffix(strings.ToLower(line[:slash]), ".exe")) &&
		line[0] != '.' && (isCmd(strings.ToLower(line[:slash])) || end-slash <= len("/query")) {
		end = slash
	}
	return strings.ReplaceAll(line[:end], `"`, ""), line[end:], false
}

// command reads one command whose variables have been filled in.
func (r *analyzer) command(line word) (out effect.Stream) {
	name, rest, own := cutName(strings.TrimLeft(line.Text, delimiters+"@"))
	args := line.With(rest)
	switch {
	case name == "":
		return effect.Nothing()
	case !own:
		return r.external(line.With(name), args)
	}
	switch name {
	case "echo":
		if rest == "" {
			return effect.Stream{}
		}
		return effect.Text(args.With(rest[1:] + "\n"))
	case "cd", "chdir", "pushd":
		return r.changeDir(name, args)
	case "popd":
		r.dirs = union(r.dirs, r.pushed)
	case "set":
		return r.set(args.With(strings.TrimLeft(rest, delimiters)))
	case "path", "dpath":
		if strings.TrimSpace(rest) != "" {
			r.Flag(effect.Environment, "PATH")
		}
		return effect.Stream{}
	case "call": // it expands and parses its command a second time
		if strings.HasPrefix(strings.TrimSpace(rest), ":") {
			r.Flag(effect.Unreadable, "call to a label")
			break
		}
		return r.again(args)
	case "start":
		r.start(args)
	case "if", "for": // a keyword that a variable or a caret hid from the parser
		r.Flag(effect.UnknownCode, name)
	case "goto":
		if !strings.EqualFold(strings.TrimSpace(rest), ":eof") {
			r.Flag(effect.Unreadable, "goto")
		}
	case "endlocal":
		for name := range r.variables {
			r.assign(name, union(r.variables[name], []word{effect.Unknown}))
		}
		r.ConsumeSteps(len(r.variables))
		r.dirs = union(r.dirs, []word{r.Dir})
	case "exit", "rem", "setlocal", "shift":
	default:
		return r.fileCommand(name, args)
	}
	return effect.Nothing()
}

func (r *analyzer) fileCommand(name string, args word) effect.Stream {
	argv := []word{{Text: name}}
	for _, field := range fields(args.Text) {
		argv = append(argv, program.WindowsPattern(args.With(field)))
	}
	out := effect.Nothing()
	r.eachDir(func(s effect.Scope) {
		out = out.Or(program.AnalyzeCmdBuiltin(s, argv))
	})
	return out
}

func (r *analyzer) external(name, args word) effect.Stream {
	if len(name.Text) == 2 && effect.HasDrive(name.Text) {
		r.dirs = union(r.dirs, []word{effect.Unknown})
		return effect.Nothing()
	}
	lower := strings.ToLower(name.Text)
	argv := []word{name}
	for _, arg := range program.SplitCommandLine(args) {
		// What was quoted is more often prose or code than a pattern.
		if !strings.ContainsAny(arg.Text, " |(") && !isShell(lower) {
			arg = program.WindowsPattern(arg)
		}
		argv = append(argv, arg)
	}
	out := effect.Nothing()
	r.eachDir(func(s effect.Scope) {
		if isCmd(lower) {
			out = out.Or(program.AnalyzeCmdInvocation(s, args))
		} else {
			out = out.Or(program.AnalyzeWindowsCommand(s, argv))
		}
	})
	return out
}

func isCmd(name string) bool {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "c:/windows/system32/"), ".exe") == "cmd"
}

func isShell(name string) bool {
	return slices.Contains([]string{"powershell", "pwsh", "wsl", "bash", "sh"}, strings.TrimSuffix(name, ".exe"))
}

// again reads text as a command of this same shell.
func (r *analyzer) again(code word) effect.Stream {
	lines, err := parse(code.Text, effect.MaxDepth)
	if err != nil || code.Unbounded() {
		r.Flag(effect.UnknownCode, code.String())
	}
	out := effect.Nothing()
	r.PastedFilter = code.Filter
	for _, line := range lines {
		if r.ConsumeSteps(len(code.Text) / 16) {
			out = out.Then(r.run(line))
		}
	}
	return out
}

func (r *analyzer) changeDir(name string, args word) effect.Stream {
	target := strings.TrimSpace(strings.ReplaceAll(args.Text, `"`, ""))
	if len(target) > 2 && strings.EqualFold(target[:2], "/d") && target[2] == ' ' {
		target = strings.TrimSpace(target[2:])
	}
	if target == "" {
		return effect.Lines(r.dirs...)
	}
	if name == "pushd" {
		r.pushed = union(r.pushed, r.dirs)
	}
	var dirs []word
	r.eachDir(func(s effect.Scope) {
		dir := program.WindowsPattern(args.With(target))
		// The command goes on in the old directory if the new one is missing, or is on another drive.
		if dirs = union(dirs, []word{s.Abs(dir)}); !r.checked && !s.Exists(dir) || effect.HasDrive(target) && !strings.EqualFold(target[:2], s.Dir.Text[:min(2, len(s.Dir.Text))]) {
			dirs = union(dirs, []word{s.Dir})
		}
	})
	const maxDir = 1024
	if r.dirs = dirs; len(dirs) == 0 || len(dirs) > maxChoices || len(dirs[0].Text) > maxDir {
		r.dirs = []word{effect.Unknown}
	}
	return effect.Nothing()
}

func (r *analyzer) set(args word) effect.Stream {
	text, mode := args.Text, ""
	if len(text) > 2 && text[0] == '/' {
		mode, text = strings.ToLower(text[1:2]), strings.TrimSpace(text[2:])
	}
	if end := strings.LastIndexByte(text, '"'); strings.HasPrefix(text, `"`) && end > 0 {
		text = text[1:end]
	}
	name, content, assigns := strings.Cut(text, "=")
	name = strings.ToUpper(name)
	if !assigns { // it shows the variables whose names start so
		r.MayHaveSideEffects, r.listsVariables = true, true
		return effect.Stream{}
	}
	value := args.With(content)
	switch mode {
	case "a":
		name, value = strings.TrimRight(name, " +-*/%"), word{Text: effect.AnyFileName}
	case "p":
		value = effect.Unknown
	}
	if len(value.Text) > maxValue {
		value = effect.Unknown
	}
	program.SetWindowsVariable(r.Scope, name, value)
	r.assign(name, []word{value})
	if mode == "p" {
		return effect.Text(args.With(strings.Trim(content, `"`)))
	}
	return effect.Nothing()
}

func (r *analyzer) assign(name string, values []word) {
	if _, changed := r.atLineStart[name]; !changed {
		r.atLineStart[name] = r.variables[name]
	}
	r.variables[name] = values
}

func (r *analyzer) start(args word) {
	r.MayHaveSideEffects = true
	p := &parser{src: args.Text}
	titled := false
	dirs := r.dirs
	defer func() { r.dirs = dirs }()
	for {
		p.skip(delimiters)
		rest := p.rest()
		switch option := strings.ToLower(p.word()); {
		case option == "/d":
			r.changeDir("cd", args.With(p.word()))
		case strings.HasPrefix(option, "/d"):
			r.changeDir("cd", args.With(rest[2:len(rest)-len(p.rest())]))
		case option == "/node" || option == "/affinity":
			p.word()
		case strings.HasPrefix(option, "/") && !strings.Contains(option[1:], "/"):
		case strings.HasPrefix(option, `"`) && !titled:
			titled = true
		default:
			name, _, own := cutName(rest)
			if own || isCmd(strings.ToLower(name)) {
				r.maybe(func() { r.again(args.With(rest)) })
			} else {
				r.eachDir(func(s effect.Scope) { program.StartWindows(s, program.SplitCommandLine(args.With(rest))) })
			}
			return
		}
	}
}
