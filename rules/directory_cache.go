package rules

import (
	"io/fs"
	"sync"
	"time"
)

const maxCachedEntries = 200_000

// fileVersion identifies one state of a directory's entries. It uses the ctime,
// which no program can set back, unlike the mtime.
type fileVersion struct {
	device, inode uint64
	ctime         int64 // Unix nanoseconds
}

// isStable reports whether a change made from now on must produce a different ctime.
// The resolution of a ctime is milliseconds, or seconds on old file systems.
func (v fileVersion) isStable() bool {
	resolution := 50 * time.Millisecond
	if v.ctime%int64(time.Second) == 0 {
		resolution = 2 * time.Second
	}
	return time.Since(time.Unix(0, v.ctime)) > resolution
}

// CtimeChecker is a file system that a DirectoryCache can wrap. It embeds every optional
// interface of Disk, since the cache exposes no other methods.
type CtimeChecker interface {
	Files
	Contents
	Archives
	History
	// HasReliableCtime reports whether the file system that contains path updates the ctime on
	// every change. Network, cloud and FAT file systems do not.
	HasReliableCtime(path string) bool
}

// DirectoryCache is a Files and a Lister that reads a directory again only after it has changed, so
// that a recursive search costs one lstat per directory, or none with a change feed. It is safe for concurrent use.
type DirectoryCache struct {
	CtimeChecker

	mu         sync.Mutex
	byPath     map[string]cachedListing
	entryCount int

	treesMutex sync.Mutex              // taken before the mutex of a tree, which is taken before mu
	trees      map[string]*watchedTree // by root
}

// sharedDirectoryCache holds one copy of a vault's listings for all chats. A listing does not depend on a policy.
var sharedDirectoryCache = &DirectoryCache{CtimeChecker: Disk{}}

type cachedListing struct {
	Listing
	version fileVersion
}

// ListDirectory implements Lister.
func (c *DirectoryCache) ListDirectory(path string, info fs.FileInfo) Listing {
	version, hasVersion := getFileVersion(info)
	c.mu.Lock()
	cached, isCached := c.byPath[path]
	c.mu.Unlock()
	if hasVersion && isCached && cached.version == version {
		return cached.Listing
	}
	isCacheable := hasVersion && version.isStable() // must be checked before the directory is read
	listing, err := readListing(c, path)
	if isCacheable && err == nil && c.HasReliableCtime(path) {
		c.storeListing(path, cachedListing{listing, version})
	}
	return listing
}

func (c *DirectoryCache) storeListing(path string, listing cachedListing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entryCount += len(listing.all) - len(c.byPath[path].all)
	if c.byPath == nil || c.entryCount > maxCachedEntries {
		c.byPath, c.entryCount = map[string]cachedListing{}, len(listing.all)
	}
	c.byPath[path] = listing
}
