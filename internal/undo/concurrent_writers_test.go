//go:build unix

package undo

import (
	"os"
	"path/filepath"
	"testing"

	"gryphon/internal/testenv"
)

const (
	pluginData = ".obsidian/plugins/ai/data.json"
	withKeys   = "; mkdir -p .obsidian/plugins/ai; echo sk-plugin > " + pluginData + "; echo sk-env > .env"
)

func (env *testEnv) assertNotStored(text string) {
	env.t.Helper()
	env.runShell("if grep -rq " + text + " ../undo; then exit 1; fi")
}

func (env *testEnv) longCall(scope Scope, script string) {
	env.t.Helper()
	call := env.begin(scope)
	call.scope.opened = call.scope.opened.Add(-editorSaveDelay)
	env.runShell(script)
	env.end(call)
}

func TestSecretIsStoredOnlyIfAgentChangesIt(t *testing.T) {
	env := newTestEnv(t, notes+withKeys+"; sleep 0.1")
	env.call(anywhere, "echo x > Plan.md")
	env.runShell("echo sk-rotated > " + pluginData)
	_, err := env.turn.Save(env.newDestroyScope(".env")) // a question that is answered with no
	testenv.Must(t, err)
	env.finish("changed Plan.md")
	env.undo(Request{})
	env.assertNotStored("sk-")

	env.restart()
	before := env.snapshot()
	env.call(anywhere, "rm .env")
	env.finish("deleted .env")
	env.assertNotStored("sk-rotated")
	env.restart()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)

	call := env.begin(env.newDestroyScope(".obsidian"))
	env.runShell("grep -rq sk-rotated ../undo; echo other > " + pluginData) // saved before the call runs
	env.end(call)
	env.finish("changed " + pluginData)
	env.undo(Request{})
	env.assertSnapshot(before)
	env.undo(Request{Redo: true})
	env.assertFileContent(pluginData, "other\n")
}

func TestAmbiguousAuthorDuringCommand(t *testing.T) {
	env := newTestEnv(t, notes+planIsOpen+withKeys)
	env.longCall(anywhere, `echo typed >> Plan.md; echo typed > Untitled.md; mv Work/One.md Moved.md
echo '{"main":[{"file":"Untitled.md"},{"file":"Moved.md"}]}' > .obsidian/workspace.json; echo state >> `+pluginData)
	env.call(anywhere, "echo phone > Plan.sync-conflict-20270102-100000-ABCDEFG.md")
	env.call(Scope{Writes: env.getVaultPaths(".obsidian")}, "echo >> .obsidian/workspace.json")
	env.finish("moved Moved.md")
	env.undo(Request{})
	env.assertFileContent("Plan.md", "plan\ntyped\n")
	env.assertFileContent("Untitled.md", "typed\n")
	env.assertFileContent("Work/One.md", "one\n")
}

func TestRedoRestoresMisattributedChanges(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "echo synced >> Plan.md; mkdir New; echo synced > New/Note.md; rm Work/One.md")
	env.finish()
	mixed := env.snapshot()
	env.undo(Request{})
	env.assertFileContent("Plan.md", "plan\n")
	env.restart()
	env.assertSkipped(env.undo(Request{Redo: true}), nil)
	env.assertSnapshot(mixed)
}

func TestVolatileFilesDoNotViolateDenial(t *testing.T) {
	for script, expected := range map[string]bool{
		"echo >> .obsidian/workspace.json": false,
		"echo state >> " + pluginData:      false,
		"rm .git/index.lock":               false,
		"echo proposed > " + pluginData:    true,
		"rm -r .git":                       true,
	} {
		env := newTestEnv(t, notes+planIsOpen+withKeys+"; mkdir .git; touch .git/index.lock")
		env.turn = env.store.NewTurn(Label{})
		violations := make(chan []string, 1)
		check, err := env.turn.WatchDeniedTargets(Denial{
			Scope: Scope{Writes: env.getVaultPaths(".obsidian/workspace.json", pluginData), Destroys: env.getVaultPaths(".git")}, Texts: []string{"proposed"},
			OnViolation: func(changed []string) { violations <- changed },
		})
		testenv.Must(t, err)
		env.runShell(script)
		check()
		env.finish()
		if got := len(violations) > 0; got != expected {
			t.Errorf("%s: violation reported: %v", script, got)
		}
		env.assertNotStored("sk-env")
	}
}

func TestCachedTreeIsNotReusedAfterReplacement(t *testing.T) {
	dir := t.TempDir()
	path, tempPath, name := filepath.Join(dir, "tree"), filepath.Join(dir, "draft"), filepath.Join(dir, "turn")
	ours := &tree{entries: map[string]*entry{"A.md": {}}, dirty: true}
	ours.publish(tempPath, path)
	if !ours.link(path, name) {
		t.Fatal("the tree would be written again")
	}
	(&tree{entries: map[string]*entry{}}).publish(tempPath, path)
	if kept, err := readTree(name); err != nil || len(kept.entries) != 1 {
		t.Errorf("the turn's tree is %v, %v", kept, err)
	}
	testenv.Must(t, os.Remove(name))
	if ours.link(path, name) {
		t.Error("another process's tree was taken for ours")
	}
}

func TestTurnWithOnlyAmbiguousChangeCanBeUndone(t *testing.T) {
	env := newTestEnv(t, notes+planIsOpen+withKeys)
	before := env.snapshot()
	env.longCall(anywhere, "echo mangled > Plan.md; echo mangled > "+pluginData)
	id := env.finish().ID
	env.restart()
	env.assertSkipped(env.undo(Request{Turn: id}), map[string]error{"Plan.md": errAmbiguousAuthor, pluginData: errAmbiguousAuthor})
	env.assertSkipped(env.undo(Request{Files: []string{"Plan.md", pluginData}, Force: true}), nil)
	env.assertSnapshot(before)
}
