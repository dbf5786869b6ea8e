package undo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"gryphon/internal/undo/hunks"
	"gryphon/internal/vault"
)

var errHunkChanged = errors.New("these lines have changed since")

// HunkSelection selects hunks of one file that a turn changed.
type HunkSelection struct {
	Path      string
	IDs       []string // nil for all
	IsReapply bool     // apply reverted hunks again
}

// HunkUndo describes an undo of hunks. It is stored in the journal's header.
type HunkUndo struct {
	Turn      string   `json:"turn"` // the turn that made the hunks, also if this undo reverses another
	IDs       []string `json:"ids"`
	IsReapply bool     `json:"reapply,omitempty"`
	IsForced  bool     `json:"forced,omitempty"` // it overwrote later edits, or restores them

	// The file's hunks: all of them, and the reverted ones after and before this undo.
	Count                 int `json:"count"`
	RevertedCount         int `json:"reverted"`
	PreviousRevertedCount int `json:"reverted_before"`
}

// FileHunk is a hunk of a turn, with its state in the file as it is now.
type FileHunk struct {
	ID, Diff string
	State    hunks.State
}

// textChange is a change whose earlier and later content are both saved text.
type textChange struct {
	hunks.Patch
	versions [2]vault.Text // by hunks.State
}

func (s *Store) loadTextChange(c Change) (change textChange, isText bool) {
	if c.Kind() != Changed || !c.Rewrote() {
		return change, false
	}
	for state, fileState := range [2]State{hunks.Applied: c.After, hunks.Reverted: c.Before} {
		if change.versions[state], isText = readText(fileState, s.readCopy); !isText {
			return change, false
		}
	}
	change.Patch = hunks.NewPatch(change.versions[hunks.Reverted].Body, change.versions[hunks.Applied].Body)
	return change, true
}

// readCurrentText returns the text at key, and its state with the hash of that text.
func (p *planner) readCurrentText(key string) (text vault.Text, now State, isText bool) {
	if now = p.readState(key); !now.IsFile() {
		return text, now, false
	}
	if text, isText = readText(now, p.store.newDiskReader(key)); isText {
		now.Hash = sha256.Sum256(text.Encode(text.Body))
	}
	return text, now, isText
}

// newTextStep returns the step that replaces current, whose state is now, with body.
func (c textChange) newTextStep(key string, current vault.Text, now State, body string) Step {
	for _, version := range c.versions {
		if version.Body == body { // the turn may also have changed the byte order mark
			current = version
		}
	}
	content := current.Encode(body)
	after := now
	after.Size, after.Hash = int64(len(content)), sha256.Sum256(content)
	return Step{Change: Change{Path: key, Before: now, After: after}, content: content}
}

// addMergedStep handles a file that has changed since c, if its later changes can be kept or are only reverted hunks.
func (p *planner) addMergedStep(c Change) (isHandled bool) {
	current, now, isText := p.readCurrentText(c.Path)
	if !isText || now.Mode != c.After.Mode {
		return false
	}
	change, isText := p.store.loadTextChange(c)
	if !isText || len(change.Hunks) == 0 {
		return false
	}
	step := Step{Change: Change{Path: c.Path, Before: now, After: c.Before}}
	// If c is an undo, its turn was compared in the opposite direction, which can give other hunks.
	if !change.IsCombination(current.Body) &&
		!hunks.NewPatch(change.versions[hunks.Applied].Body, change.versions[hunks.Reverted].Body).IsCombination(current.Body) {
		if !p.request.KeepsLaterEdits {
			return false
		}
		document := change.Locate(current.Body)
		if document.CountHunks(change.Hunks, hunks.Conflicting) > 0 {
			return false
		}
		step = change.newTextStep(c.Path, current, now, document.SetStates(change.Hunks, hunks.Reverted))
		step.After.Mode = c.Before.Mode
	}
	if step.Partial = c.earliest != nil; !step.Before.same(step.After) {
		p.steps = append(p.steps, step)
	}
	return true
}

func findChange(turn Summary, key string) (Change, error) {
	index := slices.IndexFunc(turn.Changes, func(c Change) bool { return c.Path == key })
	if index < 0 {
		return Change{}, fmt.Errorf("turn %s did not change %q", turn.ID, key)
	}
	return turn.Changes[index], nil
}

// ListHunks returns the hunks that a turn made in the file at key. A file that the turn created, deleted or moved has
// none, and neither has a binary file.
func (s *Store) ListHunks(turnID, key string) (fileHunks []FileHunk, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turn, _, err := s.openTurn(Request{Turn: turnID}, hashIndex{})
	if err != nil {
		return nil, err
	}
	c, err := findChange(turn, key)
	change, isText := s.loadTextChange(c)
	if err != nil || !isText {
		return nil, err
	}
	current, _, isText := s.newPlanner().readCurrentText(key)
	document := change.Locate(current.Body)
	for _, hunk := range change.Hunks {
		state := hunks.Conflicting
		if isText {
			state = document.GetState(hunk)
		}
		fileHunks = append(fileHunks, FileHunk{hunk.ID, change.FormatHunk(hunk), state})
	}
	return fileHunks, nil
}

// planHunks plans the undo of request.Hunks. It has no step if they are all in the requested state.
func (s *Store) planHunks(turn Summary, request Request) (Plan, error) {
	selection := *request.Hunks
	c, err := findChange(turn, selection.Path)
	if err != nil {
		return Plan{}, err
	}
	change, isText := s.loadTextChange(c)
	for _, id := range selection.IDs {
		isText = isText && slices.ContainsFunc(change.Hunks, func(hunk hunks.Hunk) bool { return hunk.ID == id })
	}
	if !isText {
		return Plan{}, fmt.Errorf("the undo store has no such change of %q in turn %s; revert the whole file instead", c.Path, turn.ID)
	}
	current, now, isText := s.newPlanner().readCurrentText(c.Path)
	if !isText {
		return Plan{}, fmt.Errorf("%q has been moved, deleted or replaced since; revert the whole file instead", c.Path)
	}
	document, expectedState := change.Locate(current.Body), hunks.Reverted
	if selection.IsReapply {
		expectedState = hunks.Applied
	}
	hunkUndo := &HunkUndo{Turn: turn.ID, IsReapply: selection.IsReapply, Count: len(change.Hunks)}
	var selected []hunks.Hunk
	for _, hunk := range change.Hunks {
		if (selection.IDs == nil || slices.Contains(selection.IDs, hunk.ID)) && document.GetState(hunk) != expectedState {
			selected, hunkUndo.IDs = append(selected, hunk), append(hunkUndo.IDs, hunk.ID)
		}
	}
	plan, body := Plan{Turn: turn, request: request, hunkUndo: hunkUndo}, document.SetStates(selected, expectedState)
	if body == current.Body {
		return plan, nil
	}
	hunkUndo.PreviousRevertedCount = document.CountHunks(change.Hunks, hunks.Reverted)
	hunkUndo.RevertedCount = change.Locate(body).CountHunks(change.Hunks, hunks.Reverted)
	step := change.newTextStep(c.Path, current, now, body)
	if hunkUndo.IsForced = document.CountHunks(selected, hunks.Conflicting) > 0; hunkUndo.IsForced && !slices.Contains(request.ForcedPaths, c.Path) {
		step.SkipReason = errHunkChanged
	}
	plan.Steps = []Step{step}
	return plan, nil
}

// adaptToHunkUndo adapts plan, which reverses an undo of hunks, so that it keeps the file's later changes.
func (s *Store) adaptToHunkUndo(plan Plan) Plan {
	reversed := *plan.Turn.Hunks
	reversed.IsReapply = !reversed.IsReapply
	reversed.RevertedCount, reversed.PreviousRevertedCount = reversed.PreviousRevertedCount, reversed.RevertedCount
	plan.hunkUndo = &reversed
	if len(plan.Turn.Changes) != 1 || len(plan.Steps) != 1 || reversed.IsForced {
		return plan
	}
	c := plan.Turn.Changes[0]
	if step := plan.Steps[0]; step.Path != c.Path || step.isForced || step.Before.same(c.After) {
		return plan
	}
	// If the turn has been evicted or a hunk has been edited, plan stands, which replaces the whole file or skips it.
	if turn, _, err := s.find(Request{Turn: reversed.Turn}, hashIndex{}); err == nil {
		merged, err := s.planHunks(turn, Request{Hunks: &HunkSelection{c.Path, reversed.IDs, reversed.IsReapply}})
		if err == nil && !merged.hunkUndo.IsForced {
			plan.Steps, plan.hunkUndo = merged.Steps, merged.hunkUndo
		}
	}
	return plan
}

// saveMergedContent stores the content that steps write and that no turn has saved.
func (s *Store) saveMergedContent(steps []Step) error {
	for _, step := range steps {
		if step.content != nil && step.SkipReason == nil {
			if _, err := s.blobs.put(step.content); err != nil {
				return err
			}
		}
	}
	return s.blobs.flush()
}
