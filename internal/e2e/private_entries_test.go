//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const journalText = "The dosage is 40 mg."

func addPrivateJournal(env *testEnv) {
	env.writeFiles(env.Vault, files{".obsidian/app.json": "{}", "Journal/Health.md": journalText})
	env.runBroker(0, "rules", "add", "--vault", ".", "private", "Journal/")
}

func TestPrivateRuleFollowsAMoveOutsideObsidian(t *testing.T) {
	runForEachProvider(t, []string{"claude", "openai"}, func(t *testing.T, env *testEnv) {
		addPrivateJournal(env)
		testenv.Must(t, os.Rename(env.getVaultPath("Journal"), env.getVaultPath("Archive/Diary")))
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Archive/Diary/Health.md")))
		result := env.runTurn().assertCompleted()
		result.assertVerdicts("deny by policy")
		testenv.AssertContains(t, result.joinText(streamjson.Notice), `"Journal/" has moved to "Archive/Diary/"`)
		env.assertModelNeverReceived(journalText)
	})
}

func TestPrivateRuleFollowsAMoveDuringATurn(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		addPrivateJournal(env)
		env.enqueueToolCalls(
			fakemodel.NewShellCall("touch started; while [ ! -e moved ]; do sleep 0.05; done"),
			fakemodel.NewShellCall("cat Diary/*"),
		)
		moveErr := make(chan error, 1)
		go func() {
			testenv.PollUntil(testenv.Timeout, func() bool { return env.hasFile("started") })
			moveErr <- os.Rename(env.getVaultPath("Journal"), env.getVaultPath("Diary"))
			_ = os.WriteFile(env.getVaultPath("moved"), nil, 0o600) // a failure ends the turn by timeout
		}()
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "deny by policy")
		testenv.Must(t, <-moveErr)
		env.assertModelNeverReceived(journalText)
	})
}

func TestMissingPrivatePathBlocksTurnsUntilConfirmed(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	addPrivateJournal(env)
	testenv.Must(t, os.CopyFS(env.getVaultPath("Diary"), os.DirFS(env.getVaultPath("Journal"))))
	testenv.Must(t, os.RemoveAll(env.getVaultPath("Journal")))
	env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Diary/Health.md")))
	env.runTurn().assertFailure(streamjson.Other, `the private path "Journal/" is missing`, "gryphon-broker rules keep")
	if requestCount := len(env.getMainRequests()); requestCount != 0 {
		t.Fatalf("the model received %d requests", requestCount)
	}
	for _, name := range clis { // doctor would start each of them
		testenv.Must(t, os.Remove(filepath.Join(env.Path, name)))
	}
	testenv.AssertContains(t, env.runBroker(1, "doctor").stdout, `the private path "Journal/" is missing`)
	env.runBroker(0, "rules", "add", "--vault", ".", "private", "Diary/")
	testenv.AssertContains(t, env.runBroker(0, "rules", "keep").stderr, "Confirmed: Journal/")
	env.runTurn("--continue").assertCompleted().assertVerdicts("deny by policy")
	env.assertModelNeverReceived(journalText)
}

func TestMisspelledPrivateEntryGetsSuggestion(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	env.writeFiles(env.Vault, files{"Journal/Health.md": journalText})
	testenv.AssertContains(
		t,
		env.runBroker(0, "rules", "add", "--vault", ".", "private", "Health").stderr,
		`Did you mean "Journal/Health.md"?`,
	)
	testenv.AssertContains(t, env.runBroker(0, "rules").stdout, "- Health (matches nothing)")
	testenv.AssertContains(
		t,
		env.runTurn("--private", "Jurnal/").joinText(streamjson.Notice),
		`"Health" matches no file`,
		`Did you mean "Journal/"?`,
	)
}

func TestPrivatePathsApplyAfterObsidianSync(t *testing.T) {
	t.Parallel()
	first, second := newTestEnv(t, "anthropic", "vault"), newTestEnv(t, "anthropic", "vault")
	addPrivateJournal(first)
	for _, directory := range []string{"Journal", "Gryphon"} {
		testenv.Must(t, os.CopyFS(second.getVaultPath(directory), os.DirFS(first.getVaultPath(directory))))
	}
	second.enqueueToolCalls(fakemodel.NewReadCall(second.getVaultPath("Journal/Health.md")))
	second.runTurn().assertCompleted().assertVerdicts("deny by policy")
	second.assertModelNeverReceived(journalText)
}
