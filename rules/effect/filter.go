package effect

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Filter says which files a walk visits. Globs are in doublestar's notation: one
// with no "/" applies to a name, any other to the path below the walk's root.
type Filter struct {
	Only      []string // if any, a file must match one of them, in either case
	Skip      []string // files that are left out
	Prune     []string // directories that are left out, with all that they hold
	MaxDepth  int      // 1 is the root's children; 0 is no limit
	Follow    bool     // links are followed
	Subtrees  bool     // a directory that is let through brings all that it holds
	SkipRoot  bool     // the root itself is not let through
	OnlyDirs  bool
	OnlyFiles bool // neither directories nor, without Follow, links

	// Match, if set, is a Go regular expression that every delivered line
	// matches, or with Context that some line of every delivered file matches.
	Match   string
	Context bool
}

// SkipHidden leaves out names with a leading dot.
func (f *Filter) SkipHidden() {
	f.Skip, f.Prune = append(f.Skip, ".*"), append(f.Prune, ".*")
}

// AddGlob adds one of ripgrep's globs for a walk of root, a path relative to the
// working directory. A leading "!" excludes, and a later glob overrides an earlier one.
func (f *Filter) AddGlob(glob, root string) {
	glob, excludes := strings.CutPrefix(glob, "!")
	glob, dirsOnly := strings.CutSuffix(glob, "/")
	if !excludes {
		f.include(glob)
		return
	}
	if rest, anywhere := strings.CutPrefix(glob, "**/"); anywhere && !strings.Contains(rest, "/") {
		glob = rest
	} else if !anywhere && strings.Contains(glob, "/") {
		prefix := path.Clean(root) + "/"
		rest, below := strings.CutPrefix(strings.TrimPrefix(glob, "/"), prefix)
		if !below && prefix != "./" {
			return
		}
		glob = "/" + rest
	}
	if parent, ok := strings.CutSuffix(glob, "/*"); ok {
		f.Prune, glob = append(f.Prune, glob), parent+"/**"
	}
	if !strings.HasSuffix(glob, "/**") {
		f.Prune = append(f.Prune, glob)
	}
	if !dirsOnly {
		f.Skip = append(f.Skip, glob)
	}
}

func (f *Filter) include(glob string) {
	name := path.Base(glob)
	f.Only = append(f.Only, name)
	f.Skip = nil
	f.Prune = slices.DeleteFunc(f.Prune, func(pruned string) bool {
		if pruned == ".*" {
			return strings.HasPrefix(name, ".") || matches(name, ".git")
		}
		return matches(name, path.Base(pruned))
	})
}

// Enters reports whether the walk goes into the directory at rel, a path below the root.
func (f *Filter) Enters(rel string) bool {
	return f == nil || (f.MaxDepth == 0 || strings.Count(rel, "/")+1 < f.MaxDepth) && !anyMatches(f.Prune, rel)
}

// Skips reports whether the file at rel is left out by name.
func (f *Filter) Skips(rel string) bool { return f != nil && anyMatches(f.Skip, rel) }

// Admits reports whether the walk delivers the entry at rel, given that it got there.
func (f *Filter) Admits(rel string, isDir bool) bool {
	switch {
	case f == nil:
		return true
	case isDir && (f.OnlyFiles || anyMatches(f.Prune, rel)), !isDir && f.OnlyDirs, f.Skips(rel):
		return false
	case len(f.Only) == 0:
		return true
	}
	rel = strings.ToLower(rel)
	return slices.ContainsFunc(f.Only, func(glob string) bool {
		glob = strings.ReplaceAll(glob, GlobStar, "*") // unquoted, so at most the shell narrowed it
		// Placeholders and other Unicode forms could match anything.
		unsure := strings.ContainsFunc(glob, func(r rune) bool { return r < ' ' || r > '~' })
		return unsure || intricate(glob) || matches(strings.ToLower(glob), rel) || !doublestar.ValidatePattern(glob)
	})
}

func anyMatches(globs []string, rel string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, rel) })
}

func matches(glob, rel string) bool {
	if intricate(glob) {
		return false
	}
	if !strings.Contains(glob, "/") {
		rel = rel[strings.LastIndexByte(rel, '/')+1:]
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(glob, "/"), rel)
}

// intricate reports whether matching a glob could take exponential time.
func intricate(glob string) bool { return strings.Count(glob, "*")+strings.Count(glob, "{") > 8 }
