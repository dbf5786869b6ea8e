package rules

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/base/fspath"
)

// If a new note takes the path of one that was moved into a private directory, git records a
// modification. Only the object id of the earlier version shows that it is the private note.

// hasPrivateVersion reports whether a recorded version of name is identical to a version of a private file.
func (ev *evaluation) hasPrivateVersion(history *repositoryHistory, name string) bool {
	if history.privateObjectIDs == nil {
		history.privateObjectIDs = ev.findPrivateObjectIDs(history)
	}
	return slices.ContainsFunc(history.objectIDs[name], func(id string) bool { return history.privateObjectIDs[id] })
}

// findPrivateObjectIDs returns the ids of the private files' recorded versions and of the private notes'
// present text. It leaves out the empty blob and the present text of a public file, such as a template.
func (ev *evaluation) findPrivateObjectIDs(history *repositoryHistory) map[string]bool {
	defer func(visits int) { ev.visitCount = visits }(ev.visitCount) // the command does not determine this work
	idLength := len(history.objectIDs[history.paths[0]][0])
	ids := map[string]bool{}
	for _, files := range ev.indexPrivateFiles() {
		for _, file := range files {
			if strings.HasSuffix(file, ".md") {
				text, _ := ev.readContent(file)
				ids[computeBlobID(text, idLength)] = true
			}
		}
	}
	var publicPaths []string
	for _, name := range history.paths {
		if findPathRule(ev.private, fspath.NormalizePath(name)) == nil {
			publicPaths = append(publicPaths, name)
			continue
		}
		for _, id := range history.objectIDs[name] {
			ids[id] = true
		}
	}
	delete(ids, computeBlobID("", idLength))
	for _, name := range publicPaths {
		if slices.ContainsFunc(history.objectIDs[name], func(id string) bool { return ids[id] }) && ev.findPrivate(name) == nil {
			text, _ := ev.readContent(name)
			delete(ids, computeBlobID(text, idLength))
		}
	}
	return ids
}

// computeBlobID returns git's id for text, in the hash format whose ids have idLength hexadecimal digits.
func computeBlobID(text string, idLength int) string {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(text), text)
	if idLength == 2*sha256.Size {
		return fmt.Sprintf("%x", sha256.Sum256(blob))
	}
	return fmt.Sprintf("%x", sha1.Sum(blob))
}
