// Package undo notices what an agent's tool calls change in a vault, keeps what
// was there before, and puts it back.
//
// A Turn brackets each call with Begin and End. Whatever changes while no call
// covers it is somebody else's work. Store.Plan previews the undoing of a turn
// and Store.Restore carries it out, as a turn of its own. docs/reference/formats.md
// describes the files.
package undo

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"gryphon/internal/config"
	"gryphon/locks"
)

// formatVersion is written. Version 2 only adds to version 1, which is read as it is.
const formatVersion = 2

func isKnownVersion(version int) bool { return version >= 1 && version <= formatVersion }

// Store is one conversation's view of a vault's undo store, and runs one Turn at
// a time. Any number of Stores, in any number of processes, may share the files.
type Store struct {
	vault   string
	addDirs []string
	dir     string
	locks   locks.Dir
	limit   int64
	maxAge  time.Duration

	isSecret    func(key string) bool
	verifyVault func() error

	mu         sync.Mutex // guards what follows, and every Turn
	generation string
	blobs      *blobs
	tree       *tree // nil until the first checkpoint
}

// Open returns the store of the settings' vault. It touches no file.
func Open(settings config.Settings) *Store {
	s := &Store{vault: settings.Vault, dir: settings.Undo, locks: settings.Locks, verifyVault: settings.VerifyIdentity}
	s.blobs = newBlobs(s.path("packs"), settings.UndoMaxBytes)
	s.isSecret = s.secretFiles()
	s.Configure(settings)
	return s
}

// Configure takes the added directories and the limits from newer settings. Call it between turns.
func (s *Store) Configure(settings config.Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addDirs, s.limit, s.maxAge = settings.AddDirs, settings.UndoMaxBytes, settings.UndoMaxAge
}

// include adds the directories that an earlier turn had, perhaps only from a flag.
func (s *Store) include(addDirs []string) {
	s.addDirs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.addDirs, addDirs))))
}

// manifest is store.json. Its generation changes whenever copies are thrown
// away, which tells every process to check what it believes is saved.
type manifest struct {
	Version    int    `json:"version"`
	Generation string `json:"generation"`
}

func (s *Store) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// locked runs fn while no other process starts a turn or throws copies away.
func (s *Store) locked(fn func() error) error { return s.locks.With("undo", fn) }

// attach makes the store's directories if need be, and catches up with other processes.
func (s *Store) attach() error {
	data, err := locks.Read(s.path("store.json"))
	if err != nil {
		return err
	}
	var m manifest
	if data != nil && (json.Unmarshal(data, &m) != nil || !isKnownVersion(m.Version)) {
		return fmt.Errorf("%s is damaged or from a newer Gryphon; update Gryphon, or move its folder away to start afresh", s.path("store.json"))
	}
	for _, directory := range []string{"packs", "open", "turns"} {
		if err := os.MkdirAll(s.path(directory), 0o700); err != nil {
			return err
		}
	}
	if m.Version != formatVersion {
		return s.newGeneration()
	}
	if m.Generation != s.generation {
		s.generation, s.blobs = m.Generation, newBlobs(s.path("packs"), s.limit)
	}
	s.blobs.current, s.blobs.limit = false, s.limit
	return nil
}

func (s *Store) newGeneration() error {
	s.generation, s.blobs = rand.Text(), newBlobs(s.path("packs"), s.limit)
	return s.locks.Update(s.path("store.json"), func([]byte) ([]byte, error) {
		return json.Marshal(manifest{formatVersion, s.generation})
	})
}

// DropCache releases the cached tree and pack indexes, which the next turn
// reloads from disk. Call it between turns.
func (s *Store) DropCache() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tree, s.blobs = nil, newBlobs(s.path("packs"), s.limit)
}
