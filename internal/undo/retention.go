package undo

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"
)

// contentSet is a set of copies and backups.
type contentSet struct {
	hashes      map[Hash]bool
	backupIDs   map[string]bool
	packBytes   int64
	backupBytes int64
}

func newContentSet() *contentSet {
	return &contentSet{hashes: map[Hash]bool{}, backupIDs: map[string]bool{}}
}

// addCopy adds the copy of state unless that is in this set or in excluded.
func (c *contentSet) addCopy(state State, excluded *contentSet) {
	if state.saved() && !c.hashes[state.Hash] && !excluded.hashes[state.Hash] {
		c.hashes[state.Hash] = true
		c.packBytes += state.Size
	}
}

func (c *contentSet) addAll(other *contentSet) {
	maps.Copy(c.hashes, other.hashes)
	maps.Copy(c.backupIDs, other.backupIDs)
	c.packBytes, c.backupBytes = c.packBytes+other.packBytes, c.backupBytes+other.backupBytes
}

// getTurnContent returns what undoing turn needs beyond kept, and the copies that it can do without.
func (s *Store) getTurnContent(turn Summary, kept *contentSet) (required *contentSet, optional []State) {
	required = newContentSet()
	for key, state := range turn.getReplacedStates() {
		required.addCopy(state, kept)
		if !state.IsFile() || state.saved() && s.blobs.has(state.Hash) {
			continue
		}
		_, hasModifiedBackup := s.findModifiedBackup(key, state)
		if id := getBackupID(key, state); !kept.backupIDs[id] && (hasModifiedBackup || s.hasContent(key, state)) {
			required.backupIDs[id] = true
			required.backupBytes += state.Size
		}
	}
	for _, c := range slices.Concat(turn.Changes, turn.Others) {
		for _, state := range []State{c.Before, c.After} {
			if isNote(c.Path, state.Size) {
				required.addCopy(state, kept)
			} else {
				optional = append(optional, state)
			}
		}
	}
	return required, optional
}

// dropTurns removes the expired turns and, if isOverLimit, the oldest ones beyond the turns' share of
// the store. It returns the content to keep, and the turns that it removed before undo_max_age.
func (s *Store) dropTurns(names []string, isOverLimit bool) (kept *contentSet, evicted []Summary, err error) {
	kept = newContentSet()
	var attachments []State
	attachmentBytes := int64(0)
	for key, e := range s.knownTree().entries {
		if isNote(key, e.Size) {
			kept.addCopy(e.State, kept)
		} else if e.saved() {
			attachments, attachmentBytes = append(attachments, e.State), attachmentBytes+e.Size
		}
	}
	slices.SortFunc(attachments, func(a, b State) int { return cmp.Compare(a.Size, b.Size) })

	// The turns get a quarter of the store however large the baseline is.
	allowance := max(s.getTargetSize()-kept.packBytes-attachmentBytes, s.limit/4)
	removedUndoTargets := map[string]bool{} // without its undo, such a turn would be listed as not undone
	for i, name := range names {
		file := s.path("turns", name+journalExtension)
		h, records, _, err := readJournal(file)
		isExpired := time.Since(parseStartTime(name)) > s.maxAge
		if err != nil && !isExpired {
			return nil, evicted, err
		}
		turn := summarize(name, h, records)
		required, optional := s.getTurnContent(turn, kept)
		size := required.packBytes + required.backupBytes
		if isExpired || i > 0 && (isOverLimit && size > allowance || removedUndoTargets[turn.ID]) {
			if err := os.Remove(file); err != nil {
				return nil, evicted, err
			}
			if !isExpired {
				evicted = append(evicted, turn)
			}
			for _, id := range turn.ListUndoneTurns() {
				removedUndoTargets[id] = removedUndoTargets[id] || !h.Partial
			}
			continue
		}
		kept.addAll(required)
		attachments = append(attachments, optional...)
		if size <= allowance {
			allowance -= size
		} else { // the newest turn is kept whatever its size
			allowance = max(min(allowance, s.limit/8*7-kept.packBytes), 0)
		}
	}
	for _, state := range attachments {
		if !isOverLimit || kept.packBytes+state.Size <= s.getTargetSize() {
			kept.addCopy(state, kept)
		}
	}
	return kept, evicted, nil
}
