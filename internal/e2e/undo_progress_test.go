//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// blockNextUndo replaces the undo store's tree with a named pipe, so that an undo waits before its first step.
func (env *testEnv) blockNextUndo() (unblockUndo func()) {
	trees, err := filepath.Glob(filepath.Join(env.Root, "*/*/state/vaults/*/undo/tree"))
	if err != nil || len(trees) != 1 {
		env.t.Fatalf("tree files = %q (%v), expected 1", trees, err)
	}
	testenv.Must(env.t, os.Remove(trees[0]))
	testenv.Must(env.t, syscall.Mkfifo(trees[0], 0o600))
	return func() { testenv.Must(env.t, os.WriteFile(trees[0], nil, 0o600)) }
}

func TestSlowUndoShowsProgressOnTerminalAndResumesAfterCtrlC(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"One.md": "one\n", "Two.md": "two\n"})
		env.enqueueToolCalls(fakemodel.NewShellCall("echo edited >> One.md; echo edited >> Two.md"))
		env.runTurn("--mode", "yolo").assertCompleted()

		unblockUndo := env.blockNextUndo()
		s := env.startOnTerminal(env.prepareBrokerCommand("undo", "--yes"), 80, 24)
		s.waitForText("Restoring [░")
		s.waitForText("] 0 of 2")
		s.sendKeys("\x03")
		s.waitForText("Stopping")
		unblockUndo()
		s.waitForText("undo again to complete it")
		testenv.AssertEqual(t, "exit code", s.waitForExit(), 1)
		testenv.AssertEqual(t, "One.md", env.readFile("One.md"), "one\nedited\n")

		unblockUndo = env.blockNextUndo()
		s = env.startRichChat("--continue")
		s.sendLine("/undo yes")
		s.waitForText("0 of 2")
		unblockUndo()
		s.waitForText("Undone.")
		testenv.AssertEqual(t, "notes", env.readFile("One.md")+env.readFile("Two.md"), "one\ntwo\n")

		result := env.runCommand(env.prepareBrokerCommand("undo", "--redo", "--yes"))
		testenv.AssertEqual(t, "stderr without a terminal", result.stderr, "")
		testenv.AssertEqual(t, "Two.md", env.readFile("Two.md"), "two\nedited\n")
	})
}
