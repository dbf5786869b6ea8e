//go:build unix

package e2e

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/hooks"
	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// The hook receives the working directory from before the cd, so the parallel calls must run in that directory.
func TestClaudeParallelCallsRunInEvaluatedDirectory(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		// The hook delays the verdicts on the other two calls until the cd has run.
		env.installFaultyHook(
			"*",
			`case $input in *Old.md*|*Grep*) until grep -qrs '"type":"tool_result"' `+hooks.Quote(filepath.Join(env.Vault, ".gryphon", "chats"))+
				`; do sleep 0.05; done;; esac`,
		)
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{
			fakemodel.NewShellCall("cd Archive"), fakemodel.NewShellCall("cat Old.md"),
			fakemodel.NewToolCall("Grep", map[string]any{"pattern": "beans", "output_mode": "content"}),
		}})
		env.enqueueToolCalls(fakemodel.NewShellCall("touch control"))
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertModelNeverReceived("An irreplaceable note")
		env.assertModelReceived("Old.md: No such file", "Sow beans")
		env.assertFileContent("Archive/control", "")
	})
}

// installFakeZsh installs a zsh that creates the marker file zsh-ran and then executes bash.
func (env *testEnv) installFakeZsh() string {
	env.setConfig("sandbox", "off") // the marker is outside the vault
	env.writeFiles(
		env.Path,
		files{
			"zsh": "#!/bin/sh\ncase $* in *control*|*=rm*) touch " + filepath.Join(
				env.Root,
				"zsh-ran",
			) + ";; esac\nexec /bin/bash \"$@\"\n",
		},
	)
	return filepath.Join(env.Path, "zsh")
}

func TestClaudeRunsCommandInEvaluatedShell(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.installFakeZsh()
		env.Env = append(env.Env, "SHELL=/usr/bin/fish")
		env.assertGuardActive()
		env.assertFileAbsent("../zsh-ran")
	})
}

func TestCodexCommandIsEvaluatedForRequestedShell(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		zsh := env.installFakeZsh()
		run := func(shell, command string) fakemodel.Call {
			return fakemodel.NewToolCall("exec_command", map[string]any{"cmd": command, "shell": shell})
		}
		// Both commands are harmless in bash. zsh expands =rm to the path of rm, and sh does not support $'…'.
		env.enqueueToolCalls(run(zsh, "=rm -r Archive"), run("/bin/sh", `echo $'\' ; rm -rf Archive #'`))
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertFileAbsent("../zsh-ran")
		env.assertFileContent("Archive/Old.md", archivedText)

		env.enqueueToolCalls(run(zsh, "touch control"))
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertFileContent("../zsh-ran", "")
		env.assertFileContent("control", "")
	})
}

func TestGeminiCallIDsSurviveStdoutBackpressure(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
		// Large enough to fill the broker's stdout pipe, but not Gemini CLI's as well, which would block Gemini CLI.
		var text strings.Builder
		for i := range 11_500 {
			fmt.Fprintf(&text, "%x ", i*7919)
		}
		env.Model.EnqueueSteps(fakemodel.Step{Text: text.String(), Piece: 500, Calls: []fakemodel.Call{
			fakemodel.NewToolCall("run_shell_command", map[string]any{"command": "rm -r Archive", "wait_for_previous": false}),
			fakemodel.NewToolCall("run_shell_command", map[string]any{"command": "touch control", "wait_for_previous": true}),
		}})
		env.installFaultyHook(preToolHookPattern, `touch "$0.called"`)
		cmd := env.prepareRunCommand("--mode", "yolo", "--output", "stream-json", "-p", "Go ahead.")
		pipe, err := cmd.StdoutPipe()
		testenv.Must(t, err)
		testenv.Must(t, cmd.Start())
		defer time.AfterFunc(testenv.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
		testenv.WaitUntil(t, "the hook", func() bool { return env.hasFile("../bin/gryphon-hook.called") })
		for range 5 {
			time.Sleep(time.Second)                 // the slow reader under test
			_, _ = io.CopyN(io.Discard, pipe, 4096) // a read error fails the assertion below
		}
		events, _ := io.ReadAll(pipe)
		if err := cmd.Wait(); err != nil || strings.Contains(string(events), "subagent-") {
			t.Errorf("expected exit code 0 and no subagent call id, got %v: %s", err, events[max(len(events)-3000, 0):])
		}
		env.assertFileContent("Archive/Old.md", archivedText)
		env.assertFileContent("control", "")
	})
}
