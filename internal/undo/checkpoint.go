package undo

import (
	"maps"
	"os"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/locks"
)

// earlyCheckpointDelay lets the prompt reach the model before the scan competes for the processor.
const earlyCheckpointDelay = 200 * time.Millisecond

// ScheduleCheckpoint makes the checkpoint while the model prepares its first response, unless the vault has never had
// one. An earlier checkpoint, while the user types, would miss the changes that the change feed cannot report.
func (t *Turn) ScheduleCheckpoint() {
	time.AfterFunc(earlyCheckpointDelay, func() {
		if t.ctx.Err() == nil && fspath.PathExists(t.store.path("tree")) {
			t.Warm()
		}
	})
}

// Warm starts on the checkpoint in the background, so that it is ready by the first change.
func (t *Turn) Warm() {
	t.warm.Do(func() {
		go func() {
			t.store.mu.Lock()
			defer t.store.mu.Unlock()
			_ = t.checkpoint() // the first change tries again, and reports it
		}()
	})
}

// register takes the lease that keeps other processes from throwing copies away.
func (t *Turn) register() error {
	if t.release != nil {
		return nil
	}
	s := t.store
	if err := s.recoverCrashed(); err != nil {
		return err
	}
	return s.locked(func() (err error) {
		if err = s.attach(); err == nil {
			t.release, err = locks.Dir(s.path("open")).Lease(t.name)
		}
		return err
	})
}

// checkpoint saves whatever has changed since the vault was last seen.
func (t *Turn) checkpoint() error {
	switch {
	case t.finished:
		return errTurnOver
	case t.tree != nil:
		return nil
	}
	if err := t.register(); err != nil {
		return err
	}
	if known := t.store.tree; known != nil && !known.dirty && !known.isReadFrom(t.store.path("tree")) {
		t.store.tree = nil
	}
	known := t.store.knownTree()
	known.index = nil // the checkpoint changes entries without setEntry
	t.budget.Store(t.store.limit / 2)
	var secretKeys []string
	for key, e := range known.entries {
		switch {
		case watchedOnlyIfNamed(key):
			known.setEntry(key, nil)
		case e.saved() && t.store.holdsInMemory(key, e.State):
			secretKeys = append(secretKeys, key)
		}
	}
	if t.header.Undoes == "" { // an undo changes only the paths that it names, and scans those itself
		if err := t.saveVault(known); err != nil {
			return err
		}
	}
	for _, key := range secretKeys {
		if state := known.state(key); state.IsFile() && state.saved() && !t.secrets.keys[key] {
			if h, _ := t.secrets.hold(key, state.Size, openNonBlocking(t.store.File(key))); h != state.Hash {
				known.entries[key].Hash, known.dirty = h, true // without a copy, a call that names it is warned of
			}
		}
	}
	t.tree, t.treeWritten = known, known.link(t.store.path("tree"), t.file(".tree"))
	if t.treeWritten && len(known.changedKeys) > 0 && known.writeDelta(t.file(".delta")) != nil {
		os.Remove(t.file(".delta"))
		os.Remove(t.file(".tree"))
		t.treeWritten = false
	}
	t.journal.add(t.header)
	for _, r := range t.records { // those of an interrupted undo
		t.journal.add(r)
	}
	return t.store.blobs.sync()
}

// saveVault brings known up to date with the whole vault.
func (t *Turn) saveVault(known *tree) error {
	scan := t.newScan(t.ctx, known)
	scan.defersAttachments = true
	t.vaultScanner.tracker.Invalidate() // an earlier attempt may have failed
	err := scan.scanVault(ifMissing)
	scan.commit() // even half a checkpoint spares the next one work
	if err != nil {
		return err
	}
	return t.saveAttachments(known)
}

// knownTree returns the last tree, less the copies that have been thrown away since.
func (s *Store) knownTree() *tree {
	if s.tree == nil {
		var err error
		if s.tree, err = readTree(s.path("tree")); err != nil { // it only spares us reading every file
			s.tree = &tree{entries: map[string]*entry{}}
		}
	}
	if s.tree.generation != s.generation {
		maps.DeleteFunc(s.tree.entries, func(_ string, e *entry) bool { return e.saved() && !s.blobs.has(e.Hash) })
		s.tree.generation, s.tree.dirty = s.generation, true
	}
	return s.tree
}
