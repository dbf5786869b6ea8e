package bash

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"gryphon/rules/effect"
)

func isPipe(op syntax.BinCmdOperator) bool { return op == syntax.Pipe || op == syntax.PipeAll }

// binary flattens a chain, so that its length does not count as nesting.
func (r *analyzer) binary(cmd *syntax.BinaryCmd) effect.Stream {
	links := []*syntax.BinaryCmd{cmd}
	for {
		x := links[len(links)-1].X
		inner, ok := x.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner.Op) != isPipe(cmd.Op) || len(x.Redirs) > 0 || x.Negated {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)
	if isPipe(cmd.Op) {
		return r.pipeline(links)
	}
	return r.andOr(links)
}

func (r *analyzer) pipeline(links []*syntax.BinaryCmd) effect.Stream {
	outer, began := r.piped, len(r.Effects)+1
	defer func() { r.piped = outer }()
	r.checked = false
	out := r.subshell([]*syntax.Stmt{links[0].X})
	for i, link := range links {
		r.Stdin = out
		r.Stdin.Piped, r.Stdin.Inline = true, false
		mark := r.mark()
		r.piped = began
		stage := len(r.Effects)
		if out = r.stmt(link.Y); isPlainTee(link.Y) {
			r.overwriteEarly(r.Effects[began-1:stage], r.Effects[stage:])
		}
		if i == len(links)-1 && (r.isZsh() || r.isSet(lastPipeKey)) {
			r.weaken(mark) // the last stage runs in the shell itself
		} else {
			r.rollBack(mark)
		}
	}
	return out
}

func (r *analyzer) andOr(links []*syntax.BinaryCmd) effect.Stream {
	guards := func(i int) bool {
		return i < len(links) && (links[i].Op == syntax.AndStmt || leaves(links[i].Y))
	}
	start := r.mark()
	r.checked = guards(0)
	out := r.stmt(links[0].X)
	mayFail := r.failed && !leaves(links[0].Y)
	if !mayFail {
		start = r.mark()
	}
	for i, link := range links {
		r.checked = guards(i + 1)
		if link.Op == syntax.AndStmt {
			out = out.Or(r.stmt(link.Y))
			continue
		}
		succeeded := r.mark()
		r.weaken(start)
		out = out.Or(r.stmt(link.Y))
		if leaves(link.Y) {
			r.rollBack(succeeded)
		} else {
			r.weaken(succeeded)
		}
		start = r.mark()
	}
	r.weaken(start)
	r.failed = false
	return out
}

// leaves reports whether nothing after a statement runs.
func leaves(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return len(cmd.Args) > 0 && cmd.Args[0].Lit() == "exit" && !stmt.Background
	case *syntax.Block:
		return len(cmd.Stmts) > 0 && leaves(cmd.Stmts[len(cmd.Stmts)-1]) && !stmt.Background
	}
	return false
}

func (r *analyzer) ifClause(clause *syntax.IfClause) effect.Stream {
	r.checked = false
	out := effect.Nothing()
	var outcomes []outcome
	start := r.mark()
	exhaustive := false
	for ; clause != nil; clause = clause.Else {
		out = out.Or(r.list(clause.Cond))
		branch := r.mark()
		out = out.Or(r.list(clause.Then))
		outcomes = append(outcomes, r.since(start))
		r.rollBack(branch)
		exhaustive = len(clause.Cond) == 0
	}
	if !exhaustive {
		outcomes = append(outcomes, r.since(start))
	}
	r.rollBack(start)
	r.merge(outcomes)
	return out
}

func (r *analyzer) caseClause(clause *syntax.CaseClause) effect.Stream {
	r.checked = false
	r.scan(clause.Word)
	out := effect.Nothing()
	var outcomes []outcome
	start := r.mark()
	exhaustive := false
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			r.scan(pattern)
			exhaustive = exhaustive || pattern.Lit() == "*"
		}
		out = out.Or(r.list(item.Stmts))
		outcomes = append(outcomes, r.since(start))
		if item.Op == syntax.Break {
			r.rollBack(start)
		} else {
			r.weaken(start)
		}
	}
	if !exhaustive {
		outcomes = append(outcomes, nil)
	}
	r.rollBack(start)
	r.merge(outcomes)
	return out
}

func (r *analyzer) forClause(clause *syntax.ForClause) effect.Stream {
	iter, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		c := clause.Loop.(*syntax.CStyleLoop)
		r.arithmetic(c.Init)
		return r.loop(func() effect.Stream {
			r.arithmetic(c.Cond)
			r.arithmetic(c.Post)
			return r.list(clause.Do)
		})
	}
	var items []word
	r.eachChoice(func() {
		if iter.InPos.IsValid() || iter.Lparen.IsValid() {
			items = append(items, r.here().Unroll(r.fields(iter.Items))...)
		} else {
			items = append(items, r.lookup("@")...)
		}
	})
	names := iter.Names
	if iter.Name != nil {
		names = []*syntax.Lit{iter.Name}
	}
	if len(items) == 0 {
		items = []word{effect.Unknown}
	}
	analyzeBody := func() effect.Stream {
		out := effect.Nothing()
		for _, item := range items {
			for _, name := range names {
				r.assign(name.Value, scalar(item))
			}
			out = out.Or(r.list(clause.Do))
		}
		return out
	}
	if r.ExpandGlob != nil && !slices.ContainsFunc(items, func(item word) bool { return !item.Known() }) {
		return r.analyzeOnce(analyzeBody)
	}
	return r.loop(analyzeBody)
}

// analyzeOnce reads a loop whose body has been repeated for each of its items already.
func (r *analyzer) analyzeOnce(analyzeBody func() effect.Stream) effect.Stream {
	r.checked = false
	defer r.weaken(r.mark())
	return analyzeBody()
}

// analyzeWhileClause gives the loop its input line by line if globs are being unrolled.
func (r *analyzer) analyzeWhileClause(clause *syntax.WhileClause) effect.Stream {
	analyzeBody := func() effect.Stream { return r.list(clause.Cond).Then(r.list(clause.Do)) }
	if r.ExpandGlob == nil || r.Stdin.Form == effect.Opaque || !slices.ContainsFunc(r.Stdin.Items(), word.HasGlob) {
		return r.loop(analyzeBody)
	}
	out := effect.Nothing()
	for _, line := range r.here().Unroll(r.Stdin.Items()) {
		r.Stdin.Form, r.Stdin.Words = effect.OneOf, []word{line}
		out = out.Or(r.analyzeOnce(analyzeBody))
	}
	return out
}

// loop reads a body until further rounds can bring nothing new. A variable that
// still changes in the third round is taken to be unknown.
func (r *analyzer) loop(body func() effect.Stream) effect.Stream {
	r.checked = false
	out := effect.Nothing()
	for round := 0; r.ConsumeSteps(1); round++ {
		start := r.mark()
		out = out.Or(body())
		changed := r.weaken(start)
		if len(changed) == 0 {
			break
		}
		if round >= 2 {
			for _, name := range changed {
				r.set(name, unknown)
			}
		}
	}
	return out
}
