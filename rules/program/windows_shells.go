package program

import (
	"strings"

	"gryphon/rules/effect"
)

// Windows shells, and programs whose job is to start another.
var windowsShellRows = []programSpec{
	{names: "powershell pwsh pwsh-preview", raw: true, run: powerShell},
	{names: "cmd", raw: true, run: func(c *invocation) { c.cmdLine(commandLine(c.args)) }},
	{names: "wsl", raw: true, run: wsl},
	{names: "forfiles", raw: true, run: forFiles},
	{names: "conhost", ordered: true, operands: "command", changes: true},
	{names: "explorer", raw: true, changes: true, run: func(c *invocation) {
		for _, arg := range c.args {
			if !strings.HasPrefix(strings.ToLower(arg.Text), "/select") {
				StartWindows(c.Scope, []word{arg})
			}
		}
	}},
	{names: "wt wscript cscript mshta rundll32 regsvr32 regasm regsvcs installutil msxsl cmstp odbcconf pcalua presentationhost hh mavinject " +
		"scriptrunner autohotkey autoit3 nircmd fsi msdt control mmc", raw: true, ruleID: effect.Script},
	{names: "csc vbc devenv nmake", raw: true, ruleID: effect.BuildTool},
	{names: "runas gsudo elevate psexec paexec nsudo", raw: true, ruleID: effect.Privilege},
}

func powerShell(c *invocation) {
	args := c.args
	for len(args) > 0 {
		text := strings.ToLower(strings.NewReplacer("–", "-", "—", "-", "―", "-").Replace(args[0].Text))
		name := strings.TrimLeft(text, "-/")
		if name == text || name == "" || strings.Contains(name, "/") {
			break
		}
		is := func(full string, shortest int) bool { return len(name) >= shortest && strings.HasPrefix(full, name) }
		args = args[1:]
		switch {
		case is("command", 1), name == "cwa", name == "commandwithargs":
			c.powerShellCommand(args)
			return
		case is("file", 1):
			c.runsFile(args)
			return
		case is("encodedcommand", 1), is("encodedarguments", 8), name == "ec", name == "ea":
			c.flag(effect.Encoded)
			return
		case is("version", 1) && len(args) == 0, is("help", 1), name == "?":
			return
		case is("noprofile", 3), is("nologo", 3), is("noninteractive", 4), is("noexit", 3), ContainsField(name, "sta mta login l noprofileloadtime"):
		case len(args) > 0 && (is("workingdirectory", 2) || name == "wd"):
			c.Scope, args = c.In(args[0]), args[1:]
		case len(args) > 0 && (is("executionpolicy", 2) || is("windowstyle", 1) || is("outputformat", 1) || is("inputformat", 3) || is("version", 1) || ContainsField(name, "ep of if")):
			args = args[1:]
		default:
			c.Flag(effect.UnknownCode, c.name+" "+word{Text: text}.String())
			return
		}
	}
	if c.name == "powershell" {
		c.powerShellCommand(args)
	} else {
		c.runsFile(args)
	}
}

func (c *invocation) powerShellCommand(args []word) {
	if len(args) == 0 || args[0].Text == "-" {
		c.flag(effect.PipeToShell)
		return
	}
	c.out = c.spliced(effect.PowerShell, effect.Join(args, " "), nil)
}

// commandLine joins arguments as a shell does when it starts a Windows program.
func commandLine(args []word) word {
	quoted := make([]word, len(args))
	for i, arg := range args {
		if quoted[i] = arg; arg.Text == "" || strings.ContainsAny(arg.Text, " \t") {
			quoted[i].Text = `"` + arg.Text + `"`
		}
	}
	return effect.Join(quoted, " ")
}

// AnalyzeCmdInvocation records the effects of running cmd.exe, which parses line itself instead of receiving an argv.
func AnalyzeCmdInvocation(s effect.Scope, line effect.Word) effect.Stream {
	c := &invocation{Scope: s, name: "cmd"}
	c.cmdLine(line)
	return c.out
}

func (c *invocation) cmdLine(line word) {
	rest := strings.TrimSpace(line.Text)
	for len(rest) > 1 && rest[0] == '/' {
		rest = strings.TrimLeft(rest, "/")
		switch letter := strings.ToLower(rest[:min(1, len(rest))]); {
		case letter == "?":
			return
		case ContainsField(letter, "c k r"):
			c.out = c.spliced(effect.Cmd, line.With(unwrapCmd(strings.TrimSpace(rest[1:]))), nil)
			return
		}
		end := strings.IndexAny(rest, " /")
		if end < 0 {
			break
		}
		rest = strings.TrimSpace(rest[end:])
	}
	c.flag(effect.PipeToShell)
}

// unwrapCmd drops the first and last quote, as cmd does unless they only hold a program's name.
func unwrapCmd(code string) string {
	last := strings.LastIndexByte(code, '"')
	switch {
	case !strings.HasPrefix(code, `"`):
		return code
	case last == 0:
		return code[1:]
	case strings.Count(code, `"`) == 2 && effect.HasDrive(code[1:]) && strings.HasSuffix(strings.ToLower(code[:last]), ".exe") && !strings.ContainsAny(code[:last], "&<>()@^|"):
		return code
	}
	return code[1:last] + code[last+1:]
}

func wsl(c *invocation) {
	args := c.args
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		option := args[0].Text
		args = args[1:]
		switch {
		case ContainsField(option, "-l --list --status -v --version --help"):
			c.MayHaveSideEffects = true
			return
		case ContainsField(option, "-e --exec"):
			s := c.Scope
			s.Windows = false
			c.out = AnalyzeCommand(s, args)
			return
		case option == "--":
		case ContainsField(option, "-d --distribution") && len(args) > 0:
			args = args[1:]
		case option == "--cd" && len(args) > 0:
			c.Scope, args = c.In(args[0].With(strings.Replace(args[0].Text, "~", c.Home, 1))), args[1:]
		case ContainsField(option, "-u --user"):
			c.flag(effect.Privilege)
			return
		default:
			c.Flag(effect.System, "wsl "+option)
			return
		}
	}
	if len(args) == 0 {
		c.flag(effect.PipeToShell)
		return
	}
	c.out = c.spliced(effect.Bash, commandLine(args), nil)
}

func forFiles(c *invocation) {
	dir, mask, command, recurse := here, "*", word{}, false
	for i, arg := range c.args {
		option, value := strings.ToLower(strings.TrimLeft(arg.Text, "/-")), word{}
		if i+1 < len(c.args) {
			value = c.args[i+1]
		}
		switch option {
		case arg.Text: // not an option
		case "p":
			dir = value
		case "m":
			mask = value.String()
		case "c":
			command = value
		case "s":
			recurse = true
		}
	}
	c.Windows = true
	files := c.Abs(GetWindowsFiles(dir.With(dir.Text+"/"+WindowsPattern(word{Text: mask}).Text), recurse))
	c.Stat(files)
	if strings.Contains(strings.ToLower(command.Text), "0x") {
		c.flag(effect.Encoded)
	}
	var b strings.Builder
	for i, part := range strings.Split(command.Text, "@") {
		if i > 0 {
			rest := strings.TrimLeftFunc(part, func(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' })
			if ContainsField(strings.ToLower(part[:len(part)-len(rest)]), "file path relpath") {
				b.WriteString(files.Text)
			} else {
				b.WriteString(effect.AnyFileName)
			}
			part = rest
		}
		b.WriteString(part)
	}
	s := c.In(dir)
	s.Pasted, s.PastedFilter = true, files.Filter
	AnalyzeWindowsCommand(s, SplitCommandLine(word{Text: b.String()}))
}
