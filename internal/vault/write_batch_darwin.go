package vault

import (
	"os"

	"golang.org/x/sys/unix"
)

// prepareDeviceSync sends file to the drive. On macOS, fsync does not flush the drive's cache.
func prepareDeviceSync(file *os.File) (device uint64, isPrepared bool) {
	var stat unix.Stat_t
	isPrepared = unix.Fstat(int(file.Fd()), &stat) == nil && unix.Fsync(int(file.Fd())) == nil
	return uint64(stat.Dev), isPrepared
}

func supportsDeviceSync(file *os.File) bool {
	var fileSystem unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &fileSystem) == nil && unix.ByteSliceToString(fileSystem.Fstypename[:]) == "apfs"
}

// syncDevice flushes the drive's whole cache, since File.Sync uses F_FULLFSYNC.
func syncDevice(directory *os.File) error { return directory.Sync() }
