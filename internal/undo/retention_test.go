//go:build unix

package undo

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

var attachmentScale = flag.Int("undo.scale", 1, "multiplies the attachments and undo_max_size; 100 gives 5 GB and the default 2GB")

// measureWrittenBytes sums the sizes of the store's files that are new or changed since the last call.
func (env *testEnv) measureWrittenBytes(seen map[string]bool) (total int64) {
	testenv.Must(env.t, filepath.Walk(env.settings.Undo, func(_ string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		if version := fmt.Sprint(info.Size(), info.ModTime().UnixNano()); !seen[version] { // not the name: a link writes nothing
			seen[version], total = true, total+info.Size()
		}
		return nil
	}))
	return total
}

func TestBaselineDoesNotEvictTurns(t *testing.T) {
	t.Parallel()
	turnCount := 100
	if testing.Short() {
		turnCount = 20
	}
	env := newTestEnv(t, "mkdir Media Notes; for i in $(seq 1000); do echo note $i > Notes/$i.md; done")
	for i := range 50 * *attachmentScale { // 20 MB in files of 2 MB, and 30 MB in files of 200 KB
		for j, size := range []int{200_000, 200_000, 200_000, 2_000_000}[:3+max(0, 1-i%5)] {
			content := make([]byte, size)
			_, _ = rand.Read(content) // it never fails
			testenv.Must(t, os.WriteFile(env.getVaultPaths(fmt.Sprintf("Media/%d-%d.jpg", i, j))[0], content, 0o644))
		}
	}
	env.settings.UndoMaxBytes = 20_000_000 * int64(*attachmentScale)
	seen, writtenBytes, started := map[string]bool{}, int64(0), time.Now()
	for i := range turnCount + 1 {
		env.restart()
		scope := env.newDestroyScope(fmt.Sprintf("Notes/%d.md", i+1))
		scope.Anywhere = i%10 == 0
		env.call(scope, fmt.Sprintf("echo edit >> Notes/%d.md", i+1))
		turnBytes := env.measureWrittenBytes(seen) // the files in open/ are gone after the turn
		if evicted := env.finish().Evicted; evicted != nil {
			t.Fatalf("turn %d evicted %d turns", i, len(evicted))
		}
		if turnBytes += env.measureWrittenBytes(seen); i == 0 {
			t.Logf("the first turn wrote %d bytes in %v", turnBytes, time.Since(started))
			started = time.Now()
		} else {
			writtenBytes += turnBytes
		}
	}
	t.Logf("a later turn wrote %d bytes in %v on average", writtenBytes/int64(turnCount), time.Since(started)/time.Duration(turnCount))
	if limit := int64(15_000 + 250**attachmentScale); writtenBytes/int64(turnCount) > limit {
		t.Errorf("a one-line turn wrote %d bytes on average, expected at most %d", writtenBytes/int64(turnCount), limit)
	}
	for range turnCount + 1 {
		env.assertSkipped(env.undo(Request{}), nil)
	}
	env.runShell("if grep -rq edit Notes; then exit 1; fi")
}

func TestLargeTurnIsEvictedAndReported(t *testing.T) {
	env := newTestEnv(t, notes+"; head -c 3200000 /dev/urandom > Film.mp4")
	env.settings.UndoMaxBytes = 4_000_000
	env.restart()
	env.call(anywhere, "echo first >> Plan.md")
	firstID := env.finish().ID
	env.call(anywhere, "rm Film.mp4")
	large := env.finish()
	env.runShell("test -f ../undo/backups/*")
	env.call(anywhere, "echo third >> Work/One.md")
	if evicted := env.finish().Evicted; large.Evicted != nil || len(evicted) != 1 || evicted[0].ID != large.ID {
		t.Fatalf("evicted %v and then %v, expected only turn %s", large.Evicted, evicted, large.ID)
	}
	env.runShell(`test -z "$(ls ../undo/backups)"`)
	env.assertSkipped(env.undo(Request{Turn: firstID}), nil)
	env.assertFileContent("Plan.md", "plan\n")
}

func TestCrashRecoveryUsesTreeDelta(t *testing.T) {
	env := newTestEnv(t, notes)
	env.call(anywhere, "true")
	env.finish()
	env.runShell("echo typed >> Plan.md; rm Work/One.md; echo new > New.md")
	before := env.snapshot()
	env.begin(anywhere)
	env.runShell("test -f ../undo/open/*.delta; rm Plan.md New.md")
	env.crash()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}
