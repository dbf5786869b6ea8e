package e2e

import (
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// The free space suffices for the history entry of the edit, but not for the edited note as well.
func TestFullDiskDoesNotTruncateNote(t *testing.T) {
	if !enterMountNamespace(t) {
		return
	}
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		vault := mountDisk(t, env.Vault)
		note := planText + strings.Repeat("Words that only this note has.\n", 500)
		env.writeFiles(env.Vault, files{"Plan.md": note})
		edit := func() runResult {
			env.enqueueToolCalls(
				fakemodel.NewReadCall(env.getVaultPath("Plan.md")),
				fakemodel.NewEditCall(env.getVaultPath("Plan.md"), "# Plan\n", strings.Repeat("A long new beginning.\n", 2000)),
			)
			return env.runTurn("--mode", "yolo").assertCompleted()
		}
		restoreDisk := vault.limitFreePages(22)
		verdicts := edit().filterEvents(streamjson.Verdict)
		if env.readFile("Plan.md") != note {
			t.Fatalf("note size = %d bytes, expected the unchanged %d", len(env.readFile("Plan.md")), len(note))
		}
		testenv.AssertContains(t, verdicts[len(verdicts)-1].Reason, "no space left on device", "free some space")
		restoreDisk()
		edit().assertVerdicts("allow", "allow")
	})
}
