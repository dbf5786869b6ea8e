// Package bash reads bash and zsh commands and records their effects. It follows
// the working directory and the variables through every branch, and runs nothing.
package bash

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
)

type word = effect.Word

// analyzer holds the state of analyzing one script.
type analyzer struct {
	effect.Scope
	variables
	lang      syntax.LangVariant
	choices   *choices
	functions map[string]*function
	declared  []*function
	star      string // what "*" matches: effect.GlobStar, or effect.GlobStarWithDot once dotglob is on
	expanded  int    // how many effects there were once the last simple command was expanded
	piped     int    // one more than there were when the current pipeline began, or 0
	checked   bool   // what follows runs only if the current command succeeds
}

type function struct {
	bodies          []*syntax.Stmt
	called, running bool
}

// AnalyzeScript is the effect.Analyzer for bash and the POSIX shell.
func AnalyzeScript(s effect.Scope, code string, args []effect.Word) effect.Stream {
	return read(s, syntax.LangBash, code, args)
}

// AnalyzeZshScript is the effect.Analyzer for zsh.
func AnalyzeZshScript(s effect.Scope, code string, args []effect.Word) effect.Stream {
	return read(s, syntax.LangZsh, code, args)
}

func read(s effect.Scope, lang syntax.LangVariant, code string, args []word) effect.Stream {
	r := &analyzer{Scope: s, lang: lang, star: effect.GlobStar}
	if len(args) > 0 {
		r.set("0", scalar(args[0]))
		r.set("@", value{args[1:]})
	}
	out := r.script(code)
	// A function that is not called here may be called by the shell or by a later command.
	for i := 0; i < len(r.declared); i++ {
		if f := r.declared[i]; !f.called {
			r.callFunction(f, []word{effect.Unknown})
		}
	}
	return out
}

func (r *analyzer) isZsh() bool { return r.lang == syntax.LangZsh }

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

func (r *analyzer) script(code string) effect.Stream {
	parser := parsers.Get().(*syntax.Parser)
	syntax.Variant(r.lang)(parser)
	file, err := parser.Parse(strings.NewReader(code), "")
	parsers.Put(parser)
	switch {
	case err != nil && strings.Contains(err.Error(), "nesting is deeper than"): // the parser has no type for it
		r.AbortAnalysis("it nests or chains more than 10,000 commands")
	case err != nil:
		r.Flag(effect.Unreadable, err.Error())
	case strings.Contains(code, "\r") && hidesBehindReturn(code):
		r.Flag(effect.Unreadable, "a carriage return that shells read in different ways")
		fallthrough
	default:
		return r.list(file.Stmts)
	}
	return effect.Stream{}
}

// hidesBehindReturn finds the places where the parser takes a carriage return
// as white space and bash does not, so that the two see different commands.
func hidesBehindReturn(code string) bool {
	return strings.Contains(code, "\r#") || strings.Contains(code, "\\\r")
}

func (r *analyzer) list(stmts []*syntax.Stmt) effect.Stream {
	out := effect.Nothing()
	checked := r.checked
	for i, stmt := range stmts {
		r.checked = checked && i == len(stmts)-1
		out = out.Then(r.stmt(stmt))
	}
	r.checked = checked
	return out
}

func (r *analyzer) stmt(stmt *syntax.Stmt) effect.Stream {
	outer := r.Scope
	defer func() { r.Scope = outer }()
	if r.Scope = r.Nested(); !r.ConsumeSteps(1) {
		return effect.Stream{}
	}
	if stmt.Negated {
		r.checked = false
	}
	if stmt.Background || stmt.Coprocess || stmt.Disown {
		r.MayHaveSideEffects = true
		defer r.rollBack(r.mark())
	}
	first := len(r.Effects)
	if r.piped > 0 {
		first, r.piped = r.piped-1, 0
	}
	if len(stmt.Redirs) > 0 {
		return r.redirected(stmt, first)
	}
	return r.command(stmt.Cmd)
}

func (r *analyzer) command(cmd syntax.Command) effect.Stream {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return r.simple(cmd)
	case *syntax.BinaryCmd:
		return r.binary(cmd)
	case *syntax.Block:
		return r.list(cmd.Stmts)
	case *syntax.Subshell:
		return r.subshell(cmd.Stmts)
	case *syntax.IfClause:
		return r.ifClause(cmd)
	case *syntax.CaseClause:
		return r.caseClause(cmd)
	case *syntax.ForClause:
		return r.forClause(cmd)
	case *syntax.WhileClause:
		return r.analyzeWhileClause(cmd)
	case *syntax.RepeatClause:
		r.scan(cmd.Count)
		return r.loop(func() effect.Stream { return r.list(cmd.Do) })
	case *syntax.TryClause:
		return r.list(cmd.Try.Stmts).Then(r.list(cmd.Always.Stmts))
	case *syntax.FuncDecl:
		return r.declareFunction(cmd)
	case *syntax.DeclClause:
		return r.declare(cmd)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return r.stmt(cmd.Stmt)
		}
	case *syntax.CoprocClause:
		r.MayHaveSideEffects, r.Stdin = true, effect.Stream{}
		r.subshell([]*syntax.Stmt{cmd.Stmt})
	case *syntax.TestClause:
		r.test(cmd.X)
	case *syntax.ArithmCmd:
		r.arithmetic(cmd.X)
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			r.arithmetic(expr)
		}
	default:
		r.Flag(effect.Unreadable, fmt.Sprintf("%T", cmd))
	}
	return effect.Nothing()
}

func (r *analyzer) subshell(stmts []*syntax.Stmt) effect.Stream {
	defer r.rollBack(r.mark())
	return r.list(stmts)
}

func (r *analyzer) declareFunction(decl *syntax.FuncDecl) effect.Stream {
	names := decl.Names
	if decl.Name != nil {
		names = []*syntax.Lit{decl.Name}
	}
	if len(names) == 0 { // zsh runs an anonymous function at once
		var out effect.Stream
		r.eachChoice(func() { out = r.callFunction(&function{bodies: []*syntax.Stmt{decl.Body}}, r.fields(decl.Args)) })
		return out
	}
	for _, name := range names {
		r.set(functionKey+name.Value, value{{}})
		f := r.functions[name.Value]
		if f == nil {
			f = &function{}
			collections.SetEntry(&r.functions, name.Value, f)
		}
		// Every definition counts, since any of them may be the one in force.
		if r.ConsumeSteps(len(f.bodies)) && !slices.Contains(f.bodies, decl.Body) {
			f.bodies, f.called = append(f.bodies, decl.Body), false
			r.declared = append(r.declared, f)
		}
	}
	return effect.Nothing()
}

func (r *analyzer) callFunction(f *function, args []word) effect.Stream {
	if f.running {
		r.Flag(effect.Unreadable, "a function that calls itself")
		return effect.Stream{}
	}
	f.called, f.running, r.checked = true, true, false
	start := r.mark()
	outer := r.get("@")
	r.set("@", value{args})
	out := effect.Nothing()
	for _, body := range f.bodies {
		out = out.Or(r.stmt(body))
	}
	r.set("@", outer)
	r.weaken(start) // it may have returned early, or declared its variables local
	f.running = false
	return out
}
