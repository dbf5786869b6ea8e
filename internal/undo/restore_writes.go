package undo

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"gryphon/internal/vault"
)

// A batch of files is staged, synced once and then renamed into place. Its limits bound the temporary disk space and
// the open descriptors.
const (
	maxBatchBytes          = 16 << 20
	maxBatchDirectoryCount = 128
)

// Variables, so that tests can interrupt an undo at an exact file.
var (
	maxBatchFileCount = 2048
	// maxWriteWorkerCount exceeds the number of processors, because a sync or a rename mostly waits for the drive.
	maxWriteWorkerCount = 16
)

// errNeedsOwnBatch marks a write in place. It must not race with one through another hard link, nor find the disk full
// of temporary files.
var errNeedsOwnBatch = errors.New("a write in place needs a batch of one file")

// pendingWrite is a step in a batch.
type pendingWrite struct {
	step   *Step
	target rootedPath        // rooted at the file's directory
	staged *vault.StagedFile // nil if the file was not staged, or was discarded before its commit
	err    error
	entry  *entry // of the written file, unless only a scan can tell
}

func (s *Step) needsContent() bool {
	return s.From == "" && s.After.Exists && !s.After.isDir() && !s.Before.sameContent(s.After)
}

func (s *Step) isOverwrite() bool { return s.Before.Exists && !s.cleared }

// writeFiles restores the content of regular files.
func (r *restorer) writeFiles() {
	var batch []*Step
	batchBytes, directories := int64(0), map[string]bool{}
	for i := range r.steps {
		step := &r.steps[i]
		if step.SkipReason != nil || !step.needsContent() || step.After.isLink() {
			continue
		}
		if len(batch) == maxBatchFileCount || len(directories) == maxBatchDirectoryCount || batchBytes+step.After.Size > maxBatchBytes {
			r.writeBatch(batch)
			batch, batchBytes = batch[:0], 0
			clear(directories)
		}
		batch, batchBytes = append(batch, step), batchBytes+step.After.Size
		directories[path.Dir(step.Path)] = true
	}
	r.writeBatch(batch)
}

// writeBatch sets the SkipReason of each step that fails.
func (r *restorer) writeBatch(steps []*Step) {
	if len(steps) == 0 || r.checkStop() {
		return
	}
	writes, closeDirectories := r.openDirectories(steps)
	batch := vault.NewWriteBatch(len(steps))
	runInParallel(writes, func(write *pendingWrite) {
		if write.err == nil {
			write.err = r.stageContent(batch, write)
		}
		if write.err == nil && write.staged.IsInPlace && len(steps) > 1 {
			write.staged.Discard()
			write.staged, write.err = nil, errNeedsOwnBatch
		}
		afterRestoreStage()
	})
	syncErr := batch.Sync()
	runInParallel(writes, func(write *pendingWrite) {
		switch {
		case write.err != nil:
		case syncErr != nil:
			write.staged.Discard()
			write.staged, write.err = nil, syncErr
		default:
			write.err = r.commitContent(write)
		}
		afterRestoreStage()
	})
	closeDirectories()
	for i, write := range writes {
		switch {
		case write.err == nil:
			// The first file of a directory stays a target, so that the scan covers the directories above it.
			if write.entry != nil && i > 0 && writes[i-1].target.Root == write.target.Root {
				r.addWrittenEntry(write.step.Path, write.entry)
			}
		case len(steps) > 1 && write.staged == nil && isRetryable(write.err):
			r.writeBatch([]*Step{write.step}) // the disk may have room for one temporary file at a time
		default:
			write.step.setFailure(write.err)
		}
	}
}

func runInParallel(writes []pendingWrite, run func(*pendingWrite)) {
	// Each worker takes a contiguous range, and so mostly directories that no other worker has locked.
	var workers sync.WaitGroup
	rangeLength := (len(writes) + maxWriteWorkerCount - 1) / maxWriteWorkerCount
	for ownWrites := range slices.Chunk(writes, rangeLength) {
		workers.Go(func() {
			for i := range ownWrites {
				run(&ownWrites[i])
			}
		})
	}
	workers.Wait()
}

// openDirectories creates and opens the parent directory of each step, once per directory.
func (r *restorer) openDirectories(steps []*Step) (writes []pendingWrite, closeDirectories func()) {
	directories := map[string]*os.Root{}
	writes = make([]pendingWrite, len(steps))
	for i, step := range steps {
		var err error
		key := path.Dir(step.Path)
		if directories[key] == nil {
			directories[key], err = r.openParentDirectory(step.Path)
		}
		writes[i] = pendingWrite{step: step, target: rootedPath{directories[key], path.Base(step.Path)}, err: err}
	}
	return writes, func() {
		for _, directory := range directories {
			if directory != nil {
				directory.Close()
			}
		}
	}
}

func (r *restorer) openParentDirectory(key string) (*os.Root, error) {
	target, err := r.resolvePath(key)
	if err == nil {
		err = target.createParentDirectories()
	}
	if err != nil {
		return nil, err
	}
	return target.OpenRoot(filepath.Dir(target.name))
}

func (r *restorer) stageContent(batch *vault.WriteBatch, write *pendingWrite) error {
	step, target := write.step, write.target
	err := r.store.readContent(step.Path, step.After, func(content io.Reader) (err error) {
		write.staged, err = batch.StageFile(target.Root, target.name, content, step.After.Mode.Perm())
		return err
	})
	if errors.Is(err, vault.ErrNotRegular) {
		return errChangedSince
	}
	return err
}

func (r *restorer) commitContent(write *pendingWrite) error {
	step, target := write.step, write.target
	isLinked := write.staged.IsInPlace && step.isOverwrite() && step.Before.Inode != 0
	if isLinked && r.writtenInodes[step.Before.Inode].sameContent(step.After) {
		write.staged.Discard() // it was restored through another hard link
		return nil
	}
	err := write.staged.Commit(func() error {
		if step.isOverwrite() {
			_, err := r.statIfUnchanged(step.Path)
			return err
		}
		if _, err := target.Lstat(target.name); err == nil {
			return errChangedSince
		}
		return nil
	})
	if err == nil && !step.After.saved() {
		err = restoreModTime(target, step.After)
	}
	if err != nil {
		return err
	}
	if isLinked {
		r.writtenInodes[step.Before.Inode] = step.After
	}
	write.entry = r.readWrittenEntry(write)
	step.hasMode = step.After.Mode.Perm() != 0
	r.countStep(step)
	return nil
}

// readWrittenEntry returns the tree entry of a committed file, or nil if the file is no longer the staged one.
func (r *restorer) readWrittenEntry(write *pendingWrite) *entry {
	stat, err := vault.Lstat(r.store.File(write.step.Path))
	staged, expected := write.staged.Info, write.step.After
	if err != nil || write.staged.IsInPlace || !expected.saved() || !r.store.blobs.has(expected.Hash) || stat.Mode != expected.Mode ||
		stat.Size != staged.Size() || stat.ModTime != staged.ModTime().UnixNano() {
		return nil
	}
	written := &entry{State: newState(stat), changeTime: stat.ChangeTime, racy: true}
	written.Hash = expected.Hash
	return written
}

func (r *restorer) addWrittenEntry(key string, written *entry) {
	if r.differences == nil {
		r.differences = make([]difference, 0, len(r.steps))
	}
	r.differences = append(r.differences, difference{key, r.turn.tree.state(key), written.State, written.ModTime})
	r.turn.tree.setEntry(key, written)
}

// recordWrites journals the files whose new content is known, and so spares the scan at the end from reading them.
func (r *restorer) recordWrites() error {
	t := r.turn
	t.records = slices.Grow(t.records, len(r.scope.targets)+len(r.scope.above)+2) // one allocation for the whole call
	err := t.recordDifferences(t.newScan(t.ctx, t.tree), r.differences)
	for _, d := range r.differences {
		delete(r.scope.targets, d.key)
	}
	r.differences = nil
	return err
}
