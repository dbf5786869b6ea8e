package undo

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/diskerr"
)

// Classifier returns the id of the rule that a change violates, or "". It must not use the Store's lock.
type Classifier func(change Change, loss Loss) (ruleID string)

// Finding is a change that violates a rule.
type Finding struct {
	Change
	Loss   Loss
	RuleID string
}

// Review holds the findings of one call. Keep or Revert completes it.
type Review struct {
	Findings []Finding // sorted by path

	call        *Call
	changes     []Change        // the findings, and the changes without which they cannot be reverted
	removedKeys map[string]bool // the findings that are new files and hold no other file's content
	recordCount int             // the records after it have not been inspected
	isFinal     bool            // the call had ended
}

// Overlaps reports whether c and other were open at the same time.
func (c *Call) Overlaps(other *Call) bool {
	c.turn.store.mu.Lock()
	defer c.turn.store.mu.Unlock()
	return (!c.isEnded || other.from < c.to) && (!other.isEnded || c.from < other.to)
}

// TrackNewPaths attributes files, which are in added directories and did not exist before, to the open call c.
func (c *Call) TrackNewPaths(files []string) {
	t := c.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if !slices.Contains(t.openScopes, c.scope) {
		return
	}
	scan := t.newScan(t.ctx, t.tree)
	for _, file := range files {
		key, ok := t.store.Key(file)
		if !ok || !isAdded(key) || c.scope.isTargetOrAncestor(key) || c.scope.isBlocked(key) {
			continue
		}
		c.scope.targets[key] = false
		root, _ := t.store.splitRoot(key)
		for directory := path.Dir(key); directory != root && !t.tree.state(directory).Exists; directory = path.Dir(directory) {
			scan.scanPath(directory, ifChanged)
		}
	}
	scan.commit() // without records, since the parent directories may not be new
}

// Inspect classifies the changes during c that no earlier review has decided. It scans the vault only if c is open.
// After an error, the review may lack findings.
func (c *Call) Inspect(classify Classifier) (review *Review, err error) {
	t := c.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	recordCount := c.to
	if !c.isEnded {
		if slices.Contains(t.openScopes, c.scope) {
			err = errors.Join(t.detectCallChanges(c.scope), t.journal.flush())
		}
		recordCount = len(t.records)
	} else if c.isReopened {
		recordCount, classify = len(t.records), c.scope.restrictToUnreported(classify)
	}
	review = t.buildReview(c.scope.number, c.from, recordCount, classify)
	review.call, review.isFinal = c, c.isEnded && !slices.Contains(t.openScopes, c.scope) // it stays open if the vault was moved
	return review, err
}

// detectCallChanges is detectChanges for a call that has run. For a call that needs a review it also scans the
// directories in which a change could be concealed.
func (t *Turn) detectCallChanges(scope *callScope) error {
	recordCount := len(t.records)
	_, err := t.detectChanges(scope, false)
	if !scope.NeedsReview {
		return err
	}
	for keys := t.trackNewRoots(scope); err == nil; keys = nil {
		keys, recordCount = append(keys, t.unlockDirectories(t.records[recordCount:])...), len(t.records)
		if len(keys) == 0 {
			break
		}
		subtrees := &callScope{targets: map[string]bool{}}
		for _, key := range keys {
			subtrees.targets[key] = false
		}
		_, err = t.detectChanges(subtrees, false)
	}
	return errors.Join(err, t.retainForRevert(scope))
}

// retainForRevert keeps the holds on what the call of scope has replaced. retainBackups is no substitute: it waits for
// the other open calls, and keeps only the states from before the turn.
func (t *Turn) retainForRevert(scope *callScope) (err error) {
	from := slices.IndexFunc(t.records, func(r record) bool { return r.Open == scope.number })
	if !slices.ContainsFunc(t.records[from:], func(r record) bool { return r.Before.needsCopy() }) {
		return nil
	}
	for _, c := range t.listUnreviewedChanges(scope.number, from, len(t.records)) {
		if key := cmp.Or(c.From, c.Path); c.Before.IsFile() && c.Before.needsCopy() && c.Rewrote() && !t.store.hasContent(key, c.Before) {
			err = errors.Join(err, t.holds.retain(t.store.path("backups"), key, c.Before))
		}
	}
	return err
}

// trackNewRoots adds the untracked roots that the call of scope has created to its targets, and returns them. A root
// that was only moved, together with its parent, is not new.
func (t *Turn) trackNewRoots(scope *callScope) (keys []string) {
	type identity struct {
		name  string
		inode uint64
	}
	oldKeys, movedKeys := map[identity]string{}, map[string]bool{}
	for key, inode := range scope.untrackedRoots {
		if t.vaultScanner.untrackedRoots[key] != inode {
			oldKeys[identity{path.Base(key), inode}] = key
		}
	}
	for key, inode := range t.vaultScanner.untrackedRoots {
		if oldKey, isMoved := oldKeys[identity{path.Base(key), inode}]; isMoved {
			movedKeys[oldKey] = true
		} else if scope.untrackedRoots[key] != inode {
			keys = append(keys, key)
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		_, hasExisted := scope.untrackedRoots[key]
		return hasExisted && !movedKeys[key] || scope.isTargetOrAncestor(key) || scope.isBlocked(key) ||
			scope.RunsGit && findRepository(key) != "" || scope.matchesPattern != nil && !scope.matchesPattern(key)
	})
	for _, key := range keys {
		scope.targets[key] = false
	}
	return keys
}

// unlockDirectories gives the owner read and search permission on the directories that have lost it in records, and
// returns their keys.
func (t *Turn) unlockDirectories(records []record) (keys []string) {
	const listMode = 0o500
	for _, r := range records {
		if !r.After.isDir() || r.After.Mode&listMode == listMode || r.By != byAgent && r.By != byEither {
			continue
		}
		directory, name := t.store.splitRoot(string(r.Path))
		root, err := os.OpenRoot(t.store.File(directory)) // a background job may replace the path by a link
		if err != nil {
			continue
		}
		if root.Chmod(name, r.After.Mode.Perm()|listMode) == nil {
			keys = append(keys, string(r.Path))
		}
		root.Close()
	}
	return keys
}

// listUnreviewedChanges sums up t.records[from:to] for the call with callNumber. It includes the changes of uncertain
// authorship, since a command must not evade its review by overlapping another writer.
func (t *Turn) listUnreviewedChanges(callNumber, from, to int) []Change {
	records := applySaves(slices.Concat(t.records, t.readSaves()))[:to]
	firstIndexes := map[string]int{} // by key; earlier records are decided or superseded
	maps.Copy(firstIndexes, t.reviewedRecordCounts)
	editIndexes := map[string]int{}
	editTargets := map[int][]storedPath{} // by number, for the open calls with known targets
	for i, r := range records {
		switch key := string(r.Path); {
		case r.Open != 0 && r.Open != callNumber && !r.Anywhere:
			editTargets[r.Open] = r.Targets
		case r.Close != 0:
			delete(editTargets, r.Close)
		case r.By == byReview:
			firstIndexes[key] = max(firstIndexes[key], i+1)
		case i >= from && (r.By == byAgent || r.By == byEither):
			// A revert must keep what a parallel call had written before the command changed the file.
			firstIndexes[key] = max(firstIndexes[key], editIndexes[key])
			for _, targets := range editTargets {
				if _, isTarget := slices.BinarySearch(targets, r.Path); isTarget && r.After.IsFile() && r.After.Size > 0 {
					editIndexes[key] = i + 1
				}
			}
		}
	}
	var unreviewed []record
	for i, r := range records[from:] {
		if key := string(r.Path); from+i >= firstIndexes[key] {
			if r.By == byEither {
				r.By = byAgent
			}
			unreviewed = append(unreviewed, r)
		}
	}
	changes, _ := netChanges(unreviewed)
	for i := range changes {
		changes[i].earliest = nil
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.From == "" && c.Before.same(c.After) })
}

func (t *Turn) buildReview(callNumber, from, to int, classify Classifier) *Review {
	graph := t.buildMoveGraph(t.listUnreviewedChanges(callNumber, from, to))
	review := &Review{recordCount: to, removedKeys: map[string]bool{}}
	var indexes []int
	for i, c := range graph.changes {
		loss := graph.getLoss(i)
		ruleID := classify(c, loss)
		if ruleID == "" {
			continue
		}
		review.Findings, indexes = append(review.Findings, Finding{c, loss, ruleID}), append(indexes, i)
		if _, hasSource := graph.sources[i]; !hasSource && c.Kind() == Created && !c.After.needsCopy() {
			review.removedKeys[c.Path] = true
		}
	}
	if len(indexes) > 0 {
		review.changes = graph.listDependentChanges(indexes)
	}
	return review
}

// listDependentChanges returns the changes at indexes together with those that must be reverted with them: the other
// ends of their moves, their parent directories, and whatever occupies their paths.
func (g moveGraph) listDependentChanges(indexes []int) (selected []Change) {
	indexByKey, childIndexes := map[string]int{}, map[string][]int{}
	for i, c := range g.changes {
		indexByKey[c.Path], childIndexes[path.Dir(c.Path)] = i, append(childIndexes[path.Dir(c.Path)], i)
	}
	isSelected := map[int]bool{}
	for len(indexes) > 0 {
		i := indexes[0]
		if indexes = indexes[1:]; isSelected[i] {
			continue
		}
		c := g.changes[i]
		isSelected[i], selected = true, append(selected, c)
		for _, moves := range []map[int]int{g.sources, g.destinations} {
			if other, isMove := moves[i]; isMove {
				indexes = append(indexes, other)
			}
		}
		for _, key := range []string{c.Path, c.From} {
			for directory := range ancestors(key) {
				if parent, isChanged := indexByKey[directory]; isChanged && !isSelected[parent] {
					indexes = append(indexes, parent)
				}
			}
		}
		_, hasSource := g.sources[i]
		isInTheWay := c.After.isDir() && !c.Before.isDir() && (c.Before.Exists || hasSource)
		for _, child := range childIndexes[c.Path] {
			if other := g.changes[child]; other.Before.isDir() && !other.After.Exists && len(childIndexes[other.Path]) == 0 {
				indexes = append(indexes, child) // an empty directory in a restored one
			}
		}
		for pending := childIndexes[c.Path]; isInTheWay && len(pending) > 0; pending = pending[1:] {
			indexes = append(indexes, pending[0])
			pending = append(slices.Clip(pending), childIndexes[g.changes[pending[0]].Path]...)
		}
	}
	return selected
}

// ReadContent returns the content of a finding's file, or its link's target, up to maxBytes. isRead is false for a
// larger file, and for one without a copy.
func (r *Review) ReadContent(finding Finding, maxBytes int64) (content []byte, isRead bool) {
	t := r.call.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if !finding.After.saved() || finding.After.Size > maxBytes {
		return nil, false
	}
	content = t.readContent(finding.After)
	return content, len(content) > 0 || finding.After.Size == 0
}

// Keep accepts the findings, so that no other review reports them.
func (r *Review) Keep() error {
	r.call.turn.store.mu.Lock()
	defer r.call.turn.store.mu.Unlock()
	return r.complete()
}

func (r *Review) complete() error {
	t := r.call.turn
	for _, c := range r.changes {
		for _, key := range []string{c.Path, cmp.Or(c.From, c.Path)} {
			collections.SetEntry(&t.reviewedRecordCounts, key, max(t.reviewedRecordCounts[key], r.recordCount))
		}
	}
	if !r.isFinal || r.call.scope.number == 0 || t.finished {
		return nil
	}
	t.addRecord(record{Reviewed: r.call.scope.number})
	return t.journal.flush()
}

// Revert restores the state before the findings, as a part of the running turn. It returns the steps that it skipped,
// such as those for a file that has changed since. After an error, some findings may not have been reverted.
func (r *Review) Revert() (failed []Step, err error) {
	t := r.call.turn
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if t.finished {
		return nil, errTurnOver
	}
	restorer := newRestorer(t, r.planSteps(), nil)
	scope, err := restorer.begin(true)
	if err != nil {
		_ = t.end(scope) // it fails for the same cause
		return nil, diskerr.AddHint(err)
	}
	err = errors.Join(restorer.run(), t.end(scope))
	for _, open := range t.openScopes {
		if open.denial == nil {
			t.holdUncopiedFiles(open) // a restored file has a new inode
		}
	}
	for _, step := range restorer.steps {
		step.SkipReason = step.getFailure()
		_, isFinding := slices.BinarySearchFunc(r.Findings, step.Path, func(f Finding, key string) int { return cmp.Compare(f.Path, key) })
		if step.SkipReason != nil && (isFinding || !errors.Is(step.SkipReason, errNotEmpty)) {
			failed = append(failed, step)
		}
	}
	return failed, errors.Join(err, r.complete())
}

// RemovesContent reports whether a revert removes a file that the command wrote, which Summary.Reverted then lists.
func (r *Review) RemovesContent() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return r.removedKeys[f.Path] && f.After.IsFile() && f.After.Size > 0 })
}

func (r *Review) planSteps() []Step {
	store := r.call.turn.store
	p := planner{store: store, listings: listings{store: store}}
	for _, c := range r.changes {
		var skipReason error
		if c.Kind() == Created && c.After.IsFile() && watchedOnlyIfNamed(c.Path) && store.isOlderThan(c.Path, r.call.scope.opened) {
			skipReason = errPreexisting
		}
		p.reverse(c, skipReason)
	}
	slices.SortFunc(p.steps, func(a, b Step) int { return cmp.Compare(a.Path, b.Path) })
	for i, step := range p.steps {
		// Summary.Reverted keeps the content, so another file's failure is no reason to leave this one.
		p.steps[i].isForced = r.removedKeys[step.Path]
	}
	store.skipSoleCopies(p.steps, nil)
	p.skipChangedRepositories()
	p.skipNonEmptyDirectories()
	return p.steps
}

// listRevertedChanges returns the removals and overwrites of file content by the reverts in records.
func listRevertedChanges(records []record) []Change {
	var reverts []record
	for _, r := range records {
		if r.By == byReview {
			r.By = byAgent
			reverts = append(reverts, r)
		}
	}
	if reverts == nil {
		return nil
	}
	changes, _ := netChanges(reverts)
	return slices.DeleteFunc(changes, func(c Change) bool {
		return c.From != "" || !c.Before.IsFile() || c.Before.Size == 0 || !c.Rewrote()
	})
}
