//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

const originalPluginData = ".obsidian/plugins/gryphon/data.json"

func TestImportReadsClaudeCodeTranscript(t *testing.T) {
	const session = "0a1b2c3d-0000-4000-8000-00000000abcd"
	t.Parallel()
	vaults := map[string]string{"odd": "My notes.2 帳😀 Cafe\u0301", "long": strings.Repeat("far away ", 25) + "notes"}
	for name, vault := range vaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, "claude", vault)
			env.Model.EnqueueSteps(
				fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewReadCall(env.getVaultPath("Plan.md"))}},
				fakemodel.Step{Text: "In May."},
			)
			env.runCommand(env.NewCommand(env.Path+"/claude", "--session-id", session, "-p", "When do I sow?"))
			env.writeFiles(env.Vault, files{originalPluginData: `{"lastSessionId":"` + session + `"}`})
			testenv.AssertContains(t, requireSuccess(t, env.prepareBrokerCommand("import")), "Copy 2 messages")
			testenv.AssertContains(t, requireSuccess(t, env.prepareBrokerCommand("history", "show")), "When do I sow?", "In May.")
		})
	}
}

func TestImportedKeyIsUsedAndNeverReachesModel(t *testing.T) {
	const key = "sk-pretend-imported-0123456789"
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.Env = slices.DeleteFunc(
			env.Env,
			func(variable string) bool { return strings.HasPrefix(variable, "ANTHROPIC_API_KEY=") },
		)
		env.writeFiles(env.Vault, files{originalPluginData: `{"anthropicApiKey":"` + key + `"}`})
		requireSuccess(t, env.prepareBrokerCommand("import"))
		env.enqueueToolCalls(
			fakemodel.NewShellCall("env > env.txt"),
			fakemodel.NewReadCall(env.getVaultPath(originalPluginData)),
		)
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "deny by nobody")
		if got := env.getMainRequests()[0].Header.Get("Authorization"); got != "Bearer "+key {
			t.Errorf("Authorization = %q, expected the imported key", got)
		}
		env.assertModelNeverReceived(key)
		// The undo store is excluded: it has a copy of the whole vault, and reading it is protected.
		filesWithKey := requireSuccess(
			t,
			env.NewCommand("grep", "-rl", "--exclude-dir=undo", key, env.Vault, env.Home+"/gryphon/state"),
		)
		if filesWithKey != env.getVaultPath(originalPluginData)+"\n" {
			t.Errorf("files with the key = %q, expected only the original plugin's data", filesWithKey)
		}
	})
}
