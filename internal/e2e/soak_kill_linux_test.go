package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// killer sends at most one SIGKILL in a turn, to the turn's broker or a process below it.
type killer struct {
	client          *soakClient
	broker          *os.Process
	target          string // broker, CLI, hook, or empty for none
	remainingEvents int    // before the kill is attempted
	delay           time.Duration

	group   sync.WaitGroup
	stopped atomic.Bool
	killed  string
}

func (k *killer) countEvent() {
	k.remainingEvents--
	if k.remainingEvents != -1 || k.target == "" {
		return
	}
	k.group.Go(func() {
		// After the seeded delay, poll fast: a hook process lives for only a few milliseconds.
		for time.Sleep(k.delay); !k.stopped.Load(); time.Sleep(500 * time.Microsecond) {
			if k.killTarget() {
				k.killed = k.target
				k.client.incrementCounter("kills of a " + k.target)
				return
			}
		}
	})
}

// stopAndGetKilled cancels a pending kill and returns the killed target, or "" for none.
func (k *killer) stopAndGetKilled() string {
	k.stopped.Store(true)
	k.group.Wait()
	return k.killed
}

func (k *killer) killTarget() bool {
	if k.target == "broker" {
		return k.broker.Kill() == nil
	}
	isOwnTarget := func(pid int) bool { return k.isTarget(pid) && hasVariable(pid, "HOME="+k.client.Home) }
	for _, pid := range listProcessTree(k.broker.Pid) {
		if killMatchingProcess(pid, isOwnTarget) {
			return true
		}
	}
	return false
}

// killMatchingProcess calls isTarget again after obtaining a process handle, because the pid may have been reused.
func killMatchingProcess(pid int, isTarget func(pid int) bool) bool {
	if !isTarget(pid) {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // it cannot fail on Linux
	return isTarget(pid) && process.Kill() == nil
}

func (k *killer) isTarget(pid int) bool {
	command := readCommandLine(pid)
	if k.target == "hook" {
		return strings.HasPrefix(command, filepath.Join(k.client.Bin, "gryphon-hook"))
	}
	return strings.Contains(command, filepath.Join(k.client.Path, k.client.provider)) &&
		!strings.HasPrefix(command, "gryphon-keeper")
}

// listProcessTree returns a process and its descendants.
func listProcessTree(root int) []int {
	found := []int{root}
	for i := 0; i < len(found); i++ {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", found[i]))
		for _, thread := range threads {
			children, _ := os.ReadFile(thread + "/children")
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				found = append(found, pid)
			}
		}
	}
	return found
}
