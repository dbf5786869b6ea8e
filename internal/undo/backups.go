package undo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gryphon/internal/base/collections"
)

// A backup preserves a whole file that has no copy in the packs, without reading it. It is named
// after the file's State, so a journal needs no reference to it.
const (
	copyExtension = ".copy" // a reflink or a copy
	linkExtension = ".link" // a hard link, which a write in place invalidates
)

// Variables, so that tests can simulate other file systems.
var (
	cloneFile = createReflink
	linkFile  = os.Link
)

func getBackupID(key string, state State) string {
	if state.Inode == 0 { // Windows
		nameHash := sha256.Sum256([]byte(path.Base(key)))
		return fmt.Sprintf("%x-%x-%x", nameHash[:8], state.Size, uint64(state.ModTime))
	}
	return fmt.Sprintf("%x-%x-%x", state.Inode, state.Size, uint64(state.ModTime))
}

func isUnmodified(info fs.FileInfo, state State) bool {
	return info.Size() == state.Size && info.ModTime().UnixNano() == state.ModTime
}

// findBackup returns the file in directory that has the content of state.
func findBackup(directory, key string, state State) (file string, isFound bool) {
	file = filepath.Join(directory, getBackupID(key, state))
	if info, err := os.Stat(file + copyExtension); err == nil && info.Size() == state.Size {
		return file + copyExtension, true
	}
	info, err := os.Stat(file + linkExtension)
	return file + linkExtension, err == nil && isUnmodified(info, state)
}

// hasContent reports whether the store can restore state at key.
func (s *Store) hasContent(key string, state State) bool {
	if state.saved() && s.blobs.has(state.Hash) {
		return true
	}
	_, isFound := findBackup(s.path("backups"), key, state)
	return isFound
}

// readContent passes the content of state to use, from the packs or from a backup.
func (s *Store) readContent(key string, state State, use func(io.Reader) error) error {
	if state.saved() && s.blobs.has(state.Hash) {
		return s.blobs.read(state.Hash, use)
	}
	file, isFound := findBackup(s.path("backups"), key, state)
	if !isFound {
		file, isFound = s.findModifiedBackup(key, state)
	}
	if !isFound {
		return errNoCopy
	}
	return readFile(openNonBlocking(file), use)
}

// holds are a turn's provisional backups. Those of files that a call removed or replaced move to the store.
type holds struct {
	directory string

	mu          sync.Mutex
	extensions  map[string]string   // by backup id
	descriptors map[string]*os.File // by backup id, for a vault on another file system than the store
	pinnedIDs   map[string]bool     // references that outlast their call; see retainModified
	cloneErr    error               // the first failure, after which no reflink is tried
	hasClones   bool
}

func (h *holds) prepareDirectory() error {
	if h.extensions != nil {
		return nil
	}
	err := os.MkdirAll(h.directory, 0o700)
	if err == nil {
		h.extensions, h.descriptors, h.pinnedIDs = map[string]string{}, map[string]*os.File{}, map[string]bool{}
	}
	return err
}

// mayHaveClones is false once the first attempt at a reflink has failed.
func (h *holds) mayHaveClones() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.cloneErr == nil || h.hasClones
}

// addClone reports whether file has a reflink, which also protects it against a write in place.
func (h *holds) addClone(file, key string, state State) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := getBackupID(key, state)
	if h.extensions[id] == copyExtension {
		return true
	}
	if h.cloneErr != nil || isPlaceholder(file) || h.prepareDirectory() != nil {
		return false
	}
	clone := filepath.Join(h.directory, id+copyExtension)
	if err := cloneFile(file, clone); err != nil {
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			h.cloneErr = err
		}
		return false
	}
	if info, err := os.Lstat(file); err != nil || !isUnmodified(info, state) {
		os.Remove(clone)
		return false
	}
	h.extensions[id], h.hasClones = copyExtension, true
	return true
}

// addReference protects file against unlink and rename-over, by a hard link or else an open descriptor.
func (h *holds) addReference(file, key string, state State) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := getBackupID(key, state)
	if err := h.prepareDirectory(); err != nil || h.extensions[id] != "" || h.descriptors[id] != nil {
		return err
	}
	err := linkFile(file, filepath.Join(h.directory, id+linkExtension))
	if err == nil {
		h.extensions[id] = linkExtension
		return nil
	}
	if len(h.descriptors) < getMaxHeldDescriptors() {
		var descriptor *os.File
		if descriptor, err = os.Open(file); err == nil {
			h.descriptors[id] = descriptor
		}
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("it has no copy, and no hard link to it can be created: %w", errors.Unwrap(err))
}

// retain moves the hold on state, if there is a valid one, to backupDirectory.
func (h *holds) retain(backupDirectory, key string, state State) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := getBackupID(key, state)
	file, isFound := findBackup(h.directory, key, state)
	if descriptor := h.descriptors[id]; !isFound && descriptor != nil {
		if info, err := descriptor.Stat(); err != nil || !isUnmodified(info, state) {
			return h.retainModified(backupDirectory, id)
		}
		file, isFound = filepath.Join(h.directory, id+copyExtension), true
		if err := writeCopy(file, io.NewSectionReader(descriptor, 0, state.Size)); err != nil {
			return err
		}
	}
	if !isFound {
		return h.retainModified(backupDirectory, id)
	}
	if err := os.MkdirAll(backupDirectory, 0o700); err != nil {
		return err
	}
	err := os.Rename(file, filepath.Join(backupDirectory, filepath.Base(file)))
	os.Remove(file) // rename keeps both names if they are links to one inode
	delete(h.extensions, id)
	return err
}

func writeCopy(destination string, content io.Reader) error {
	file, err := os.OpenFile(destination, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		os.Remove(destination)
	}
	return err
}

// releaseReferences drops the hard links, which other programs can notice, and the descriptors.
func (h *holds) releaseReferences(isTurnOver bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if isTurnOver {
		clear(h.pinnedIDs)
	}
	for id, extension := range h.extensions {
		if extension == linkExtension && !h.pinnedIDs[id] {
			os.Remove(filepath.Join(h.directory, id+extension))
			delete(h.extensions, id)
		}
	}
	for id, descriptor := range h.descriptors {
		if !h.pinnedIDs[id] {
			descriptor.Close()
			delete(h.descriptors, id)
		}
	}
}

// listUncopiedFiles returns the files without a copy that the call of scope can change without naming them.
func (t *Turn) listUncopiedFiles(scope *callScope) (keys []string) {
	if !scope.anywhere && !scope.isMoveOnly && !scope.hasDirectoryTarget(t.tree) {
		return nil
	}
	for _, key := range t.tree.getIndex().listUncopiedKeys() {
		if (!scope.mustSave(key) || scope.canOnlyMove(key)) && scope.canChange(key) && t.isVisible(scope, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// isVisible is the negation of Store.isHiddenFrom. It may be true for a file that has become hidden during the turn,
// which then gets a protection that it does not need.
func (t *Turn) isVisible(scope *callScope, key string) bool {
	if scope.IsHidden == nil || t.visibleKeys[key] {
		return true
	}
	isVisible := !scope.IsHidden(t.store.File(key))
	if isVisible {
		collections.SetEntry(&t.visibleKeys, key, true)
	}
	return isVisible || scope.isGranted(key)
}

// holdUncopiedFiles returns the files of listUncopiedFiles that cannot be held.
func (t *Turn) holdUncopiedFiles(scope *callScope) (unsaved []Unsaved) {
	for _, key := range t.listUncopiedFiles(scope) {
		if t.holds.mayHaveClones() && t.holds.addClone(t.store.File(key), key, t.tree.state(key)) || scope.restrictFile(key) ||
			isPlaceholder(t.store.File(key)) {
			continue
		}
		if err := t.holds.addReference(t.store.File(key), key, t.tree.state(key)); err != nil && !scope.canOnlyMove(key) {
			unsaved = append(unsaved, Unsaved{key, err})
		}
	}
	for key := range t.secrets.keys {
		if state := t.tree.state(key); state.IsFile() && !scope.mustSave(key) && scope.canChange(key) && !t.store.isHiddenFrom(scope, key) {
			_ = t.holds.addReference(t.store.File(key), key, state) // the copy in memory serves unless the process dies
		}
	}
	return unsaved
}

// CountExposedFiles counts the files that an unbounded call could overwrite in place with no backup.
func (t *Turn) CountExposedFiles(scope Scope) (fileCount int) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	if !scope.Anywhere || t.tree == nil || t.finished {
		return 0
	}
	for _, key := range t.listUncopiedFiles(t.store.newCallScope(scope)) {
		if !t.holds.addClone(t.store.File(key), key, t.tree.state(key)) {
			fileCount++
		}
	}
	return fileCount
}

// retainBackups keeps the holds that the undo of the turn so far needs.
func (t *Turn) retainBackups() (err error) {
	if _, statErr := os.Stat(t.holds.directory); statErr != nil {
		return nil
	}
	summary := summarize(t.name, t.header, t.records)
	isAgentChange := func(key string) bool {
		return slices.ContainsFunc(summary.Changes, func(c Change) bool { return c.Path == key })
	}
	for key, state := range summary.getReplacedStates() {
		// A state with a hash and no copy is a secret file's, which is stored only for the agent's change.
		if state.IsFile() && !t.store.hasContent(key, state) && (!state.saved() || isAgentChange(key)) {
			err = errors.Join(err, t.holds.retain(t.store.path("backups"), key, state))
		}
	}
	return err
}

// removeBackups deletes the backups whose id is not in neededIDs.
func (s *Store) removeBackups(neededIDs map[string]bool) (err error) {
	files, _ := os.ReadDir(s.path("backups")) // the directory is created on first use
	for _, file := range files {
		if !neededIDs[strings.TrimSuffix(file.Name(), filepath.Ext(file.Name()))] {
			err = errors.Join(err, os.Remove(s.path("backups", file.Name())))
		}
	}
	return err
}

func (s *Store) getBackupBytes() (total int64) {
	files, _ := os.ReadDir(s.path("backups")) // the directory is created on first use
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			total += info.Size()
		}
	}
	return total
}

// restoreModTime gives a file from a backup its old time, by which earlier turns recognise it.
func restoreModTime(target rootedPath, state State) error {
	return target.Chtimes(target.name, time.Time{}, time.Unix(0, state.ModTime))
}
