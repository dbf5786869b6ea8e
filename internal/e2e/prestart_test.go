//go:build unix

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func (env *testEnv) isClaudeRunning() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(env.listProcesses())), func(command string) bool {
		return strings.Contains(command, "--permission-mode")
	})
}

func TestKeystrokePrestartsIdleStoppedCLI(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		env.setConfig("idle_timeout", "2s")
		s := env.startRichChat()
		testenv.WaitUntil(t, "the CLI to start", env.isClaudeRunning)
		testenv.WaitUntil(t, "the idle CLI to stop", func() bool { return len(env.listProcesses()) == 1 })
		s.sendKeys("H")
		testenv.WaitUntil(t, "the CLI to restart", env.isClaudeRunning)
		if len(env.getMainRequests()) > 0 {
			t.Error("the model received a request before Enter")
		}
	})
}

func TestACPSessionPrestartsCLI(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		editor, err := startACP(env.prepareBrokerCommand("acp", "--cli", "claude"))
		testenv.Must(t, err)
		_, err = editor.callMethod("initialize", object{"protocolVersion": 1}, nil) // without the plugin's extensions
		testenv.Must(t, err)
		testenv.Must(t, editor.openSession(""))
		testenv.WaitUntil(t, "the CLI to start", env.isClaudeRunning)
		testenv.Must(t, editor.close())
		env.assertNoProcesses()
	})
}
