package undo

import "golang.org/x/sys/unix"

// createReflink creates destination as a copy-on-write clone of source, as APFS can.
func createReflink(source, destination string) error {
	return unix.Clonefile(source, destination, unix.CLONE_NOFOLLOW)
}
