package undo

import (
	"io"
	"path"
)

// skipSoleCopies skips each step that would remove content whose earlier state is not restored: the turn may have
// moved that content, or packed it into the file. skipped are steps outside the plan.
func (s *Store) skipSoleCopies(steps, skipped []Step) {
	for isGrowing := true; isGrowing; {
		isGrowing = false
		missing := unrestored{hashes: map[Hash]bool{}, byInode: map[uint64]Step{}, deletedNames: map[string]bool{}}
		missing.addSteps(steps)
		missing.addSteps(skipped)
		for i, step := range steps {
			isDestructive := step.From == "" && step.Before.IsFile() && step.Before.Size > 0 && step.Rewrote()
			if step.SkipReason == nil && !step.isForced && !step.cleared && isDestructive && s.mayHoldUnrestored(step, missing) {
				steps[i].SkipReason, isGrowing = errSoleCopy, true
			}
		}
	}
}

// unrestored indexes the earlier states that an undo leaves unrestored.
type unrestored struct {
	hashes       map[Hash]bool
	byInode      map[uint64]Step
	deletedNames map[string]bool
	// hasUntraced is set if content that the user asked to have restored may be in any created file.
	hasUntraced bool
}

func (index *unrestored) addSteps(steps []Step) {
	for _, step := range steps {
		index.hasUntraced = index.hasUntraced || step.isApproximate
		if step.SkipReason == nil || step.From != "" || !step.After.IsFile() || step.After.Size == 0 || !step.Rewrote() {
			continue
		}
		// What somebody else replaced is not the undo's to restore, but an ambiguous deletion may be half of a move.
		if step.isOthers && !step.wasDeleted {
			continue
		}
		if step.After.saved() {
			index.hashes[step.After.Hash] = true
		}
		if step.After.Inode != 0 {
			index.byInode[step.After.Inode] = step
		}
		if step.wasDeleted {
			index.deletedNames[path.Base(step.Path)] = true
		}
		switch {
		case isOneOf(step.SkipReason, errNotPicked, errNotAgents, errAmbiguousAuthor, errSoleCopy, errReverted):
		case step.wasDeleted || !isOneOf(step.SkipReason, errChangedSince):
			index.hasUntraced = true
		}
	}
}

func (s *Store) mayHoldUnrestored(step Step, missing unrestored) bool {
	isRemoval := !step.After.IsFile()
	if missing.hashes[step.Before.Hash] || isRemoval && (missing.hasUntraced || missing.deletedNames[path.Base(step.Path)]) {
		return true
	}
	origin, hasInode := missing.byInode[step.Before.Inode]
	if !hasInode || !origin.After.saved() {
		return hasInode
	}
	// The inode of a deleted or replaced file is reused for unrelated ones, so the content decides.
	return readFile(openNonBlocking(s.File(step.Path)), func(content io.Reader) error {
		_, err := io.Copy(io.Discard, verify(io.LimitReader(content, origin.After.Size), origin.After.Hash, errChanging))
		return err
	}) == nil
}
