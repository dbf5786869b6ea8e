package vault

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/base/collections"
)

// Tracker repeats a Walk over only the paths that may have changed. Without a change feed, every walk is complete.
// It is not safe for concurrent use.
type Tracker struct {
	root         string
	subscription *changefeed.Subscription
	// linkedFiles have hard links, through which they can change without an event. Every walk visits them.
	linkedFiles           map[string]bool
	unreadableDirectories []string
}

// NewTracker returns a tracker of the tree at root, which must be a resolved path. Close must follow.
func NewTracker(root string) *Tracker {
	return &Tracker{root: root, subscription: changefeed.Subscribe(root)}
}

// Close releases the watches.
func (t *Tracker) Close() { t.subscription.Close() }

// Invalidate makes the next walk complete.
func (t *Tracker) Invalidate() { t.subscription.Invalidate() }

// HasPendingChange reports whether the feed knows of a change at relativePath since the last walk, or may have lost one.
func (t *Tracker) HasPendingChange(relativePath string) bool {
	return t.subscription.HasPendingChange(relativePath)
}

// ListUnreadableDirectories returns the directories of the whole tree that could not be listed, sorted.
func (t *Tracker) ListUnreadableDirectories() []string { return t.unreadableDirectories }

// WalkChanges is Walk for the paths that may have changed since the previous call, which it returns. Those among them
// that were not visited no longer exist, or are in an unreadable directory. visit must skip the same paths in every
// call, and call Entry.Stat on each file whose content matters.
func (t *Tracker) WalkChanges(ctx context.Context, visit func(*Entry) error) (changes changefeed.Changes, err error) {
	changes = t.subscription.TakeChanges()
	for file := range t.linkedFiles {
		changes.AddFile(file)
	}
	var linkedByWorker [MaxWorkers][]string
	visitAndWatch := func(e *Entry) error {
		err := visit(e)
		if err == nil && e.Type.IsDir() {
			t.subscription.WatchDirectory(e.Path)
		} else if err == nil && e.linkCount > 1 {
			linkedByWorker[e.Worker] = append(linkedByWorker[e.Worker], e.Path)
		}
		return err
	}
	var unreadable []string
	if entries, lookupErr := lookUpEntries(t.root, changes.ListOutermostPaths()); changes.IsWholeTree || lookupErr != nil {
		changes = changefeed.Changes{IsWholeTree: true}
		unreadable, err = Walk(ctx, t.root, visitAndWatch)
	} else if len(entries) > 0 {
		unreadable, err = walkEntries(ctx, t.root, entries, visitAndWatch)
	}
	isNewLink := func(file string) bool { return !t.linkedFiles[file] }
	if err == nil && !changes.IsWholeTree && slices.ContainsFunc(slices.Concat(linkedByWorker[:]...), isNewLink) {
		// The other names of that file may be anywhere in the tree.
		var moreUnreadable []string
		moreUnreadable, err = Walk(ctx, t.root, func(e *Entry) error {
			if changes.Contains(e.Path) {
				return fs.SkipDir
			}
			return visitAndWatch(e)
		})
		changes, unreadable = changefeed.Changes{IsWholeTree: true}, append(unreadable, moreUnreadable...)
	}
	if err != nil {
		t.Invalidate()
	}
	maps.DeleteFunc(t.linkedFiles, func(file string, _ bool) bool { return changes.Contains(file) })
	for _, file := range slices.Concat(linkedByWorker[:]...) {
		collections.SetEntry(&t.linkedFiles, file, true)
	}
	unreadable = append(unreadable, slices.DeleteFunc(slices.Clone(t.unreadableDirectories), changes.Contains)...)
	t.unreadableDirectories = slices.Compact(slices.Sorted(slices.Values(unreadable)))
	return changes, err
}
