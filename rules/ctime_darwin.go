package rules

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func getFileVersion(info fs.FileInfo) (fileVersion, bool) {
	if info == nil {
		return fileVersion{}, false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	// A directory that iCloud has not downloaded gets its entries only when it is read.
	if !ok || stat.Flags&unix.SF_DATALESS != 0 {
		return fileVersion{}, false
	}
	return fileVersion{uint64(stat.Dev), stat.Ino, stat.Ctimespec.Nano()}, true
}
