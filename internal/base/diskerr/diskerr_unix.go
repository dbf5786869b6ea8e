//go:build unix

package diskerr

import (
	"os"
	"syscall"
)

var (
	diskFullErrors = []error{syscall.ENOSPC, syscall.EDQUOT}
	errReadOnly    = syscall.EROFS
)

func getFreeSpace(path string) (free uint64, known bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(path, &disk) != nil || disk.Blocks == 0 { // some network file systems report no size
		return 0, false
	}
	if os.Getuid() == 0 { // root can use the reserved blocks
		disk.Bavail = disk.Bfree
	}
	return disk.Bavail * uint64(disk.Bsize), true
}
