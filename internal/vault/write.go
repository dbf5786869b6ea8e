package vault

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"gryphon/internal/base/fspath"
)

// ErrOutside reports a path that leaves the root, perhaps through a link.
var ErrOutside = errors.New("it leads outside the vault")

// ErrNotRegular reports a write to a directory, a symbolic link or a special file.
var ErrNotRegular = errors.New("not a regular file")

// WriteOptions adjusts WriteFile. The zero value suits an ordinary edit.
type WriteOptions struct {
	// Perm, if not zero, replaces the permissions. Otherwise a file keeps its
	// own, and a new one gets the user's default.
	Perm fs.FileMode
	// Check runs when the new content is on disk, at the last moment before it
	// takes the file's place. An error leaves the file as it was.
	Check func() error
}

// WriteFile gives the file called name below root new content, creating it and
// its directories if need be. Readers see the old content or the new, never a mix.
// Symbolic links are followed as long as they stay below root, and permissions,
// owner and extended attributes are kept.
//
// A file with several hard links, or whose owner cannot be kept, is overwritten
// in place instead, while a complete copy of the new content lies beside it.
func WriteFile(root *os.Root, name string, content io.Reader, opts WriteOptions) error {
	name, err := followLinks(root, name)
	if err != nil {
		return err
	}
	staged, err := stageFile(root, name, content, opts.Perm, (*os.File).Sync)
	if err != nil {
		return err
	}
	return staged.Commit(opts.Check)
}

// StagedFile is the new content of a file, in a temporary file beside it. Commit or Discard must follow.
type StagedFile struct {
	IsInPlace bool        // Commit overwrites the file, because a rename would lose its hard links or its owner
	Info      fs.FileInfo // of the temporary file

	root           *os.Root
	name, tempFile string
	perm           fs.FileMode
}

func stageFile(root *os.Root, name string, content io.Reader, perm fs.FileMode, syncFile func(*os.File) error) (*StagedFile, error) {
	old, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = root.MkdirAll(filepath.Dir(name), 0o777)
	case err == nil && !ModeOf(old).IsRegular():
		err = &fs.PathError{Op: "write", Path: name, Err: ErrNotRegular}
	}
	if err != nil {
		return nil, err
	}
	staged := &StagedFile{root: root, name: name, tempFile: NewTempFileName(name), perm: perm}
	if err := staged.writeTempFile(old != nil, content, syncFile); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// Commit gives the file its new content. check is WriteOptions.Check, and may be nil.
func (f *StagedFile) Commit(check func() error) (err error) {
	if check != nil {
		err = check()
	}
	if err == nil && f.IsInPlace {
		return overwrite(f.root, f.tempFile, f.name, f.perm)
	}
	if err == nil {
		err = replace(f.root, f.tempFile, f.name)
	}
	if err != nil {
		f.Discard()
	}
	return err
}

// Discard removes the temporary file.
func (f *StagedFile) Discard() {
	_ = f.root.Remove(f.tempFile) // the caller reports an earlier error
}

// followLinks resolves links itself because os.Root refuses every absolute one.
func followLinks(root *os.Root, name string) (string, error) {
	dir, err := filepath.Abs(root.Name())
	if err == nil {
		dir, err = fspath.ResolveSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	real, err := fspath.ResolveSymlinks(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	rel, ok := fspath.GetRelativePath(dir, real)
	if !ok {
		return "", &fs.PathError{Op: "write", Path: name, Err: ErrOutside}
	}
	return rel, nil
}

func (f *StagedFile) writeTempFile(exists bool, content io.Reader, syncFile func(*os.File) error) (err error) {
	initial := fs.FileMode(0o666)
	if exists || f.perm != 0 {
		initial = 0o600
	}
	file, err := f.root.OpenFile(f.tempFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, initial)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if exists {
		isComplete, err := inherit(f.root, f.name, file)
		if err != nil {
			return err
		}
		f.IsInPlace = !isComplete
	}
	if f.perm != 0 {
		if err := setMode(file, f.perm); err != nil {
			return err
		}
	}
	if f.Info, err = file.Stat(); err != nil {
		return err
	}
	return syncFile(file)
}

// inherit copies the attributes of the file name to tempFile, and reports whether it could copy all of them.
func inherit(root *os.Root, name string, tempFile *os.File) (complete bool, err error) {
	old, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have just become a named pipe
	if err != nil {
		return false, err
	}
	defer old.Close()
	info, err := old.Stat()
	if err != nil {
		return false, err
	}
	if !copyIdentity(old, info, tempFile) {
		return false, nil
	}
	return true, setMode(tempFile, info.Mode())
}

// setMode skips a needless change, which some network and FAT drives would refuse.
func setMode(file *os.File, mode fs.FileMode) error {
	if info, err := file.Stat(); err == nil && info.Mode() == mode {
		return nil
	}
	return file.Chmod(mode)
}

func overwrite(root *os.Root, tempFile, name string, perm fs.FileMode) error {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return errors.Join(err, root.Remove(tempFile))
	}
	if err := errors.Join(copyOver(root, tempFile, file, perm), file.Close()); err != nil {
		return fmt.Errorf("%s may be half written, and its new content is in %s: %w", name, tempFile, err)
	}
	return root.Remove(tempFile)
}

func copyOver(root *os.Root, tempFile string, file *os.File, perm fs.FileMode) error {
	source, err := root.Open(tempFile)
	if err != nil {
		return err
	}
	defer source.Close()
	size, err := io.Copy(file, source)
	if err == nil {
		err = file.Truncate(size)
	}
	if err == nil && perm != 0 {
		err = setMode(file, perm)
	}
	if err != nil {
		return err
	}
	return file.Sync()
}

// CreateFile writes a new file, and fails with fs.ErrExist if name exists. It removes an incomplete file.
func CreateFile(root *os.Root, name string, content []byte) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = root.Remove(name) // the write error is the one to report
	}
	return err
}
