package rules

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/base/collections"
)

const (
	maxWatchedTrees = 16
	maxChangedNames = 256 // above it, a directory is listed again
)

// watchedTree keeps the directories of a vault or an added directory current from the change feed, so that a search
// of an unchanged tree makes no system call per directory.
type watchedTree struct {
	cache        *DirectoryCache
	root         string
	subscription *changefeed.Subscription

	mutex       sync.Mutex
	directories map[string]*watchedDirectory // by path relative to root
}

type watchedDirectory struct {
	info         fs.FileInfo // nil after a change
	listing      Listing     // has no index until the directory has been listed
	changedNames map[string]bool
}

// refreshTree returns the tree at root after applying the pending changes. It is nil unless root is watched.
func (c *DirectoryCache) refreshTree(root string) *watchedTree {
	c.treesMutex.Lock()
	defer c.treesMutex.Unlock()
	tree := c.trees[root]
	if tree != nil {
		tree.mutex.Lock()
		defer tree.mutex.Unlock()
		if tree.applyChanges(); !tree.subscription.WatchDirectory(".") {
			return nil
		}
		return tree
	}
	if len(c.trees) == maxWatchedTrees {
		for _, other := range c.trees {
			other.subscription.Close()
		}
		clear(c.trees)
	}
	if nativeRoot := toNativePath(root); c.HasReliableCtime(nativeRoot) {
		collections.SetEntry(&c.trees, root, &watchedTree{cache: c, root: root, subscription: changefeed.Subscribe(nativeRoot)})
	}
	return nil // a process that evaluates only one call would gain nothing from a watch
}

func (t *watchedTree) applyChanges() {
	changes := t.subscription.TakeChanges()
	if changes.IsWholeTree || len(changes.Directories) > 0 {
		maps.DeleteFunc(t.directories, func(relativePath string, _ *watchedDirectory) bool { return changes.Contains(relativePath) })
	}
	for _, changedPath := range changes.ListOutermostPaths() {
		parent := t.directories[path.Dir(changedPath)]
		if parent == nil {
			continue
		}
		collections.SetEntry(&parent.changedNames, path.Base(changedPath), true)
		if parent.info = nil; len(parent.changedNames) > maxChangedNames {
			*parent = watchedDirectory{}
		}
	}
}

// lookUpDirectory returns the record of name, which is at or below t.root. Its info is nil if Lstat fails. The record
// is kept only if name is a watched directory.
func (t *watchedTree) lookUpDirectory(name string) *watchedDirectory {
	relativePath := cmp.Or(strings.TrimPrefix(name[len(t.root):], "/"), ".")
	directory := t.directories[relativePath]
	if directory == nil {
		if directory = (&watchedDirectory{}); t.subscription.WatchDirectory(relativePath) {
			collections.SetEntry(&t.directories, relativePath, directory)
		}
	}
	if directory.info == nil {
		if info, err := t.cache.Lstat(toNativePath(name)); err == nil {
			directory.info = info
		}
	}
	return directory
}

func (t *watchedTree) statDirectory(name string) fs.FileInfo {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.lookUpDirectory(name).info
}

func (t *watchedTree) listDirectory(name string) Listing {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	directory := t.lookUpDirectory(name)
	if directory.listing.index != nil && len(directory.changedNames) > 0 {
		directory.listing = t.updateListing(name, directory)
	}
	if directory.changedNames = nil; directory.listing.index == nil {
		directory.listing = t.cache.ListDirectory(toNativePath(name), directory.info)
	}
	return directory.listing
}

// updateListing returns the zero value if a changed entry cannot be examined.
func (t *watchedTree) updateListing(name string, directory *watchedDirectory) Listing {
	entriesByName := map[string]fs.DirEntry{}
	for entryName := range directory.changedNames {
		info, err := t.cache.Lstat(toNativePath(joinPath(name, entryName)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Listing{}
		}
		entriesByName[entryName] = fs.FileInfoToDirEntry(info)
	}
	return directory.listing.replaceEntries(name, entriesByName)
}

// findWatchedTree returns the tree that contains name, or nil. A view refreshes each tree once.
func (v *fileSystemView) findWatchedTree(name string) *watchedTree {
	cache, hasCache := v.files.(*DirectoryCache)
	root := findDirectory(v.insideDirectories, name)
	if !hasCache || root == "" || isRemote(root) {
		return nil
	}
	tree, isRefreshed := v.trees[root]
	if !isRefreshed {
		tree = cache.refreshTree(root)
		collections.SetEntry(&v.trees, root, tree)
	}
	return tree
}

// statDirectory is stat for a path that is about to be listed.
func (v *fileSystemView) statDirectory(name string) fs.FileInfo {
	if _, isKnown := v.stats[name]; !isKnown {
		if tree := v.findWatchedTree(name); tree != nil {
			v.visitCount += lookupCost
			collections.SetEntry(&v.stats, name, tree.statDirectory(name))
		}
	}
	return v.stat(name)
}
