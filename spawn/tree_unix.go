//go:build unix

package spawn

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"gryphon/spawn/supervisor"
)

// tree is a command that runs under a supervisor: a process that kills the tree
// when parentPipe closes. A process group is insufficient, because the CLIs start each shell in a new session.
type tree struct {
	supervisor *exec.Cmd
	parentPipe *os.File
	pid        int

	commandExitCode func() (int, bool) // see Process
}

func startTree(command Command, stdin, stdout, stderr *os.File) (*tree, error) {
	parentPipeRead, parentPipe, parentPipeErr := os.Pipe()
	report, reportWrite, reportErr := os.Pipe()
	defer CloseFiles(report)
	name := supervisor.Name
	var exitPipe, exitPipeWrite *os.File
	var err error
	if command.KeepsJobs {
		if exitPipe, exitPipeWrite, err = os.Pipe(); err == nil {
			name = supervisor.JobName
		}
	}
	program, args, programErr := selectSupervisorProgram(name)
	child := &exec.Cmd{
		Path: program, Args: slices.Concat(args, []string{command.Dir, command.Path}, command.Args),
		Env:   append([]string{}, command.Env...), // never nil, which would mean ours
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
		ExtraFiles: append([]*os.File{parentPipeRead, reportWrite, exitPipeWrite}, command.ExtraFiles...),
		// Out of reach of the terminal's Ctrl-C, and of a kill of our group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if len(command.ExtraFiles) > 0 {
		child.Env = append(child.Env, supervisor.ExtraFileCountVariable+"="+strconv.Itoa(len(command.ExtraFiles)))
	}
	if err = errors.Join(err, programErr, parentPipeErr, reportErr); err == nil {
		err = child.Start()
	}
	CloseFiles(parentPipeRead, reportWrite, exitPipeWrite)
	if err != nil {
		CloseFiles(parentPipe, exitPipe)
		return nil, err
	}
	started := &tree{supervisor: child, parentPipe: parentPipe}
	pidOrError, _ := io.ReadAll(report) // a failed read gives no pid either
	if started.pid, err = strconv.Atoi(string(pidOrError)); err != nil {
		started.end()
		started.wait()
		CloseFiles(exitPipe)
		return nil, errors.New(strings.TrimSpace(string(pidOrError)))
	}
	if command.KeepsJobs {
		started.commandExitCode = sync.OnceValues(func() (int, bool) {
			defer CloseFiles(exitPipe)
			var exitCode [1]byte
			size, _ := exitPipe.Read(exitCode[:]) // at EOF, wait has the code
			return int(exitCode[0]), size == 1
		})
	}
	return started, nil
}

// end makes wait return soon.
func (t *tree) end() { CloseFiles(t.parentPipe) }

// wait returns the command's exit code once the command and its descendants have exited.
func (t *tree) wait() int {
	_ = t.supervisor.Wait() // the state says all that the error would
	status := t.supervisor.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() && t.pid > 0 {
		// The supervisor was killed, so this process must kill the tree.
		supervisor.SignalAll(append(supervisor.ListDescendants(t.pid), -t.pid), syscall.SIGKILL)
	}
	return supervisor.GetExitCode(status)
}
