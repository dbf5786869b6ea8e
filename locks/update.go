package locks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/natefinch/atomic"

	"gryphon/internal/base/limitio"
)

// Update replaces the file at path with what change makes of its content, which
// is nil only if there is no file. If change fails or returns the same bytes,
// the file is left alone. A new file is for its owner only, and a link at path
// is replaced, never written through.
func (d Dir) Update(path string, change func(old []byte) ([]byte, error)) error {
	return d.With(path, func() error {
		old, err := Read(path)
		if err != nil {
			return err
		}
		updated, err := change(old)
		if err != nil || bytes.Equal(updated, old) {
			return err
		}
		if len(updated) > MaxFile {
			return fmt.Errorf("cannot save %s: it would be larger than %s", path, limitio.FormatSize(MaxFile))
		}
		if err := replace(path, updated); err != nil {
			return fmt.Errorf("cannot save %s: %w", path, err)
		}
		return nil
	})
}

// MaxFile is the largest file that Read returns and Update saves.
const MaxFile = 128 << 20

// Read returns the content of a file that Update maintains, or nil if there is no file.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxFile) }

// ReadUpTo is Read with another limit.
func ReadUpTo(path string, limit int64) (data []byte, err error) {
	err = readWithRetry(path, func() (err error) {
		data, err = limitio.ReadFile(limitio.Disk, path, limit)
		return err
	})
	if limitio.IsTooLarge(err) {
		return nil, fmt.Errorf("%s is larger than %s; shorten it or move it away", path, limitio.FormatSize(limit))
	}
	return data, err
}

// Open is Read for a caller that reads in parts. A missing file is nil.
func Open(path string) (file *os.File, size int64, err error) {
	err = readWithRetry(path, func() (err error) {
		file, size, err = limitio.Open(limitio.Disk, path)
		return err
	})
	return file, size, err
}

// readWithRetry calls read, retries transient errors on Windows, and returns nil for a missing file.
func readWithRetry(path string, read func() error) (err error) {
	if transientErr := retryOnWindows(func() error {
		err = read()
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, limitio.ErrNotFile) || limitio.IsTooLarge(err) {
			return nil
		}
		return err
	}); transientErr != nil {
		return transientErr
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if target, err := os.Readlink(path); err == nil {
			return fmt.Errorf("%s is a link to %s, which is missing", path, target)
		}
		return nil
	case errors.Is(err, limitio.ErrNotFile):
		return newNotRegularError(path)
	}
	return err
}

func newNotRegularError(path string) error {
	return fmt.Errorf("%s is not a regular file; move it away", path)
}

// replace uses one temporary name, which the lock makes safe, so that killed
// writers do not pile up debris in a vault.
func replace(path string, data []byte) error {
	directory := filepath.Dir(path)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	temp := filepath.Join(directory, "."+filepath.Base(path)+".tmp")
	os.Remove(temp)
	defer os.Remove(temp)
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		_ = file.Chmod(info.Mode().Perm()) // fails only where the file system has no modes
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return retryOnWindows(func() error { return atomic.ReplaceFile(temp, path) })
}

// retryOnWindows outlasts the moment in which a reader and a rename refuse each other there.
func retryOnWindows(op func() error) error {
	err := op()
	for delay := time.Millisecond; err != nil && runtime.GOOS == "windows" && delay < time.Second; delay *= 2 {
		time.Sleep(delay)
		err = op()
	}
	return err
}
