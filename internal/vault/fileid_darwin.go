package vault

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// GetFileID returns the ID of the file at path. It follows symbolic links.
func GetFileID(path string) (FileID, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return FileID{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return FileID{Device: uint64(stat.Dev), Inode: stat.Ino, BirthTime: max(stat.Btim.Nano(), 0)}, nil
}
