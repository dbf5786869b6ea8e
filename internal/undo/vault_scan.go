package undo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/base/collections"
	"gryphon/internal/vault"
)

// A turn reads the whole vault at its checkpoint. Later scans visit only the paths that the change feed reports, and
// one more complete scan at the end finds what the feed cannot report.

// ctimeResolution is how far a file's timestamps can lag behind the clock on Linux.
const ctimeResolution = 10 * time.Millisecond

// vaultScanner holds what a turn's scans of the vault have found besides the tree.
type vaultScanner struct {
	tracker        *vault.Tracker
	untrackedRoots map[string]uint64 // inodes by key; replaced, never modified
	wasIncremental bool              // the latest scan relied on the change feed
}

// scanVault scans the paths that may have changed since the turn's previous scanVault.
func (s *scan) scanVault(how copyPolicy) error {
	scanner := s.vaultScanner
	visit := s.beginWalk("", watchedOnlyIfNamed, how)
	changes, err := scanner.tracker.WalkChanges(s.ctx, visit)
	s.reportedChanges, scanner.wasIncremental = changes, !changes.IsWholeTree

	untrackedRoots := maps.Clone(scanner.untrackedRoots)
	maps.DeleteFunc(untrackedRoots, func(key string, _ uint64) bool { return changes.Contains(key) })
	scanner.untrackedRoots = s.collectUntrackedRoots(untrackedRoots)

	unreadableKeys := scanner.tracker.ListUnreadableDirectories()
	if changes.IsWholeTree {
		return s.endWalk(".", unreadableKeys, err)
	} else if err != nil {
		return err
	}
	// The tree can lack a removed directory and still have its descendants, since scanScope scans a target's ancestors.
	for _, key := range changefeed.ListContainedKeys(&changes, s.tree.entries) {
		if !watchedOnlyIfNamed(key) {
			s.addIfMissing(key, unreadableKeys)
		}
	}
	return nil
}

// beginWalk returns the visitor of a walk whose keys start with prefix.
func (s *scan) beginWalk(prefix string, isSkipped func(key string) bool, how copyPolicy) func(*vault.Entry) error {
	s.tree.pass++
	for i := range s.workers {
		s.workers[i].met, s.workers[i].untrackedRoots = 0, nil
	}
	return func(e *vault.Entry) error {
		key := prefix + e.Path
		worker := &s.workers[e.Worker]
		stat, err := e.Stat()
		if isSkipped(key) {
			if err == nil && (!stat.Mode.IsRegular() || !isDisposableFile(key)) {
				worker.untrackedRoots = append(worker.untrackedRoots, untrackedRoot{storedPath(key), stat.Inode})
			}
			return fs.SkipDir
		}
		s.visit(worker, key, stat, err, how, e.Open)
		return s.ctx.Err()
	}
}

// endWalk marks the entries below directory that a complete walk has not met as gone. walkErr is the walk's result.
func (s *scan) endWalk(directory string, unreadableKeys []string, walkErr error) error {
	if errors.Is(walkErr, fs.ErrPermission) {
		return nil
	} else if walkErr != nil && !errors.Is(walkErr, fs.ErrNotExist) {
		return walkErr
	}
	metCount := 0
	for i := range s.workers {
		metCount += s.workers[i].met
	}
	if metCount == len(s.tree.entries) {
		return nil
	}
	for key, e := range s.tree.entries {
		if e.pass != s.tree.pass && key != directory && within(key, directory) && (directory != "." || !watchedOnlyIfNamed(key)) {
			s.addIfMissing(key, unreadableKeys)
		}
	}
	return nil
}

func (s *scan) addIfMissing(key string, unreadableKeys []string) {
	isUnreachable := func(directory string) bool { return within(key, directory) && key != directory }
	if s.tree.entries[key].pass != s.tree.pass && !slices.ContainsFunc(unreadableKeys, isUnreachable) {
		s.gone = append(s.gone, key)
	}
}

// scanDirectory scans all paths below directory, without the change feed.
func (s *scan) scanDirectory(directory string, how copyPolicy) error {
	prefix, isSkipped := directory+"/", func(string) bool { return false }
	if directory == "." {
		prefix, isSkipped = "", watchedOnlyIfNamed
	}
	unreadable, err := vault.Walk(s.ctx, s.store.File(directory), s.beginWalk(prefix, isSkipped, how))
	for i := range unreadable {
		unreadable[i] = prefix + unreadable[i]
	}
	return s.endWalk(directory, unreadable, err)
}

// collectUntrackedRoots adds the untracked roots that the last walk has met to inodes.
func (s *scan) collectUntrackedRoots(inodes map[string]uint64) map[string]uint64 {
	for i := range s.workers {
		for _, root := range s.workers[i].untrackedRoots {
			collections.SetEntry(&inodes, string(root.Path), root.Inode)
		}
	}
	return inodes
}

// DetectUnreportedChanges scans the whole vault if the changes of a call were taken from the feed. Finish does so too,
// and reports a failure.
func (t *Turn) DetectUnreportedChanges() {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if len(t.unverifiedScopes) > 0 && !t.finished {
		_ = t.detectRemainingChanges()
	}
}

// detectRemainingChanges records what the feed reports, and then what it has missed during t.unverifiedScopes.
func (t *Turn) detectRemainingChanges() error {
	if _, err := t.detectChanges(&callScope{anywhere: true}, false); err != nil || len(t.unverifiedScopes) == 0 {
		return err
	}
	scan := t.newScan(context.Background(), t.tree)
	err := scan.scanDirectory(".", ifChanged)
	differences, _ := scan.commit()
	if err = errors.Join(err, t.recordDifferences(scan, differences)); err == nil {
		t.unverifiedScopes = nil
	}
	return err
}

// findUnreportedCause returns the ended call that caused d in a way that sends no event, such as a write through a hard
// link that it has since removed, or nil.
func (a attribution) findUnreportedCause(d difference) *callScope {
	if !d.before.IsFile() || !d.after.IsFile() || a.reportedChanges.Contains(d.key) {
		return nil
	}
	for _, scope := range slices.Backward(a.turn.unverifiedScopes) {
		isDuringCall := func(unixNanoseconds int64) bool {
			return unixNanoseconds >= scope.opened.Add(-ctimeResolution).UnixNano() && unixNanoseconds <= scope.closed.UnixNano()
		}
		if (isDuringCall(d.at) || isDuringCall(d.after.ModTime)) && a.covers(scope, d) &&
			!a.turn.vaultScanner.tracker.HasPendingChange(d.key) {
			return scope
		}
	}
	return nil
}

// ReopenReview reports whether c made changes that were found only after it had ended. Inspect then classifies those.
func (c *Call) ReopenReview() bool {
	c.turn.store.mu.Lock()
	defer c.turn.store.mu.Unlock()
	c.isReopened = len(c.scope.unreportedKeys) > 0
	return c.isReopened
}

// restrictToUnreported limits classify to the edits of the keys that the feed has missed. Their removal would have had
// an event, so it is a later call's.
func (scope *callScope) restrictToUnreported(classify Classifier) Classifier {
	return func(change Change, loss Loss) string {
		if !scope.unreportedKeys[change.Path] || loss != NoLoss && loss != LossEmptied {
			return ""
		}
		return classify(change, loss)
	}
}
