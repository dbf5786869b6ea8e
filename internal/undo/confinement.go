package undo

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// Limits on the result of ListReadOnlyPaths, in which each path costs a mount. Tests lower them.
var (
	maxReadOnlyFiles = 256  // above it, directories without notes replace their files
	maxReadOnlyPaths = 2000 // above it, directories with notes do too
)

// Confinement describes the sandbox of a command. The zero value is a call without one.
type Confinement struct {
	NeedsReview      bool // Call.Inspect follows, and Store.TakeUnreviewed reports a crash before it
	HasUncheckedCode bool // the untracked paths in the vault are read-only
	IsRestricted     bool // so is every other file without a backup, which Begin then does not report as Unsaved
	RunsGit          bool // the command is allowed to create and change repositories

	GrantedPaths []string               // absolute; these and their descendants are never made read-only
	IsHidden     func(file string) bool // files that the command cannot reach, which need no hold; may be nil
}

// isHiddenFrom reports whether the sandbox of scope hides key.
func (s *Store) isHiddenFrom(scope *callScope, key string) bool {
	return scope.IsHidden != nil && !scope.isGranted(key) && scope.IsHidden(s.File(key))
}

// isGranted reports whether key must stay writable, because the call names it or the user has granted it.
func (scope *callScope) isGranted(key string) bool {
	_, isTarget := scope.targets[key]
	return isTarget || scope.destroys(key) || slices.ContainsFunc(scope.grantedKeys, func(granted string) bool { return within(key, granted) })
}

// restrictFile makes key, which has no backup, read-only for the call if possible, and reports whether it did.
func (scope *callScope) restrictFile(key string) bool {
	if !scope.IsRestricted || scope.isGranted(key) {
		return false
	}
	scope.readOnlyKeys = append(scope.readOnlyKeys, key)
	return true
}

// SetReadOnlyTest excludes the files for which isReadOnly returns true from the changes attributed to c.
func (c *Call) SetReadOnlyTest(isReadOnly func(file string) bool) {
	store := c.turn.store
	store.mu.Lock()
	defer store.mu.Unlock()
	c.scope.isReadOnly = func(key string) bool { return isReadOnly(store.File(key)) }
}

// isBlocked reports whether the sandbox kept the call from changing key. A mount does not protect its path against
// the rename of a writable ancestor.
func (scope *callScope) isBlocked(key string) bool {
	if scope.isReadOnly == nil || !scope.isReadOnly(key) {
		return false
	}
	for directory := range ancestors(key) {
		if scope.replacedDirectories[directory] && !scope.isReadOnly(directory) {
			return false
		}
	}
	return true
}

// ListReadOnlyPaths returns the absolute paths of the files and directories that the sandbox must make read-only,
// because changes to them could not be reverted. It fails if c has ended.
func (c *Call) ListReadOnlyPaths() ([]string, error) {
	t, scope := c.turn, c.scope
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if c.isEnded || t.finished {
		return nil, errors.New("the call has already ended, so undo would not track its changes")
	}
	if !scope.HasUncheckedCode || t.tree == nil {
		return nil, nil
	}
	keys := t.coalesceFiles(scope, scope.readOnlyKeys)
	for key := range scope.untrackedRoots {
		if !scope.RunsGit || findRepository(key) == "" {
			keys = append(keys, key)
		}
	}
	if scope.IsRestricted {
		keys = append(keys, t.vaultScanner.tracker.ListUnreadableDirectories()...)
		for _, directory := range t.store.ListUntrackedDirectories() {
			key, _ := t.store.Key(directory)
			keys = append(keys, t.store.listUnnamedEntries(scope, key)...)
		}
	}
	var paths []string
	for _, key := range keys {
		// A sandbox applies a rule to the target of a symbolic link.
		info, err := os.Lstat(t.store.File(key))
		if err == nil && info.Mode()&os.ModeSymlink == 0 && !scope.isGranted(key) && !t.store.isHiddenFrom(scope, key) {
			paths = append(paths, t.store.File(key))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// ListUntrackedDirectories returns the added directories outside the vault, in which only named paths are saved.
func (s *Store) ListUntrackedDirectories() []string {
	return slices.DeleteFunc(slices.Clone(s.addDirs), func(directory string) bool {
		key, _ := s.Key(directory)
		return !isAdded(key)
	})
}

// listUnnamedEntries returns keys that cover the existing content of an added directory, apart from the vault and
// what scope has saved or been granted. The directory itself stays writable unless it has too many entries.
func (s *Store) listUnnamedEntries(scope *callScope, directory string) (keys []string) {
	namedKeys := slices.Concat(slices.Collect(maps.Keys(scope.targets)), scope.grantedKeys)
	if scope.overwrites != nil {
		namedKeys = slices.AppendSeq(namedKeys, maps.Keys(scope.overwrites.targets))
	}
	containsNamedKey := func(directory string) bool {
		return slices.ContainsFunc(namedKeys, func(key string) bool { return within(key, directory) })
	}
	entries, err := os.ReadDir(s.File(directory))
	if err != nil || len(entries) > maxReadOnlyPaths && !containsNamedKey(directory) {
		return []string{directory}
	}
	for _, entry := range entries {
		switch key := path.Join(directory, entry.Name()); {
		case s.File(key) == s.vault || scope.mustSave(key) && (!entry.IsDir() || scope.destroys(key) || !scope.isTargetOrAncestor(key)):
		case entry.IsDir() && (containsNamedKey(key) || within(s.vault, key)):
			keys = append(keys, s.listUnnamedEntries(scope, key)...)
		default:
			keys = append(keys, key)
		}
	}
	return keys
}

// coalesceFiles shortens a long list of files by replacing those of a directory with the directory. It prefers the
// directories with the fewest notes per listed file, and skips those that contain a target of scope.
func (t *Turn) coalesceFiles(scope *callScope, keys []string) []string {
	if len(keys) <= maxReadOnlyFiles {
		return slices.Clone(keys)
	}
	pathCounts, noteCounts := map[string]int{}, t.tree.getIndex().noteCounts
	for _, key := range keys {
		for directory := range ancestors(key) {
			pathCounts[directory]++
		}
	}
	candidates := slices.SortedFunc(maps.Keys(pathCounts), func(a, b string) int {
		return cmp.Or(cmp.Compare(noteCounts[a]*pathCounts[b], noteCounts[b]*pathCounts[a]),
			cmp.Compare(pathCounts[b], pathCounts[a]), cmp.Compare(len(b), len(a)), strings.Compare(a, b))
	})
	selected, totalCount := map[string]bool{}, len(keys)
	isCovered := func(key string) bool {
		for directory := range ancestors(key) {
			if selected[directory] {
				return true
			}
		}
		return false
	}
	for _, directory := range candidates {
		if totalCount <= maxReadOnlyFiles || noteCounts[directory] > 0 && totalCount <= maxReadOnlyPaths {
			break
		}
		savedCount := pathCounts[directory] - 1
		if savedCount == 0 || isAdded(directory) || isCovered(directory) || scope.isTargetOrAncestor(directory) {
			continue
		}
		selected[directory], totalCount = true, totalCount-savedCount
		for ancestor := range ancestors(directory) {
			pathCounts[ancestor] -= savedCount
		}
	}
	return slices.DeleteFunc(slices.AppendSeq(slices.Clone(keys), maps.Keys(selected)), isCovered)
}
