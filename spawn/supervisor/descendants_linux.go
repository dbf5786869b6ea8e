package supervisor

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// As a subreaper the supervisor becomes the parent of every orphan in its tree, so
// nothing escapes by forking twice, and having no child means having no descendant.
const adoptsOrphans = true

func trackDescendants() (survivors func() []int, err error) {
	survivors = func() []int {
		// This avoids a read of every process in /proc after a command that has left no job.
		if errors.Is(unix.Waitid(unix.P_ALL, 0, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD) {
			return nil
		}
		return ListDescendants(os.Getpid())
	}
	return survivors, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// ListDescendants returns the PIDs below root in the process tree.
func ListDescendants(root int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // whatever was read is still worth ending
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent ...", and the name may hold anything.
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	return collectDescendants(root, children)
}
