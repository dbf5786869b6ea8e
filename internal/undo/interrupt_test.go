//go:build unix

package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// hunkArgument, followed by the ids of a turn and its hunks, makes the child revert these hunks of Note.md.
const hunkArgument = "hunks"

// TestMain runs an undo in place of the tests when undoInChild has started the process.
func TestMain(m *testing.M) {
	root := os.Getenv("UNDO_CHILD_ROOT")
	if root == "" {
		os.Exit(m.Run())
	}
	stageCount, _ := strconv.Atoi(os.Getenv("UNDO_CHILD_STAGES"))
	maxUnnamedSize, _ = strconv.ParseInt(os.Getenv("UNDO_CHILD_THRESHOLD"), 10, 64)
	fault := os.Getenv("UNDO_CHILD_FAULT")
	maxBatchFileCount, maxWriteWorkerCount = 4, 1
	ctx, cancel := context.WithCancel(context.Background())
	afterRestoreStage = func() {
		if stageCount--; stageCount != 0 {
			return
		}
		if fault == "cancellation" {
			cancel()
			return
		}
		if fault == "full disk" { // a limit on the size of files fails a write as a full disk does
			signal.Ignore(syscall.SIGXFSZ)
			_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{})
			return
		}
		_ = syscall.Kill(os.Getpid(), map[string]syscall.Signal{"SIGINT": syscall.SIGINT, "SIGKILL": syscall.SIGKILL}[fault])
		select {}
	}
	store := Open(newSettings(root))
	request := Request{Chat: "chat", Files: os.Args[1:]}
	if len(os.Args) > 1 && os.Args[1] == hunkArgument {
		request = Request{Turn: os.Args[2], Hunks: &HunkSelection{Path: "Note.md", IDs: os.Args[3:]}}
	}
	plan, err := store.Plan(request)
	if err == nil {
		var done Summary
		if done, _, err = store.Restore(ctx, plan, func() {}); done.IsInterrupted {
			err = errors.Join(err, errors.New("interrupted"))
		}
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// undoInChild runs an undo in another process, which meets fault after stageCount stages if it has so many.
func (env *testEnv) undoInChild(fault string, stageCount int, files ...string) (isInterrupted bool) {
	cmd := exec.Command(os.Args[0], files...)
	cmd.Env = []string{
		"UNDO_CHILD_ROOT=" + filepath.Dir(env.settings.Vault), "UNDO_CHILD_FAULT=" + fault,
		fmt.Sprint("UNDO_CHILD_STAGES=", stageCount), fmt.Sprint("UNDO_CHILD_THRESHOLD=", maxUnnamedSize),
	}
	output, err := cmd.CombinedOutput()
	env.t.Logf("the child's undo: %v %s", err, output)
	return err != nil
}

const twentyNotes = "mkdir Notes; for i in $(seq 20); do echo note $i > Notes/$i.md; done"

func TestNextUndoCompletesInterruptedUndo(t *testing.T) {
	// A cancelled undo completes its batch.
	for fault, expectedChangedCount := range map[string]int{"SIGINT": 16, "SIGKILL": 16, "full disk": 14, "cancellation": 12} {
		t.Run(fault, func(t *testing.T) {
			env := newTestEnv(t, twentyNotes)
			env.call(anywhere, "echo essay > Essay.md")
			env.finish()
			before := env.snapshot()
			env.call(anywhere, "for f in Notes/*; do echo changed >> $f; done")
			turnID := env.finish().ID
			after := env.snapshot()

			if !env.undoInChild(fault, 6*20+2*4+2) { // six stages, one batch, and two files staged in the next
				t.Fatal("the undo was not interrupted")
			}
			env.runShell(fmt.Sprint("test $(grep -l changed Notes/* | wc -l) -eq ", expectedChangedCount))
			turns, err := env.store.Turns(10)
			if err != nil || len(turns) != 3 || !turns[0].IsInterrupted || turns[1].ID != turnID || turns[1].Undone {
				t.Fatalf("the turns are %+v, %v", turns, err)
			}
			env.assertSkipped(env.undo(Request{}), nil)
			env.assertSnapshot(before)
			env.assertSkipped(env.undo(Request{Redo: true}), nil)
			env.assertSnapshot(after)
		})
	}
}

func TestUndoIsCompletedAfterKillAtEveryStage(t *testing.T) {
	for stageCount, isInterrupted := 1, true; isInterrupted; stageCount += 2 {
		env := newTestEnv(t, notes+"; ln -s Plan.md Link; chmod 750 Work")
		before := env.snapshot()
		env.call(anywhere, "mv Work/One.md First.md; rm -r Work Link; echo file > Work; rm Plan.md; mkdir Plan.md; echo text > Link")
		env.finish()
		if isInterrupted = env.undoInChild("SIGKILL", stageCount); isInterrupted {
			env.assertSkipped(env.undo(Request{}), nil)
		}
		env.assertSnapshot(before)
		if _, err := env.store.Plan(Request{}); !errors.Is(err, ErrNothing) {
			t.Fatalf("killed after %d stages, a further undo gives %v", stageCount, err)
		}
	}
}

func TestInterruptedUndoKeepsItsSelection(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "rm Work/*; echo agent > Plan.md")
	env.finish()
	env.call(anywhere, "echo essay > Essay.md")
	env.finish()
	if !env.undoInChild("SIGKILL", 1, "Work") {
		t.Fatal("the undo was not interrupted")
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("Work/Two.md", "two\n")
	env.assertFileContent("Plan.md", "agent\n")
	env.assertFileContent("Essay.md", "essay\n")
}

func TestRecoveryDoesNotRecordTheTemporaryFilesOfABatch(t *testing.T) {
	env := newTestEnv(t, twentyNotes)
	before := env.snapshot()
	env.call(anywhere, "rm -r Notes")
	expectedCount := len(env.finish().Changes)
	if !env.undoInChild("SIGKILL", 6*21+3) { // six stages, and three staged files
		t.Fatal("the undo was not interrupted")
	}
	env.runShell(`test $(ls -A Notes | grep -c '\.tmp$') -eq 3`)
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
	turns, err := env.store.Turns(1)
	if err != nil || len(turns[0].Changes) != expectedCount {
		t.Errorf("the undo has %d changes, expected %d (%v)", len(turns[0].Changes), expectedCount, err)
	}
}
