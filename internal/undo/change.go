package undo

import (
	"cmp"
	"path"
	"slices"
)

// Kind says what happened to a path.
type Kind string

// The kinds of change.
const (
	Created Kind = "made"
	Changed Kind = "changed"
	Moved   Kind = "moved"
	Deleted Kind = "deleted"
)

// Change is all that happened to one file, directory or link.
type Change struct {
	Path          string // a key, as Store.Key gives them
	From          string // where it was before, if it was moved
	Before, After State

	// earliest is set if somebody else changed the file between two of the
	// agent's changes. Before is then the state that holds their work.
	earliest *State
}

// Kind says what happened.
func (c Change) Kind() Kind {
	switch {
	case c.From != "":
		return Moved
	case !c.Before.Exists:
		return Created
	case !c.After.Exists:
		return Deleted
	}
	return Changed
}

// Rewrote reports whether the content differs, and not only the permissions.
func (c Change) Rewrote() bool { return !c.Before.sameContent(c.After) }

// IsDirectory reports whether the change is to a directory as such.
func (c Change) IsDirectory() bool { return c.After.isDir() || !c.After.Exists && c.Before.isDir() }

// netChanges sums up differences by path: the agent's, and those of files that only others touched.
func netChanges(records []record) (agents, others []Change) {
	own, foreign := map[storedPath]*Change{}, map[storedPath]*Change{}
	knownHashes := hashIndex{} // a file may get its copy only after it was moved
	for _, r := range records {
		if r.After.saved() && !isNote(string(r.Path), r.After.Size) {
			knownHashes[getBackupID(string(r.Path), r.After)] = r.After.Hash
		}
	}
	for _, r := range records {
		if r.Before.needsCopy() {
			r.Before.Hash = knownHashes[getBackupID(string(r.Path), r.Before)]
		}
		changes := own
		switch r.By {
		case byAgent:
		case byOther, byEither:
			changes = foreign
		case byReview: // a revert cancels the change that it follows, whoever that was attributed to
			if c := own[r.Path]; c == nil || !c.After.same(r.Before) {
				changes = foreign
			}
		default:
			continue
		}
		c := changes[r.Path]
		if c == nil {
			c = &Change{Path: string(r.Path), Before: r.Before}
			changes[r.Path] = c
		} else if r.By == byAgent && !c.After.same(r.Before) {
			c.earliest, c.Before = cmp.Or(c.earliest, new(c.Before)), r.Before
		}
		c.After = r.After
	}
	agents = slices.Grow(agents, len(own))
	for _, c := range own {
		if !c.Before.same(c.After) || c.earliest != nil {
			agents = append(agents, *c)
		}
	}
	for key, c := range foreign {
		if own[key] == nil && !c.Before.same(c.After) {
			others = append(others, *c)
		}
	}
	return pairMoves(agents), pairMoves(others)
}

// pairMoves joins a deleted file and a made one with the same content, and sorts the result.
func pairMoves(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	if !slices.ContainsFunc(changes, func(c Change) bool { return !c.After.Exists }) {
		return changes
	}
	type matchKey struct {
		hash          Hash
		size, modTime int64
		name          string
	}
	// Many notes are alike, if only by being empty, so the closest likeness goes first.
	for _, getMatchKey := range []func(key string, s State) matchKey{
		func(key string, s State) matchKey {
			return matchKey{size: s.Size, modTime: s.ModTime, name: path.Base(key)}
		},
		func(_ string, s State) matchKey { return matchKey{size: s.Size, modTime: s.ModTime} },
		func(_ string, s State) matchKey { return matchKey{hash: s.Hash} },
	} {
		deleted := map[matchKey][]*Change{}
		for i := range changes {
			if c := &changes[i]; c.Kind() == Deleted && !c.IsDirectory() && c.earliest == nil {
				deleted[getMatchKey(c.Path, c.Before)] = append(deleted[getMatchKey(c.Path, c.Before)], c)
			}
		}
		for i := range changes {
			c := &changes[i]
			if c.Kind() != Created || c.earliest != nil {
				continue
			}
			createdKey := getMatchKey(c.Path, c.After)
			if old := deleted[createdKey]; len(old) > 0 && old[0].Before.sameContent(c.After) {
				c.From, c.Before = old[0].Path, old[0].Before
				*old[0], deleted[createdKey] = Change{}, old[1:]
			}
		}
		changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Path == "" })
	}
	return pairByInode(changes)
}

// pairByInode joins a deleted file that has no copy and the made one that has its inode: a file
// that was moved and then modified, if only in its time.
func pairByInode(changes []Change) []Change {
	deleted := map[uint64]*Change{}
	for i := range changes {
		if c := &changes[i]; c.Kind() == Deleted && c.Before.needsCopy() && c.Before.Inode != 0 && c.earliest == nil {
			deleted[c.Before.Inode] = c
		}
	}
	for i := range changes {
		c := &changes[i]
		// The inode of a deleted file is reused, so the size must match too.
		if old := deleted[c.After.Inode]; old != nil && c.Kind() == Created && c.earliest == nil && c.After.IsFile() &&
			c.After.Size == old.Before.Size {
			c.From, c.Before, *old = old.Path, old.Before, Change{}
			delete(deleted, c.After.Inode)
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Path == "" })
}

// hashIndex has, by backup id, the hashes of attachments that got a copy only after a turn recorded them.
// A restored copy has a new modification time, so that only its hash identifies it to that turn.
type hashIndex map[string]Hash

func (index hashIndex) addTurn(turn Summary) {
	for _, changes := range [...][]Change{turn.Changes, turn.Others} {
		for _, c := range changes {
			if key := cmp.Or(c.From, c.Path); c.Before.IsFile() && c.Before.saved() && !isNote(key, c.Before.Size) {
				index[getBackupID(key, c.Before)] = c.Before.Hash
			}
		}
	}
}

// addHashes returns c with the hash of its resulting content, if c lacks it and the index has it.
func (index hashIndex) addHashes(c Change) Change {
	if !c.After.needsCopy() {
		return c
	}
	if hash, isKnown := index[getBackupID(c.Path, c.After)]; isKnown {
		if !c.Rewrote() {
			c.Before.Hash = hash
		}
		c.After.Hash = hash
	}
	return c
}
