package app

import (
	"errors"
	"maps"
	"slices"

	"gryphon/internal/config"
	"gryphon/internal/provenance"
)

// TaggedFile is a file that may hold untrusted content.
type TaggedFile struct {
	Path string `json:"path"`
	provenance.Tag
	IsMissing bool `json:"missing"`
}

// ListTaggedFiles returns the tagged files at or below the vault-relative paths, or all if none is given.
func ListTaggedFiles(vaultPaths config.VaultPaths, paths ...string) ([]TaggedFile, error) {
	store, files := provenance.Open(vaultPaths), []TaggedFile{}
	tags, err := store.List(paths...)
	for _, path := range slices.Sorted(maps.Keys(tags)) {
		files = append(files, TaggedFile{path, tags[path], store.Missing(path)})
	}
	return files, err
}

// RecordRename applies the rules and the tag of a file that the user has renamed to its new path.
func RecordRename(vaultPaths config.VaultPaths, from, to string) error {
	return errors.Join(vaultPaths.FollowRename(from, to),
		provenance.Open(vaultPaths).Record(provenance.Work{Moved: [][2]string{{from, to}}}))
}
