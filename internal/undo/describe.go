package undo

import (
	"fmt"
	"slices"
)

// Describe words a step for a person. The names in it are as the disk has them,
// so make them safe before drawing.
func (s Step) Describe() string {
	name := s.Path
	if s.IsDirectory() {
		name += "/"
	}
	switch {
	case s.SkipReason != nil && s.From != "":
		return fmt.Sprintf("leave    %s (%v)", s.From, s.SkipReason)
	case s.SkipReason != nil:
		return fmt.Sprintf("leave    %s (%v)", name, s.SkipReason)
	case s.From != "" && s.Rewrote():
		return fmt.Sprintf("move     %s back to %s (as it is now: its earlier state has no backup)", s.From, name)
	case s.From != "":
		return fmt.Sprintf("move     %s back to %s", s.From, name)
	case !s.After.Exists:
		return "remove   " + name
	case s.isApproximate:
		return "restore  " + name + " (as it was when removed: its earlier state has no backup)"
	case s.Partial:
		return "restore  " + name + " (only as far as an edit that was not the agent's)"
	}
	return "restore  " + name
}

// HasForcibleStep reports whether Request.Force would take one of the steps further.
func HasForcibleStep(steps []Step) bool {
	return slices.ContainsFunc(steps, func(s Step) bool {
		return s.Partial || isOneOf(s.SkipReason, errChangedSince, errHunkChanged, errNotAgents, errAmbiguousAuthor, errWouldBeLost, errSoleCopy, errReverted)
	})
}

// Describe names a turn in one line.
func (s Summary) Describe() string {
	what := "Turn"
	if s.Undoes != "" {
		what = "Undo"
	}
	return fmt.Sprintf("%s %s of %s: %s", what, s.ID, s.Started.Local().Format("2 Jan 15:04"), s.Prompt)
}

// Describe names the turn of a plan in one line.
func (p Plan) Describe() string {
	if p.IsResumed() {
		return p.Turn.Describe() + " (completing an interrupted undo)"
	}
	return p.Turn.Describe()
}
