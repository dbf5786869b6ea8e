//go:build unix

package spawn

import (
	"fmt"
	"os"
	"syscall"

	"github.com/creack/pty"

	"gryphon/spawn/supervisor"
)

// Terminal is a command that runs on a pseudo-terminal of its own. Stdin and
// Stdout are both the terminal's other end, and there is no Stderr.
type Terminal struct {
	*Process
	pid int
}

// StartOnTerminal is Start for a program that draws a screen.
func StartOnTerminal(command Command, columns, rows int) (*Terminal, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot open a pseudo-terminal: %w", err)
	}
	defer CloseFiles(theirs)
	terminal := &Terminal{Process: &Process{Stdin: ours, Stdout: ours, done: make(chan struct{})}}
	terminal.Resize(columns, rows)
	started, err := startTree(command, theirs, theirs, theirs)
	if err != nil {
		CloseFiles(ours)
		return nil, fmt.Errorf("cannot start %s: %w", command.Path, err)
	}
	terminal.pid = started.pid
	terminal.follow(started)
	return terminal, nil
}

// Resize tells the program of a new size.
func (t *Terminal) Resize(columns, rows int) {
	_ = pty.Setsize(t.Stdin, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}) // it may be gone already
}

// Signal reaches the program and the launcher that it may run under.
func (t *Terminal) Signal(signal os.Signal) {
	select {
	case <-t.done: // its id may be another's by now
	default:
		supervisor.SignalAll([]int{-t.pid}, signal.(syscall.Signal))
	}
}
