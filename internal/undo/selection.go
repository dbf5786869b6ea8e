package undo

import (
	"slices"
)

// selection is the part of a Request that an undo's journal keeps, so that the next undo can complete it.
type selection struct {
	Files       []storedPath `json:"files,omitempty"`
	Force       bool         `json:"force,omitempty"`
	PickedPaths []storedPath `json:"picked,omitempty"`
	ForcedPaths []storedPath `json:"forced,omitempty"`

	KeepsLaterEdits bool `json:"keep_edits,omitempty"`
}

func newSelection(request Request) *selection {
	if len(request.Files) == 0 && request.PickedPaths == nil {
		return nil
	}
	return &selection{
		Files: convertPaths[storedPath](request.Files), Force: request.Force,
		PickedPaths: convertPaths[storedPath](request.PickedPaths), ForcedPaths: convertPaths[storedPath](request.ForcedPaths),
		KeepsLaterEdits: request.KeepsLaterEdits,
	}
}

func (s *selection) applyTo(request Request) Request {
	if s == nil {
		return request
	}
	request.Files, request.Force = convertPaths[string](s.Files), s.Force
	request.KeepsLaterEdits = request.KeepsLaterEdits || s.KeepsLaterEdits
	if request.PickedPaths == nil {
		request.PickedPaths = convertPaths[string](s.PickedPaths)
	}
	request.ForcedPaths = slices.Concat(request.ForcedPaths, convertPaths[string](s.ForcedPaths))
	return request
}

func toSet(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// skipUnpicked skips the steps that are not in Request.PickedPaths. A directory is included if a path in it is
// picked.
func (p *planner) skipUnpicked(turn Summary) {
	if p.request.PickedPaths == nil && len(p.request.ExcludedPaths) == 0 {
		return
	}
	if p.request.PickedPaths == nil {
		for _, step := range ListLeafSteps(p.steps) {
			if step.SkipReason == nil {
				p.request.PickedPaths = append(p.request.PickedPaths, step.Path)
			}
		}
	}
	excluded := toSet(p.request.ExcludedPaths)
	p.request.PickedPaths = slices.DeleteFunc(append([]string{}, p.request.PickedPaths...), func(key string) bool { return excluded[key] })
	picked, directories := toSet(p.request.PickedPaths), map[string]bool{}
	addAncestors := func(key string) {
		for directory := range ancestors(key) {
			directories[directory] = true
		}
	}
	for key := range picked {
		addAncestors(key)
	}
	for _, c := range slices.Concat(turn.Changes, turn.Others) {
		if c.From != "" && picked[c.From] {
			addAncestors(c.Path)
		}
	}
	for i, step := range p.steps {
		isDirectory := step.Before.isDir() || step.After.isDir()
		if step.SkipReason == nil && !picked[step.Path] && (!isDirectory || !directories[step.Path]) {
			p.steps[i].SkipReason = errNotPicked
		}
	}
}

// ListLeafSteps returns the steps that a user picks from. It omits a directory that is restored with the paths in it.
func ListLeafSteps(steps []Step) (leaves []*Step) {
	parents := map[string]bool{}
	for _, step := range steps {
		for _, key := range [...]string{step.Path, step.From} {
			for directory := range ancestors(key) {
				parents[directory] = true
			}
		}
	}
	for i := range steps {
		if !steps[i].IsDirectory() || !parents[steps[i].Path] {
			leaves = append(leaves, &steps[i])
		}
	}
	return leaves
}

// isPartial reports whether the user has left some of the agent's changes out of the undo.
func (p Plan) isPartial() bool {
	return len(p.request.Files) > 0 || len(p.skipped) > 0 || p.request.Hunks != nil
}
