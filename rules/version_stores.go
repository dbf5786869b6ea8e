package rules

import (
	"path"
	"slices"
	"strings"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/lazyregexp"
)

// A version store holds deleted notes, earlier versions or an index with a file for each note. A trash
// does not record which directory a note came from, so with a private directory all of it is private.
var (
	// These serve the directory that they are in.
	localVersionStores = append([]string{".trash", ".trashes", "$recycle.bin", "#recycle", "@recycle", ".stversions",
		".sync/archive",
		".dropbox.cache", ".history", ".snapshots", ".zfs"}, indexStores...)
	indexStores = []string{".smart-env", ".smart-connections", ".makemd", ".copilot-index"}
	// These serve every directory of the user's.
	userVersionStores = []string{".local/share/trash", ".local/state/nvim", ".vim/swap", ".vim/undo", ".vim/backup",
		".emacs.d/auto-save-list",
		".config/obsidian/indexeddb", ".config/code/user/history", "library/application support/obsidian/indexeddb",
		"library/application support/code/user/history", "appdata/roaming/obsidian/indexeddb",
		"appdata/roaming/code/user/history"}
)

// findVersionStore returns the version store that a path lies below, if the path may be private, or nil.
func (ev *evaluation) findVersionStore(name, key string) *pathRule {
	if !ev.isInside(name) && ev.home != "" {
		below, _ := strings.CutPrefix(key, fspath.NormalizePath(ev.home)+"/")
		for _, store := range userVersionStores {
			if strings.HasPrefix(below, store+"/") {
				return newCopyPathRule(keepComponents(name, fspath.NormalizePath(ev.home)+"/"+store))
			}
		}
	}
	for start := 1; start < len(key); start++ {
		if key[start-1] != '/' || strings.IndexByte(".$#@", key[start]) < 0 {
			continue
		}
		store := matchLocalVersionStore(key[start:])
		if store == "" {
			continue
		}
		parent, storeKey := path.Clean(key[:start]), key[:start]+store
		store = keepComponents(name, storeKey)
		if !ev.isVersionOfPublicFile(name, store) && slices.ContainsFunc(ev.private, func(p pathRule) bool {
			root := p.rootKey
			return (fspath.IsWithin(parent, root) || fspath.IsWithin(root, parent)) && !fspath.IsWithin(root, storeKey) && ev.mayComeFrom(name, store, p)
		}) {
			return newCopyPathRule(store)
		}
	}
	return nil
}

// matchLocalVersionStore returns the version store that a relative folded path lies below, or "".
func matchLocalVersionStore(key string) string {
	if first, _, isBelow := strings.Cut(key, "/"); isBelow && strings.HasPrefix(first, ".trash-") { // with a user id
		return first
	}
	for _, store := range localVersionStores {
		if len(key) > len(store) && fspath.IsWithin(key, store) {
			return store
		}
	}
	return ""
}

// versionSuffixPattern is the timestamp that Syncthing and VS Code's Local History put before the extension.
var versionSuffixPattern = lazyregexp.New(`(?:~\d{8}-\d{6}|_\d{14})(\.[^./]*)?$`)

// isVersionOfPublicFile reports whether a file in a store that mirrors its parent directory belongs to an
// existing public file.
func (ev *evaluation) isVersionOfPublicFile(name, store string) bool {
	if base := path.Base(store); base != ".stversions" && base != ".history" {
		return false
	}
	original := path.Dir(store) + versionSuffixPattern().ReplaceAllString(name[len(store):], "$1")
	return ev.stat(original) != nil && ev.stat(original).Mode().IsRegular() && ev.findPrivate(original) == nil
}

// mayComeFrom reports whether a file in a version store may be a version of p or of a file in it.
func (ev *evaluation) mayComeFrom(name, store string, p pathRule) bool {
	if ev.isMissingInferredPath(p) && ev.stat(strings.TrimSuffix(p.path, ".md")) != nil || ev.stat(p.path) == nil && ev.isFile(p.path+".md") {
		return false // another reading of the same entry exists
	}
	if ev.looksLikeDir(p) || slices.Contains(indexStores, path.Base(store)) {
		return !ev.isMissingInferredPath(p)
	}
	base := path.Base(p.key)
	return strings.Contains(fspath.NormalizePath(name[len(store):]), strings.TrimSuffix(base, path.Ext(base))) || ev.isMostlyQuoteOf(name,
		p.path)
}
