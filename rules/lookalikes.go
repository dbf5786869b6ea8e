package rules

import (
	"path"

	"gryphon/internal/base/fspath"
)

// findLookalikes returns the existing files that a tool may open in place of a missing one.
// Claude Code's Read, for one, tries U+202F for the space before "AM.png" and "PM.png".
func (v *fileSystemView) findLookalikes(name string) (lookalikes []string) {
	if v.stat(v.resolve(name, false)) != nil {
		return nil
	}
	directory := v.resolve(path.Dir(name), false)
	for _, lookalike := range fspath.FindAlternateNames(v.readDir(directory), path.Base(name), fspath.IsLookalike) {
		lookalikes = append(lookalikes, joinPath(directory, lookalike))
	}
	return lookalikes
}
