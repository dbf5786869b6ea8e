package undo

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/base/collections"
	"gryphon/internal/vault"
	"gryphon/locks"
)

// Scope says what a call can change. Paths are absolute; those outside the vault
// and the added directories are ignored.
type Scope struct {
	Writes     []string // a file is always saved; a directory's content as far as it would be anyway
	Destroys   []string // saved with all that they hold
	Overwrites []string // saved like Destroys, but the call only may change them
	Anywhere   bool     // the call may also change files that it does not name
	IsMoveOnly bool     // Writes are only moved, which is undone without a copy

	// MatchesPattern, if set, narrows Anywhere to the absolute paths for which it returns true.
	MatchesPattern func(file string) bool

	Confinement
}

// callScope is the interval and the set of paths in which changes are attributed to one tool call.
type callScope struct {
	number   int
	opened   time.Time
	closed   time.Time       // set only in Turn.unverifiedScopes, and if the vault was moved
	targets  map[string]bool // true if all that it holds must be saved
	above    map[string]bool // the directories that lead to the targets
	anywhere bool

	isMoveOnly bool

	unreportedKeys map[string]bool // changed without an event, and found after the call had ended

	overwrites     *callScope            // Scope.Overwrites as targets, or nil
	matchesPattern func(key string) bool // nil unless anywhere is narrowed

	denial   *Denial // set if the call was not to run at all
	isRevert bool    // it belongs to Review.Revert, not to a tool call

	Confinement
	grantedKeys         []string              // Confinement.GrantedPaths
	readOnlyKeys        []string              // files without a backup; see restrictFile
	untrackedRoots      map[string]uint64     // Turn.untrackedRoots at the start
	replacedDirectories map[string]bool       // removed or renamed since the start
	isReadOnly          func(key string) bool // nil until the sandbox's profile is known
}

func (s *Store) newCallScope(scope Scope) *callScope {
	resolved := &callScope{targets: map[string]bool{}, anywhere: scope.Anywhere, isMoveOnly: scope.IsMoveOnly}
	resolved.Confinement = scope.Confinement
	for _, file := range scope.GrantedPaths {
		if key, ok := s.Key(file); ok {
			resolved.grantedKeys = append(resolved.grantedKeys, key)
		}
	}
	for _, file := range scope.Writes {
		if key, ok := s.Key(file); ok {
			resolved.targets[key] = false
		}
	}
	for _, file := range scope.Destroys {
		if key, ok := s.Key(file); ok {
			resolved.targets[key] = true
		}
	}
	if resolved.targets["."] {
		resolved.targets[".git"] = true
	}
	if len(scope.Overwrites) > 0 {
		resolved.overwrites = s.newCallScope(Scope{Destroys: scope.Overwrites})
		delete(resolved.overwrites.targets, ".git")
	}
	if scope.MatchesPattern != nil {
		resolved.matchesPattern = func(key string) bool { return scope.MatchesPattern(s.File(key)) }
	}
	return resolved
}

// canChange reports whether a change to key can be the call's.
func (scope *callScope) canChange(key string) bool {
	return scope.isTargetOrAncestor(key) || scope.names(key) || scope.overwrites != nil && scope.overwrites.names(key) ||
		scope.anywhere && !watchedOnlyIfNamed(key) && (scope.matchesPattern == nil || scope.matchesPattern(key))
}

func (scope *callScope) hasDirectoryTarget(known *tree) bool {
	for key := range scope.targets {
		if key == "." || known.state(key).isDir() {
			return true
		}
	}
	return false
}

// isTargetOrAncestor reports whether key is a target or a directory above one.
func (scope *callScope) isTargetOrAncestor(key string) bool {
	_, named := scope.targets[key]
	return named || scope.above[key]
}

// namesBelowRoot is names, apart from the vault itself as a target.
func (scope *callScope) namesBelowRoot(key string) bool {
	if _, ok := scope.targets[key]; ok {
		return true
	}
	for dir := range ancestors(key) {
		if _, ok := scope.targets[dir]; ok {
			return true
		}
	}
	return false
}

// names reports whether a path is a target or lies in one.
func (scope *callScope) names(key string) bool {
	_, wholeVault := scope.targets["."]
	return scope.namesBelowRoot(key) || wholeVault && !watchedOnlyIfNamed(key)
}

// mustSave reports whether the user is to be warned if a path has no copy.
func (scope *callScope) mustSave(key string) bool {
	_, named := scope.targets[key]
	return named || scope.destroys(key) || scope.overwrites != nil && scope.overwrites.mustSave(key)
}

// canOnlyMove reports whether the call leaves the content of key intact, at this path or another.
func (scope *callScope) canOnlyMove(key string) bool {
	return scope.isMoveOnly && !scope.destroys(key) && (scope.overwrites == nil || !scope.overwrites.mustSave(key))
}

// destroys reports whether key is one of Scope.Destroys or lies in one.
func (scope *callScope) destroys(key string) bool {
	isDestroyed := scope.targets[key] || scope.targets["."]
	for dir := range ancestors(key) {
		isDestroyed = isDestroyed || scope.targets[dir]
	}
	return isDestroyed
}

func (scope *callScope) listTargets() []storedPath {
	if scope == nil {
		return nil
	}
	return convertPaths[storedPath](slices.Sorted(maps.Keys(scope.targets)))
}

func (scope *callScope) newOpenRecord() record {
	r := record{
		Time: scope.opened.UTC(), Open: scope.number, Anywhere: scope.anywhere,
		Targets: scope.listTargets(), Overwrites: scope.overwrites.listTargets(),
		IsRevert: scope.isRevert, NeedsReview: scope.NeedsReview, RunsGit: scope.RunsGit,
	}
	if scope.NeedsReview {
		for key, inode := range scope.untrackedRoots {
			r.UntrackedRoots = append(r.UntrackedRoots, untrackedRoot{storedPath(key), inode})
		}
	}
	return r
}

func getRecordedScope(r record) *callScope {
	scope := &callScope{number: r.Open, opened: r.Time, targets: map[string]bool{}, above: map[string]bool{}, anywhere: r.Anywhere}
	scope.isRevert, scope.NeedsReview, scope.RunsGit = r.IsRevert, r.NeedsReview, r.RunsGit
	for _, root := range r.UntrackedRoots {
		collections.SetEntry(&scope.untrackedRoots, string(root.Path), root.Inode)
	}
	for _, key := range r.Targets {
		scope.targets[string(key)] = false
		for dir := range ancestors(string(key)) {
			scope.above[dir] = true
		}
	}
	if len(r.Overwrites) > 0 {
		scope.overwrites = getRecordedScope(record{Targets: r.Overwrites})
	}
	return scope
}

// listUnclosedScopes returns the scopes of the calls in records that had not ended at the time by.
func listUnclosedScopes(records []record, by time.Time) (scopes []*callScope) {
	closed := map[int]bool{}
	for _, r := range records {
		closed[r.Close] = r.Time.Before(by)
	}
	for _, r := range records {
		if r.Open != 0 && !closed[r.Open] {
			scopes = append(scopes, getRecordedScope(r))
		}
	}
	return scopes
}

// recordOpenTabs records the notes that are open in Obsidian. It accumulates them, since the user can switch tabs
// during a long call.
func (t *Turn) recordOpenTabs() {
	root := t.store.vault
	layout, _ := locks.Read(filepath.Join(root, vault.ConfigDir(root), "workspace.json")) // no layout, no tabs
	for _, area := range []string{"main", "floating"} {
		for _, note := range gjson.GetBytes(layout, area+".@dig:file").Array() {
			t.tabs.Store(note.Str, true)
		}
	}
}
