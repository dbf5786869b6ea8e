package undo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gryphon/internal/base/remedy"
)

// Summary is a finished turn.
type Summary struct {
	ID      string
	Started time.Time
	Label
	Undoes  string // for an undo, the turn that it took back
	Redo    bool   // the turn that it took back was an undo
	Undone  bool
	Hunks   *HunkUndo // set for an undo of hunks
	Changes []Change  // the agent's
	Others  []Change  // made meanwhile, but not by its calls

	// Reverted has the files whose content a review removed or replaced. A forced undo of one restores that content.
	Reverted []Change

	// AmbiguousPaths has the keys of files that changed while a call ran, and were put down to somebody else.
	AmbiguousPaths []string

	// IsInterrupted marks an undo that was killed or failed before its last step. The next one completes it.
	IsInterrupted bool

	// Only Turn.Finish sets these two.
	Unrecoverable []string  // keys of files whose earlier content has no backup
	Evicted       []Summary // turns removed before undo_max_age to keep the store within undo_max_size

	name           string // of its journal
	isPartlyUndone bool
	header         header
	records        []record // only of an interrupted undo
}

// getReplacedStates yields each earlier state whose content an undo may have to write, with its key.
func (s Summary) getReplacedStates() iter.Seq2[string, State] {
	return func(yield func(string, State) bool) {
		for _, c := range slices.Concat(s.Changes, s.Others, s.Reverted) {
			if c.Rewrote() && !yield(cmp.Or(c.From, c.Path), c.Before) || c.earliest != nil && !yield(c.Path, *c.earliest) {
				return
			}
		}
	}
}

func summarize(name string, h header, records []record) Summary {
	_, id, _ := strings.Cut(name, "-")
	summary := Summary{ID: id, Started: h.Started, Label: h.Label, Undoes: h.Undoes, Redo: h.Redo, Hunks: h.Hunks, name: name, header: h}
	// Version 1 did not record completion. An undo of hunks is one write, so no part of it can be left.
	if h.Undoes != "" && h.Version > 1 && h.Hunks == nil && !slices.ContainsFunc(records, func(r record) bool { return r.IsComplete }) {
		summary.IsInterrupted, summary.records = true, records
	}
	records = applySaves(records)
	summary.Changes, summary.Others = netChanges(records)
	summary.Reverted = listRevertedChanges(records)
	ambiguousKeys := map[string]bool{}
	for _, r := range records {
		switch r.By {
		case byEither:
			ambiguousKeys[string(r.Path)] = true
		case byReview:
			delete(ambiguousKeys, string(r.Path))
		}
	}
	summary.AmbiguousPaths = slices.Sorted(maps.Keys(ambiguousKeys))
	return summary
}

// turnNames lists the finished turns, newest first.
func (s *Store) turnNames() (names []string, err error) {
	files, err := os.ReadDir(s.path("turns"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range slices.Backward(files) {
		if name, ok := strings.CutSuffix(file.Name(), journalExtension); ok {
			names = append(names, name)
		}
	}
	return names, err
}

func parseStartTime(name string) time.Time {
	digits, _, _ := strings.Cut(name, "-")
	nanoseconds, _ := strconv.ParseInt(digits, 10, 64) // a stray file counts as ancient
	return time.Unix(0, nanoseconds)
}

// turnsSince yields the turns that began after a time and are not too old, newest first.
func (s *Store) turnsSince(since time.Time) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		names, err := s.turnNames()
		if err != nil {
			yield(Summary{}, err)
			return
		}
		undone, partlyUndone, resumed := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for _, name := range names {
			if started := parseStartTime(name); !started.After(since) || time.Since(started) > s.maxAge {
				return
			}
			h, records, _, err := readJournal(s.path("turns", name+journalExtension))
			summary := summarize(name, h, records)
			if resumed[summary.ID] {
				continue
			}
			resumed[summary.ID] = h.IsResumed
			summary.Undone, summary.isPartlyUndone = undone[summary.ID], partlyUndone[summary.ID]
			for _, id := range summary.ListUndoneTurns() {
				undone[id] = undone[id] || !summary.Undone && !h.Partial && !summary.IsInterrupted
				partlyUndone[id] = partlyUndone[id] || h.Partial
			}
			if !errors.Is(err, fs.ErrNotExist) && !yield(summary, err) {
				return
			}
		}
	}
}

// Turns returns the latest turns that can be undone, newest first.
func (s *Store) Turns(limit int) (turns []Summary, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.recoverCrashed(); err != nil {
		return nil, err
	}
	for summary, err := range s.turnsSince(time.Time{}) {
		if err != nil || len(turns) == limit {
			return turns, err
		}
		turns = append(turns, summary)
	}
	return turns, nil
}

// UndosSince returns, oldest first, the undos that any process has made since a time.
func (s *Store) UndosSince(since time.Time) (undos []Summary, err error) {
	for summary, err := range s.turnsSince(since) {
		if err != nil {
			return nil, err
		}
		if summary.Undoes != "" && len(summary.Changes) > 0 {
			undos = append(undos, summary)
		}
	}
	slices.Reverse(undos)
	return undos, nil
}

// ErrNothing is the error of a Request that no turn answers.
var ErrNothing = errors.New("there is nothing to undo")

// find returns the turn that request asks for, and the interrupted undo of it if that is to be completed.
// It adds the later turns to hashes.
func (s *Store) find(request Request, hashes hashIndex) (turn Summary, interrupted *Summary, err error) {
	interruptedUndos := map[string]*Summary{} // by the id of the turn that they take back
	for summary, err := range s.turnsSince(time.Time{}) {
		if err != nil || request.matches(summary) {
			return summary, interruptedUndos[summary.ID], err
		}
		hashes.addTurn(summary)
		if !summary.IsInterrupted || summary.Undone || len(request.Files) > 0 || interruptedUndos[summary.Undoes] != nil {
			continue
		}
		interruptedUndos[summary.Undoes] = &summary
		switch {
		case request.Turn != "" || request.Chat != "" && request.Chat != summary.Chat:
		case request.Redo == summary.Redo:
			request.Turn = summary.Undoes
		case summary.Redo && len(summary.Changes) > 0: // an undo takes back the part that was redone
			return summary, nil, nil
		}
	}
	switch {
	case request.Turn != "":
		return Summary{}, nil, fmt.Errorf("there is no turn %q; %s", request.Turn, remedy.ListUndoableTurns.Format())
	case request.Redo:
		return Summary{}, nil, fmt.Errorf("%w: no undo is left to take back", ErrNothing)
	case len(request.Files) > 0:
		return Summary{}, nil, fmt.Errorf("%w: no turn that still stands has changed %s", ErrNothing, strings.Join(request.Files, " or "))
	}
	return Summary{}, nil, ErrNothing
}
