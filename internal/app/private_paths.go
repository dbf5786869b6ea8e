package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
	"gryphon/rules"
)

const settingsPollInterval = 500 * time.Millisecond

// PrivateStatus says why a path is private.
type PrivateStatus struct {
	Description string
	IsRemovable bool // ClearPrivatePaths would make the path readable
}

// privateMatch is a file or directory that an entry of private_paths names.
type privateMatch struct{ entry, path string }

// privateLookup answers queries about paths that are relative to the vault, with forward slashes.
type privateLookup struct {
	settings      config.Settings
	compiledRules *rules.Rules
	// getMatches is keyed by normalized absolute path.
	getMatches func() map[string][]privateMatch
	getScopes  func() map[string][]config.Scope
}

func newPrivateLookup(vaultPaths config.VaultPaths) (lookup privateLookup, err error) {
	if lookup.settings, err = vaultPaths.Load(); err != nil {
		return lookup, err
	}
	policy := lookup.settings.Policy()
	lookup.getMatches = sync.OnceValue(func() map[string][]privateMatch {
		matches := map[string][]privateMatch{}
		for entry := range lookup.getScopes() {
			for _, path := range rules.ResolveEntry(policy, entry) {
				key := fspath.NormalizePath(filepath.ToSlash(path))
				matches[key] = append(matches[key], privateMatch{entry, path})
			}
		}
		return matches
	})
	lookup.getScopes = sync.OnceValue(func() map[string][]config.Scope {
		scopes := map[string][]config.Scope{}
		for _, scope := range []config.Scope{config.Global, config.ThisVault, config.Shared} {
			entries, _ := vaultPaths.Items(scope, config.PrivatePaths) // Load has read the same files
			for _, entry := range entries {
				scopes[entry] = append(scopes[entry], scope)
			}
		}
		return scopes
	})
	lookup.compiledRules, err = rules.New(policy)
	return lookup, err
}

// resolvePath returns the on-disk name, since Obsidian reports paths in NFC and with plain spaces.
func (l privateLookup) resolvePath(path string) string {
	if resolved := rules.ResolveEntry(rules.Policy{Vault: l.settings.Vault}, "./"+path+"/"); len(resolved) > 0 {
		return resolved[0]
	}
	return filepath.Join(l.settings.Vault, path)
}

func (l privateLookup) findMatches(absolutePath string) []privateMatch {
	return l.getMatches()[fspath.NormalizePath(filepath.ToSlash(absolutePath))]
}

func (l privateLookup) getStatus(path string) (status PrivateStatus, isPrivate bool) {
	resolved := l.resolvePath(path)
	if !l.compiledRules.IsPrivate(resolved) {
		return status, false
	}
	for child, parent := resolved, filepath.Dir(resolved); parent != child; child, parent = parent, filepath.Dir(parent) {
		if len(l.findMatches(parent)) > 0 {
			return PrivateStatus{Description: fmt.Sprintf("Private, because it is in the private folder “%s”.", filepath.Base(parent))}, true
		}
	}
	var scopes []config.Scope
	for _, match := range l.findMatches(resolved) {
		scopes = append(scopes, l.getScopes()[match.entry]...)
	}
	switch {
	case slices.Contains(scopes, config.Global):
		return PrivateStatus{"Private in every vault on this device.", true}, true
	case slices.Contains(scopes, config.Shared):
		return PrivateStatus{"Private by this vault's rules, which sync to your other devices.", true}, true
	case len(scopes) > 0:
		return PrivateStatus{"Private on this device only.", true}, true
	}
	return PrivateStatus{Description: "Private, because it may be a copy of a private note, " +
		"or is listed by an overlapping vault or by a sync conflict copy of this vault's rules."}, true
}

// GetPrivateStatuses returns the status of each of paths that the guard treats as private, and whether the vault's
// settings list any private path.
func GetPrivateStatuses(vaultPaths config.VaultPaths, paths []string) (statuses map[string]PrivateStatus, hasEntries bool, err error) {
	lookup, err := newPrivateLookup(vaultPaths)
	if err != nil {
		return nil, false, err
	}
	statuses = map[string]PrivateStatus{}
	for _, path := range paths {
		if status, isPrivate := lookup.getStatus(path); isPrivate {
			statuses[path] = status
		}
	}
	return statuses, len(lookup.settings.PrivatePaths) > 0, nil
}

func checkVaultRelativePaths(paths []string) error {
	for _, path := range paths {
		if !filepath.IsLocal(path) || filepath.Clean(path) == "." {
			return config.NewInvalidError(fmt.Errorf("path %q is not a file or folder inside the vault", path))
		}
	}
	return nil
}

// AddPrivatePaths lists existing files and directories in the vault's rules. It stores nothing if one is missing.
// A path inside a private directory gets its own entry, so that it stays private when it is moved.
func AddPrivatePaths(vaultPaths config.VaultPaths, paths []string) error {
	if err := checkVaultRelativePaths(paths); err != nil {
		return err
	}
	var entries []string
	for _, path := range paths {
		entry := vaultPaths.FormatEntry(path)
		if vaultPaths.IsUnmatched(entry) {
			return config.NewInvalidError(fmt.Errorf("%q was not found in the vault, so nothing was made private", path))
		}
		entries = append(entries, entry)
	}
	return vaultPaths.Add(config.Shared, config.PrivatePaths, entries...)
}

// ClearPrivatePaths removes, from every scope, the entries that name one of paths. Whatever else such an entry
// named stays private: "Work" names both Work/ and Work.md.
func ClearPrivatePaths(vaultPaths config.VaultPaths, paths []string) error {
	lookup, err := newPrivateLookup(vaultPaths)
	if err = errors.Join(err, checkVaultRelativePaths(paths)); err != nil {
		return err
	}
	cleared, removedEntries := map[privateMatch]bool{}, map[string]bool{}
	for _, path := range paths {
		for _, match := range lookup.findMatches(lookup.resolvePath(path)) {
			cleared[match], removedEntries[match.entry] = true, true
		}
	}
	added, removed := map[config.Scope][]string{}, map[config.Scope][]string{}
	for entry := range removedEntries {
		for _, scope := range lookup.getScopes()[entry] {
			removed[scope] = append(removed[scope], entry)
			for _, path := range rules.ResolveEntry(lookup.settings.Policy(), entry) {
				if cleared[privateMatch{entry, path}] {
					continue
				}
				if relative, isInside := fspath.GetRelativePath(vaultPaths.Vault, path); isInside {
					path = relative
				}
				added[scope] = append(added[scope], vaultPaths.FormatEntry(filepath.ToSlash(path)))
			}
		}
	}
	for scope, entries := range removed {
		if len(added[scope]) > 0 {
			err = vaultPaths.Add(scope, config.PrivatePaths, added[scope]...)
		}
		if err == nil {
			err = vaultPaths.Remove(scope, config.PrivatePaths, entries...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WaitForSettingsChange returns the revision of the vault's settings files once it differs from knownRevision.
func WaitForSettingsChange(ctx context.Context, vaultPaths config.VaultPaths, knownRevision string) (string, error) {
	for {
		if revision := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, vaultPaths.Stamp()))); revision != knownRevision {
			return revision, nil
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(settingsPollInterval):
		}
	}
}
