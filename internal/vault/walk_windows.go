package vault

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

type directoryHandle struct{ root *os.Root }

func openRootDirectory(path string) (directoryHandle, error) {
	root, err := os.OpenRoot(path)
	return directoryHandle{root}, err
}

func (h directoryHandle) openSubdirectory(name string) (directoryHandle, error) {
	root, err := h.root.OpenRoot(name)
	return directoryHandle{root}, err
}

func (h directoryHandle) entries() ([]fs.DirEntry, error) {
	dir, err := h.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}

func (h directoryHandle) close() { h.root.Close() }

func (h directoryHandle) open(name string) (io.ReadCloser, error) { return h.root.Open(name) }

func (h directoryHandle) stat(entry fs.DirEntry) (Stat, error) { return statOf(entry.Info()) }

// ModeOf returns a file's mode. Go calls the placeholders of OneDrive and iCloud
// irregular, though they work like any file. A junction stays irregular.
func ModeOf(info fs.FileInfo) fs.FileMode {
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	if ok && info.IsDir() == (data.FileAttributes&syscall.FILE_ATTRIBUTE_DIRECTORY != 0) {
		return info.Mode() &^ fs.ModeIrregular
	}
	return info.Mode()
}

// Lstat describes the file at path as Entry.Stat would.
func Lstat(path string) (Stat, error) { return statOf(os.Lstat(path)) }

func statOf(info fs.FileInfo, err error) (Stat, error) {
	if err != nil {
		return Stat{}, err
	}
	return Stat{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Mode: ModeOf(info)}, nil
}
