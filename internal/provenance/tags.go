// Package provenance keeps track of content that the user did not write. It tags
// the notes that such content may have reached, frames it as data for the model,
// and spots text in it that reads like instructions.
package provenance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/limitio"
	"gryphon/internal/config"
	"gryphon/internal/vault"
	"gryphon/locks"
)

const formatVersion = 1

// Files between these sizes are recognised by their content. Smaller ones are alike by chance.
const (
	minKnownSize = 16
	maxKnownSize = 16 << 20
)

// Tag says that a file may hold content from a source.
type Tag struct {
	Source
	TaggedAt time.Time `json:"tagged_at"`
	Chat     string    `json:"chat,omitempty"`

	// The file as it was last seen, by which its copies and new names are known.
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Original is the SHA-256 from before it was tagged. An undo that brings that back lifts the tag.
	Original string `json:"original_sha256,omitempty"`
}

// Tags are keyed by a path in the vault, with forward slashes.
type Tags map[string]Tag

type storedTags struct {
	Version int  `json:"version"`
	Tags    Tags `json:"tags"`
}

// Store is a vault's provenance.json. It is safe for any number of goroutines and processes.
type Store struct {
	vault, file string
	locks       locks.Dir
	verifyVault func() error
}

// Open returns the tags of a vault. It touches no file.
func Open(vaultPaths config.VaultPaths) *Store {
	return &Store{
		vault: vaultPaths.Vault, file: filepath.Join(vaultPaths.Shared, "provenance.json"),
		locks: vaultPaths.Locks, verifyVault: vaultPaths.VerifyIdentity,
	}
}

// Key returns the name under which an absolute path is tagged, if it lies in the vault.
func (s *Store) Key(file string) (string, bool) { return fspath.GetVaultKey(s.vault, file) }

func (s *Store) path(key string) string { return filepath.Join(s.vault, filepath.FromSlash(key)) }

func (s *Store) decode(data []byte) (Tags, error) {
	if data == nil {
		return Tags{}, nil
	}
	var stored storedTags
	text, err := vault.DecodeText(data)
	if err == nil {
		err = json.Unmarshal([]byte(text.Body), &stored)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s (%w); repair it, or move it away to start afresh", s.file, err)
	case stored.Version != formatVersion || stored.Tags == nil:
		return nil, fmt.Errorf("%s is not a version %d list of tags; update Gryphon, or move it away to start afresh", s.file, formatVersion)
	}
	// The file travels with the vault, so it must not point us at anything else.
	maps.DeleteFunc(stored.Tags, func(key string, _ Tag) bool { return !filepath.IsLocal(key) })
	return stored.Tags, nil
}

func (s *Store) read() (Tags, error) {
	data, err := locks.Read(s.file)
	if err != nil {
		return nil, err
	}
	return s.decode(data)
}

func (s *Store) update(change func(Tags)) error {
	if err := s.verifyVault(); err != nil {
		return err
	}
	return s.locks.Update(s.file, func(old []byte) ([]byte, error) {
		tags, err := s.decode(old)
		if err != nil {
			return nil, err
		}
		before := maps.Clone(tags)
		if change(tags); maps.Equal(before, tags) {
			return old, nil
		}
		data, err := json.MarshalIndent(storedTags{formatVersion, tags}, "", "  ")
		return append(data, '\n'), err
	})
}

// Add tags files, and notes their present content. A file that was tagged already keeps its Original.
func (s *Store) Add(added Tags) error {
	added = maps.Clone(added)
	for key, tag := range added {
		tag.Size, tag.SHA256 = s.fingerprint(key)
		tag.TaggedAt = cmp.Or(tag.TaggedAt, time.Now()).UTC().Truncate(time.Second)
		added[key] = tag
	}
	return s.update(func(tags Tags) {
		for key, tag := range added {
			if old, ok := tags[key]; ok {
				tag.Original = old.Original
			}
			tags[key] = tag
		}
	})
}

// move takes tags from old names to new ones.
func (s *Store) move(newNames map[string]string) error {
	if len(newNames) == 0 {
		return nil
	}
	return s.update(func(tags Tags) {
		for from, to := range newNames {
			if tag, ok := tags[from]; ok {
				tags[to] = tag
				delete(tags, from)
			}
		}
	})
}

// Clear removes the tags of files, and of all that directories hold. "." is the whole vault.
func (s *Store) Clear(keys ...string) (cleared int, err error) {
	return s.remove(func(key string, _ Tag) bool { return withinAny(key, keys) })
}

// Prune removes the tags of files that are gone, or back as they were before the tag.
func (s *Store) Prune() (pruned int, err error) {
	return s.remove(func(key string, tag Tag) bool { return s.Missing(key) || s.restored(key, tag) })
}

func (s *Store) remove(match func(string, Tag) bool) (removed int, err error) {
	if err := s.Follow(); err != nil {
		return 0, err
	}
	err = s.update(func(tags Tags) {
		removed = len(tags)
		maps.DeleteFunc(tags, match)
		removed -= len(tags)
	})
	return removed, err
}

// List returns the tags that are in force, under their files' present names:
// all of them, or those of the given files and directories.
func (s *Store) List(keys ...string) (Tags, error) {
	followErr := s.Follow()
	tags, err := s.read()
	maps.DeleteFunc(tags, func(key string, tag Tag) bool { return len(keys) > 0 && !withinAny(key, keys) || s.restored(key, tag) })
	return tags, cmp.Or(err, followErr)
}

// Missing reports whether a tagged file is gone.
func (s *Store) Missing(key string) bool {
	_, err := os.Lstat(s.path(key))
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Store) restored(key string, tag Tag) bool {
	if tag.Original == "" {
		return false
	}
	_, sum := s.fingerprint(key)
	return sum == tag.Original
}

// Follow catches up with what the user has done: it finds renamed files by their
// content, and notes the new content of edited ones.
func (s *Store) Follow() error {
	tags, err := s.read()
	if err != nil {
		return err
	}
	edited, lost := Tags{}, map[int64]map[string]string{}
	for key, tag := range tags {
		info, err := os.Stat(s.path(key))
		switch {
		case err == nil && info.Size() != tag.Size && !s.restored(key, tag):
			edited[key] = tag
		case errors.Is(err, fs.ErrNotExist) && tag.Size >= minKnownSize && tag.SHA256 != "":
			if lost[tag.Size] == nil {
				lost[tag.Size] = map[string]string{}
			}
			lost[tag.Size][tag.SHA256] = key
		}
	}
	if len(edited) > 0 {
		err = s.update(func(tags Tags) {
			for key := range edited {
				if tag, ok := tags[key]; ok {
					tag.Size, tag.SHA256 = s.fingerprint(key)
					tags[key] = tag
				}
			}
		})
	}
	if len(lost) == 0 || err != nil {
		return err
	}
	return s.findRenamed(tags, lost)
}

func (s *Store) findRenamed(tags Tags, lost map[int64]map[string]string) error {
	var mu sync.Mutex
	newNames := map[string]string{}
	_, err := vault.Walk(context.Background(), s.vault, func(e *vault.Entry) error {
		if _, tagged := tags[e.Path]; tagged || e.Name == ".git" || e.Path == ".gryphon" {
			return fs.SkipDir
		}
		if stat, err := e.Stat(); err == nil && lost[stat.Size] != nil {
			size, sum := s.fingerprint(e.Path)
			if from, ok := lost[size][sum]; ok {
				mu.Lock()
				defer mu.Unlock()
				newNames[from] = e.Path
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.move(newNames)
}

// fingerprint returns no hash for a file that is missing, unreadable or very large.
func (s *Store) fingerprint(key string) (size int64, sum string) {
	info, err := os.Stat(s.path(key))
	if err != nil {
		return 0, ""
	}
	if !limitio.IsRegular(info.Mode()) || info.Size() > maxKnownSize {
		return info.Size(), ""
	}
	file, err := os.Open(s.path(key))
	if err != nil {
		return info.Size(), ""
	}
	defer file.Close()
	hash := sha256.New()
	if size, err = io.Copy(hash, file); err != nil {
		return info.Size(), ""
	}
	return size, hex.EncodeToString(hash.Sum(nil))
}

// withinAny compares as a drive that ignores case and Unicode form would.
func withinAny(key string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return dir == "." || strings.HasPrefix(fspath.FoldName(key)+"/", fspath.FoldName(dir)+"/")
	})
}
