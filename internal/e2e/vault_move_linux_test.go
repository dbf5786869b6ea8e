package e2e

import (
	"os"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestCommandDuringVaultMoveIsUndoneAtTheNewPath(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"job.sh": "rm Archive/Old.md; echo new > Plan.md; touch Started.md; until test -e Moved.md; do sleep 0.02; done\n"})
		env.enqueueCommands("sh job.sh")
		broker := env.prepareRunCommand("--mode", "auto", "-p", "Go ahead.")
		testenv.Must(t, broker.Start())
		testenv.WaitUntil(t, "the script's changes", func() bool { return env.hasFile("Started.md") })
		oldPath := env.Vault
		env.Vault += " renamed"
		testenv.Must(t, os.Rename(oldPath, env.Vault))
		env.writeFiles(oldPath, files{"Other.md": "A note of another vault.\n"})
		env.writeFiles(env.Vault, files{"Moved.md": ""})
		_ = broker.Wait()
		testenv.AssertEqual(t, "exit code", broker.ProcessState.ExitCode(), 1)
		testenv.AssertEqual(t, "entries at the former path", listEntryNames(t, oldPath), []string{"Other.md"})

		env.Model.ResetScript("")
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Hello."})
		testenv.AssertContains(t, env.runTurn("--continue").assertCompleted().joinText(streamjson.Notice), `"Archive/Old.md" (deleted)`)
		env.getBrokerOutput("undo", "--yes")
		env.assertFileContent("Plan.md", planText)
		env.assertFileContent("Archive/Old.md", archivedText)
	})
}
