//go:build unix

package undo

import (
	"errors"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/testenv"
)

const notes = "mkdir Work; echo plan > Plan.md; echo one > Work/One.md; echo two > Work/Two.md"

func TestSummaryListsChanges(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "echo more >> Plan.md; mv Work/One.md First.md; rm Work/Two.md; echo new > New.md; echo gone > Tmp.md")
	env.call(env.newDestroyScope("Tmp.md"), "rm Tmp.md")
	summary := env.finish("moved First.md", "made New.md", "changed Plan.md", "deleted Work/Two.md")
	if diff := env.store.Diff(summary.Changes[2]); diff != "@@ -1 +1,2 @@\n plan\n+more\n" {
		t.Errorf("the diff is %q", diff)
	}
}

func TestSameSizeSameTimeEdit(t *testing.T) {
	env := newTestEnv(t, notes+"; touch -t 202001010000 Plan.md")
	time.Sleep(100 * time.Millisecond) // until the file no longer counts as racy
	env.call(anywhere, "echo PLAN > Plan.md; touch -t 202001010000 Plan.md")
	env.finish("changed Plan.md")
	env.undo(Request{})
	env.assertFileContent("Plan.md", "plan\n")
}

func TestExternalChangesAreNotUndone(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "echo agent >> Plan.md; mkdir New; echo agent > New/A.md")
	env.runShell("echo between >> Work/One.md")
	call := env.begin(env.newDestroyScope("Work/Two.md"))
	env.runShell("echo agent >> Work/Two.md; echo synced > Synced.md")
	env.end(call)
	id := env.finish("made New", "made New/A.md", "changed Plan.md", "changed Work/Two.md").ID
	env.runShell("echo since >> Plan.md; echo mine > New/B.md")

	env.assertSkipped(env.undo(Request{}), map[string]error{"Plan.md": errChangedSince, "New": errNotEmpty, "Work/One.md": errNotAgents, "Synced.md": errNotAgents})
	env.assertFileContent("Plan.md", "plan\nagent\nsince\n")
	env.assertFileContent("Work/One.md", "one\nbetween\n")
	env.assertFileContent("Work/Two.md", "two\n")

	env.assertSkipped(env.undo(Request{Turn: id, Files: []string{"Plan.md", "Work/One.md"}, Force: true}), nil)
	env.assertFileContent("Plan.md", "plan\n")
	env.assertFileContent("Work/One.md", "one\n")
	env.undo(Request{Redo: true})
	env.assertFileContent("Plan.md", "plan\nagent\nsince\n")
}

func TestTypingBetweenTwoEditsOfOneNoteIsKept(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(env.newDestroyScope("Plan.md"), "echo first >> Plan.md")
	env.runShell("echo typed >> Plan.md")
	env.call(anywhere, "mv Plan.md Moved.md")
	id := env.finish().ID
	env.undo(Request{})
	env.assertFileContent("Plan.md", "plan\nfirst\ntyped\n")
	env.undo(Request{Turn: id, Files: []string{"Plan.md"}, Force: true})
	env.assertFileContent("Plan.md", "plan\n")
}

func TestEditAfterMoveIsPreserved(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "mv Plan.md Moved.md")
	env.finish("moved Moved.md")
	env.runShell("echo typed >> Moved.md")
	env.assertSkipped(env.undo(Request{}), map[string]error{"Moved.md": errChangedSince})
	env.assertFileContent("Plan.md", "plan\n")
	env.assertFileContent("Moved.md", "plan\ntyped\n")
}

func TestEditAfterPreviewIsPreserved(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "echo x > Plan.md")
	env.finish()
	plan, err := env.store.Plan(Request{})
	testenv.Must(t, err)
	env.runShell("echo y > Plan.md")
	if _, failed, err := env.store.Restore(t.Context(), plan, func() {}); err != nil || len(failed) != 1 {
		t.Errorf("got %v, %v", failed, err)
	}
	env.assertFileContent("Plan.md", "y\n")
}

const planIsOpen = `; mkdir .obsidian; echo '{"main":{"children":[{"state":{"state":{"file":"Plan.md"}}}]}}' > .obsidian/workspace.json`

func TestTypingDuringALongCommand(t *testing.T) {
	env := newTestEnv(t, notes+planIsOpen)
	call := env.begin(anywhere)
	call.scope.opened = call.scope.opened.Add(-editorSaveDelay)
	env.runShell("echo typed >> Plan.md; echo agent >> Work/One.md; echo >> .obsidian/workspace.json")
	env.end(call)
	if others := env.finish("changed Work/One.md").Others; len(others) != 1 || others[0].Path != "Plan.md" {
		t.Errorf("the others' changes are %v", others)
	}
}

func TestParallelCalls(t *testing.T) {
	env := newTestEnv(t, notes)
	before := env.snapshot()
	long := env.begin(anywhere)
	env.runShell("rm -r Work")
	env.call(env.newDestroyScope("Plan.md"), "echo edit >> Plan.md")
	env.call(anywhere, "echo new > New.md")
	env.runShell("echo late >> Plan.md")
	env.end(long)
	env.finish()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

func TestTwoBrokersAreAttributedSeparately(t *testing.T) {
	env := newTestEnv(t, notes)
	other := &testEnv{t: t, settings: env.settings, store: Open(env.settings)}
	long := env.begin(anywhere)
	other.call(other.newDestroyScope("Plan.md"), "echo other >> Plan.md")
	other.finish("changed Plan.md")
	env.runShell("rm Work/One.md")
	env.end(long)
	env.undo(Request{Turn: env.finish("deleted Work/One.md").ID})
	env.assertFileContent("Plan.md", "plan\nother\n")
	env.assertFileContent("Work/One.md", "one\n")
}

func TestGitAndGryphonDirectories(t *testing.T) {
	env := newTestEnv(t, notes+"; mkdir .git .gryphon Work/.git; echo 1 > .git/HEAD; echo 1 > Work/.git/HEAD")
	env.call(anywhere, "echo 2 > .git/HEAD; echo chat > .gryphon/chat; echo 2 > Work/.git/HEAD; echo x > Plan.md")
	env.finish("changed Plan.md")

	before := env.snapshot()
	env.call(env.newDestroyScope(".git", "Work"), "rm -rf .git Work")
	env.finish()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)

	env.call(env.newDestroyScope("Clone"), "mkdir -p Clone/.git; echo 1 > Clone/.git/HEAD; echo 1 > Clone/.git/object")
	env.finish()
	env.runShell("echo 2 > Clone/.git/HEAD")
	env.undo(Request{})
	env.assertFileContent("Clone/.git/object", "1\n")
}

func TestLinksAndUnusualNames(t *testing.T) {
	for name, script := range map[string]string{
		"a hard link over a note":  "ln -f Plan.md Work/One.md",
		"a link over a folder":     "mv Work Real; ln -s Real Work",
		"a link out of the vault":  "rm -r Work; ln -s ../added Work",
		"a link over a note":       "ln -sf Work/One.md Plan.md",
		"a name with a line break": "mv Plan.md 'a\nb'",
		"a pipe":                   "rm Plan.md; mkfifo pipe; rm pipe",
		"locked files":             "echo x > Plan.md; chmod 400 Plan.md; rm Work/One.md; chmod 500 Work",
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, notes)
			before := env.snapshot()
			env.call(anywhere, script)
			env.finish()
			env.restart()
			env.assertSkipped(env.undo(Request{}), nil)
			env.assertSnapshot(before)
		})
	}
}

func TestDirectoryAddedForOneRun(t *testing.T) {
	env := newTestEnv(t, "mkdir -p ../added/a/b; echo x > ../added/a/b/c")
	before := env.snapshot()
	env.call(env.newDestroyScope("../added/a"), "rm -r ../added/a")
	env.finish()
	env.store = Open(config.Settings{VaultPaths: env.settings.VaultPaths, UndoMaxBytes: 1 << 30, UndoMaxAge: time.Hour})
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

func TestNonUTF8NameRoundTripsInJournal(t *testing.T) {
	text, _ := storedPath("caf\xe9.md").MarshalText()
	var back storedPath
	if testenv.Must(t, back.UnmarshalText(text)); back != "caf\xe9.md" || string(text) != "\x00café.md" {
		t.Errorf("stored as %q, read as %q", text, back)
	}
}

func TestUndoOfEarlierTurnAndSingleFile(t *testing.T) {
	env := newTestEnv(t, notes)
	started := time.Now()
	env.call(anywhere, "rm Work/*")
	first := env.finish()
	env.call(anywhere, "echo x > Plan.md")
	env.finish()
	env.undo(Request{Files: []string{"Work/Two.md"}})
	env.assertFileContent("Work/Two.md", "two\n")
	env.undo(Request{Turn: first.ID})
	env.assertFileContent("Work/One.md", "one\n")
	env.assertFileContent("Plan.md", "x\n")
	env.undo(Request{})
	if _, err := env.store.Plan(Request{}); !errors.Is(err, ErrNothing) {
		t.Errorf("a fourth undo: %v", err)
	}
	if undos, err := env.store.UndosSince(started); err != nil || len(undos) != 3 || undos[0].Changes[0].Path != "Work/Two.md" {
		t.Errorf("the undos are %v, %v", undos, err)
	}
}

func TestDeniedCallTargets(t *testing.T) {
	for name, c := range map[string]struct {
		setup, script string
		isViolation   bool
	}{
		"written":                    {"", "echo anything > Plan.md", true},
		"deleted":                    {planIsOpen, "rm Plan.md", true},
		"written while open":         {planIsOpen, "echo proposed > Plan.md", true},
		"typed into while open":      {planIsOpen, "echo typed >> Plan.md", false},
		"typed into a doomed folder": {"", "echo typed >> Work/One.md", false},
		"untouched":                  {"", "echo x > Other.md", false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, notes+c.setup)
			env.turn = env.store.NewTurn(Label{})
			violations := make(chan []string, 1)
			check, err := env.turn.WatchDeniedTargets(Denial{
				Scope: Scope{Writes: env.getVaultPaths("Plan.md", "."), Destroys: env.getVaultPaths("Work")}, Texts: []string{"proposed"},
				OnViolation: func(changed []string) { violations <- changed },
			})
			testenv.Must(t, err)
			env.runShell(c.script)
			check()
			if kept := len(env.finish().Changes) > 0; kept != c.isViolation || (len(violations) > 0) != c.isViolation {
				t.Fatalf("kept: %v, reported: %v", kept, len(violations) > 0)
			}
			if c.isViolation {
				env.undo(Request{})
				env.assertFileContent("Plan.md", "plan\n")
			}
		})
	}
}
