package inside

import (
	"errors"
	"math"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"gryphon/spawn/supervisor"
)

// RunInit is PID 1 of a sandbox. When it exits, the kernel kills every other process in the PID namespace.
func RunInit() int {
	// Outside a new PID namespace, kill(-1) would reach all of the user's processes.
	if os.Getpid() != 1 {
		_, _ = os.Stderr.WriteString("gryphon-sandbox init must be PID 1 of a new PID namespace\n")
		return 2
	}
	// Capabilities, Landlock and seccomp apply to a thread, and the command inherits them from this one.
	runtime.LockOSThread()
	commandPID, watcher, err := startCommand()
	if err != nil {
		abortSandbox(ReportFailed, err.Error())
	}
	sendReport(ReportStarted, "")
	reapChildren(commandPID, watcher)
	return 0
}

func startCommand() (commandPID int, watcher *mountWatcher, err error) {
	spec, err := readSpec()
	if err != nil {
		return 0, nil, wrapError(readSpecOperation, err)
	}
	if spec.HasOutputSocket {
		if err := receiveOutputs(); err != nil {
			return 0, nil, wrapError("receive the output descriptors", err)
		}
	}
	if !spec.IsMounted {
		if err := buildRoot(spec.Mounts); err != nil {
			return 0, nil, err
		}
		if !spec.HasNetwork {
			if err := enableLoopback(); err != nil {
				return 0, nil, wrapError("enable the loopback interface", err)
			}
		}
	} else if err := verifyBindSources(spec.Mounts); err != nil {
		return 0, nil, err
	}
	if watcher, err = newMountWatcher(spec.Mounts); err != nil {
		return 0, nil, err
	}
	if unix.CloseRange(ControlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil { // before Linux 5.11
		if err := setCloseOnExec(); err != nil {
			return 0, nil, err
		}
	}
	if err := restrictThread(spec); err != nil {
		return 0, nil, err
	}
	if path := watcher.findRemovedMount(); path != "" {
		return 0, nil, errors.New(path + " was replaced while the sandbox started")
	}
	sendReport(ReportExecuting, "")
	go watcher.watchEvents()
	// In its own session, the command's kill(0) does not reach init.
	commandPID, err = executeCommand(spec, &syscall.SysProcAttr{Setsid: true})
	return commandPID, watcher, err
}

// receiveOutputs replaces StdoutFD and StderrFD by the two descriptors that are queued on StdoutFD.
func receiveOutputs() error {
	const descriptorSize = 4
	control := make([]byte, unix.CmsgSpace(2*descriptorSize))
	_, controlSize, _, _, err := unix.Recvmsg(StdoutFD, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) != 1 {
		return errors.New("expected one control message")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 2 {
		return errors.New("expected two descriptors")
	}
	defer closeFDs(fds...)
	return errors.Join(unix.Dup3(fds[0], StdoutFD, 0), unix.Dup3(fds[1], StderrFD, 0))
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer closeFDs(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// reapChildren returns when init has no child, and so the PID namespace has no other process.
func reapChildren(commandPID int, watcher *mountWatcher) {
	exitCode, options := "", 0
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, options|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			// A short command can exit before the watcher has been scheduled.
			watcher.abortIfMountRemoved()
			sendReport(ReportFinished, exitCode)
			return
		case pid == commandPID:
			exitCode, options, commandPID = strconv.Itoa(supervisor.GetExitCode(syscall.WaitStatus(status))), unix.WNOHANG, -1
		case pid == 0:
			watcher.abortIfMountRemoved()
			sendReport(ReportExited, exitCode)
			options = 0
		}
	}
}

// abortSandbox kills every process and exits. It holds reportMutex, so that the kill is not reported as an exit.
func abortSandbox(tag byte, text string) {
	reportMutex.Lock()
	_ = unix.Kill(-1, unix.SIGKILL) // ESRCH if there is no process
	writeReport(tag, text)
	os.Exit(1)
}
