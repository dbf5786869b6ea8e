package changefeed

import (
	"maps"
	"path"
	"slices"

	"gryphon/internal/base/collections"
	"gryphon/internal/base/fspath"
)

// Beyond these limits, a scan of the whole tree is about as fast as one of the reported paths.
const (
	maxChangedFiles       = 2048
	maxChangedDirectories = 64
)

// Changes is a set of paths that may have changed. They are relative to the root, with forward slashes.
type Changes struct {
	IsWholeTree bool            // the changes are unknown, so the other fields are empty
	Files       map[string]bool // every kind of entry except directories
	Directories []string        // created, removed, renamed or with new attributes; each stands for all that is below it
}

// Contains reports whether relativePath may have changed.
func (c *Changes) Contains(relativePath string) bool {
	return c.IsWholeTree || c.Files[relativePath] || c.IsInDirectories(relativePath)
}

// IsInDirectories reports whether relativePath is one of c.Directories or below one.
func (c *Changes) IsInDirectories(relativePath string) bool {
	return slices.ContainsFunc(c.Directories, func(directory string) bool { return fspath.IsWithin(relativePath, directory) })
}

// AddFile adds a path that is not a directory.
func (c *Changes) AddFile(relativePath string) {
	if c.Contains(relativePath) {
		return
	}
	if collections.SetEntry(&c.Files, relativePath, true); len(c.Files) > maxChangedFiles {
		*c = Changes{IsWholeTree: true}
	}
}

func (c *Changes) addDirectory(relativePath string) {
	if c.IsWholeTree || c.IsInDirectories(relativePath) {
		return
	}
	c.Directories = slices.DeleteFunc(c.Directories, func(other string) bool { return fspath.IsWithin(other, relativePath) })
	if c.Directories = append(c.Directories, relativePath); relativePath == "." || len(c.Directories) > maxChangedDirectories {
		*c = Changes{IsWholeTree: true}
	}
}

// ListOutermostPaths returns the files and directories that are not below one of c.Directories.
func (c *Changes) ListOutermostPaths() []string {
	paths := slices.Clone(c.Directories)
	for file := range c.Files {
		if !c.IsInDirectories(file) {
			paths = append(paths, file)
		}
	}
	return paths
}

// ListContainedKeys returns the keys of byPath that changes contains. It iterates over byPath only if a directory has
// changed.
func ListContainedKeys[V any](changes *Changes, byPath map[string]V) (keys []string) {
	candidates := maps.Keys(changes.Files)
	if changes.IsWholeTree || len(changes.Directories) > 0 {
		candidates = maps.Keys(byPath)
	}
	for key := range candidates {
		if !changes.Contains(key) {
			continue
		} else if _, exists := byPath[key]; exists {
			keys = append(keys, key)
		}
	}
	return keys
}

func (c *Changes) addEvent(directory string, e event) {
	switch {
	case e.name == "":
		c.addDirectory(directory)
	case e.isDirectory:
		c.addDirectory(path.Join(directory, e.name))
	default:
		c.AddFile(path.Join(directory, e.name))
	}
}
