package rules

import (
	"io/fs"
	"syscall"
)

func getFileVersion(info fs.FileInfo) (fileVersion, bool) {
	if info == nil {
		return fileVersion{}, false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return fileVersion{}, false
	}
	return fileVersion{stat.Dev, stat.Ino, stat.Ctim.Nano()}, true
}
