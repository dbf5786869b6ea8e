package supervisor

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// macOS hands orphans to launchd, so the supervisor has to notice each descendant
// while its parent lives. One that detaches between two looks is missed.
const (
	adoptsOrphans = false
	lookInterval  = 500 * time.Millisecond
	zombieState   = 5 // SZOMB in sys/proc.h
)

func trackDescendants() (survivors func() []int, err error) {
	var mu sync.Mutex
	known := map[int]unix.Timeval{} // the start time tells a reused pid apart
	survivors = func() (alive []int) {
		mu.Lock()
		defer mu.Unlock()
		started, children := processTable()
		for pid, start := range known {
			if started[pid] == start {
				children[os.Getpid()] = append(children[os.Getpid()], pid)
			}
		}
		clear(known)
		for _, pid := range collectDescendants(os.Getpid(), children) {
			if _, seen := known[pid]; !seen {
				known[pid] = started[pid]
				alive = append(alive, pid)
			}
		}
		return alive
	}
	go func() {
		for range time.Tick(lookInterval) {
			survivors()
		}
	}()
	return survivors, nil
}

// ListDescendants returns the PIDs below root in the process tree.
func ListDescendants(root int) []int {
	_, children := processTable()
	return collectDescendants(root, children)
}

func processTable() (started map[int]unix.Timeval, children map[int][]int) {
	started, children = map[int]unix.Timeval{}, map[int][]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // the next look tries again
	for _, process := range processes {
		if process.Proc.P_stat != zombieState {
			pid, parent := int(process.Proc.P_pid), int(process.Eproc.Ppid)
			started[pid] = process.Proc.P_starttime
			children[parent] = append(children[parent], pid)
		}
	}
	return started, children
}
