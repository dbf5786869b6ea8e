//go:build unix

package rules

import (
	"io/fs"
	"syscall"
)

func countHardLinks(_ string, info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Nlink)
	}
	return 1
}
