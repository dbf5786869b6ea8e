package powershell

import (
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
	"gryphon/rules/program"
)

// argument is a value, or with a name a parameter, which may have a value attached.
type argument struct {
	value
	name     string
	attached bool
	node     *syntax.Node
}

type arguments struct {
	list []argument
	open bool // there may be any others
}

func (a arguments) all() value {
	var all value
	for _, arg := range a.list {
		if arg.name != "" {
			all = all.then(literal("-" + arg.name))
		}
		all = all.then(arg.value)
	}
	if a.open {
		return all.or(unknown).loosened()
	}
	return all
}

// invocation is one command in a pipeline.
type invocation struct {
	*analyzer
	at     *syntax.Node
	name   string
	args   arguments
	input  value
	piped  bool
	opened int // the first effect of the commands that are still reading when this one starts

	bound map[string]value // by a parameter's first spelling
	out   value
}

func (r *analyzer) pipeline(stages []*syntax.Node) value {
	var out value
	opened := len(r.Effects)
	for i, stage := range stages {
		var redirects []*syntax.Node
		if stage.Kind == syntax.Redirected {
			stage, redirects = stage.Kids[0], stage.Kids[1:]
		}
		if stage.Kind == syntax.Command {
			c := &invocation{analyzer: r, at: stage, input: out, piped: i > 0, opened: opened}
			c.run()
			out = c.out
		} else {
			out = r.eval(stage)
			opened = len(r.Effects)
		}
		for _, redirect := range redirects {
			out = r.redirect(redirect, out, opened)
		}
	}
	return out
}

func (r *analyzer) redirect(n *syntax.Node, out value, opened int) value {
	if len(n.Kids) == 0 {
		return out
	}
	isOutput := strings.ContainsAny(n.Text[:1], ">1*")
	r.eachPath(r.eval(n.Kids[0]), true, func(p drivePath) {
		if isOutput && !strings.HasSuffix(n.Text, ">>") {
			r.overwrite(p, out, opened)
		} else {
			r.touch(p, "write")
		}
	})
	if isOutput {
		return value{}
	}
	return out
}

// overwrite also finds "Get-Content a > a", where the file is emptied before it is read.
func (r *analyzer) overwrite(p drivePath, content value, opened int) {
	earlier := r.Effects[opened:]
	if p.path.Known() && r.ConsumeSteps(len(earlier)/16) && r.ContainsRead(earlier, p.path) {
		content = value{}
	} else if p.drive == "" && len(earlier) == 1 && earlier[0].Kind == effect.Read && len(content.items) == 1 && content.items[0].word == effect.Unknown {
		r.Replace(p.path, effect.Stream{Source: earlier[0].Path})
		return
	}
	r.emit(p, content)
}

func (c *invocation) run() {
	if !c.ConsumeSteps(1 + len(c.at.Kids)/8) {
		return
	}
	head := c.eval(c.at.Kids[0])
	before := len(c.Effects)
	for _, n := range c.at.Kids[1:] {
		c.addArgument(n)
	}
	if !c.piped && len(c.Effects) > before {
		c.opened = len(c.Effects)
	}
	if len(head.items) == 0 {
		head = unknown
	}
	var out value
	for _, it := range head.items {
		c.out = value{}
		if it.kind == kindScript {
			c.out = c.invoke(it.script, c.args, c.input)
		} else {
			c.runNamed(it.word)
		}
		out = out.then(c.out)
	}
	c.out = out
}

func (c *invocation) addArgument(n *syntax.Node) {
	arg := argument{node: n}
	switch n.Kind {
	case syntax.Parameter:
		if arg.name, arg.attached = n.Text, len(n.Kids) > 0; arg.attached {
			arg.value = c.eval(n.Kids[0])
		}
	case syntax.Splat:
		c.splat(c.get(n.Text))
		return
	case syntax.Verbatim:
		for _, w := range program.SplitCommandLine(program.ExpandWindowsVariables(c.Scope, n.Text)) {
			c.args.list = append(c.args.list, argument{value: text(w)})
		}
		return
	default:
		arg.value = c.eval(n)
	}
	c.args.list = append(c.args.list, arg)
}

func (c *invocation) splat(v value) {
	for _, it := range v.items {
		if it.kind != kindTable {
			c.args.open = c.args.open || v.loose || it.Unbounded()
			c.args.list = append(c.args.list, argument{value: one(it)})
			continue
		}
		c.ConsumeSteps(len(it.table.keys))
		for _, key := range it.table.keys {
			if key == anyKey {
				c.args.open = true
			} else {
				c.args.list = append(c.args.list, argument{name: key, attached: true, value: it.table.fields[key]})
			}
		}
	}
}

func (c *invocation) runNamed(command word) {
	c.name = strings.ToLower(command.Text)
	if module, rest, ok := strings.Cut(c.name, `\`); ok && strings.HasPrefix(module, "microsoft.powershell.") && !strings.ContainsAny(rest, `/\.`) {
		c.name = rest
	}
	// A function may or may not be defined by now, so its name keeps its usual meaning as well.
	definitions := c.functions[c.name]
	var returned value
	for _, script := range definitions {
		returned = returned.or(c.invoke(script, c.args, c.input))
	}
	spec := lookup(c.name)
	switch {
	case spec != nil:
		c.announce(command, spec)
		c.follow(spec)
	case definitions != nil && !program.Known(c.name) && c.variables[functionMark+c.name].sure && !strings.ContainsAny(c.name, `./\`):
	case len(c.name) == 2 && effect.HasDrive(c.name):
		c.moveTo(literal(c.name+"/"+effect.AnyText), false)
	case c.at.Text == "." && !program.Known(c.name):
		c.Flag(effect.Script, command.String())
	case looksLikeCmdlet(c.name) && !program.Known(c.name):
		c.announce(command, nil)
		c.unknownCmdlet()
	default:
		c.external(command)
	}
	c.out = c.out.then(returned)
}

// announce shows a cmdlet to the user's own rules, under its full name too.
func (c *invocation) announce(command word, spec *cmdlet) {
	if c.Started == nil {
		return
	}
	argv := append([]word{command}, c.args.all().loosened().words()...)
	if c.Started(argv); spec != nil {
		full, _, _ := strings.Cut(spec.names, " ")
		c.Started(append([]word{{Text: full}}, argv[1:]...))
	}
}

// external starts a program once for each choice of its arguments.
func (c *invocation) external(command word) {
	const maxLines = 32
	lines := [][]word{{command}}
	for _, arg := range c.args.list {
		choices := c.nativeArguments(arg)
		if len(lines)*len(choices) > maxLines {
			choices = [][]word{append(slices.Concat(choices...), effect.Unknown)}
		}
		if len(choices) == 1 {
			for i := range lines {
				lines[i] = append(lines[i], choices[0]...)
			}
			continue
		}
		var longer [][]word
		for _, line := range lines {
			for _, words := range choices {
				longer = append(longer, slices.Concat(line, words))
			}
		}
		lines = longer
	}
	c.eachDir(func(s effect.Scope) {
		if c.piped {
			s.Stdin = c.input.stream()
		}
		for _, line := range lines {
			c.out = c.out.or(fromStream(program.AnalyzeWindowsCommand(s, line)))
		}
	})
}

// nativeArguments returns the ways in which an argument may reach a program.
func (c *invocation) nativeArguments(arg argument) [][]word {
	if arg.name != "" && !arg.attached {
		return [][]word{{{Text: "-" + arg.name}}}
	}
	prefix, v := word{}, arg.value
	if arg.name != "" {
		prefix.Text = "-" + arg.name + ":"
	}
	bare := arg.node != nil && (arg.node.Kind == syntax.Bare || arg.node.Text == "bare")
	words := make([]word, len(v.items))
	for i, it := range v.items {
		switch {
		case it.kind == kindScript: // pwsh takes a block as its command; it is read in place
			c.invoke(it.script, arguments{open: true}, unknown)
			it.word = word{Text: "exit"}
		case program.HasAnyPrefix(it.Text, "~/", `~\`) || it.Text == "~":
			it.Text = c.Home + it.Text[1:]
		}
		if words[i] = concat(prefix, it.word); bare {
			words[i] = program.WindowsPattern(words[i])
		}
	}
	choices := [][]word{words}
	if arg.node != nil && arg.node.Kind == syntax.List && !v.loose { // a,b arrives as typed
		return [][]word{v.joined(",")}
	}
	if v.loose && len(words) > 1 {
		choices = collections.Map(words, func(w word) []word { return []word{w} })
		if v.added != nil {
			choices = append(choices, words)
		}
	}
	return choices
}
