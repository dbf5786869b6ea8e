package locks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gryphon/internal/base/limitio"
)

// Log is a locked file of lines.
type Log struct {
	file *os.File
	size int64
}

// WithLog calls fn with the file at path locked and open for appending. It creates a missing file and refuses a link.
// Appended lines survive a kill once it returns, and a power failure only after Log.Sync. If fn fails, the file is
// truncated to its earlier size, so that a full disk leaves no partial line.
func (d Dir) WithLog(path string, fn func(*Log) error) error {
	return d.With(path, func() error {
		// Opened afresh each time, since a sync service may have replaced the file.
		flags := os.O_RDWR | os.O_APPEND
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			flags |= os.O_CREATE
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err != nil {
			return err
		}
		if info != nil && !limitio.IsRegular(info.Mode()) {
			return newNotRegularError(path)
		}
		file, err := os.OpenFile(path, flags, 0o600)
		if err != nil {
			return err
		}
		opened, err := file.Stat()
		if err != nil {
			return errors.Join(err, file.Close())
		}
		log := &Log{file, opened.Size()}
		if err = errors.Join(fn(log), file.Close()); err == nil {
			return nil
		}
		// A file that a sync service has put there since is not ours to put back.
		if now, _ := os.Lstat(path); !os.SameFile(opened, now) {
			return err
		}
		// Should these fail too, the next Append closes the torn line.
		if info == nil && opened.Size() == 0 {
			_ = os.Remove(path)
		} else if log.size > opened.Size() {
			_ = os.Truncate(path, opened.Size())
		}
		return err
	})
}

// Size is the file's length in bytes.
func (l *Log) Size() int64 { return l.size }

// ReadAt implements io.ReaderAt.
func (l *Log) ReadAt(p []byte, offset int64) (int, error) { return l.file.ReadAt(p, offset) }

// Sync waits until the file is on the disk.
func (l *Log) Sync() error { return l.file.Sync() }

// Append adds lines, which must end in a newline. A torn last line is kept and
// closed first, so that it cannot spoil the next.
func (l *Log) Append(lines []byte) error {
	if len(lines) == 0 || lines[len(lines)-1] != '\n' {
		return fmt.Errorf("cannot append to %s: the data does not end in a newline", l.file.Name())
	}
	if l.size > 0 {
		var last [1]byte
		if _, err := l.file.ReadAt(last[:], l.size-1); err != nil {
			return fmt.Errorf("cannot read the end of %s: %w", l.file.Name(), err)
		}
		if last[0] != '\n' {
			lines = append([]byte{'\n'}, lines...)
		}
	}
	n, err := l.file.Write(lines)
	l.size += int64(n)
	return err
}
