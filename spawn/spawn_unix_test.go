//go:build unix

package spawn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin", "WORD=hello"}}
}

func TestOutputAndExitCode(t *testing.T) {
	command := shell(`cat; echo " $WORD $HOME$PWD"; echo oops >&2; exit 7`)
	command.Dir, command.MergeStderr = "/", true
	if output, code, err := Output(t.Context(), command, "input"); output != "input hello /\noops\n" || code != 7 || err != nil {
		t.Errorf("got %q, %d, %v", output, code, err)
	}
}

func TestStartFailureNamesTheProgram(t *testing.T) {
	if _, err := Start(Command{Path: "/no/such/program"}); err == nil || !strings.Contains(err.Error(), "/no/such/program: no such file") {
		t.Errorf("got %v", err)
	}
}

func TestOutputStopsACommandThatHangs(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := Output(ctx, shell("sleep 600"), ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestTreeEndsWithItsRoot(t *testing.T) {
	for name, end := range map[string]func(*Process){
		"exit": func(p *Process) { _ = p.Stdin.Close() },
		"stop": (*Process).Stop,
	} {
		t.Run(name, func(t *testing.T) {
			process, err := Start(shell(`trap '' TERM; perl -MPOSIX -e '$|=1; fork and sleep 1 and exit; setsid; print "$$\n"; sleep 600'; read line`))
			if err != nil {
				t.Fatal(err)
			}
			defer process.Close()
			var detached int
			if _, err := fmt.Fscan(process.Stdout, &detached); err != nil {
				t.Fatal(err)
			}
			end(process)
			process.Wait()
			if _, err := io.ReadAll(process.Stdout); err != nil || !errors.Is(syscall.Kill(detached, 0), syscall.ESRCH) {
				t.Errorf("process %d lives on (%v)", detached, err)
			}
		})
	}
}

func TestEnvironmentDropsKeysAndOurOwnVariables(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "GEMINI_API_KEY", "GRYPHON_HOME", "HTTPS_PROXY"} {
		t.Setenv(name, "x")
	}
	env := With(Environment("GEMINI_API_KEY"), "HTTPS_PROXY=y")
	for entry, expected := range map[string]bool{"OPENAI_API_KEY=x": false, "GRYPHON_HOME=x": false, "GEMINI_API_KEY=x": true, "HTTPS_PROXY=x": false, "HTTPS_PROXY=y": true} {
		if slices.Contains(env, entry) != expected {
			t.Errorf("%s: expected %t", entry, expected)
		}
	}
}
