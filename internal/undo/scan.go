package undo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/vault"
)

// maxUnnamedSize is the largest file that is copied though no call names it. Tests lower it.
var maxUnnamedSize int64 = 64 << 20

var (
	errPlaceholder = errors.New("it is kept in the cloud and not on this device")
	errOverBudget  = errors.New("it is a large file")
	errSpecialFile = errors.New("it is a pipe, a socket or a device")
	errChanging    = errors.New("it is being written to")
)

// copyPolicy selects which files a scan copies.
type copyPolicy int

const (
	ifChanged copyPolicy = iota
	ifMissing            // also of an unchanged file that has none yet
	required             // any file, regardless of its size, including cloud placeholders
)

// difference is a path that is no longer as the tree had it.
type difference struct {
	key           string
	before, after State
	at            int64 // the file's own account of when it changed; zero if it is gone
}

// scan is one look at the disk. It leaves the tree as it is until commit.
type scan struct {
	ctx      context.Context
	store    *Store
	tree     *tree
	started  int64
	budget   *atomic.Int64 // bytes left for attachments that no call names
	secrets  *secrets
	holds    *holds
	listings listings
	workers  [vault.MaxWorkers]scanWorker
	gone     []string

	vaultScanner    *vaultScanner
	reportedChanges changefeed.Changes // the paths that scanVault has covered

	defersAttachments bool // they are left to saveAttachments
}

type scanWorker struct {
	found       []finding
	specialKeys []string
	met         int // entries of the tree
	content     bytes.Buffer

	untrackedRoots      []untrackedRoot
	replacedDirectories []string // another directory is now at each key
}

type finding struct {
	key     string
	entry   *entry
	problem error // why there is no copy
}

type opener func() (io.ReadCloser, error)

// openNonBlocking does not hang on a file that has just become a named pipe.
func openNonBlocking(file string) opener {
	return func() (io.ReadCloser, error) { return os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) }
}

// listReplacedDirectories returns the keys at which a known directory was removed or renamed.
func (s *scan) listReplacedDirectories(differences []difference) (keys []string) {
	for i := range s.workers {
		keys = append(keys, s.workers[i].replacedDirectories...)
	}
	for _, d := range differences {
		if d.before.isDir() && !d.after.isDir() {
			keys = append(keys, d.key)
		}
	}
	return keys
}

// scanTarget scans key and, if it is a directory, its contents.
func (s *scan) scanTarget(key string, files, contents copyPolicy) error {
	if key == "." && contents == ifChanged {
		return s.scanVault(contents)
	} else if key == "." {
		return s.scanDirectory(key, contents)
	}
	if s.scanPath(key, files) {
		return s.scanDirectory(key, contents)
	}
	if s.tree.state(key).isDir() {
		for below := range s.tree.entries {
			if below != key && within(below, key) {
				s.gone = append(s.gone, below)
			}
		}
	}
	return nil
}

// scanPath scans key without its contents.
func (s *scan) scanPath(key string, how copyPolicy) (isDir bool) {
	file := s.store.File(key)
	stat, err := vault.Lstat(file)
	if !errors.Is(err, fs.ErrPermission) && !s.listings.exists(key) {
		err = fs.ErrNotExist
	}
	if e := s.tree.entries[key]; e != nil && !e.isDir() && e.Size <= noteSize {
		e.racy = true // Windows has no change time, so a note that a call names is always read
	}
	if !s.visit(&s.workers[0], key, stat, err, how, openNonBlocking(file)) {
		s.gone = append(s.gone, key)
	}
	return err == nil && stat.Mode.IsDir()
}

// visit compares a path with the tree, and saves it if it is news.
func (s *scan) visit(w *scanWorker, key string, stat vault.Stat, err error, how copyPolicy, open opener) (exists bool) {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false
	}
	// On Windows it is a cloud service's files that are irregular; elsewhere, pipes and devices.
	if stat.Mode&fs.ModeIrregular != 0 && runtime.GOOS != "windows" {
		w.specialKeys = append(w.specialKeys, key)
		return false
	}
	old := s.tree.entries[key]
	if old != nil {
		old.pass = s.tree.pass
		w.met++
	}
	if err != nil {
		return true
	}
	now := entry{State: newState(stat)}
	if !now.isDir() {
		now.changeTime = stat.ChangeTime
	} else if now.directoryInode = stat.Inode; old != nil {
		if old.directoryInode != 0 && old.directoryInode != stat.Inode {
			w.replacedDirectories = append(w.replacedDirectories, key)
		}
		old.directoryInode = stat.Inode
	}
	untouched := old != nil && old.Mode == now.Mode && old.Size == now.Size && old.ModTime == now.ModTime &&
		old.Inode == now.Inode && (old.changeTime == now.changeTime || old.needsCopy()) // a hold moves the change time
	if untouched && !old.racy && (how == ifChanged || !old.needsCopy()) {
		return true
	}
	found := finding{key: key, entry: new(now)}
	if !now.isDir() {
		// A file that was worth saving stays so, or a second look would lose its copy.
		requireBackup := how == required || untouched && old.saved()
		isOverBudget := s.isOverBudget(key, now.State, old)
		switch {
		case isOverBudget && !requireBackup:
			found.problem = errOverBudget
		case isOverBudget && (!untouched || !old.saved()) && s.holds.addClone(s.store.File(key), key, now.State):
		default:
			found.problem = s.save(w, key, found.entry, requireBackup, open)
		}
		found.entry.racy = found.problem == nil && s.isRacy(stat)
	} else {
		found.entry.changeTime = lastChange(stat)
	}
	if !untouched || found.entry.State != old.State || found.entry.racy != old.racy || how == required {
		w.found = append(w.found, found)
	}
	return true
}

// isOverBudget reports whether a file is copied only if a call names it. old is its last entry, or nil.
func (s *scan) isOverBudget(key string, state State, old *entry) bool {
	switch {
	case state.Size > maxUnnamedSize:
		return true
	case !state.IsFile() || isNote(key, state.Size):
		return false
	case old != nil && old.saved() && state.Size <= max(old.Size, noteSize): // it replaces a copy in the baseline
		return false
	case s.defersAttachments:
		return old != nil && old.needsCopy() && old.same(state) || !s.store.holdsInMemory(key, state)
	}
	return state.Size > noteSize && state.Size > s.budget.Load()
}

func lastChange(stat vault.Stat) int64 { return cmp.Or(stat.ChangeTime, stat.ModTime) }

// isRacy reports whether the file changed within one timestamp tick of the start of the scan.
func (s *scan) isRacy(stat vault.Stat) bool { return mayHaveChangedSince(stat, s.started) }

// isOlderThan reports whether the file at key has certainly not been created, renamed or written since start.
func (s *Store) isOlderThan(key string, start time.Time) bool {
	stat, err := vault.Lstat(s.File(key))
	return err == nil && !mayHaveChangedSince(stat, start.UnixNano())
}

func mayHaveChangedSince(stat vault.Stat, unixNanoseconds int64) bool {
	tick := 50 * time.Millisecond
	if lastChange(stat)%int64(10*time.Millisecond) == 0 { // FAT, HFS+ and some network drives
		tick = 2 * time.Second
	}
	return lastChange(stat) > unixNanoseconds-int64(tick)
}

func (s *scan) save(w *scanWorker, key string, e *entry, requireBackup bool, open opener) error {
	w.content.Reset()
	switch {
	case e.isLink():
		target, err := os.Readlink(s.store.File(key))
		if err != nil {
			return err
		}
		w.content.WriteString(target)
	case !requireBackup && isPlaceholder(s.store.File(key)):
		return errPlaceholder
	case s.store.holdsInMemory(key, e.State):
		var err error
		e.Hash, err = s.secrets.hold(key, e.Size, open)
		return err
	case e.Size > noteSize:
		return s.saveLarge(e, open)
	default:
		if err := readFile(open, func(r io.Reader) error { _, err := w.content.ReadFrom(io.LimitReader(r, 2*noteSize)); return err }); err != nil {
			return err
		}
		if w.content.Len() == 2*noteSize {
			return errChanging
		}
	}
	h, err := s.store.blobs.put(w.content.Bytes())
	if err == nil {
		e.Hash = h
	}
	return err
}

// saveLarge reads a file twice, so that one which was only moved is not copied again.
func (s *scan) saveLarge(e *entry, open opener) error {
	if e.Size > s.store.limit {
		return errStoreFull
	}
	sum := sha256.New()
	if err := readFile(open, func(r io.Reader) error { _, err := io.CopyN(sum, r, e.Size); return err }); err != nil {
		return err
	}
	h := Hash(sum.Sum(nil))
	err := readFile(open, func(r io.Reader) error {
		return s.store.blobs.add(h, e.Size, verify(io.LimitReader(r, e.Size), h, errChanging))
	})
	if err == nil {
		e.Hash = h
		s.budget.Add(-e.Size)
	}
	return err
}

func readFile(open opener, use func(io.Reader) error) error {
	file, err := open()
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

// commit brings the tree up to date. It returns what differs, and why some files have no copy.
func (s *scan) commit() (differences []difference, problems map[string]error) {
	flushErr := s.store.blobs.flush()
	problems = map[string]error{}
	if s.store.verifyVault() != nil { // the scan has read another directory, or none
		s.vaultScanner.tracker.Invalidate()
		return nil, problems
	}
	for _, key := range s.gone {
		if old := s.tree.entries[key]; old != nil {
			differences = append(differences, difference{key: key, before: old.State})
			s.tree.setEntry(key, nil)
		}
	}
	// Overlapping targets visit a file twice, and only one visit may require a copy.
	copiedKeys := map[string]bool{}
	for i := range s.workers {
		for _, key := range s.workers[i].specialKeys {
			problems[key] = errSpecialFile
		}
		for _, found := range s.workers[i].found {
			e, before := found.entry, s.tree.state(found.key)
			if copiedKeys[found.key] && found.problem != nil && before.same(e.State) {
				continue
			}
			at := cmp.Or(e.changeTime, e.ModTime)
			if e.isDir() {
				e.changeTime = 0 // it moves with every file that comes or goes
			}
			if _, held := s.secrets.get(e.Hash); e.saved() && !held && !s.store.blobs.has(e.Hash) {
				e.Hash, found.problem = Hash{}, cmp.Or(flushErr, errNoCopy)
			}
			if found.problem != nil {
				problems[found.key] = cmp.Or(problems[found.key], found.problem)
			} else if e.Size > maxTinyFileSize {
				copiedKeys[found.key] = true
				delete(problems, found.key)
			}
			if !before.same(e.State) || before.Hash != e.Hash {
				differences = append(differences, difference{found.key, before, e.State, at})
			}
			s.tree.setEntry(found.key, e)
		}
	}
	slices.SortFunc(differences, func(a, b difference) int { return cmp.Compare(a.key, b.key) })
	return differences, problems
}

// scanScope scans the targets of scope and their ancestors.
func (s *scan) scanScope(scope *callScope, requireBackup bool) error {
	files := ifChanged
	if requireBackup {
		files = required
	}
	for key, whole := range scope.targets {
		// A drive that ignores case may have another spelling, or get one from the call.
		if onDiskKey, _ := s.listings.getOnDiskKey(key); onDiskKey != key {
			scope.targets[onDiskKey] = whole || scope.targets[onDiskKey]
		}
	}
	above := map[string]bool{}
	for key, whole := range scope.targets {
		contents := ifChanged
		if whole && requireBackup {
			contents = required
		}
		// The scan of the whole vault will come to it.
		if !requireBackup && scope.anywhere && key == "." {
			continue
		}
		if err := s.scanTarget(key, files, contents); err != nil {
			return err
		}
		root, _ := s.store.splitRoot(key)
		for dir := path.Dir(key); dir != root && key != "." && !above[dir]; dir = path.Dir(dir) {
			above[dir] = true
			s.scanPath(dir, ifChanged)
		}
	}
	scope.above = above
	return nil
}
