package undo

import (
	"slices"
	"time"
)

// combineTurns returns first with the net changes of itself, of the turns laterIDs and of the undos of any of them.
// resumedID is the interrupted undo that is being completed, or empty.
func (s *Store) combineTurns(first Summary, laterIDs []string, resumedID string) (Summary, error) {
	var turns []Summary
	for turn, err := range s.turnsSince(time.Time{}) {
		if err != nil {
			return first, err
		}
		if turns = append(turns, turn); turn.ID == first.ID {
			break
		}
	}
	includedIDs := toSet(append([]string{first.ID}, laterIDs...))
	var combined []record
	latestStates := map[storedPath]State{}
	for _, turn := range slices.Backward(turns) {
		isUndo := !includedIDs[turn.ID]
		if turn.ID == resumedID || isUndo && !slices.ContainsFunc(turn.ListUndoneTurns(), func(id string) bool { return includedIDs[id] }) {
			continue
		}
		includedIDs[turn.ID] = true
		s.include(turn.header.AddDirs)
		_, records, _, err := readJournal(s.path("turns", turn.name+journalExtension))
		if err != nil {
			return first, err
		}
		for _, r := range applySaves(records) {
			if r.By == byAgent {
				// After an edit by somebody else, this record would make the undone text the state to restore.
				if latest, isKnown := latestStates[r.Path]; isUndo && (!isKnown || !latest.same(r.Before)) {
					continue
				}
				latestStates[r.Path] = r.After
			}
			combined = append(combined, r)
		}
		first.AmbiguousPaths = slices.Concat(first.AmbiguousPaths, turn.AmbiguousPaths)
	}
	slices.Sort(first.AmbiguousPaths)
	first.Changes, first.Others = netChanges(combined)
	return first, nil
}

// ListUndoneTurns returns the ids of the turns that an undo took back, oldest first.
func (s Summary) ListUndoneTurns() []string {
	if s.Undoes == "" {
		return nil
	}
	return append([]string{s.Undoes}, s.header.LaterTurns...)
}
