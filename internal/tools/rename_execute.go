package tools

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"gryphon/internal/base/collections"
	"gryphon/internal/vault"
)

// maxConcurrentSaves exceeds the number of processors, because a save mostly waits for the drive.
const maxConcurrentSaves = 16

// executeMove saves the edits and then moves the file or directory. After an error it reverts both.
func (r *renamePlan) executeMove(ctx context.Context) (Result, error) {
	root := r.from.root
	var createdDirectories []string // the deepest first
	for directory := filepath.Dir(r.newName); directory != "."; directory = filepath.Dir(directory) {
		if _, err := root.Lstat(directory); err != nil {
			createdDirectories = append(createdDirectories, directory)
		}
	}
	var saved []snapshot
	err := root.MkdirAll(filepath.Dir(r.newName), 0o777)
	if err == nil {
		saved, err = r.saveEdits(ctx)
	}
	if err == nil {
		_, err = r.registry.checkMove(r.from, r.to)
	}
	if err == nil {
		err = root.Rename(r.from.name, r.newName)
	}
	if err != nil {
		outcome := "nothing was renamed"
		for i, current := range saved {
			if !current.exists() {
				continue
			} else if _, revertErr := current.save(r.edits[i].before.Body); revertErr != nil {
				outcome += fmt.Sprintf(", but %s keeps its new links (%v)", current.shown, revertErr)
			}
		}
		for _, directory := range createdDirectories {
			_ = root.Remove(directory) // it stays if another program has put a file in it
		}
		return Result{}, fmt.Errorf("%s: %w", outcome, err)
	}
	r.moveReadStates()
	return r.buildResult(), nil
}

// saveEdits returns the snapshot after each of r.edits, which is zero for one that was not saved. It changes no file
// until the new content of all is on disk.
func (r *renamePlan) saveEdits(ctx context.Context) ([]snapshot, error) {
	saved, staged := make([]snapshot, len(r.edits)), make([]*vault.StagedFile, len(r.edits))
	batch := vault.NewWriteBatch(len(r.edits))
	err := collections.RunWorkers(ctx, len(r.edits), maxConcurrentSaves, func(index int) (err error) {
		staged[index], err = r.edits[index].before.stageBody(batch, r.edits[index].body)
		return err
	})
	if err = cmp.Or(err, batch.Sync()); err == nil {
		var inPlaceMutex sync.Mutex
		err = collections.RunWorkers(ctx, len(r.edits), maxConcurrentSaves, func(index int) error {
			edit, file := r.edits[index], staged[index]
			if file.IsInPlace { // another edit may be a hard link to the same file
				inPlaceMutex.Lock()
				defer inPlaceMutex.Unlock()
				if current, err := takeSnapshot(edit.before.resolvedPath); err == nil && current.Body == edit.body {
					return nil
				}
			}
			staged[index] = nil
			current, err := edit.before.writeBody(edit.body, file.Commit)
			if err == nil {
				saved[index] = current
			}
			return err
		})
	}
	for _, file := range staged {
		if file != nil {
			file.Discard()
		}
	}
	return saved, err
}

// moveReadStates keeps the fingerprints of what the model read. An edited note then counts as changed since it was
// read, so a Write cannot bring back its old links.
func (r *renamePlan) moveReadStates() {
	states, movedStates := &r.registry.readStates, map[string]any{}
	cutDirectory := func(path, directory string) (string, bool) {
		rest, hasPrefix := strings.CutPrefix(path, directory)
		return rest, hasPrefix && (rest == "" || rest[0] == filepath.Separator)
	}
	for key, state := range states.Range {
		if rest, isMoved := cutDirectory(key.(string), r.from.real); isMoved {
			movedStates[r.to.real+rest] = state
			states.Delete(key)
		} else if _, isStale := cutDirectory(key.(string), r.to.real); isStale {
			states.Delete(key)
		}
	}
	for path, state := range movedStates {
		states.Store(path, state)
	}
}
