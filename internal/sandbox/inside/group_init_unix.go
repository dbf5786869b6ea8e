//go:build unix

package inside

import (
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/spawn/supervisor"
)

const jobPollInterval = 20 * time.Millisecond

// RunGroupInit is the init of a Seatbelt sandbox, which has no PID namespace. It runs as the leader of a process group
// under package spawn's supervisor, which kills that group and the descendants it knows of when init exits.
// The command's background jobs are the members of the group.
func RunGroupInit() int {
	commandPID, err := startGroupCommand()
	if err != nil {
		sendReport(ReportFailed, err.Error())
		return 1
	}
	sendReport(ReportStarted, "")
	groupID := os.Getpid()
	go func() {
		for buffer := make([]byte, 1); ; {
			if _, err := fdReader(ControlFD).Read(buffer); err != nil {
				os.Exit(1)
			}
			_, _ = unix.Kill(-groupID, unix.SIGTERM), unix.Kill(-groupID, unix.SIGCONT) // ESRCH if the group is empty
		}
	}()
	var status unix.WaitStatus
	for {
		if _, err := unix.Wait4(commandPID, &status, 0, nil); err == nil {
			break
		} else if !errors.Is(err, unix.EINTR) {
			sendReport(ReportAborted, "wait4: "+err.Error())
			return 1
		}
	}
	exitCode := strconv.Itoa(supervisor.GetExitCode(syscall.WaitStatus(status)))
	if unix.Kill(-groupID, 0) == nil {
		sendReport(ReportExited, exitCode)
		for unix.Kill(-groupID, 0) == nil {
			time.Sleep(jobPollInterval)
		}
	}
	sendReport(ReportFinished, exitCode)
	return 0
}

func startGroupCommand() (commandPID int, err error) {
	if unix.Getpgrp() != os.Getpid() {
		return 0, errors.New("init is not the leader of its process group")
	}
	spec, err := readSpec()
	if err != nil {
		return 0, wrapError(readSpecOperation, err)
	}
	if err := setCloseOnExec(); err != nil {
		return 0, err
	}
	// Init outlasts a SIGTERM for all processes. Unlike an ignored signal, a handled one is reset by execve.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	sendReport(ReportExecuting, "")
	if commandPID, err = executeCommand(spec, nil); err != nil {
		return 0, err
	}
	// Init leaves its group for the supervisor's. If that fails, the group never becomes empty, and Stop ends it.
	_ = unix.Setpgid(0, os.Getppid())
	return commandPID, nil
}
