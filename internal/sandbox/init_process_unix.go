//go:build unix

package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"gryphon/internal/sandbox/inside"
	"gryphon/spawn"
)

const (
	stopGracePeriod = time.Second
	killedExitCode  = 128 + int(syscall.SIGKILL)
	// A mount on an unreachable network file system can block init.
	startTimeout = time.Minute
)

// initEnvironment limits the threads of init's Go runtime. The command's environment is in the Spec, so that a variable
// such as LD_PRELOAD or GODEBUG has no effect before the sandbox exists.
var initEnvironment = []string{"GOMAXPROCS=2"}

// initHandle controls the process that was started: init itself, or a program that runs it.
type initHandle struct {
	// waitForExit returns when every process in the sandbox has exited, with init's error output or its exit status.
	waitForExit func() (diagnostics string)
	// hasPIDNamespace is set if init knows of every process in the sandbox.
	hasPIDNamespace bool
}

// initProcess is the broker's connection to the init of a sandbox. Init exits when control is closed, which the kernel
// does if the broker is killed. PDEATHSIG is no alternative: it fires when the thread that forked exits.
type initProcess struct {
	initHandle
	control, report *os.File
	reportReader    *bufio.Reader
	isKilled        atomic.Bool
}

func newSpec(command Command) *inside.Spec {
	return &inside.Spec{Path: command.Path, Args: append([]string{command.Path}, command.Args...), Dir: command.Dir, Env: command.Env}
}

// startInit calls start with the files that init inherits from inside.ControlFD on, and has init run spec.
func startInit(spec *inside.Spec, command Command, start func(files []*os.File) (initHandle, error)) (*Process, error) {
	encodedSpec, err := spec.Encode()
	if err != nil {
		return nil, err
	}
	child, err := connectInit(command.Stdout, command.Stderr, start)
	if err != nil {
		return nil, err
	}
	return child.runSpec(encodedSpec)
}

// connectInit returns an init that waits for its Spec.
func connectInit(stdout, stderr *os.File, start func(files []*os.File) (initHandle, error)) (child *initProcess, err error) {
	controlRead, control, controlErr := os.Pipe()
	report, reportWrite, reportErr := os.Pipe()
	child = &initProcess{control: control, report: report, reportReader: bufio.NewReader(report)}
	if err = errors.Join(controlErr, reportErr); err == nil {
		child.initHandle, err = start([]*os.File{controlRead, reportWrite, stdout, stderr})
	}
	if spawn.CloseFiles(controlRead, reportWrite); err != nil {
		spawn.CloseFiles(control, report)
		return nil, err
	}
	return child, nil
}

func (i *initProcess) runSpec(encodedSpec []byte) (*Process, error) {
	deadline := time.Now().Add(startTimeout)
	_, _ = i.control.SetWriteDeadline(deadline), i.report.SetReadDeadline(deadline) // pipes support deadlines
	_, _ = i.control.Write(encodedSpec)                                             // if init has exited, the report says why
	tag, text := i.readReport()
	mayHaveRun := tag == inside.ReportExecuting
	if mayHaveRun {
		tag, text = i.readReport()
	}
	_, _ = i.control.SetWriteDeadline(time.Time{}), i.report.SetReadDeadline(time.Time{})
	if !mayHaveRun || tag == inside.ReportFailed {
		if diagnostics := i.killAndWait(); tag != inside.ReportFailed {
			text = "init exited before it started the command: " + diagnostics
		}
		return nil, errors.New(text)
	}
	var process *Process
	process = newProcess(func() {
		_, _ = i.control.Write([]byte{0}) // fails if the sandbox has ended
		select {
		case <-process.done:
		case <-time.After(stopGracePeriod):
			i.isKilled.Store(true)
			spawn.CloseFiles(i.control, i.report)
		}
	})
	go i.receiveReports(process, tag, text)
	return process, nil
}

// readReport returns the tag 0 at EOF or after an error.
func (i *initProcess) readReport() (tag byte, text string) {
	report, err := i.reportReader.ReadString(0)
	if err != nil || len(report) < 2 {
		return 0, ""
	}
	return report[0], report[1 : len(report)-1]
}

// receiveReports takes the report that followed ReportExecuting.
func (i *initProcess) receiveReports(process *Process, tag byte, text string) {
	if tag == inside.ReportStarted {
		tag, text = i.readReport()
	}
	hasBackgroundJobs := tag == inside.ReportExited
	if hasBackgroundJobs {
		process.exitCode, _ = strconv.Atoi(text)
		close(process.exited)
		tag, text = i.readReport()
	}
	exitCode := killedExitCode
	if tag == inside.ReportFinished {
		exitCode, _ = strconv.Atoi(text)
		if i.hasPIDNamespace {
			// Only init is left. The kernel takes longer to destroy the namespaces than a short command runs.
			defer i.killAndWait()
		} else {
			i.killAndWait()
		}
	} else if diagnostics := i.killAndWait(); tag == inside.ReportMountRemoved {
		process.finalErr = &MountRemovedError{Path: text}
	} else if !i.isKilled.Load() {
		process.finalErr = fmt.Errorf("the command was killed because the sandbox's init process ended: %s", strings.TrimSpace(text+" "+diagnostics))
	}
	close(process.done)
	if !hasBackgroundJobs {
		process.exitCode, process.exitErr = exitCode, process.finalErr
		close(process.exited)
	}
}

func (i *initProcess) killAndWait() (diagnostics string) {
	spawn.CloseFiles(i.control, i.report)
	return i.waitForExit()
}

// describeExit returns the error output in diagnostics, which it closes, or else exitCode.
func describeExit(diagnostics *os.File, exitCode int) string {
	defer spawn.CloseFiles(diagnostics)
	_ = diagnostics.SetReadDeadline(time.Now().Add(stopGracePeriod)) // pipes support deadlines
	if output, _ := io.ReadAll(io.LimitReader(diagnostics, 1024)); len(output) > 0 {
		return strings.TrimSpace(string(output))
	}
	return "exit code " + strconv.Itoa(exitCode)
}
