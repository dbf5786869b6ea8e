package undo

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// createReflink creates destination as a copy-on-write clone of source, as Btrfs, XFS and ZFS can.
func createReflink(source, destination string) error {
	input, err := os.OpenFile(source, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer input.Close()
	output, err := os.OpenFile(destination, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(unix.IoctlFileClone(int(output.Fd()), int(input.Fd())), output.Close()); err != nil {
		os.Remove(destination)
	}
	return err
}
