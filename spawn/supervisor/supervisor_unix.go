//go:build unix

// Package supervisor is the process that owns the descendants of a command for package spawn. gryphon-sandbox contains
// it, so it imports few packages.
package supervisor

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// These values must not change: a running broker starts its supervisors from a program that an upgrade has replaced.
const (
	// Name and JobName are argv[0] of a supervisor. With JobName, background jobs outlive the command.
	Name    = "gryphon-keeper"
	JobName = "gryphon-job-keeper"
	// Subcommand is the argument of gryphon-sandbox that precedes those of Run. Without them, it prints Name.
	Subcommand = "supervise"
	// ExtraFileCountVariable is the number of descriptors after exitPipeFD that belong to the command.
	ExtraFileCountVariable = "GRYPHON_EXTRA_FILE_COUNT"
)

const (
	parentPipeFD = 3
	reportFD     = 4
	exitPipeFD   = 5 // only for JobName

	gracePeriod     = time.Second
	jobPollInterval = 200 * time.Millisecond
	// A process that is stuck in the kernel, or has become another user's, cannot be killed.
	killPeriod = 3 * time.Second
)

// Run takes Name or JobName, a directory and a command line. It runs the command and writes its pid to reportFD. It
// returns the exit code after the command and all its descendants have exited.
func Run(args []string) int {
	keepsJobs, dir, argv := args[0] == JobName, args[1], args[2:]
	if keepsJobs {
		syscall.CloseOnExec(exitPipeFD)
	}
	syscall.CloseOnExec(parentPipeFD)
	syscall.CloseOnExec(reportFD)
	ending := make(chan os.Signal, 2)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	report := os.NewFile(reportFD, "report")
	extraFileCount, _ := strconv.Atoi(os.Getenv(ExtraFileCountVariable)) // 0 if it is unset
	_ = os.Unsetenv(ExtraFileCountVariable)                              // the name is valid
	fds := []uintptr{0, 1, 2}
	for index := range extraFileCount {
		syscall.CloseOnExec(exitPipeFD + 1 + index)
		fds = append(fds, uintptr(exitPipeFD+1+index))
	}
	survivors, err := trackDescendants()
	pid := 0
	if err == nil {
		pid, err = syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
			Dir: dir, Env: os.Environ(), Files: fds, Sys: newGroupAttributes(),
		})
	}
	if err != nil {
		_, _ = report.WriteString(err.Error()) // it fails only if the parent is gone
		return 1
	}
	_, _ = report.WriteString(strconv.Itoa(pid))                                        // as above
	_, _, _, _ = report.Close(), os.Stdin.Close(), os.Stdout.Close(), os.Stderr.Close() // pipes and terminals buffer no write
	for _, fd := range fds[3:] {
		_ = syscall.Close(int(fd)) // only the command uses it
	}

	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(parentPipeFD, "parent pipe")) // EOF or an error: the parent is done
		ending <- syscall.SIGHUP
	}()
	exited, childless := reap(pid)
	code := 128 + int(syscall.SIGKILL)
	select {
	case code = <-exited:
		// On macOS, survivors misses a job whose parent was short-lived, but the process group has it.
		hasJobs := func() bool { return len(survivors()) > 0 || !adoptsOrphans && syscall.Kill(-pid, 0) == nil }
		if keepsJobs && hasJobs() {
			_, _ = syscall.Write(exitPipeFD, []byte{byte(code)}) // it fails only if the parent is gone
			waitForJobs(hasJobs, ending)
		}
	case <-ending:
		// On SIGTERM the CLIs save their sessions and clean up.
		SignalAll(append(survivors(), -pid), syscall.SIGTERM)
		select {
		case code = <-exited:
		case <-time.After(gracePeriod):
		}
	}
	killAll(pid, survivors, childless)
	return code
}

// waitForJobs returns when no descendant is left, or on a value from ending.
func waitForJobs(hasJobs func() bool, ending <-chan os.Signal) {
	for hasJobs() {
		select {
		case <-ending:
			return
		case <-time.After(jobPollInterval):
		}
	}
}

// reap collects every child, adopted ones too. It sends the command's exit code,
// and closes childless when no child is left.
func reap(command int) (exited chan int, childless chan struct{}) {
	exited, childless = make(chan int, 1), make(chan struct{})
	go func() {
		defer close(childless)
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			if pid == command {
				exited <- GetExitCode(status)
			} else if err != nil && err != syscall.EINTR { //nolint:errorlint // Wait4 returns a bare errno
				return
			}
		}
	}()
	return exited, childless
}

// killAll sends SIGKILL repeatedly, since a process can fork between the listing and the signal.
func killAll(group int, survivors func() []int, childless chan struct{}) {
	SignalAll([]int{-group}, syscall.SIGKILL)
	for deadline := time.Now().Add(killPeriod); time.Now().Before(deadline); {
		select {
		case <-childless:
			if adoptsOrphans {
				return
			}
			childless = nil
		case <-time.After(2 * time.Millisecond):
		}
		left := survivors()
		if len(left) == 0 && !adoptsOrphans {
			return
		}
		SignalAll(left, syscall.SIGKILL)
	}
}

// newGroupAttributes puts a supervisor's command in a group that can be signalled as one. On
// a terminal it leads a session too, so that resizes and Ctrl-C reach it.
func newGroupAttributes() *syscall.SysProcAttr {
	if input, err := os.Stdin.Stat(); err == nil && input.Mode()&os.ModeCharDevice != 0 {
		return &syscall.SysProcAttr{Setsid: true, Setctty: true}
	}
	return &syscall.SysProcAttr{Setpgid: true}
}

// GetExitCode returns 128 plus the signal after a kill.
func GetExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// SignalAll sends signal to each of pids. A negative one is a process group.
func SignalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may be gone already
	}
}

// collectDescendants returns the descendants of root, given the children of each process.
func collectDescendants(root int, children map[int][]int) []int {
	found := children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i]) // a table read while pids are reused could hold a loop
	}
	return found
}
