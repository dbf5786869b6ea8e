package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
)

// Launcher starts sandboxes with a mechanism that has passed the self-test. It is safe for concurrent use.
type Launcher struct {
	Mechanism  string // namespaces, bubblewrap or seatbelt
	UsesMounts bool   // the profile is enforced by mounts, not by path patterns

	program        string // gryphon-sandbox
	wrapperProgram string // bwrap or sandbox-exec
	spare          spareSlot
}

// The values of Launcher.Mechanism.
const (
	mechanismNamespaces = "namespaces"
	mechanismBubblewrap = "bubblewrap"
	mechanismSeatbelt   = "seatbelt"
)

// Open returns a Launcher for the first mechanism that passes the self-test, or an *UnavailableError.
func Open(ctx context.Context, config Config) (*Launcher, error) {
	return selectLauncher(ctx, config, listLaunchers(config.Program))
}

// Start runs command in a new sandbox. After an error, the command has not run.
func (l *Launcher) Start(command Command, profile Profile) (*Process, error) {
	err := validateRequest(command, profile)
	var process *Process
	if err == nil {
		process, err = l.startProcess(command, profile)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	return process, nil
}

func validateRequest(command Command, profile Profile) error {
	if command.Stdout == nil || command.Stderr == nil {
		return errors.New("the command's Stdout or Stderr is nil")
	}
	paths := append([]string{command.Path, command.Dir}, profile.Sockets...)
	paths = append(paths, profile.ProtectedNameRoots...)
	for _, rule := range profile.Paths {
		if paths = append(paths, rule.Path); rule.Source != "" {
			paths = append(paths, rule.Source)
		}
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("path %q is not absolute", path)
		}
	}
	return nil
}

// MountRemovedError says that the sandbox was killed, because a process outside it replaced, moved or deleted a Hidden
// or ReadOnly path. The command may have accessed the new file before it was killed.
type MountRemovedError struct{ Path string }

func (e *MountRemovedError) Error() string {
	return fmt.Sprintf("the command was killed because another program replaced, moved or deleted %s, which the sandbox protects", e.Path)
}

// Process is a running sandbox. It ends with the broker, even if that is killed.
type Process struct {
	exited, done chan struct{}
	exitCode     int   // set before exited is closed
	exitErr      error // set before exited is closed
	finalErr     error // set before done is closed
	requestStop  func()
	stopOnce     sync.Once
}

func newProcess(requestStop func()) *Process {
	return &Process{exited: make(chan struct{}), done: make(chan struct{}), requestStop: requestStop}
}

// Wait returns when the command itself has exited; its background jobs may still run. The exit code is 128 plus the
// signal after a kill. The error is set if the sandbox ended the command, for instance a *MountRemovedError.
func (p *Process) Wait() (exitCode int, err error) {
	<-p.exited
	return p.exitCode, p.exitErr
}

// Done is closed when every process in the sandbox has exited. If the command leaves no background job, it is
// closed before Wait returns.
func (p *Process) Done() <-chan struct{} { return p.done }

// WaitForJobs waits for Done. The error is set if the sandbox ended the command or its background jobs.
func (p *Process) WaitForJobs() error {
	<-p.done
	return p.finalErr
}

// Stop sends SIGTERM to every process in the sandbox and SIGKILL a second later, and waits for Done.
func (p *Process) Stop() {
	p.stopOnce.Do(p.requestStop)
	<-p.done
}
