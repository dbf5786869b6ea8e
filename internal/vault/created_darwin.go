package vault

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// keepCreationTime matters because Obsidian sorts by it. macOS moves a file's
// creation time back when it is given an earlier modification time.
func keepCreationTime(old *syscall.Stat_t, tempFile *os.File) {
	created := unix.NsecToTimeval(old.Birthtimespec.Nano())
	if unix.Futimes(int(tempFile.Fd()), []unix.Timeval{created, created}) == nil {
		_ = unix.Futimes(int(tempFile.Fd()), nil) // back to now; allowed if the first call was
	}
}
