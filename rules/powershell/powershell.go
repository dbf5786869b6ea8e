// Package powershell reads PowerShell commands and records their effects. It
// follows the location, the variables and the objects in pipelines through every
// branch, and runs nothing. What cmdlets and .NET members do is kept in tables;
// external programs are left to package program.
package powershell

import (
	"errors"
	"slices"
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
	"gryphon/rules/program"
)

// analyzer holds the state of analyzing one script.
type analyzer struct {
	effect.Scope // its Dir is the process's directory, which Set-Location does not move
	state
	tables    map[*syntax.Node]*table
	functions map[string][]*syntax.Node
	scripts   []*syntax.Node // every script block met so far
	runs      map[*syntax.Node]progress

	listsVariables bool        // the environment is listed
	unwritten      []drivePath // files that a stream has emptied, with nothing written since
}

// functionMark starts the name of a variable that is sure wherever the function is surely defined.
const functionMark = "function:"

type progress uint8

const (
	met progress = iota + 1
	running
	ran
)

// AnalyzeScript is the effect.Analyzer for PowerShell.
func AnalyzeScript(s effect.Scope, code string, _ []effect.Word) effect.Stream {
	script, err := syntax.Parse(code, effect.MaxDepth)
	if errors.Is(err, syntax.ErrTooDeep) {
		s.AbortAnalysis(effect.TooDeep)
		return effect.Stream{}
	}
	if err != nil {
		s.Flag(effect.Unreadable, err.Error())
		return effect.Stream{}
	}
	r := &analyzer{
		Scope: s, state: state{variables: map[string]variable{}, dirs: text(s.Dir)},
		tables: map[*syntax.Node]*table{}, functions: map[string][]*syntax.Node{}, runs: map[*syntax.Node]progress{},
	}
	out := r.body(script, arguments{}, unknown)
	// A block that was not seen to run may have been handed to something that runs it.
	for i := 0; i < len(r.scripts); i++ {
		if r.runs[r.scripts[i]] == met {
			r.invoke(r.scripts[i], arguments{open: true}, unknown)
		}
	}
	for _, p := range r.unwritten {
		r.touch(p, "empty")
	}
	if r.listsVariables && program.NamesSecret(code) {
		s.Flag(effect.SecretStore, "env:")
	}
	printed := out.loosened().stream()
	printed.Piped = false
	return printed
}

func (r *analyzer) meet(script *syntax.Node) {
	if r.runs[script] == 0 {
		r.runs[script] = met
		r.scripts = append(r.scripts, script)
	}
}

// statement returns what a statement writes to the pipeline.
func (r *analyzer) statement(n *syntax.Node) value {
	if !r.ConsumeSteps(1) {
		return value{}
	}
	out := r.eval(n)
	if n.Kind == syntax.Assign || n.Kind == syntax.Unary && (n.Text == "++" || n.Text == "--") {
		return value{}
	}
	return out
}

func (r *analyzer) block(statements []*syntax.Node) value {
	var out value
	for _, n := range statements {
		out = out.then(r.statement(n))
	}
	return out
}

func (r *analyzer) control(n *syntax.Node) (out value) {
	switch n.Kind {
	case syntax.Chain:
		out = r.statement(n.Kids[0])
		for _, next := range n.Kids[1:] {
			r.maybe(func() { out = out.then(r.statement(next)) })
		}
	case syntax.If:
		return r.ifStatement(n.Kids)
	case syntax.Loop:
		r.repeat(func() {
			for _, part := range n.Kids {
				out = out.or(r.eval(part))
			}
		})
	case syntax.ForEach:
		return r.forEach(strings.ToLower(n.Text), r.eval(n.Kids[0]), func() value { return r.eval(n.Kids[1]) })
	case syntax.Switch:
		return r.switchStatement(n)
	case syntax.Try:
		r.trying++
		for _, part := range n.Kids {
			r.maybe(func() { out = out.or(r.eval(part)) })
		}
		r.trying--
	case syntax.Function:
		key := strings.ToLower(n.Text[strings.LastIndexByte(n.Text, ':')+1:])
		if r.meet(n.Kids[0]); r.ConsumeSteps(len(r.functions[key])/8) && !slices.Contains(r.functions[key], n.Kids[0]) {
			r.functions[key] = append(r.functions[key], n.Kids[0])
		}
		r.replace(functionMark+key, value{})
	case syntax.Jump:
		out = r.block(n.Kids)
		r.exits = r.exits.or(r.dirs)
	default:
		r.Flag(effect.Unreadable, "a construct out of place")
	}
	return out.loosened()
}

func (r *analyzer) ifStatement(parts []*syntax.Node) (out value) {
	var branches []func()
	for i := 0; i < len(parts); i += 2 {
		branches = append(branches, func() {
			if i > 0 && i+1 < len(parts) {
				r.eval(parts[i])
			}
			out = out.or(r.eval(parts[min(i+1, len(parts)-1)]))
		})
	}
	if len(parts)%2 == 0 {
		branches = append(branches, func() {})
	}
	r.eval(parts[0])
	r.either(branches...)
	return out.loosened()
}

func (r *analyzer) switchStatement(n *syntax.Node) value {
	subject := r.eval(n.Kids[0])
	if n.Text == "file" {
		r.eachPath(subject, true, func(p drivePath) { r.touch(p, "read") })
		subject = unknown
	}
	return r.forEach("_", subject, func() (out value) {
		r.set("matches", r.get("_").pieces())
		for i := 1; i < len(n.Kids); i += 2 {
			r.runScripts(r.eval(n.Kids[i]), r.get("_"))
			r.maybe(func() { out = out.or(r.eval(n.Kids[i+1])) })
		}
		return out
	})
}

// forEach reads a body once for each of a few items, or once for all of many.
func (r *analyzer) forEach(variable string, items value, body func() value) (out value) {
	const few = 4
	rounds := []value{items.loosened()}
	if n := len(items.items); n > 0 && n <= few {
		rounds = collections.Map(items.items, one)
	}
	old, wasSet := r.variables[variable]
	r.repeat(func() {
		for _, round := range rounds {
			r.replace(variable, round)
			out = out.or(body())
		}
	})
	if last := r.variables[variable]; variable == "_" && wasSet {
		r.variables[variable] = old
	} else {
		last.value = last.or(old.value).or(items)
		r.variables[variable] = last
	}
	return out.loosened()
}

// runScripts runs every script block in a value for each item of the input, as cmdlets do with the blocks they are given.
func (r *analyzer) runScripts(v, input value) (out value) {
	for _, it := range v.items {
		switch it.kind {
		case kindScript:
			out = out.or(r.forEach("_", input, func() value { return r.invoke(it.script, arguments{open: true}, r.get("_")) }))
		case kindTable: // a calculated property
			if fields := it.table.all(); fields.hasKind(kindScript) && !fields.hasKind(kindTable) {
				r.runScripts(fields, input)
			}
		}
	}
	return out
}

// invoke runs a script block or a function. Whether its variables are its own or
// the caller's is not tracked, so afterwards each may have either value.
func (r *analyzer) invoke(script *syntax.Node, args arguments, input value) (out value) {
	if r.runs[script] == running {
		if r.recursing {
			return unknown
		}
		r.recursing, args, input = true, arguments{open: true}, unknown
		defer func() { r.recursing = false }()
	} else {
		r.runs[script] = running
		defer func() { r.runs[script] = ran }()
	}
	r.maybe(func() { out = r.body(script, args, input) })
	return out
}

func (r *analyzer) body(script *syntax.Node, args arguments, input value) value {
	params, block := script.Kids[:len(script.Kids)-1], script.Kids[len(script.Kids)-1]
	if !r.ConsumeSteps(1 + len(params)*len(args.list)/8) {
		return value{}
	}
	rest := slices.Clone(args.list)
	given := make([]value, len(params))
	for i, param := range params {
		given[i], rest = takeNamed(rest, strings.ToLower(param.Text))
	}
	for i, param := range params {
		v := given[i]
		if at := slices.IndexFunc(rest, func(a argument) bool { return a.name == "" }); v.items == nil && at >= 0 && param.Text != "" {
			v = rest[at].value
			rest = slices.Delete(rest, at, at+1)
		} else if v.items == nil && param.Kids[0] != nil {
			v = r.eval(param.Kids[0])
		}
		// An attribute can bind a parameter in other ways: by position, by alias or from the pipeline.
		attributed := slices.ContainsFunc(param.Kids[1:], func(t *syntax.Node) bool { return isAttribute(t.Text) })
		if args.open || v.items == nil {
			v = v.or(unknown)
		}
		if attributed {
			v = v.or(input).or(args.all())
		}
		for _, t := range param.Kids[1:] {
			if r.block(t.Kids); !isAttribute(t.Text) {
				v = r.cast(t, v)
			}
		}
		r.assignVariable(param.Text, v, false)
	}
	extra := arguments{list: rest, open: args.open}.all()
	defer r.shadow("args", extra)()
	defer r.shadow("input", input)()
	defer r.shadow("_", input)()
	return r.eval(block)
}

func takeNamed(args []argument, param string) (value, []argument) {
	for i, arg := range args {
		switch {
		case arg.name == "" || !strings.HasPrefix(param, strings.ToLower(arg.name)):
		case arg.attached:
			return arg.value, slices.Delete(args, i, i+1)
		case i+1 < len(args) && args[i+1].name == "":
			return args[i+1].value, args // a switch would leave it for the next parameter
		default:
			return boolean, args
		}
	}
	return value{}, args
}

func isAttribute(typeName string) bool {
	typeName = strings.ToLower(typeName)
	return program.HasAnyPrefix(typeName, "validate", "allow") ||
		program.ContainsField(typeName, "parameter alias cmdletbinding outputtype")
}
