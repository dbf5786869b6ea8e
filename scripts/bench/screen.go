package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

const screenTimeout = 30 * time.Second

// screen is a process on a pseudoterminal whose output is read continuously, as by a terminal emulator.
type screen struct {
	cmd      *exec.Cmd
	terminal *os.File
	changed  chan struct{}

	mutex sync.Mutex
	text  []byte // the printable output since the last call of sendKeys
}

func startOnScreen(cmd *exec.Cmd) (*screen, error) {
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 160})
	if err != nil {
		return nil, err
	}
	s := &screen{cmd: cmd, terminal: terminal, changed: make(chan struct{}, 1)}
	go s.readOutput()
	return s, nil
}

// readOutput answers the queries that a program would otherwise wait for until a timeout.
func (s *screen) readOutput() {
	parser := ansi.NewParser()
	parser.SetHandler(ansi.Handler{
		Print: func(character rune) { s.text = append(s.text, string(character)...) },
		HandleCsi: func(command ansi.Cmd, params ansi.Params) {
			if parameter, _, _ := params.Param(0, 0); command == 'c' {
				_, _ = s.terminal.WriteString(ansi.PrimaryDeviceAttributes(62))
			} else if command == 'n' && parameter == 6 {
				_, _ = s.terminal.WriteString(ansi.CursorPositionReport(1, 1))
			}
		},
	})
	for buffer := make([]byte, 64<<10); ; {
		length, err := s.terminal.Read(buffer)
		if err != nil {
			return
		}
		s.mutex.Lock()
		parser.Parse(buffer[:length])
		s.mutex.Unlock()
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

// waitForText waits for a word, since a program may draw a space by moving the cursor.
func (s *screen) waitForText(word string) error {
	timeout := time.After(screenTimeout)
	for searchedLength := 0; ; {
		s.mutex.Lock()
		text := s.text
		s.mutex.Unlock()
		if bytes.Contains(text[max(searchedLength-len(word), 0):], []byte(word)) {
			return nil
		}
		searchedLength = len(text)
		select {
		case <-s.changed:
		case <-timeout:
			return fmt.Errorf("%v did not display %q; its output ends with %q", s.cmd.Args, word, text[max(len(text)-1000, 0):])
		}
	}
}

func (s *screen) sendKeys(keys string) error {
	s.mutex.Lock()
	s.text = nil
	s.mutex.Unlock()
	_, err := s.terminal.WriteString(keys)
	return err
}

// timeResponse returns the time from sending keys until expectedWord is displayed.
func (s *screen) timeResponse(keys, expectedWord string) (time.Duration, error) {
	startTime := time.Now()
	if err := s.sendKeys(keys); err != nil {
		return 0, err
	}
	err := s.waitForText(expectedWord)
	return time.Since(startTime), err
}

// typeLine types line without Enter, and waits until an Enter would no longer count as part of a paste.
func (s *screen) typeLine(line string) error {
	err := s.sendKeys(line)
	time.Sleep(500 * time.Millisecond)
	return err
}

// close also closes the terminal, which sends SIGHUP to the children of a CLI's launcher.
func (s *screen) close() {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have exited
	_ = s.terminal.Close()
	_ = s.cmd.Wait() // only the times matter
}
