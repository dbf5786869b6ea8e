//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"

	"gryphon/internal/testenv"
)

// screen is a broker process on a pseudo-terminal, with its accumulated output.
type screen struct {
	env    *testEnv
	cmd    *exec.Cmd
	pty    *os.File
	exited chan struct{}

	mu         sync.Mutex
	output     string
	readOffset int
}

func (env *testEnv) startOnDumbTerminal(args ...string) *screen {
	cmd := env.prepareRunCommand(args...)
	cmd.Env = append(slices.Clip(cmd.Env), "TERM=dumb") // selects the plain chat
	return env.startOnTerminal(cmd, 200, 50)
}

func (env *testEnv) startOnTerminal(cmd *exec.Cmd, columns, rows uint16) *screen {
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	terminal, err := pty.StartWithAttrs(cmd, &pty.Winsize{Rows: rows, Cols: columns}, cmd.SysProcAttr)
	testenv.Must(env.t, err)
	return env.attachScreen(cmd, terminal)
}

func (env *testEnv) attachScreen(cmd *exec.Cmd, terminal *os.File) *screen {
	s := &screen{env: env, cmd: cmd, pty: terminal, exited: make(chan struct{})}
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := s.pty.Read(buffer)
			s.mu.Lock()
			s.output += strings.ReplaceAll(string(buffer[:n]), "\r", "")
			s.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	env.t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		<-s.exited
		_ = s.pty.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		if env.t.Failed() {
			env.t.Logf("the screen:\n%s", s.output)
		}
	})
	return s
}

// startPlainChat starts the plain chat and waits for its prompt.
func (env *testEnv) startPlainChat(args ...string) *screen {
	s := env.startOnDumbTerminal(args...)
	s.waitForPrompt()
	return s
}

// waitForText consumes and returns the output up to and including the next occurrence of text.
func (s *screen) waitForText(text string) (shown string) {
	s.env.t.Helper()
	testenv.WaitUntil(s.env.t, text, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		before, _, found := strings.Cut(s.output[s.readOffset:], text)
		if found {
			shown = before + text
			s.readOffset += len(shown)
		}
		return found
	})
	return shown
}

func (s *screen) waitForPrompt() string { s.env.t.Helper(); return s.waitForText("\n> ") }
func (s *screen) waitForApproval() string {
	s.env.t.Helper()
	return s.waitForText("Allow? [") + s.waitForText("] ")
}

func (s *screen) sendKeys(keys string) {
	_, err := s.pty.WriteString(keys)
	testenv.Must(s.env.t, err)
}

func (s *screen) sendLine(line string) { s.sendKeys(line + "\n") }

func (s *screen) waitForExit() int {
	s.env.t.Helper()
	testenv.WaitUntil(s.env.t, "the broker to exit", s.hasExited)
	return s.cmd.ProcessState.ExitCode()
}

func (s *screen) hasExited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

const (
	// answerDelay is a pause in typing after which the broker has parsed the keys sent to an approval request.
	// It exceeds the second for which rejected keys delay the next answer. Such keys produce no output to wait for.
	answerDelay = 2 * time.Second
	// absenceWindow is how long a test watches for an effect that must not occur.
	absenceWindow = time.Second
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
)

// startRichChat starts the rich chat on an 80x24 terminal that does not respond to terminal queries.
func (env *testEnv) startRichChat(args ...string) *screen {
	s := env.startOnTerminal(env.prepareRunCommand(args...), 80, 24)
	s.waitForText("Ctrl-D to leave")
	return s
}

func (s *screen) waitForChoices() string { s.env.t.Helper(); return s.waitForText("Allow?") }

func (s *screen) getOutput() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output
}

// submitLine sends line and returns the output up to the next prompt.
func (s *screen) submitLine(line string) string {
	s.env.t.Helper()
	s.sendLine(line)
	return s.waitForPrompt()
}
