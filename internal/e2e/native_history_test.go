//go:build unix

package e2e

import (
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func TestNativeClaudeCodeRecordsAQueuedPrompt(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		native := env.startNativeUntilReady("--mode", "yolo")
		env.enqueueToolCalls(fakemodel.NewShellCall("touch started; until [ -e released ]; do sleep 0.1; done"))
		native.pastePrompt("Slowly")
		testenv.WaitUntil(t, "the command to start", func() bool { return env.hasFile("started") })
		native.pastePrompt("Meanwhile")
		native.waitForText("queued")
		env.writeFiles(env.Vault, files{"released": ""})
		testenv.WaitUntil(t, "the queued prompt in the history", func() bool {
			history, _ := env.prepareBrokerCommand("history", "show").Output() // a failure is retried
			return strings.Contains(string(history), "Meanwhile")
		})
	})
}
