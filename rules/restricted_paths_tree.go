package rules

import (
	"fmt"
	"hash/maphash"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/fspath"
)

// maxSearchedEntries bounds the search of one vault or added directory. A directory counts as lookupCost entries.
const maxSearchedEntries = maxVisits

// dependencyDirectories hold installed packages, whose sample keys and instruction files are not the user's. They are
// recognised by name and not by a marker file, which a command could create next to a secret.
var dependencyDirectories = []string{"node_modules", "site-packages", "dist-packages"}

var nameHashSeed = maphash.MakeSeed()

func hashName(key string) uint32 { return uint32(maphash.String(nameHashSeed, key)) }

// listingIndex holds what ListRestrictedPaths derives from a Listing under any policy. It is cached with the Listing,
// so that the search of an unchanged directory does not visit each note.
type listingIndex struct {
	buildOnce      sync.Once
	key            string   // the directory's path, normalized
	keys           []string // the normalized name of each entry
	hashes         []uint32 // of keys
	subdirectories []int    // indexes of entries
	candidateFiles []int    // indexes of the other entries that may be secret or protected by their name
	hasVaultMarker bool
	isBelowHidden  bool

	inodesOnce sync.Once
	inodes     []uint64 // of each entry; 0 if unknown
}

// getIndex returns the index of the readable listing of directory. It builds it on first use.
func (l Listing) getIndex(directory string) *listingIndex {
	l.index.buildOnce.Do(func() {
		l.index.allocate(directory, len(l.all))
		for _, entry := range l.all {
			l.index.appendEntry(entry)
		}
		l.index.hasVaultMarker = containsVaultMarker(l.nonNotes)
	})
	return l.index
}

func (index *listingIndex) allocate(directory string, capacity int) {
	index.key = fspath.NormalizePath(directory)
	index.keys, index.hashes = make([]string, 0, capacity), make([]uint32, 0, capacity)
	index.isBelowHidden = strings.Contains(index.key, "/.")
}

func (index *listingIndex) appendEntry(entry fs.DirEntry) {
	var defaultRules Rules
	position, key := len(index.keys), fspath.NormalizePath(entry.Name())
	index.keys, index.hashes = append(index.keys, key), append(index.hashes, hashName(key))
	switch {
	case entry.IsDir():
		index.subdirectories = append(index.subdirectories, position)
	case !entry.Type().IsRegular(), getNameRule(key) != "", key == "head", key == "data.json", key == "plugins",
		(index.isBelowHidden || !strings.HasSuffix(key, ".md")) && defaultRules.getSecretRule(joinPath(index.key, key)) != "":
		index.candidateFiles = append(index.candidateFiles, position)
	}
}

func containsVaultMarker(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return isVaultMarker(entry.Name()) })
}

// scannedDirectory is a directory as one pathScan has listed it.
type scannedDirectory struct {
	*listingIndex
	path       string
	entries    []fs.DirEntry
	isReadable bool
	isSearched bool // searchTree has visited it
}

func (d *scannedDirectory) getEntryPath(i int) string { return joinPath(d.path, d.entries[i].Name()) }
func (d *scannedDirectory) getEntryKey(i int) string  { return joinPath(d.key, d.keys[i]) }

func (d *scannedDirectory) hasEntry(key string) bool {
	return slices.Contains(d.hashes, hashName(key)) && slices.Contains(d.keys, key)
}

// listIndexed lists a resolved path. The result has no entries if that is not a readable directory.
func (s *pathScan) listIndexed(name string) *scannedDirectory {
	if directory := s.directories[name]; directory != nil {
		return directory
	}
	var listing Listing
	info := s.statDirectory(name)
	if info != nil && info.IsDir() {
		if lister, ok := s.files.(Lister); ok && !s.isInside(name) {
			listing = lister.ListDirectory(toNativePath(name), info)
		} else {
			listing = s.listDirectory(name)
		}
	}
	if listing.index == nil {
		listing, info = Listing{index: &listingIndex{}}, nil
	}
	directory := &scannedDirectory{listingIndex: listing.getIndex(name), path: name, entries: listing.all}
	directory.isReadable = info != nil && info.Mode()&0o100 != 0 // without it, no entry can be examined or masked
	s.directories[name] = directory
	return directory
}

// findEntries returns the paths below directory whose normalized relative path is relativeKey. It follows symbolic
// links in every component but the last.
func (s *pathScan) findEntries(directory, relativeKey string) (paths []string) {
	key, rest, hasRest := strings.Cut(relativeKey, "/")
	listed, hash := s.listIndexed(directory), hashName(key)
	for i, entryHash := range listed.hashes {
		switch {
		case entryHash != hash || listed.keys[i] != key:
		case !hasRest:
			paths = append(paths, listed.getEntryPath(i))
		case listed.entries[i].IsDir():
			paths = append(paths, s.findEntries(listed.getEntryPath(i), rest)...)
		default:
			paths = append(paths, s.findEntries(s.resolve(listed.getEntryPath(i), false), rest)...)
		}
	}
	return paths
}

func (s *pathScan) searchWholeTree(root string) error {
	if !s.searchTree(root, maxSearchedEntries) {
		return fmt.Errorf("the directory %q has too many entries to search for private and protected paths (limit %d); "+
			"start in a smaller directory, or set sandbox = off", toNativePath(root), maxSearchedEntries)
	}
	if s.stat(root) != nil && !s.listIndexed(root).isReadable {
		return fmt.Errorf("the directory %q cannot be listed; restore its read and execute permissions", toNativePath(root))
	}
	return nil
}

// searchTree lists the directories below root breadth first, and loads the vaults among them. It returns false if it
// stopped after maxEntryCount entries.
func (s *pathScan) searchTree(root string, maxEntryCount int) bool {
	entryCount := 0
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		if slices.Contains(systemDirectories, queue[0]) || isRemote(queue[0]) {
			continue
		}
		directory := s.listIndexed(queue[0])
		if directory.isSearched && len(queue) == 1 && queue[0] == root && s.isInside(root) {
			break
		}
		if entryCount += len(directory.entries) + lookupCost; entryCount > maxEntryCount {
			return false
		}
		if !directory.isSearched {
			directory.isSearched, s.searchedTrees = true, append(s.searchedTrees, directory)
		}
		if !directory.isReadable {
			// Its owner could restore the permissions and then read what the search has missed.
			if s.isInside(directory.path) && s.isDir(directory.path) {
				s.result.Private = append(s.result.Private, directory.path)
			}
			continue
		}
		if directory.hasVaultMarker && s.otherVaults != nil {
			s.loadVault(directory.path)
		}
		if slices.Contains(dependencyDirectories, path.Base(directory.path)) && directory.path != root {
			continue
		}
		for _, i := range directory.subdirectories {
			if directory.keys[i] != ".git" && !s.addPrivateDirectory(directory, i) {
				queue = append(queue, directory.getEntryPath(i))
			}
		}
	}
	return true
}
