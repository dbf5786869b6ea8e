// Package locks lets several processes share files without losing a write:
// Update replaces a file, WithLog appends lines to one, and Lease reserves a name.
//
// The operating system releases a lock when its holder dies, so none goes
// stale. Readers take no lock. They see a replaced file whole, old or new, and
// must be ready for an appended file to hold a torn line.
package locks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gryphon/internal/base/diskerr"
)

// Dir is a directory of lock files, made on first use. It belongs on this device:
// a sync service replaces files, and a replaced lock file excludes nobody.
//
// A file's lock is named after its base name alone, so every spelling of its
// path meets the same lock. Locks are not reentrant.
type Dir string

// ErrHeld is returned by Lease when another holder has the name.
var ErrHeld = errors.New("in use by another instance")

// lockTimeout bounds the wait for a lock whose holder was suspended during a write.
var lockTimeout = 30 * time.Second

// With runs fn while no other goroutine or process holds the lock of path. Its
// errors have been through diskerr.AddHint.
func (d Dir) With(path string, fn func() error) error {
	lock, locked, err := d.tryLock(filepath.Base(path) + ".lock")
	if err == nil && !locked {
		err = waitForLock(lock)
	}
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, diskerr.AddHint(err))
	}
	defer lock.Close()
	return diskerr.AddHint(fn())
}

// Lease reserves name, which must be usable as a file name, until release is
// called or the process ends. It never waits.
func (d Dir) Lease(name string) (release func(), err error) {
	lock, locked, err := d.tryLock(name + ".lease")
	if err != nil {
		return nil, fmt.Errorf("cannot reserve %s: %w", name, diskerr.AddHint(err))
	}
	if !locked {
		return nil, ErrHeld
	}
	return func() { lock.Close() }, nil
}

func (d Dir) tryLock(name string) (*flock.Flock, bool, error) {
	if d == "" {
		return nil, false, errors.New("no folder for lock files was given")
	}
	lock := flock.New(filepath.Join(string(d), name))
	locked, err := lock.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(string(d), 0o700); err == nil {
			locked, err = lock.TryLock()
		}
	}
	return lock, locked, err
}

// waitForLock blocks in the kernel, which unlike polling cannot starve a writer.
func waitForLock(lock *flock.Flock) error {
	result := make(chan error, 1)
	go func() { result <- lock.Lock() }()
	select {
	case err := <-result:
		return err
	case <-time.After(lockTimeout):
		go func() {
			if <-result == nil {
				lock.Close()
			}
		}()
		return fmt.Errorf("another instance has held it for %v; resume or quit that instance", lockTimeout)
	}
}
