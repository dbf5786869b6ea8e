package config

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"gryphon/internal/base/fspath"
	"gryphon/internal/vault"
	"gryphon/rules"
)

const (
	maxSuggestionCount = 3
	// literalPrefix starts an entry whose name would otherwise be read as a wildcard, a link or the home directory, or be trimmed.
	literalPrefix = "./"
)

// FormatEntry returns the private_paths entry that names exactly the file or directory name, which has forward slashes.
func (p VaultPaths) FormatEntry(name string) string {
	info, err := os.Stat(fspath.GetAbsolutePath(p.Vault, name))
	if isDirectory := err == nil && info.IsDir(); !strings.HasSuffix(name, "/") && (isDirectory || name != strings.TrimRightFunc(name, unicode.IsSpace)) {
		name += "/"
	}
	if !filepath.IsAbs(name) && (checkPrivate(name) != nil || startsAtHome(name)) {
		return literalPrefix + name
	}
	return name
}

// checkWildcards accepts * in a new private entry only as part of an existing name.
func (p VaultPaths) checkWildcards(setting Setting, entries []string) error {
	for _, entry := range entries {
		if setting.Key == PrivatePaths && strings.Contains(entry, "*") && p.IsUnmatched(entry) {
			return newValueError(errWildcard, "%.200q is not valid for %s", entry, setting.Key)
		}
	}
	return nil
}

// IsPathList reports whether the items of the setting with this key are private or protected paths.
func IsPathList(key string) bool { return key == PrivatePaths || key == CustomPaths }

// UnmatchedEntry is a private or protected path that names no existing file or directory.
type UnmatchedEntry struct {
	Entry       string   `json:"entry"`
	Suggestions []string `json:"suggestions"`
}

// Describe returns a warning for the user. It can name private files, so it is never for a model.
func (u UnmatchedEntry) Describe() string {
	text := fmt.Sprintf("%q matches no file or folder, so it protects nothing.", u.Entry)
	if len(u.Suggestions) > 0 {
		text += ` Did you mean "` + strings.Join(u.Suggestions, `" or "`) + `"?`
	}
	return text
}

func (p VaultPaths) resolveEntry(entry string) []string {
	return rules.ResolveEntry(rules.Policy{Vault: p.Vault, Home: p.Device.Home}, entry)
}

// IsUnmatched reports whether an entry of private_paths or custom_paths names nothing that exists.
func (p VaultPaths) IsUnmatched(entry string) bool { return len(p.resolveEntry(entry)) == 0 }

// FindUnmatched returns the entries that name nothing, each with similar paths of the vault.
func (p VaultPaths) FindUnmatched(entries ...string) (unmatched []UnmatchedEntry) {
	listPaths := sync.OnceValue(p.listVisiblePaths)
	for _, entry := range entries {
		if p.IsUnmatched(entry) {
			unmatched = append(unmatched, UnmatchedEntry{entry, suggestPaths(entry, listPaths())})
		}
	}
	return unmatched
}

// listVisiblePaths omits dot files, as Obsidian does. A directory's path ends with a slash.
func (p VaultPaths) listVisiblePaths() []string {
	var byWorker [vault.MaxWorkers][]string
	// A partial listing still gives useful suggestions.
	_, _ = vault.Walk(context.Background(), p.Vault, func(entry *vault.Entry) error {
		name := entry.Path
		if strings.HasPrefix(entry.Name, ".") {
			return fs.SkipDir
		} else if entry.Type.IsDir() {
			name += "/"
		}
		byWorker[entry.Worker] = append(byWorker[entry.Worker], name)
		return nil
	})
	return slices.Concat(byWorker[:]...)
}

// suggestPaths returns the paths whose base names are closest to the entry's, which may be a wikilink.
func suggestPaths(entry string, paths []string) []string {
	entry = strings.Trim(strings.ReplaceAll(entry, `\`, "/"), ` "'“”`)
	if _, target, isLink := strings.Cut(entry, "[["); isLink {
		entry = target[:strings.IndexAny(target+"]", "]|#")]
	}
	entry = strings.TrimRight(entry, "*/")
	expected := getStem(entry)
	maxDistance := min(utf8.RuneCountInString(expected)/3, 2)
	type candidate struct {
		path                       string
		nameDistance, pathDistance int
	}
	var candidates []candidate
	for _, name := range paths {
		if distance := levenshtein.ComputeDistance(expected, getStem(name)); distance <= maxDistance {
			candidates = append(candidates, candidate{name, distance, levenshtein.ComputeDistance(entry, name)})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(a.nameDistance-b.nameDistance, a.pathDistance-b.pathDistance, strings.Compare(a.path, b.path))
	})
	suggestions := []string{}
	for _, best := range candidates[:min(len(candidates), maxSuggestionCount)] {
		suggestions = append(suggestions, best.path)
	}
	return suggestions
}

func getStem(name string) string {
	base := fspath.FoldName(path.Base(name))
	return cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
}
