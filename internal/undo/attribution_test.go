//go:build unix

package undo

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

// saveInEditor writes a note, and reports that through another Store as the plugin's broker does.
func (env *testEnv) saveInEditor(name, text string) {
	env.t.Helper()
	testenv.Must(env.t, os.WriteFile(env.getVaultPaths(name)[0], []byte(text), 0o644))
	testenv.Must(env.t, Open(env.settings).ReportSave(name, sha256.Sum256([]byte(text))))
}

func (env *testEnv) openOtherBroker() *testEnv {
	return &testEnv{t: env.t, settings: env.settings, store: Open(env.settings)}
}

func TestEditorSavesAreNotUndone(t *testing.T) {
	env := newTestEnv(t, notes+"; echo draft > Draft.md; echo late > Late.md")
	call := env.begin(anywhere)
	env.saveInEditor("Plan.md", "typed\n")
	env.saveInEditor("Untitled.md", "new\n")
	env.saveInEditor("Work/One.md", "typed\n")
	env.runShell("echo agent >> Work/One.md; echo agent >> Work/Two.md; echo agent >> Draft.md; echo typed > Late.md")
	testenv.Must(t, env.store.ReportSave("Draft.md", sha256.Sum256([]byte("draft\n")))) // saved just before the call
	env.end(call)
	testenv.Must(t, env.store.ReportSave("Late.md", sha256.Sum256([]byte("typed\n"))))
	env.finish("changed Draft.md", "changed Work/Two.md")
	env.restart()
	env.assertSkipped(env.undo(Request{}), map[string]error{
		"Plan.md": errNotAgents, "Untitled.md": errNotAgents, "Late.md": errNotAgents, "Work/One.md": errAmbiguousAuthor,
	})
	env.assertFileContent("Work/One.md", "typed\nagent\n")
	env.assertFileContent("Work/Two.md", "two\n")
	env.saveInEditor("Plan.md", "between turns\n")
	env.runShell(`test -z "$(ls ../undo/open)"`)
}

func TestOtherBrokersDirectoryMoveIsNotUndone(t *testing.T) {
	for _, otherState := range []string{"running", "between calls", "finished"} {
		t.Run(otherState, func(t *testing.T) {
			env := newTestEnv(t, notes)
			other, before := env.openOtherBroker(), env.snapshot()
			longCall := env.begin(anywhere)
			move := other.begin(Scope{Writes: env.getVaultPaths("Work", "Old/Work")})
			other.runShell("mkdir Old; mv Work Old")
			if otherState != "running" {
				other.end(move)
			}
			if otherState == "finished" {
				other.finish()
			}
			expected := env.snapshot()
			env.runShell("echo agent > Plan.md")
			env.end(longCall)
			env.undo(Request{Turn: env.finish("changed Plan.md").ID})
			env.assertSnapshot(expected)
			if other.turn != nil {
				other.finish()
			}
			env.assertSkipped(other.undo(Request{}), map[string]error{})
			env.assertSnapshot(before)
		})
	}
}

func TestChangeDuringTwoUnboundedCallsIsNotUndone(t *testing.T) {
	env := newTestEnv(t, notes)
	other := env.openOtherBroker()
	longCall := env.begin(anywhere)
	other.call(anywhere, "echo either > Work/One.md")
	other.finish()
	env.runShell("echo agent > Plan.md")
	env.end(longCall)
	env.assertSkipped(env.undo(Request{Turn: env.finish("changed Plan.md").ID}), map[string]error{"Work/One.md": errAmbiguousAuthor})
	env.assertFileContent("Work/One.md", "either\n")
}

func TestChangeBeforeOtherBrokersCallIsOwn(t *testing.T) {
	env := newTestEnv(t, notes)
	other := env.openOtherBroker()
	call := env.begin(anywhere)
	env.runShell("echo agent > Plan.md")
	time.Sleep(2 * clockTolerance)
	other.begin(anywhere)
	env.end(call)
	env.finish("changed Plan.md")
	other.finish()
}

func TestPatternNarrowsAttribution(t *testing.T) {
	env := newTestEnv(t, notes)
	isInWork := func(file string) bool { return filepath.Base(filepath.Dir(file)) == "Work" }
	env.call(Scope{Anywhere: true, MatchesPattern: isInWork}, "echo agent > Work/Today.md; echo synced >> Plan.md")
	env.finish("made Work/Today.md")
}
