//go:build unix

package undo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/testenv"
)

func TestBatchedUndoRestoresEveryFileAndCountsEachStepOnce(t *testing.T) {
	defer func(fileCount int) { maxBatchFileCount = fileCount }(maxBatchFileCount)
	for seed, fileCount := range []int{1, 7, 100} { // 100 files get one sync per device
		maxBatchFileCount = fileCount
		random := rand.New(rand.NewPCG(uint64(seed), 18))
		setup, edit := "mkdir 0 1 2\n", ""
		for i := range 20 + fileCount {
			name := fmt.Sprintf("%d/%d.md", random.IntN(3), i)
			setup += fmt.Sprintf("echo %d > %s\n", i, name)
			switch random.IntN(12) {
			case 0:
				setup += fmt.Sprintf("ln %s %[1]s.link\n", name)
			case 1:
				edit += "chmod 600 " + name + "\n"
			case 2:
				edit += "rm " + name + "\n"
				continue
			case 3:
				edit += fmt.Sprintf("echo new %d > %s.new\n", i, name)
			}
			edit += "echo changed >> " + name + "\n"
		}
		env := newTestEnv(t, setup)
		before := env.snapshot()
		env.call(anywhere, edit)
		env.finish()
		after := env.snapshot()

		plan, err := env.store.Plan(Request{})
		testenv.Must(t, err)
		var doneCount atomic.Int64
		_, failed, err := env.store.Restore(t.Context(), plan, func() { doneCount.Add(1) })
		testenv.Must(t, err)
		testenv.AssertEqual(t, "failed steps", len(failed), 0)
		testenv.AssertEqual(t, "done steps", int(doneCount.Load()), len(plan.Steps))
		env.assertSnapshot(before)
		env.runShell(`test -z "$(find . -name '*.link' -links 1)"`)
		env.assertSkipped(env.undo(Request{Redo: true}), nil)
		env.assertSnapshot(after)
	}
}

func TestUndoSkipsFileThatChangesWhileItsBatchIsStaged(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	expected := env.snapshot()
	env.call(anywhere, "for f in Notes/*; do echo changed >> $f; done")
	env.finish()
	var stageCount atomic.Int64
	var writeErr error

	defer func(original func()) { afterRestoreStage = original }(afterRestoreStage)
	afterRestoreStage = func() {
		if stageCount.Add(1) == 7*20 { // every file is staged
			writeErr = os.WriteFile(env.getVaultPaths("Notes/7.md")[0], []byte("typed\n"), 0o644)
		}
	}
	env.assertSkipped(env.undo(Request{}), map[string]error{"Notes/7.md": errChangedSince})
	testenv.Must(t, writeErr)
	env.assertFileContent("Notes/7.md", "typed\n")
	expected["Notes/7.md"] = env.snapshot()["Notes/7.md"]
	env.assertSnapshot(expected)
}

func TestExcludedPathsLeaveOnlyThoseFiles(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	expected := env.snapshot()
	env.call(anywhere, "for f in Notes/*; do echo changed >> $f; done; mkdir New Kept; echo 1 > New/1.md; echo 2 > Kept/2.md")
	env.finish()
	for _, name := range []string{"Notes/7.md", "Kept", "Kept/2.md"} {
		expected[name] = env.snapshot()[name]
	}
	env.assertSkipped(env.undo(Request{ExcludedPaths: []string{"Notes/7.md", "Kept/2.md"}}), nil)
	env.assertSnapshot(expected)
}

func TestUndoIgnoresEditsOutsideItsTargets(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	env.call(anywhere, "echo changed >> Notes/1.md; chmod 750 Notes")
	env.finish()
	env.runShell("echo typed >> Notes/2.md; echo typed > Other.md")
	expected := env.snapshot()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSkipped(env.undo(Request{Redo: true}), nil)
	env.assertSnapshot(expected)

	// The next checkpoint must still save those edits.
	env.call(anywhere, "rm Notes/2.md Other.md")
	env.finish("deleted Notes/2.md", "deleted Other.md")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(expected)
}

func TestPlanFromTreeHashesEqualsPlanFromContent(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	env.call(anywhere, "for f in Notes/*; do echo changed >> $f; done; sleep 0.1") // until no file is racy
	env.finish()
	env.runShell(`cp -p Notes/1.md ../saved; tr c C < ../saved > Notes/1.md; touch -r ../saved Notes/1.md
		touch Notes/2.md; echo typed >> Notes/3.md`)
	fromContent, err := env.store.Plan(Request{})
	testenv.Must(t, err)
	defer func(changeCount int) { minChangeCountForTree = changeCount }(minChangeCountForTree)
	minChangeCountForTree = 1
	fromTree, err := env.store.Plan(Request{})
	testenv.Must(t, err)
	if !reflect.DeepEqual(fromTree.Steps, fromContent.Steps) {
		t.Errorf("the steps are %+v, expected %+v", fromTree.Steps, fromContent.Steps)
	}
	env.assertSkipped(env.undo(Request{}), map[string]error{"Notes/1.md": errChangedSince, "Notes/3.md": errChangedSince})
}

func TestUndoStaysIncompleteIfVaultIsMoved(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	before := env.snapshot()
	env.call(anywhere, "for f in Notes/*; do echo changed >> $f; done")
	env.finish()
	plan, err := env.store.Plan(Request{})
	testenv.Must(t, err)
	movedPath := env.settings.Vault + "-moved"
	defer func(original func()) { afterRestoreStage = original }(afterRestoreStage)
	var moveOnce sync.Once
	afterRestoreStage = func() {
		moveOnce.Do(func() {
			testenv.Must(t, os.Rename(env.settings.Vault, movedPath))
			env.store.verifyVault = func() error { return config.ErrVaultMoved }
		})
	}
	if _, _, err := env.store.Restore(t.Context(), plan, func() {}); !errors.Is(err, config.ErrVaultMoved) {
		t.Fatalf("Restore returned %v, expected %v", err, config.ErrVaultMoved)
	}
	testenv.Must(t, os.Rename(movedPath, env.settings.Vault))
	env.restart()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}
