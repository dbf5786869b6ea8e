package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() { subjects["hook"] = benchHook }

// benchHook times the built hook against a real broker in mid-turn, so that a
// call includes the verdict, its event and its audit record.
func benchHook(scratch string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	empty, err := buildEmptyProgram(scratch)
	if err != nil {
		return nil, err
	}
	ticket, stop, err := holdTurnOpen(env)
	if err != nil {
		return nil, err
	}
	defer stop()

	var rows []row
	const before = "PreToolUse"
	hook, calls := filepath.Join(env.Bin, "gryphon-hook"), 0
	for _, input := range []struct{ name, command, verdict string }{
		{"routine", `grep -rn "meet at noon" Daily | sort | head -20`, `"allow"`},
		{"protected", "git reset --hard HEAD~1", `"deny"`},
		{"20 KB heredoc", "cat > Note.md <<'EOF'\n" + strings.Repeat("A line of a long note, with [[a link]].\n", 500) + "EOF", `"allow"`},
	} {
		run := func(event, expected, program string, args ...string) func() error {
			return func() error {
				if event == before {
					calls++
				}
				payload, _ := json.Marshal(map[string]any{ // strings always encode
					"hook_event_name": event, "session_id": "bench", "cwd": env.Vault, "tool_use_id": fmt.Sprint("call", calls),
					"tool_name": "Bash", "tool_input": map[string]string{"command": input.command},
				})
				cmd := env.NewCommand(program, args...)
				cmd.Stdin = bytes.NewReader(payload)
				output, err := cmd.Output()
				if err != nil || !strings.Contains(string(output), expected) {
					return errors.Join(fmt.Errorf("%s printed %q, expected %s", program, output, expected), err)
				}
				return nil
			}
		}
		// Node empties the processor's caches, so it runs before each of the other two.
		peer := run(before, "", filepath.Join(env.Path, "cc-safety-net"), "hook", "--claude-code")
		times, err := interleave(101,
			peer, run(before, "", empty), peer,
			run(before, input.verdict, hook, ticket),
			run("PostToolUse", "", hook, ticket)) // ends the call, and is not counted
		if err != nil {
			return nil, err
		}
		what := "hook call, " + input.name
		rows = append(rows, row{what, times[3], "empty Go program", times[1], 2}, row{what, times[3], "cc-safety-net", times[0], 1.0 / 20})
	}
	return rows, nil
}

func newTestEnv(scratch string) (*testenv.Environment, error) {
	programs, err := testenv.FindPrograms(".")
	if err != nil {
		return nil, err
	}
	return testenv.NewEnvironment(programs, scratch, "vault")
}

func buildEmptyProgram(scratch string) (string, error) {
	dir := filepath.Join(scratch, "empty")
	if err := testenv.WriteFiles(dir, map[string]string{"go.mod": "module empty\n", "main.go": "package main\n\nfunc main() {}\n"}); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-ldflags=-s -w")
	build.Dir, build.Env, build.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return filepath.Join(dir, "empty"), build.Run()
}

// holdTurnOpen starts a turn of Claude Code that waits on a slow model, and
// returns the ticket of its hook.
func holdTurnOpen(env *testenv.Environment) (ticket string, stop func(), err error) {
	env.Model.EnqueueSteps(fakemodel.Step{Text: strings.Repeat("wait ", 100), Delay: 20 * time.Second})
	broker := env.NewBrokerCommand("run", "--cli", "claude", "--mode", "yolo", "-p", "Wait.")
	if err := broker.Start(); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = broker.Process.Signal(os.Interrupt)
		_ = broker.Wait() // an interrupted turn exits 1
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		tickets, _ := filepath.Glob(filepath.Join(env.Root, "tmp", "gryphon-*", fmt.Sprintf("gryphon-%d-*", broker.Process.Pid), "ticket"))
		for _, request := range env.Model.GetRequests() {
			if request.Main && len(tickets) == 1 {
				return tickets[0], stop, nil
			}
		}
	}
	stop()
	return "", nil, errors.New("the turn did not start")
}
