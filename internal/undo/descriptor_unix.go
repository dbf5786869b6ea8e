//go:build unix

package undo

import (
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

func getLinkCount(file *os.File) (int, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return int(stat.Nlink), err
}

// getMaxHeldDescriptors leaves most of the process's descriptors to other turns and to the broker.
var getMaxHeldDescriptors = sync.OnceValue(func() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur/4, math.MaxInt32))
})
