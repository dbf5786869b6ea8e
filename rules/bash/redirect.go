package bash

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gryphon/rules/effect"
)

// redirected reads a statement that has redirections. first is the first effect of its pipeline.
func (r *analyzer) redirected(stmt *syntax.Stmt, first int) effect.Stream {
	var replaced []word // files that standard output overwrites
	diverted := false
	for _, redirect := range stmt.Redirs {
		fd := ""
		if redirect.N != nil {
			fd = redirect.N.Value
		}
		op := redirect.Op.String()
		if op[0] == '<' {
			if in := r.input(redirect, op); fd == "" || fd == "0" {
				r.Stdin = in
				r.Stdin.Piped = in.Form != effect.OneOf || len(in.Words) > 0 // the null device does not count
			}
			continue
		}
		isStdout := fd == "" || fd == "1"
		diverted = diverted || isStdout
		r.eachChoice(func() {
			for _, target := range r.targets(redirect.Word) {
				switch {
				case op == ">&" && strings.Trim(target.Text, "0123456789-") == "":
				case isStdout && !strings.Contains(op, ">>"):
					replaced = append(replaced, r.here().Abs(target))
				case op == ">" && path.Ext(target.Text) == ".md" && target.Known() && r.IsFile(r.here().Abs(target).Text):
					r.here().Empty(target) // usually nothing comes this way to take a note's place
				default:
					r.here().Write(target)
				}
			}
		})
	}
	opened := len(r.Effects)
	out := r.command(stmt.Cmd)
	if stmt.Cmd == nil && r.Stdin.Form != effect.Opaque && r.isZsh() {
		out = r.Stdin
	}
	// A simple command's words are expanded before its files are opened, so echo "$(cat a)" > a loses nothing.
	earlier, later := r.Effects[first:opened], r.Effects[opened:]
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		later = r.Effects[max(opened, r.expanded):]
	}
	if r.Stdin.Inline {
		earlier = nil
	}
	for _, target := range replaced {
		if r.ConsumeSteps((len(earlier)+len(later))/16) &&
			(r.ContainsRead(earlier, target) || r.ContainsRead(later, target)) {
			r.Empty(target)
		} else {
			r.Replace(target, out)
		}
	}
	if diverted {
		return effect.Nothing()
	}
	return out
}

func isPlainTee(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 1 && call.Args[0].Lit() == "tee" && !strings.HasPrefix(call.Args[1].Lit(), "-")
}

// overwriteEarly finds "sort notes | tee notes", where tee may empty the file before it is read.
func (r *analyzer) overwriteEarly(earlier, own []effect.Effect) {
	for _, e := range own {
		if (e.Kind == effect.Write || e.Kind == effect.WriteFromFile) && r.ConsumeSteps(len(earlier)/16) &&
			r.ContainsRead(earlier, e.Path) {
			r.Empty(e.Path)
		}
	}
}

func (r *analyzer) targets(w *syntax.Word) []word {
	if targets := r.fields([]*syntax.Word{w}); len(targets) > 0 {
		return targets
	}
	return unknown[0]
}

func (r *analyzer) input(redirect *syntax.Redirect, op string) effect.Stream {
	if subst, ok := redirect.Word.Parts[0].(*syntax.ProcSubst); ok && len(redirect.Word.Parts) == 1 {
		return r.processSubstitution(subst)
	}
	var in effect.Stream
	rounds := 0
	r.eachChoice(func() {
		var next effect.Stream
		switch op {
		case "<<", "<<-":
			next = effect.Text(r.document(redirect))
		case "<<<":
			next = effect.Text(effect.Concat(r.text(redirect.Word), word{Text: "\n"}))
		case "<&":
			r.text(redirect.Word)
		default:
			for _, source := range r.targets(redirect.Word) {
				r.here().Read(source)
				if op == "<>" {
					r.here().Write(source)
				}
				if source.Text == "/dev/null" {
					next = effect.Nothing()
				} else if source.Known() {
					next.Source = r.here().Abs(source)
				}
			}
		}
		next.Inline = next.Form == effect.Exact
		if rounds++; rounds > 1 {
			next = in.Or(next)
		}
		in = next
	})
	return in
}

func (r *analyzer) document(redirect *syntax.Redirect) word {
	if redirect.Hdoc == nil {
		return word{}
	}
	if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return word{Text: redirect.Hdoc.Lit()}
	}
	var b builder
	for _, part := range redirect.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			// Unlike in double quotes, a backslash before a quote stays.
			b.add(word{Text: unescapeQuoted(strings.ReplaceAll(lit.Value, `\"`, `\\"`))})
		} else {
			r.parts(&b, []syntax.WordPart{part}, true)
		}
	}
	return b.joined()
}
