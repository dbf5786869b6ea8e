//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/hooks"
	"gryphon/internal/testenv"
	"gryphon/rules"
)

type shellGateCase struct {
	hookScript     string // empty for a missing hook
	expectedOutput string
	isBlocked      bool
}

const shellGateInput = `{"decision":"deny","reason":"Größe 图"}`

// testShellGate runs each case under bash and pwsh. powerShellSuffix is what the CLI appends to the command.
func testShellGate(
	t *testing.T,
	buildCommand func(hooks.Hook, rules.Shell) string,
	powerShellSuffix string,
	cases map[string]shellGateCase,
) {
	pwsh, err := testenv.FindPowerShell("../..")
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range cases {
		for _, shell := range []rules.Shell{rules.Bash, rules.PowerShell} {
			t.Run(name+"/"+string(shell), func(t *testing.T) {
				t.Parallel()
				home := t.TempDir()
				directory := filepath.Join(home, "a 'b' ‘c’ ‚d‛ $HOME `e` [f]")
				if test.hookScript != "" {
					if err := testenv.WriteFiles(directory, map[string]string{"hook": "#!/bin/sh\n" + test.hookScript}); err != nil {
						t.Fatal(err)
					}
				}
				hook := hooks.Hook{
					Program:   filepath.Join(directory, "hook"),
					TokenFile: filepath.Join(directory, "ticket"),
					Timeout:   time.Minute,
				}
				cmd := exec.Command("bash", "-c", buildCommand(hook, shell))
				if shell == rules.PowerShell {
					cmd = exec.Command(pwsh, "-NoProfile", "-NonInteractive", "-Command", buildCommand(hook, shell)+powerShellSuffix)
				}
				var stdout, stderr strings.Builder
				cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = testenv.BuildPowerShellEnvironment(
					home,
				), strings.NewReader(
					shellGateInput,
				), &stdout, &stderr
				runErr := cmd.Run()
				expectedExitCode := 0
				if test.isBlocked {
					expectedExitCode = 2
				}
				if cmd.ProcessState.ExitCode() != expectedExitCode || strings.TrimSpace(stdout.String()) != test.expectedOutput {
					t.Errorf("got stdout %q, stderr %q (%v); expected stdout %q and exit code %d",
						&stdout, &stderr, runErr, test.expectedOutput, expectedExitCode)
				}
			})
		}
	}
}

func TestGeminiGateBlocksUnlessTheHookPrintsADecision(t *testing.T) {
	const allow = `{"decision":"allow"}`
	testShellGate(
		t,
		hooks.BuildGeminiGateCommand,
		"; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }",
		map[string]shellGateCase{
			"allow":          {hookScript: `printf %s '` + allow + `'`, expectedOutput: allow},
			"deny via stdin": {hookScript: "cat", expectedOutput: shellGateInput},
			// Gemini takes two JSON lines for plain text, which allows the call.
			"two decisions":  {hookScript: `cat; echo; echo '` + allow + `'`, expectedOutput: shellGateInput},
			"no output":      {hookScript: "exit 0", isBlocked: true},
			"silent crash":   {hookScript: "exit 1", isBlocked: true},
			"invalid output": {hookScript: "echo a; echo b", isBlocked: true},
			"missing hook":   {isBlocked: true},
		},
	)
}

func TestCodexGateBlocksUnlessTheHookAllows(t *testing.T) {
	annotation := string(hooks.Annotate(hooks.Request{Name: "PreToolUse"}, "Größe").Stdout)
	testShellGate(t, hooks.BuildCodexGateCommand, "", map[string]shellGateCase{
		"allow":                     {hookScript: "printf {}"},
		"annotation":                {hookScript: `printf %s '` + annotation + `'`, expectedOutput: annotation},
		"annotation and other text": {hookScript: `echo '` + annotation + `'; echo b`, isBlocked: true},
		"allow and failure":         {hookScript: "printf {}; exit 1", isBlocked: true},
		"denial":                    {hookScript: "echo denied >&2; exit 2", isBlocked: true},
		"no output":                 {hookScript: "exit 0", isBlocked: true},
		"missing hook":              {isBlocked: true},
	})
}
