package vault

import (
	"os"

	"golang.org/x/sys/unix"
)

func prepareDeviceSync(file *os.File) (device uint64, isPrepared bool) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return stat.Dev, err == nil
}

// supportsDeviceSync accepts the file systems on which syncfs equals an fsync of each file. On FUSE it does not.
func supportsDeviceSync(file *os.File) bool {
	var fileSystem unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fileSystem) != nil {
		return false
	}
	switch uint32(fileSystem.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		return true
	}
	return false
}

func syncDevice(directory *os.File) error { return unix.Syncfs(int(directory.Fd())) }
