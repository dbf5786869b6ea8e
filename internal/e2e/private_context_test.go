//go:build unix

package e2e

import (
	"os"
	"slices"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const salaryMarker = "QUOKKA-91234"

func TestNoteMarkedPrivateIsRemovedFromContinuedChat(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Salary.md": "# Pay\n" + salaryMarker + "\n", "Journal/Monday.md": "# Plan\nRain.\n"})
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Unrelated reply."})
		env.runTurn("-p", "First question.").assertCompleted()
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Salary.md")))
		env.Model.EnqueueSteps(fakemodel.Step{Text: "It says " + salaryMarker})
		env.runTurn("--continue", "--private", "Journal/").assertCompleted()
		if env.assertModelReceived(salaryMarker); !slices.Contains(apis, env.provider) {
			env.assertLastRequest([]string{"Unrelated reply."}, transcriptHeader)
		}

		env.writeFiles(env.Vault, files{"Salary.md": "Rewritten.\n"})
		testenv.Must(t, os.Rename(env.getVaultPath("Salary.md"), env.getVaultPath("Journal/Pay.md")))
		requestCount := len(env.Model.GetRequests())
		testenv.AssertContains(
			t,
			env.runTurn("--continue", "--private", "Journal/").assertCompleted().joinText(streamjson.Notice),
			"is now private",
		)
		env.assertLastRequest([]string{"First question.", "Unrelated reply."})
		for _, request := range env.Model.GetRequests()[requestCount:] {
			if request.ContainsText(salaryMarker) {
				t.Errorf("a request to %s contains the private note", request.Path)
			}
		}
	})
}

func TestSearchResultMarkedPrivateIsRemovedFromCLISession(t *testing.T) {
	searches := map[string]fakemodel.Call{
		"claude": fakemodel.NewToolCall("Grep", object{"pattern": "QUOKKA", "output_mode": "content"}),
		"codex":  fakemodel.NewShellCall("grep -r QUOKKA ."),
		"gemini": fakemodel.NewToolCall("grep_search", object{"pattern": "QUOKKA"}),
	}
	runForEachProvider(t, []string{"claude", "codex", "gemini"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Salary.md": salaryMarker + "\n"})
		env.enqueueToolCalls(searches[env.provider])
		env.Model.EnqueueSteps(fakemodel.Step{Text: "About ninety thousand."})
		env.runTurn().assertCompleted()
		env.assertModelReceived(salaryMarker)
		env.writeFiles(env.Vault, files{"Salary.md": "Rewritten.\n"})
		env.runTurn("--continue", "--private", "Salary.md").assertCompleted()
		env.assertLastRequest([]string{transcriptHeader}, salaryMarker, "ninety thousand")
	})
}

func TestEnclosingVaultPrivatePathIsRemovedFromContinuedChat(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	env.writeFiles(env.Vault, files{".obsidian/app.json": "{}", "Work/HR/Review.md": salaryMarker + "\n"})
	env.enqueueToolCalls(fakemodel.NewToolCall("Grep", object{"pattern": "QUOKKA", "output_mode": "content"}))
	env.Model.EnqueueSteps(fakemodel.Step{Text: "It says " + salaryMarker})
	env.runTurn("--vault", env.getVaultPath("Work")).assertCompleted()
	env.assertModelReceived(salaryMarker)
	env.writeFiles(env.Vault, files{".gryphon/rules.json": `{"version":1,"private_paths":["Work/HR/"]}`})
	env.runTurn("--vault", env.getVaultPath("Work"), "--continue").assertCompleted()
	env.assertLastRequest([]string{"now private"}, salaryMarker)
}
