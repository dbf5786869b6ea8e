//go:build unix

package ptyproxy

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

// The DEC private modes that displaying a request changes.
const (
	showCursor      = 25
	alternateScreen = 1049
	bracketedPaste  = 2004
)

// modes tracks the private modes and scroll margins that the program has set.
type modes struct {
	*ansi.Parser
	on      map[int]bool
	margins string // the last sequence that set the scroll margins
}

func newModes() *modes {
	m := &modes{Parser: ansi.NewParser(), on: map[int]bool{showCursor: true}}
	m.SetHandler(ansi.Handler{HandleCsi: func(command ansi.Cmd, params ansi.Params) {
		switch final := command.Final(); {
		case command.Prefix() == '?' && (final == 'h' || final == 'l'):
			params.ForEach(0, func(_, mode int, _ bool) { m.on[mode] = final == 'h' })
		case command == 'r':
			top, _, _ := params.Param(0, 0)
			bottom, _, _ := params.Param(1, 0)
			m.margins = ansi.SetTopBottomMargins(top, bottom)
		}
	}})
	return m
}

// formatModes returns the sequence that restores the program's last setting of each mode in numbers.
func (m *modes) formatModes(numbers ...int) (sequence string) {
	for _, number := range numbers {
		sequence += fmt.Sprintf("\x1b[?%d%c", number, map[bool]rune{true: 'h', false: 'l'}[m.on[number]])
	}
	return sequence
}

// leaveAlternateScreen also moves the cursor, so it must not be sent if the program has already left that screen.
const leaveAlternateScreen = "\x1b[<99u\x1b[?1049l"

// resetSequence resets the other modes that a killed program may have left enabled.
const resetSequence = "\x1b[?2026l" + // synchronized output
	"\x1b[<99u\x1b[>4m" + // key encodings
	"\x1b[?1;1000;1002;1003;1004;1006;1007;2004;2031;2048l" + // cursor keys, mouse, focus, paste and reports
	"\x1b7\x1b[r\x1b8\x1b[?7;25h\x1b[0 q\x1b[m" // margins, wrapping, the cursor and colours

// restoreScript restores the terminal if its standard input closes without a line, which happens when this process
// is killed.
const restoreScript = `saved=$(stty -g <&3); echo; read -r done || { stty "$saved" <&3; printf %s "$0" >&4; }`

func (p *Proxy) enterRawMode() (restore func(), err error) {
	shell := exec.Command("/bin/sh", "-c", restoreScript, leaveAlternateScreen+resetSequence)
	shell.Env, shell.ExtraFiles = []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin"}, []*os.File{p.in, p.out}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	parentPipe, parentPipeErr := shell.StdinPipe()
	ready, readyErr := shell.StdoutPipe()
	if err := errors.Join(parentPipeErr, readyErr, shell.Start()); err != nil {
		return nil, fmt.Errorf("cannot start /bin/sh to restore the terminal: %w", err)
	}
	stopShell := func() {
		_, _ = parentPipe.Write([]byte("\n")) // fails only if the shell has exited
		_ = shell.Wait()
	}
	_, _ = ready.Read(make([]byte, 1)) // the shell has saved the terminal settings
	before, err := xterm.MakeRaw(int(p.in.Fd()))
	if err != nil {
		stopShell()
		return nil, fmt.Errorf("cannot put the terminal in raw mode: %w", err)
	}
	return func() {
		p.outputMu.Lock()
		defer p.outputMu.Unlock()
		if p.modes.on[alternateScreen] {
			p.writeString(leaveAlternateScreen)
		}
		p.writeString(resetSequence)
		_ = xterm.Restore(int(p.in.Fd()), before) // fails only if the terminal is closed
		stopShell()
	}, nil
}

func (p *Proxy) writeString(text string) { _, _ = p.out.WriteString(text) } // a closed terminal is reported by SIGHUP
