//go:build unix

package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// directoryHandle works on bare descriptors. An os.File for each note would cost
// more system calls than reading the note does.
type directoryHandle struct {
	file *os.File
	fd   int
}

func openRootDirectory(path string) (directoryHandle, error) {
	fd, err := openAt(unix.AT_FDCWD, path, unix.O_DIRECTORY)
	if err != nil {
		return directoryHandle{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return directoryHandle{os.NewFile(uintptr(fd), path), fd}, nil
}

func (h directoryHandle) openSubdirectory(name string) (directoryHandle, error) {
	fd, err := openAt(h.fd, name, unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if err != nil {
		return directoryHandle{}, err
	}
	return directoryHandle{os.NewFile(uintptr(fd), h.file.Name()+"/"+name), fd}, nil
}

func (h directoryHandle) entries() ([]fs.DirEntry, error) { return h.file.ReadDir(-1) }

func (h directoryHandle) close() { h.file.Close() }

func (h directoryHandle) open(name string) (io.ReadCloser, error) {
	// Without O_NONBLOCK, a file that has just become a named pipe would hang the walk.
	fd, err := openAt(h.fd, name, unix.O_NOFOLLOW|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return descriptor(fd), nil
}

func (h directoryHandle) stat(entry fs.DirEntry) (Stat, error) { return statAt(h.fd, entry.Name()) }

// ModeOf returns a file's mode. It exists for the sake of Windows.
func ModeOf(info fs.FileInfo) fs.FileMode { return info.Mode() }

// Lstat describes the file at path as Entry.Stat would.
func Lstat(path string) (Stat, error) { return statAt(unix.AT_FDCWD, path) }

func statAt(dir int, name string) (Stat, error) {
	var st unix.Stat_t
	err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Stat{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Stat{
		Size: st.Size, ModTime: st.Mtim.Nano(), ChangeTime: st.Ctim.Nano(), Mode: mode, Inode: st.Ino,
		Links: uint64(st.Nlink), //nolint:unconvert // narrower on some systems
	}, nil
}

func openAt(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(d), p)
		switch {
		case err == nil && n == 0 && len(p) > 0:
			return 0, io.EOF
		case err == nil:
			return n, nil
		case !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
