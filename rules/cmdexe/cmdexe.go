// Package cmdexe reads commands for Windows' cmd.exe and records their effects.
// It follows the working directory and the variables through every branch, and runs nothing.
package cmdexe

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"gryphon/rules/effect"
	"gryphon/rules/program"
)

type word = effect.Word

// analyzer holds the state of analyzing one command line. Each list of words is a set of possible values.
type analyzer struct {
	effect.Scope
	dirs        []word
	pushed      []word // every directory that pushd has left
	variables   map[string][]word
	atLineStart map[string][]word // the earlier values of the variables that this line has set
	loops       map[byte][]word
	checked     bool // what follows runs only if the current command succeeds

	listsVariables bool
}

// AnalyzeScript is the effect.Analyzer for cmd.
func AnalyzeScript(s effect.Scope, code string, _ []effect.Word) effect.Stream {
	lines, err := parse(code, effect.MaxDepth)
	if errors.Is(err, errTooDeep) {
		s.AbortAnalysis(effect.TooDeep)
		return effect.Stream{}
	}
	if err != nil {
		s.Flag(effect.Unreadable, err.Error())
		return effect.Stream{}
	}
	r := &analyzer{Scope: s, dirs: []word{s.Dir}, variables: map[string][]word{}, atLineStart: map[string][]word{}, loops: map[byte][]word{}}
	out := effect.Nothing()
	for _, line := range lines {
		if len(r.atLineStart) > 0 {
			r.atLineStart = map[string][]word{}
		}
		out = out.Then(r.run(line))
	}
	if r.listsVariables && program.NamesSecret(code) {
		s.Flag(effect.SecretStore, "set")
	}
	return out
}

func (r *analyzer) run(n *node) effect.Stream {
	outer := r.Scope
	defer func() { r.Scope = outer }()
	if r.Scope = r.Nested(); !r.ConsumeSteps(1) {
		return effect.Stream{}
	}
	var replaced []word // files that standard output overwrites
	diverted := false
	for _, redirect := range n.redirects {
		isOutput := strings.TrimPrefix(redirect.op, "1")[0] == '>'
		diverted = diverted || isOutput
		r.eachPath(redirect.target, func(file word) {
			switch {
			case strings.HasSuffix(redirect.op, "<"):
				r.Read(file)
				r.Stdin = effect.Stream{Piped: true}
			case isOutput && !strings.HasSuffix(redirect.op, ">>"):
				replaced = append(replaced, file)
			default:
				r.Write(file)
			}
		})
	}
	first := len(r.Effects)
	out := r.construct(n)
	inner := r.Effects[first:]
	if out.Form == effect.Opaque && len(inner) == 1 && inner[0].Kind == effect.Read {
		out.Source = inner[0].Path
	}
	for _, file := range replaced {
		if r.ConsumeSteps(len(inner)/16) && file.Known() && r.ContainsRead(inner, file) {
			r.Empty(file)
		} else {
			r.Replace(file, out)
		}
	}
	if diverted {
		return effect.Nothing()
	}
	return out
}

// eachDir calls do with the scope in each directory that may be the working one.
func (r *analyzer) eachDir(do func(effect.Scope)) {
	for _, dir := range r.dirs {
		if s := r.Scope; s.ConsumeSteps(len(r.dirs)/2 + len(dir.Text)/256) {
			s.Dir = dir
			do(s)
		}
	}
}

func (r *analyzer) eachPath(typed string, do func(word)) {
	for _, w := range r.expand(typed) {
		w = program.WindowsPattern(w.With(strings.ReplaceAll(w.Text, `"`, "")))
		r.eachDir(func(s effect.Scope) { do(s.Abs(w)) })
	}
}

func (r *analyzer) construct(n *node) effect.Stream {
	out := effect.Nothing()
	switch n.kind {
	case simple:
		for i, line := range r.expand(n.text) {
			if next := r.command(line); i == 0 {
				out = next
			} else {
				out = out.Or(next)
			}
		}
	case sequence:
		for _, kid := range n.kids {
			out = out.Then(r.run(kid))
		}
	case chain:
		out = r.chain(n)
	case pipeline:
		for i, kid := range n.kids {
			if i > 0 {
				r.Stdin = out
				r.Stdin.Piped = true
			}
			r.maybe(func() { out = r.run(kid) })
		}
	case ifElse:
		r.expand(n.text)
		if n.set != "" {
			r.eachPath(n.set, r.Stat)
		}
		for _, kid := range n.kids {
			r.maybe(func() { out = out.Or(r.run(kid)) })
		}
	case forIn:
		out = r.forIn(n)
	}
	return out
}

// chain reads "a && b && c" as one branch that may stop after any step.
func (r *analyzer) chain(n *node) effect.Stream {
	out := effect.Nothing()
	var stops []word
	for i, kid := range n.kids {
		stops = union(stops, r.dirs)
		before := r.dirs
		r.checked = n.text == "" && i < len(n.kids)-1 && kid.kind == simple
		if i == 0 {
			out = r.run(kid)
		} else {
			r.keepingVariables(func() { out = out.Then(r.run(kid)) })
		}
		if n.text != "" {
			r.dirs = union(before, r.dirs)
		}
	}
	r.dirs, r.checked = union(stops, r.dirs), false
	return out
}

// maybe reads something that may not run, and reports whether it could change anything.
func (r *analyzer) maybe(branch func()) bool {
	dirs := r.dirs
	changed := r.keepingVariables(branch)
	r.dirs = union(dirs, r.dirs)
	return changed || len(r.dirs) > len(dirs)
}

func (r *analyzer) keepingVariables(branch func()) (changed bool) {
	if !r.ConsumeSteps(len(r.variables) / 4) {
		return false
	}
	before := maps.Clone(r.variables)
	branch()
	for name, values := range r.variables {
		old := before[name]
		if old == nil {
			old = []word{{}}
		}
		r.variables[name] = union(old, values)
		changed = changed || len(r.variables[name]) > len(before[name])
	}
	return changed
}

func (r *analyzer) forIn(n *node) effect.Stream {
	header := fields(n.text)
	if len(header) == 0 || !strings.HasPrefix(header[len(header)-1], "%") {
		r.Flag(effect.Unreadable, `expected a variable after "for"`)
		return effect.Stream{}
	}
	variable, options := header[len(header)-1], header[:len(header)-1]
	items, fieldsToo := r.loopItems(options, n.set)
	outer := maps.Clone(r.loops)
	defer func() { r.loops = outer }()
	letter := variable[len(variable)-1]
	for next := letter + 1; fieldsToo && next < letter+10; next++ { // "tokens=" fills the letters that follow
		r.loops[next] = items
	}
	out := effect.Nothing()
	round := func() {
		for _, item := range items {
			r.loops[letter] = []word{item}
			out = out.Or(r.run(n.kids[0]))
		}
	}
	dirs := len(r.dirs)
	if r.maybe(round) {
		afterFirstPass := maps.Clone(r.variables)
		if moved := len(r.dirs); r.maybe(round) {
			for name, values := range r.variables {
				if len(values) > len(afterFirstPass[name]) {
					r.variables[name] = union(values, []word{effect.Unknown})
				}
			}
			if len(r.dirs) > moved && moved > dirs {
				r.dirs = union(r.dirs, []word{effect.Unknown})
			}
			r.maybe(round)
		}
	}
	return out
}

// loopItems returns what a loop's variable may be, and whether further variables take fields of it.
func (r *analyzer) loopItems(options []string, set string) (items []word, fieldsToo bool) {
	mode, root := "", "."
	for _, option := range options {
		if strings.HasPrefix(option, "/") && len(option) == 2 {
			mode += strings.ToLower(option[1:])
		} else {
			root = option
		}
	}
	for _, w := range r.expand(set) {
		switch mode {
		case "l":
			items = []word{{Text: effect.AnyFileName}}
		case "f":
			settings := strings.ToLower(strings.Join(options, " "))
			lines := r.lines(w.With(strings.TrimSpace(w.Text)), strings.Contains(settings, "usebackq"))
			if fieldsToo = strings.Contains(settings, "tokens=") && !strings.Contains(settings, "tokens=*"); fieldsToo || !strings.HasSuffix(settings, "delims=") && strings.Contains(settings, "delims=") {
				if !slices.Equal(lines, []word{{Text: effect.AnyFileName}}) {
					lines = union(lines, []word{effect.Unknown})
				}
			}
			items = union(items, lines)
		default:
			for _, field := range fields(w.Text) {
				item := program.WindowsPattern(w.With(field))
				if strings.Contains(mode, "r") {
					r.eachPath(root, func(dir word) {
						items = union(items, []word{program.GetWindowsFiles(dir.With(dir.Text+"/"+item.Text), true)})
					})
				} else {
					items = union(items, []word{item})
				}
			}
		}
	}
	for _, item := range items {
		if !item.Known() && mode != "f" && mode != "l" {
			r.eachDir(func(s effect.Scope) { s.Stat(item) })
		}
	}
	if len(items) == 0 {
		items = []word{effect.Unknown}
	}
	return items, fieldsToo
}

// lines returns what "for /f" reads: the output of a command, a string, or files.
func (r *analyzer) lines(set word, backquotes bool) (lines []word) {
	command, text := "'", `"`
	if backquotes {
		command, text = "`", "'"
	}
	switch {
	case strings.HasPrefix(set.Text, command):
		code := set.With(`/c ` + strings.TrimSuffix(set.Text[1:], command))
		r.eachDir(func(s effect.Scope) { lines = union(lines, program.AnalyzeCmdInvocation(s, code).Items()) })
		return lines
	case strings.HasPrefix(set.Text, text):
		whole := set.With(strings.Trim(set.Text, text))
		first, _, _ := strings.Cut(whole.Text, " ")
		return union([]word{whole}, []word{whole.With(first)})
	}
	for _, file := range fields(set.Text) {
		r.eachDir(func(s effect.Scope) { s.Read(set.With(file)) })
	}
	return []word{effect.Unknown}
}
