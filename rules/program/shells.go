package program

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
)

// Shells, and programs whose job is to start another.
var shellRows = []programSpec{
	{names: "bash sh dash ash ksh mksh zsh rbash yash posh", raw: true, run: shell},
	{names: "source .", raw: true, run: func(c *invocation) { c.runsFile(c.operands) }},
	{names: "fish csh tcsh nu elvish xonsh rc", options: "c|command=!inline-code", run: interpreter},
	{names: "eval enable fc autoload zmodload emulate bind compdef sched zpty", ruleID: effect.UnknownCode},
	{names: "hash", options: "p=!environment"},

	{names: "env", ordered: true, options: "u|unset= C|chdir=chdir S|split-string= P=!environment a|argv0=", run: env},
	{names: "exec", ordered: true, options: "a=", operands: "command", run: func(c *invocation) {
		if len(c.operands) == 0 {
			c.out = effect.Nothing()
		}
	}},
	{names: "command builtin", ordered: true, run: func(c *invocation) {
		if !c.hasAny("v V") {
			c.applyOperands("command")
		}
	}},
	{names: "busybox toybox coreutils unbuffer chronic ifne catchsegv rlwrap nocache eatmydata noglob winpty", ordered: true, operands: "command"},
	{names: "nohup setsid", ordered: true, operands: "command", changes: true},
	{names: "nice", ordered: true, options: "n|adjustment=", operands: "command"},
	{names: "ionice", ordered: true, options: "c|class= n|classdata= p|pid=", operands: "command"},
	{names: "timeout", ordered: true, options: "k|kill-after= s|signal=", operands: "text command"},
	{names: "chrt taskset faketime", ordered: true, operands: "text command"},
	{names: "time", ordered: true, options: "f|format= o|output=write", operands: "command"},
	{names: "stdbuf", ordered: true, options: "i|input= o|output= e|error=", operands: "command"},
	{names: "caffeinate", ordered: true, options: "t= w=", operands: "command"},
	{names: "strace ltrace", ordered: true, options: "o|output=write e= s= p=!privilege E=!environment u= P=", operands: "command"},
	{names: "xcrun", ordered: true, singleDash: true, options: "sdk= toolchain= f|find=", operands: "command"},
	{names: "arch", ordered: true, singleDash: true, options: "arch= e=!environment d=", operands: "command"},
	{names: "systemd-inhibit dbus-launch xvfb-run fakeroot prlimit numactl valgrind firejail sandbox-exec", ordered: true, options: "p= f=", operands: "command", changes: true},
	{names: "proxychains torsocks torify tsocks", ruleID: effect.Network},
	{names: "flock", ordered: true, options: "w|wait|timeout= E|conflict-exit-code=", run: flock},
	{names: "script", options: "c|command=code t? T=write", operands: "write command", changes: true},
	{names: "watch viddy", ordered: true, options: "n|interval= x|exec", run: func(c *invocation) {
		if c.has("x") {
			c.applyOperands("command")
		} else {
			c.apply("code", effect.Join(c.operands, " "))
		}
	}},
	{names: "hyperfine", options: "w|warmup= r|runs= m|min-runs= M|max-runs= p|prepare=code s|setup=code c|cleanup=code S|shell=!unknown-command " +
		"L|parameter-list=!unknown-command export-json|export-csv|export-markdown=write", operands: "code*"},
	{names: "entr watchexec nodemon fswatch-run", ruleID: effect.UnknownCode},
	{names: "xargs", ordered: true, run: xargs,
		options: "I|J= i|replace? a|arg-file=read d|delimiter= E= e|eof? L= l|max-lines? n|max-args= P|max-procs= s|max-chars= R= S= process-slot-var="},
	{names: "parallel", ordered: true, run: parallel,
		options: "j|jobs|P= n|max-args= N= a|arg-file=read I= d|delimiter= colsep= S|sshlogin=!network joblog=write results=write wd|workdir=chdir"},
	{names: "tmux", options: "L= S= f=!script c=code", subs: []programSpec{{names: "ls list-sessions list-windows list-panes has-session", raw: true}}, ruleID: effect.Service, unless: "V"},
	{names: "screen", singleDash: true, ruleID: effect.Service, unless: "ls list v"},
	{names: "daemonize start-stop-daemon dtach abduco zellij", ruleID: effect.Service},
}

// runsFile flags a script, or input that is run as one.
func (c *invocation) runsFile(args []word) {
	if len(args) == 0 || ContainsField(args[0].Text, "- /dev/stdin /dev/fd/0 /dev/fd/63") {
		c.flag(effect.PipeToShell)
		return
	}
	c.Flag(effect.Script, args[0].String())
	c.Read(args[0])
	c.passToScript(args[1:])
}

func shell(c *invocation) {
	lang := effect.Bash
	if c.name == "zsh" {
		lang = effect.Zsh
	}
	letters, args := "", c.operands
	for len(args) > 0 && len(args[0].Text) > 1 && strings.ContainsAny(args[0].Text[:1], "-+") {
		text := args[0].Text
		args = args[1:]
		switch {
		case text == "--version" || text == "--help":
			return
		case ContainsField(text, "-- --login --norc --noprofile --posix --no-rcs"):
		case strings.HasPrefix(text, "--") || strings.ContainsAny(text, "OkP"+effect.AnyText):
			c.Flag(effect.Environment, c.name+" "+text)
		case strings.Contains(text, "o") && len(args) > 0:
			if !ContainsField(args[0].Text, "pipefail errexit nounset xtrace noclobber") {
				c.Flag(effect.Environment, c.name+" -o "+args[0].String())
			}
			args = args[1:]
			fallthrough
		case text[0] == '-':
			letters += text[1:]
		}
	}
	switch {
	case strings.Contains(letters, "c") && len(args) > 0:
		c.out = c.spliced(lang, args[0], args[1:])
	case letters == "n" && len(args) > 0: // only checks the syntax
		c.Read(args[0])
	case (len(args) == 0 || strings.Contains(letters, "s")) && c.Stdin.Inline:
		code := c.Stdin.Words[0]
		c.Stdin = effect.Stream{}
		c.out = c.spliced(lang, code, slices.Concat([]word{{Text: c.name}}, args))
	case strings.Contains(letters, "s"):
		c.flag(effect.PipeToShell)
	default:
		c.runsFile(args)
	}
}

// spliced reads code into which the shell around it may have pasted a file's name.
func (c *invocation) spliced(lang effect.Language, code word, args []word) effect.Stream {
	if !c.Pasted && strings.ContainsAny(code.Text, effect.GlobStar+effect.GlobStarWithDot+effect.GlobChar+effect.GlobRecursive) {
		c.Splice(effect.Below(c.Dir, nil))
	}
	if ContainsField(c.name, "sh dash ash yash posh") && ReadsOtherwiseInSh(code.Text) {
		c.Flag(effect.Unreadable, "bash syntax that sh reads as something else")
	}
	return c.AnalyzeCode(lang, code, args...)
}

func env(c *invocation) {
	args := c.operands
	if text, ok := c.value("S"); ok {
		c.AnalyzeCode(effect.Bash, effect.Concat(word{Text: "env "}, text, word{Text: ` "$@"`}), slices.Concat([]word{{Text: "env"}}, args)...)
		return
	}
	for len(args) > 0 && (strings.Contains(args[0].Text, "=") || args[0].Text == "-") {
		name, value, _ := strings.Cut(args[0].Text, "=")
		SetVariable(c.Scope, name, args[0].With(value))
		args = args[1:]
	}
	c.Impure = c.Impure || len(args) == 0
	c.out = AnalyzeCommand(c.Scope, args)
}

func flock(c *invocation) {
	if len(c.operands) < 2 {
		return
	}
	c.Touch(c.operands[0])
	if ContainsField(c.operand(1), "-c --command") {
		c.applyAll("code", c.operands[2:])
	} else {
		c.out = AnalyzeCommand(c.Scope, c.operands[1:])
	}
}

// runEach starts a command for each item, with the item in place of the marker or else at the end.
func (c *invocation) runEach(command []word, marker string, items []word) effect.Stream {
	out := effect.Nothing()
	s := c.Scope
	s.Stdin = effect.Stream{}
	for _, item := range s.Unroll(items) {
		if !s.ConsumeSteps(1 + len(command)/8) {
			break
		}
		argv := slices.Clone(command)
		if marker == "" {
			argv = append(argv, item)
		}
		for i, arg := range command {
			if marker == "" || !strings.Contains(arg.Text, marker) {
				continue
			}
			if !s.ConsumeSteps(strings.Count(arg.Text, marker) * len(item.Text) / 64) {
				return out
			}
			argv[i] = word{Text: strings.ReplaceAll(arg.Text, marker, item.Text), Filter: item.Filter}
			if i > 0 && strings.HasPrefix(command[i-1].Text, "-") && strings.HasSuffix(command[i-1].Text, "c") && strings.Contains(arg.Text, " ") {
				s.Splice(item)
				s.Pasted, s.PastedFilter = true, item.Filter
			}
		}
		out = out.Or(AnalyzeCommand(s, argv))
	}
	return out
}

func xargs(c *invocation) {
	command := c.operands
	if len(command) == 0 {
		command = []word{{Text: "echo"}}
	}
	marker := c.valueOr("I", c.valueOr("i", word{})).Text
	if marker == "" && c.has("i") {
		marker = "{}"
	}
	items := c.Stdin.Items()
	if c.hasAny("a") || len(items) == 0 {
		items = []word{effect.Unknown}
	}
	if marker == "" && !slices.ContainsFunc(items, func(w word) bool { return !w.Known() }) {
		// Known text may be several arguments, options among them.
		together := slices.Clone(command)
		for _, item := range items {
			for field := range strings.FieldsSeq(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(item.Text)) {
				together = append(together, word{Text: field})
			}
		}
		AnalyzeCommand(c.Scope, together)
	}
	c.out = c.runEach(command, marker, items)
}

func parallel(c *invocation) {
	command, items := c.operands, c.Stdin.Items()
	if i := slices.IndexFunc(command, func(w word) bool { return strings.HasPrefix(w.Text, ":::") }); i >= 0 {
		if command, items = command[:i], command[i+1:]; c.operand(i) != ":::" {
			items = []word{effect.Unknown}
		}
	}
	code := effect.Join(command, " ")
	if len(command) == 0 || strings.Contains(code.Text, "{=") {
		c.flag(effect.PipeToShell)
		return
	}
	// parallel quotes what it inserts, so an item is like an argument of a script.
	marker := c.valueOr("I", word{Text: "{}"}).Text
	text := strings.NewReplacer(marker, `"$1"`, "{.}", `"${1%.*}"`, "{/}", `"${1##*/}"`, "{//}", `"${1%/*}"`, "{/.}", effect.AnyFileName, "{#}", effect.AnyFileName,
		"{1}", `"$1"`, "{2}", `"$1"`).Replace(code.Text)
	if text == code.Text {
		text += ` "$1"`
	}
	for _, item := range c.Unroll(items) {
		c.AnalyzeCode(effect.Bash, code.With(text), word{Text: "parallel"}, item)
	}
}
