package vault

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// GetFileID returns the ID of the file at path. It follows symbolic links.
func GetFileID(path string) (FileID, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return FileID{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	id := FileID{Device: stat.Dev, Inode: stat.Ino}
	// Old kernels and some container runtimes refuse statx.
	var extended unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &extended) == nil && extended.Mask&unix.STATX_BTIME != 0 {
		id.BirthTime = time.Unix(extended.Btime.Sec, int64(extended.Btime.Nsec)).UnixNano()
	}
	return id, nil
}
