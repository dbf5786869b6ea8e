package filesystem

import (
	"errors"

	"golang.org/x/sys/unix"
)

// MountTable detects changes of this process's mounts. It is no os.File, as Go's poller would consume the event.
type MountTable struct{ fd int }

// OpenMountTable starts the detection.
func OpenMountTable() (MountTable, error) {
	fd, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return MountTable{fd}, err
}

// HasChanged reports whether a mount has changed since the last call or OpenMountTable. It is true after an error.
func (m MountTable) HasChanged() bool {
	for {
		readyCount, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return err != nil || readyCount > 0
		}
	}
}

// Close ends the detection.
func (m MountTable) Close() error { return unix.Close(m.fd) }
