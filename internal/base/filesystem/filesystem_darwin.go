package filesystem

import "golang.org/x/sys/unix"

func hasReliableCtime(path string) bool {
	var status unix.Statfs_t
	return unix.Statfs(path, &status) == nil && unix.ByteSliceToString(status.Fstypename[:]) == "apfs"
}

func hasExactNames(string) (bool, error) { return false, nil }
