package filesystem

import "golang.org/x/sys/unix"

const (
	zfsMagic     = 0x2fc12fc1
	casefoldFlag = 0x40000000 // FS_CASEFOLD_FL
)

func isLocal(status *unix.Statfs_t) bool {
	switch uint32(status.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

func hasReliableCtime(path string) bool {
	var status unix.Statfs_t
	return unix.Statfs(path, &status) == nil && isLocal(&status)
}

func hasExactNames(directory string) (bool, error) {
	descriptor, err := unix.Open(directory, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(descriptor)
	var status unix.Statfs_t
	// A ZFS dataset can fold case and normalize names, which no system call reports.
	if unix.Fstatfs(descriptor, &status) != nil || !isLocal(&status) || uint32(status.Type) == zfsMagic {
		return false, nil
	}
	flags, _ := unix.IoctlGetUint32(descriptor, unix.FS_IOC_GETFLAGS) // a file system without flags has no case folding
	return flags&casefoldFlag == 0, nil
}
