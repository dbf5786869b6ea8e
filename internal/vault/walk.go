package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// MaxWorkers bounds Entry.Worker.
const MaxWorkers = 12

// batchSize is how many names one job visits, so that a vault kept in a single
// directory is still shared among the workers.
const batchSize = 256

// Entry is a file, directory or link met by Walk. It is valid only during the visit.
type Entry struct {
	Path   string      // below the root, with forward slashes
	Name   string      // the last element of Path
	Type   fs.FileMode // type bits only; a symbolic link is not followed
	Worker int         // no two visits with the same number run at once

	parent *openDirectory
	listed fs.DirEntry

	linkCount uint64 // set by Stat
}

// Stat is what a file system says about a file without reading it.
type Stat struct {
	Size       int64
	ModTime    int64 // Unix nanoseconds
	ChangeTime int64 // Unix nanoseconds; 0 on Windows
	Mode       fs.FileMode
	Inode      uint64 // 0 on Windows
	Links      uint64 // number of hard links; 0 on Windows
}

// Stat costs one system call without a path lookup, and none on Windows.
func (e *Entry) Stat() (Stat, error) {
	stat, err := e.parent.stat(e.listed)
	e.linkCount = stat.Links
	return stat, err
}

// Open opens a regular file for reading. It cannot be led out of the root.
func (e *Entry) Open() (io.ReadCloser, error) { return e.parent.open(e.Name) }

// Walk calls visit for everything below root, from several goroutines and in no
// fixed order. A directory is visited before it is listed, and visit may return
// fs.SkipDir to leave it out. Any other error ends the walk and is returned.
// Directories that could not be listed are returned by path; those that vanished are not.
func Walk(ctx context.Context, root string, visit func(*Entry) error) (unreadable []string, err error) {
	return runWalker(ctx, root, visit, (*walker).list)
}

// lookUpEntries returns those of paths that exist, by directory. Only the name and the type of an entry come from this
// lookup, which a symbolic link could redirect.
func lookUpEntries(root string, paths []string) (map[string][]fs.DirEntry, error) {
	entriesByDirectory := map[string][]fs.DirEntry{}
	for _, relativePath := range paths {
		directory := path.Dir(relativePath)
		if info, err := os.Lstat(filepath.Join(root, relativePath)); err == nil {
			entriesByDirectory[directory] = append(entriesByDirectory[directory], fs.FileInfoToDirEntry(info))
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
	}
	return entriesByDirectory, nil
}

// walkEntries is Walk for the result of lookUpEntries, and everything below it.
func walkEntries(
	ctx context.Context, root string, entriesByDirectory map[string][]fs.DirEntry, visit func(*Entry) error,
) (unreadable []string, err error) {
	return runWalker(ctx, root, visit, func(w *walker, rootDirectory *openDirectory) error {
		rootDirectory.users.Add(1)
		defer rootDirectory.release()
		for directory, entries := range entriesByDirectory {
			if directory == "." {
				directory = ""
			}
			for batch := range slices.Chunk(entries, batchSize) {
				w.push(job{parent: rootDirectory, subdirectory: directory, entries: batch})
			}
		}
		return nil
	})
}

func runWalker(
	ctx context.Context, root string, visit func(*Entry) error, pushFirstJobs func(*walker, *openDirectory) error,
) (unreadable []string, err error) {
	handle, err := openRootDirectory(root)
	if err != nil {
		return nil, err
	}
	w := &walker{ctx: ctx, visit: visit}
	w.wake.L = &w.mu
	if err := pushFirstJobs(w, &openDirectory{directoryHandle: handle}); err != nil {
		return nil, &fs.PathError{Op: "list", Path: root, Err: err}
	}
	var workers sync.WaitGroup
	for id := range min(runtime.GOMAXPROCS(0), MaxWorkers) {
		workers.Go(func() { w.work(id) })
	}
	workers.Wait()
	slices.Sort(w.unreadable)
	return w.unreadable, w.err
}

// openDirectory is a reference-counted directory handle. Its children are opened relative to it, so replacing a
// directory with a symbolic link during the walk cannot redirect the walk.
type openDirectory struct {
	directoryHandle
	prefix string // its path and a slash; empty for the root
	users  atomic.Int32
}

func (f *openDirectory) release() {
	if f.users.Add(-1) == 0 {
		f.close()
	}
}

// job is a batch of entries to visit, in parent or in a directory at any depth below it, or else a subdirectory to list.
type job struct {
	parent       *openDirectory
	entries      []fs.DirEntry
	subdirectory string
}

type walker struct {
	ctx   context.Context
	visit func(*Entry) error

	mu         sync.Mutex
	wake       sync.Cond
	jobs       []job // a stack: going deep first keeps few directories open
	busy       int
	unreadable []string
	err        error
}

func (w *walker) push(j job) {
	j.parent.users.Add(1)
	w.mu.Lock()
	w.jobs = append(w.jobs, j)
	w.mu.Unlock()
	w.wake.Signal()
}

func (w *walker) work(id int) {
	entry := &Entry{Worker: id}
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		for len(w.jobs) == 0 && w.busy > 0 {
			w.wake.Wait()
		}
		if len(w.jobs) == 0 {
			w.wake.Broadcast()
			return
		}
		j := w.jobs[len(w.jobs)-1]
		w.jobs = w.jobs[:len(w.jobs)-1]
		w.busy++
		err := w.err
		w.mu.Unlock()
		if err == nil {
			err = w.run(j, entry)
		}
		j.parent.release()
		w.mu.Lock()
		w.busy--
		if w.err == nil {
			w.err = err
		}
	}
}

func (w *walker) run(j job, entry *Entry) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if j.subdirectory != "" {
		return w.descend(j, entry)
	}
	entry.parent = j.parent
	for _, listed := range j.entries {
		entry.listed, entry.Name, entry.Type = listed, listed.Name(), typeOf(listed)
		entry.Path, entry.linkCount = j.parent.prefix+entry.Name, 0
		switch err := w.visit(entry); {
		case err == nil && entry.Type.IsDir():
			w.push(job{parent: j.parent, subdirectory: entry.Name})
		case err != nil && !errors.Is(err, fs.SkipDir):
			return err
		}
	}
	return nil
}

func typeOf(entry fs.DirEntry) fs.FileMode {
	if entry.Type()&fs.ModeIrregular != 0 {
		if info, err := entry.Info(); err == nil {
			return ModeOf(info).Type()
		}
	}
	return entry.Type()
}

// descend opens the first component of j.subdirectory, and continues j in it.
func (w *walker) descend(j job, entry *Entry) error {
	name, rest, _ := strings.Cut(j.subdirectory, "/")
	handle, err := j.parent.openSubdirectory(name)
	directory := &openDirectory{directoryHandle: handle, prefix: j.parent.prefix + name + "/"}
	switch {
	case j.entries != nil && err == nil:
		directory.users.Add(1)
		defer directory.release()
		return w.run(job{parent: directory, subdirectory: rest, entries: j.entries}, entry)
	case err == nil:
		err = w.list(directory)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.mu.Lock()
		w.unreadable = append(w.unreadable, j.parent.prefix+name)
		w.mu.Unlock()
	}
	return nil
}

func (w *walker) list(f *openDirectory) error {
	f.users.Add(1)
	defer f.release()
	entries, err := f.entries()
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(entries, batchSize) {
		w.push(job{parent: f, entries: batch})
	}
	return nil
}
