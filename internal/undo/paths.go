package undo

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/filesystem"
	"gryphon/internal/base/fspath"
	"gryphon/internal/vault"
)

// Key returns the name that the store has for an absolute path, if that lies
// in the vault or in an added directory. The vault itself is ".".
func (s *Store) Key(file string) (string, bool) {
	if key, ok := fspath.GetVaultKey(s.vault, file); ok {
		return key, true
	}
	for _, dir := range s.addDirs {
		if rel, ok := fspath.GetRelativePath(dir, file); ok {
			return filepath.ToSlash(filepath.Join(dir, rel)), true
		}
	}
	return "", false
}

// File is the reverse of Key.
func (s *Store) File(key string) string { return fspath.GetAbsolutePath(s.vault, key) }

func isAdded(key string) bool { return filepath.IsAbs(key) }

// splitRoot splits key into the vault or added directory that contains it, and the path relative to that.
func (s *Store) splitRoot(key string) (root, rest string) {
	if !isAdded(key) {
		return ".", key
	}
	for _, dir := range s.addDirs {
		if dir = filepath.ToSlash(dir); key != dir && within(key, dir) {
			return dir, key[len(dir)+1:]
		}
	}
	return path.Dir(key), path.Base(key)
}

func within(key, dir string) bool {
	if dir == "." {
		return !isAdded(key)
	}
	return strings.HasPrefix(key, dir) && (len(key) == len(dir) || key[len(dir)] == '/')
}

// ancestors yields the directories above a key, nearest first, without the vault itself.
func ancestors(key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for slash := strings.LastIndexByte(key, '/'); slash > 0 && yield(key[:slash]); {
			slash = strings.LastIndexByte(key[:slash], '/')
		}
	}
}

// watchedOnlyIfNamed reports whether a scan of the vault passes over a path: other
// programs rewrite it all the time, or rolling back part of it would ruin the rest.
func watchedOnlyIfNamed(key string) bool {
	if isAdded(key) {
		return true
	}
	if key[0] != '.' && !strings.Contains(key, "/.") {
		return false
	}
	return within(key, ".gryphon") || isLayout(key) || findRepository(key) != "" || isDisposableFile(key)
}

// isDisposableFile recognises the Finder's metadata and the temporary file of an atomic write.
func isDisposableFile(key string) bool { return path.Base(key) == ".DS_Store" || isTempFile(key) }

func isTempFile(key string) bool {
	return strings.HasPrefix(path.Base(key), ".gryphon-") && path.Ext(key) == ".tmp"
}

// isLayout recognises Obsidian's workspace files, in a configuration directory of any name.
func isLayout(key string) bool {
	_, rest, _ := strings.Cut(key, "/")
	return key[0] == '.' && (rest == "workspace" || rest == "cache" || strings.HasPrefix(rest, "workspace") && path.Ext(rest) == ".json")
}

// isPluginData recognises the file in which a plugin keeps its settings and its state.
func isPluginData(key string) bool {
	matches, _ := path.Match(".*/plugins/*/data.json", key) // the pattern is valid
	return matches
}

// isVolatilePath reports whether programs other than the agent write to key frequently.
func isVolatilePath(key string) bool {
	return !isAdded(key) && watchedOnlyIfNamed(key) || isPluginData(key)
}

// isFromSync recognises what only a sync service makes: conflict copies and its own records.
func isFromSync(key string) bool {
	top, _, _ := strings.Cut(key, "/")
	name := strings.ToLower(path.Base(key))
	return top == ".stversions" || top == ".stfolder" || top == ".dropbox.cache" || strings.HasPrefix(name, ".syncthing.") ||
		strings.Contains(name, ".sync-conflict-") || strings.Contains(name, "conflicted copy")
}

// findRepository returns the .git directory that key is or is in, or "".
func findRepository(key string) string {
	if i := strings.Index("/"+key+"/", "/.git/"); i >= 0 {
		return key[:i+len(".git")]
	}
	return ""
}

// listings remembers the names in directories for the length of one look.
type listings struct {
	store  *Store
	listed map[string][]string // sorted

	exactNameResults map[string]bool // by directory
	lookupCounts     map[string]int  // by directory
}

// maxLookupsWithoutListing is the number of names in one directory after which its listing costs less than more lstat calls.
const maxLookupsWithoutListing = 16

func (l *listings) hasExactNames(directory string) bool {
	hasExactNames, isKnown := l.exactNameResults[directory]
	if !isKnown {
		hasExactNames, _ = filesystem.HasExactNames(l.store.File(directory)) // the listing fails for the same cause
		collections.SetEntry(&l.exactNameResults, directory, hasExactNames)
	}
	return hasExactNames
}

func (l *listings) names(dir string) []string {
	names, ok := l.listed[dir]
	if ok {
		return names
	}
	// What lies behind a link belongs to the link's target. Roots are resolved already.
	if stat, err := vault.Lstat(l.store.File(dir)); err == nil && stat.Mode.IsDir() {
		if directory, err := os.Open(l.store.File(dir)); err == nil {
			names, _ = directory.Readdirnames(0) // what cannot be listed is not there for us
			directory.Close()
		}
	}
	if l.listed == nil {
		l.listed = map[string][]string{}
	}
	slices.Sort(names)
	l.listed[dir] = names
	return names
}

// getOnDiskKey returns key with the letter case and Unicode form stored on disk, and whether the path exists.
func (l *listings) getOnDiskKey(key string) (onDiskKey string, exists bool) {
	if key == "." {
		return key, true
	}
	onDiskKey, rest := l.store.splitRoot(key)
	exists = true
	for name := range strings.SplitSeq(rest, "/") {
		if exists {
			name, exists = l.find(onDiskKey, name)
		}
		onDiskKey = path.Join(onDiskKey, name)
	}
	return onDiskKey, exists
}

func (l *listings) find(dir, name string) (string, bool) {
	var names []string
	// The listing of a large directory costs more than the rest of a call.
	if l.lookupCounts[dir] < maxLookupsWithoutListing && l.hasExactNames(dir) {
		collections.SetEntry(&l.lookupCounts, dir, l.lookupCounts[dir]+1)
	} else {
		names = l.names(dir)
	}
	if _, found := slices.BinarySearch(names, name); found {
		return name, true
	}
	_, err := vault.Lstat(l.store.File(path.Join(dir, name)))
	if l.hasExactNames(dir) {
		return name, err == nil || errors.Is(err, fs.ErrPermission)
	} else if err != nil {
		return name, false
	}
	folded := fspath.FoldName(name)
	if i := slices.IndexFunc(names, func(other string) bool { return fspath.FoldName(other) == folded }); i >= 0 {
		return names[i], true
	}
	return name, false
}

// exists reports whether something is there under this very spelling.
func (l *listings) exists(key string) bool {
	onDiskKey, exists := l.getOnDiskKey(key)
	return exists && onDiskKey == key
}

// storedPath survives JSON, which would mangle a name that is not UTF-8. Such a
// name follows a NUL, which no path holds, with one character for each byte.
type storedPath string

func (p storedPath) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(p)) {
		return []byte(p), nil
	}
	text := []byte{0}
	for _, b := range []byte(p) {
		text = utf8.AppendRune(text, rune(b))
	}
	return text, nil
}

func (p *storedPath) UnmarshalText(text []byte) error {
	if escaped, ok := strings.CutPrefix(string(text), "\x00"); ok {
		text = nil
		for _, r := range escaped {
			text = append(text, byte(r))
		}
	}
	*p = storedPath(text)
	return nil
}

// convertPaths converts between keys and stored paths. It returns nil for an empty list.
func convertPaths[To, From ~string](paths []From) (converted []To) {
	for _, key := range paths {
		converted = append(converted, To(key))
	}
	return converted
}
