// Package changefeed reports which paths of a directory tree have changed, so that undo, the link index and the rules
// need not scan it. All subscriptions of a process share one inotify instance.
//
// The queue is read only when a subscriber asks. The kernel queues an event before the system call that caused it
// returns, so an empty queue proves that nothing has changed. A library that reads the queue in the background cannot
// prove that, and neither can the notifications of macOS and Windows, where every answer is "the whole tree".
//
// The kernel sends no event for a write through a hard link in an unwatched directory, and reports a write through a
// memory mapping only when the file is closed.
package changefeed

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// watchID identifies a watched directory, whichever path leads to it.
type watchID int32

// event is a change of the entry name in a watched directory, or of the directory itself if name is empty.
type event struct {
	watch       watchID
	name        string
	isDirectory bool
}

// feed distributes the kernel's events. Its mutex also protects every Subscription.
type feed struct {
	mutex       sync.Mutex
	queue       eventQueue
	subscribers map[watchID][]*Subscription
}

var processFeed = &feed{subscribers: map[watchID][]*Subscription{}}

func (f *feed) dispatchEvents() {
	isComplete := f.queue.readEvents(func(e event) {
		for _, s := range f.subscribers[e.watch] {
			if directory, isWatched := s.directories[e.watch]; isWatched {
				s.pending.addEvent(directory, e)
			}
		}
	})
	if isComplete {
		return
	}
	for _, subscribers := range f.subscribers {
		for _, s := range subscribers {
			s.pending = Changes{IsWholeTree: true}
		}
	}
}

// Subscription collects the changes in the directories that its owner has passed to WatchDirectory. It is safe for
// concurrent use.
type Subscription struct {
	feed *feed
	root string

	rootInfo     fs.FileInfo
	directories  map[watchID]string // relative paths
	watchedPaths map[string]bool    // the values of directories
	// staleWatches are released by the next TakeChanges unless they have been renewed. That spares a rescan the
	// removal of each watch.
	staleWatches map[watchID]bool
	pending      Changes
	isDisabled   bool // set permanently by Close, or if a directory cannot be watched
}

// Subscribe returns a subscription to the tree at root, which must be a resolved path. It makes no system call.
func Subscribe(root string) *Subscription {
	return &Subscription{
		feed: processFeed, root: root, pending: Changes{IsWholeTree: true},
		directories: map[watchID]string{}, watchedPaths: map[string]bool{}, staleWatches: map[watchID]bool{},
	}
}

// TakeChanges returns the changes since the previous call. The result is the whole tree for the first call, after an
// overflow of the queue, and whenever a watch is missing. The directories in the result are no longer watched, so the
// caller must pass each one that it lists again to WatchDirectory. The root stays watched.
func (s *Subscription) TakeChanges() Changes {
	s.feed.mutex.Lock()
	defer s.feed.mutex.Unlock()
	if s.isDisabled {
		return Changes{IsWholeTree: true}
	}
	s.feed.dispatchEvents()
	s.releaseStaleWatches()
	changes := s.pending
	rootInfo, err := os.Lstat(s.root) // the rename of an ancestor sends no event
	if err != nil || !os.SameFile(rootInfo, s.rootInfo) || !s.watchedPaths["."] {
		changes = Changes{IsWholeTree: true}
	}
	s.pending, s.rootInfo = Changes{}, rootInfo
	if changes.IsWholeTree || len(changes.Directories) > 0 {
		s.markWatchesStale(&changes)
	}
	if changes.IsWholeTree {
		s.addWatch(".")
	}
	return changes
}

// Invalidate makes the next TakeChanges return the whole tree.
func (s *Subscription) Invalidate() {
	s.feed.mutex.Lock()
	defer s.feed.mutex.Unlock()
	s.pending = Changes{IsWholeTree: true}
}

// HasPendingChange reports whether the result of the next TakeChanges would contain relativePath.
func (s *Subscription) HasPendingChange(relativePath string) bool {
	s.feed.mutex.Lock()
	defer s.feed.mutex.Unlock()
	s.feed.dispatchEvents()
	return s.isDisabled || s.pending.Contains(relativePath)
}

// WatchDirectory must be called before the directory at relativePath is listed, and after it has been called for its
// parent. It reports whether all later changes to the directory and its entries will be reported.
func (s *Subscription) WatchDirectory(relativePath string) (isWatched bool) {
	s.feed.mutex.Lock()
	defer s.feed.mutex.Unlock()
	if !s.watchedPaths[relativePath] && s.watchedPaths[path.Dir(relativePath)] {
		s.addWatch(relativePath)
	}
	return s.watchedPaths[relativePath]
}

func (s *Subscription) addWatch(relativePath string) {
	watch, err := s.feed.queue.addWatch(filepath.Join(s.root, relativePath))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return // its parent reports when that changes
	} else if err != nil {
		s.disable() // an incomplete set of watches is useless, and other programs need the quota
		return
	}
	if _, isDuplicate := s.directories[watch]; isDuplicate { // mounted twice, or renamed since TakeChanges
		s.pending = Changes{IsWholeTree: true}
		return
	}
	if !s.staleWatches[watch] {
		s.feed.subscribers[watch] = append(s.feed.subscribers[watch], s)
	}
	delete(s.staleWatches, watch)
	s.directories[watch], s.watchedPaths[relativePath] = relativePath, true
	if len(s.feed.subscribers) > s.feed.queue.maxWatchCount {
		s.disable()
	}
}

func (s *Subscription) markWatchesStale(changes *Changes) {
	maps.DeleteFunc(s.directories, func(watch watchID, directory string) bool {
		isStale := changes.IsWholeTree || changes.IsInDirectories(directory)
		if isStale {
			s.staleWatches[watch] = true
			delete(s.watchedPaths, directory)
		}
		return isStale
	})
}

func (s *Subscription) releaseStaleWatches() {
	f := s.feed
	for watch := range s.staleWatches {
		f.subscribers[watch] = slices.DeleteFunc(f.subscribers[watch], func(other *Subscription) bool { return other == s })
		if len(f.subscribers[watch]) == 0 {
			delete(f.subscribers, watch)
			f.queue.removeWatch(watch)
		}
	}
	clear(s.staleWatches)
}

func (s *Subscription) disable() {
	s.isDisabled = true
	s.markWatchesStale(&Changes{IsWholeTree: true})
	s.releaseStaleWatches()
}

// Close releases the watches. Afterwards TakeChanges returns the whole tree.
func (s *Subscription) Close() {
	s.feed.mutex.Lock()
	defer s.feed.mutex.Unlock()
	s.disable()
}
