//go:build unix

package undo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gryphon/internal/testenv"
	"gryphon/internal/vault"
)

// runInChild runs the calling test again in a process of its own, where it returns that test's world.
func runInChild(t *testing.T, script string) (env *testEnv, isChild bool, output string) {
	if root := os.Getenv("UNDO_TEST_ROOT"); root != "" {
		return &testEnv{t: t, settings: newSettings(root), store: Open(newSettings(root))}, true, ""
	}
	env = newTestEnv(t, script)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{"UNDO_TEST_ROOT=" + filepath.Dir(env.settings.Vault)}
	printed, err := cmd.CombinedOutput()
	return env, false, fmt.Sprint(string(printed), err)
}

func TestCrashDuringCall(t *testing.T) {
	env, isChild, output := runInChild(t, notes+"; echo mine > Mine.md")
	if isChild {
		env.call(env.newDestroyScope("Plan.md"), "echo edit >> Plan.md")
		env.begin(anywhere)
		env.runShell("rm -r Work; echo half > Plan.md; echo new > New.md; printf '{\"torn' >> $(echo ../undo/open/*.jsonl); kill -9 $PPID")
	}
	if !strings.Contains(output, "killed") {
		t.Fatal(output)
	}
	defer func(old time.Duration) { crashGracePeriod = old }(crashGracePeriod)
	crashGracePeriod = 0
	time.Sleep(50 * time.Millisecond) // the next edit needs a later ctime than the crash, and ctime cannot be set
	env.runShell("echo later >> Mine.md")

	env.assertSkipped(env.undo(Request{}), map[string]error{"Mine.md": errNotAgents})
	env.runShell("test ! -e New.md; test -z \"$(ls ../undo/open)\"")
	env.assertFileContent("Plan.md", "plan\n")
	env.assertFileContent("Work/Two.md", "two\n")
	env.assertFileContent("Mine.md", "mine\nlater\n")
}

// A limit on the size of files fails a write as a full disk does.
func TestFullDisk(t *testing.T) {
	env, isChild, output := runInChild(t, notes+"; head -c 400000 /dev/urandom > Photo.jpg")
	if isChild {
		signal.Ignore(syscall.SIGXFSZ)
		testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: 100_000}))
		env.turn = env.store.NewTurn(Label{})
		unsaved, err := env.turn.Save(env.newDestroyScope("Photo.jpg", "Plan.md"))
		if err != nil || len(unsaved) != 1 || unsaved[0].Path != "Photo.jpg" || !errors.Is(unsaved[0].Why, syscall.EFBIG) {
			t.Fatalf("got %v, %v", unsaved, err)
		}
		env.call(anywhere, "rm -r Work Photo.jpg; echo x > Plan.md")
		env.finish()
		return
	}
	if !strings.HasPrefix(output, "PASS") {
		t.Fatal(output)
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.runShell("test $(wc -c < Photo.jpg) -eq 400000") // from the hard link, which needs no space
	env.assertFileContent("Plan.md", "plan\n")
	env.assertFileContent("Work/One.md", "one\n")
}

func TestLargeFiles(t *testing.T) {
	env := newTestEnv(t, "mkdir Films; head -c 2500000 /dev/urandom > Named.mp4; head -c 5000000 /dev/urandom > Films/Huge.mp4")
	env.settings.UndoMaxBytes = 4_000_000
	env.restart()
	before := env.snapshot()
	env.turn = env.store.NewTurn(Label{})
	if unsaved, err := env.turn.Save(env.newDestroyScope("Films")); err != nil || !slices.Equal(unsaved, []Unsaved{{"Films/Huge.mp4", errStoreFull}}) {
		t.Errorf("got %v, %v", unsaved, err)
	}
	if size := env.storeSize(); size != 0 {
		t.Errorf("%d bytes were saved unasked", size)
	}
	env.call(env.newDestroyScope("Named.mp4"), "rm Named.mp4")
	env.call(anywhere, "mv Films Old")
	env.finish("deleted Films", "deleted Named.mp4", "made Old", "moved Old/Huge.mp4")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)

	env.call(anywhere, "head -c 5000000 /dev/zero > Made.mp4")
	env.finish()
	env.assertSkipped(env.undo(Request{}), map[string]error{"Made.mp4": errWouldBeLost})
}

func TestSizeLimitEvictsOldestTurns(t *testing.T) {
	env := newTestEnv(t, notes)
	env.settings.UndoMaxBytes = 1_000_000
	env.restart()
	idle := &testEnv{t: t, settings: env.settings, store: Open(env.settings)}
	var before map[string]string
	for i := range 20 {
		before = env.snapshot()
		broker := []*testEnv{idle, env}[min(i, 1)]
		broker.call(anywhere, "head -c 100000 /dev/urandom > Plan.md")
		broker.finish()
		if env.storeSize() > env.settings.UndoMaxBytes {
			t.Fatalf("the store holds %d bytes", env.storeSize())
		}
	}
	if turns, err := env.store.Turns(100); err != nil || len(turns) < 3 || len(turns) > 8 {
		t.Errorf("%d turns are left (%v)", len(turns), err)
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)

	idle.call(anywhere, "rm -r Plan.md Work")
	idle.finish()
	idle.assertSkipped(idle.undo(Request{}), nil)
	idle.assertSnapshot(before)
}

func TestAgeLimitErasesContent(t *testing.T) {
	env := newTestEnv(t, notes+"; echo 'a regretted sentence' > Regret.md")
	env.call(anywhere, "rm Regret.md")
	env.finish()
	env.runShell("grep -rq regretted ../undo")
	env.settings.UndoMaxAge = time.Nanosecond
	env.restart()
	if _, err := env.store.Plan(Request{}); !errors.Is(err, ErrNothing) {
		t.Errorf("an expired turn: %v", err)
	}
	env.call(anywhere, "true")
	env.finish()
	env.runShell("if grep -rq regretted ../undo; then exit 1; fi; grep -rq plan ../undo/packs")
}

func TestDamagedCopyIsNotRestored(t *testing.T) {
	env := newTestEnv(t, "echo original > Plan.md")
	env.call(anywhere, "echo agent > Plan.md")
	env.finish()
	env.runShell("printf X | dd conv=notrunc of=$(echo ../undo/packs/*.pack); echo junk > ../undo/tree")
	env.restart()
	env.assertSkipped(env.undo(Request{}), map[string]error{"Plan.md": errDamaged})
	env.assertFileContent("Plan.md", "agent\n")
}

func TestNewerStoreIsRejectedAndPreserved(t *testing.T) {
	env := newTestEnv(t, notes+`; mkdir ../undo; echo '{"version":3}' > ../undo/store.json`)
	if _, err := env.store.NewTurn(Label{}).Save(anywhere); err == nil || !strings.Contains(err.Error(), "update Gryphon") {
		t.Errorf("got %v", err)
	}
	env.assertFileContent("../undo/store.json", "{\"version\":3}\n")
}

func TestTurnWithoutCallsCreatesNoFiles(t *testing.T) {
	env := newTestEnv(t, notes)
	env.turn = env.store.NewTurn(Label{})
	env.finish()
	env.runShell("test ! -e ../undo")
}

// testdata/v1 was written by the first version, and must open for ever.
func TestVersion1Opens(t *testing.T) {
	env := newTestEnv(t, "echo changed > Plan.md; echo one > Moved.md; chmod 644 *")
	testenv.Must(t, os.CopyFS(env.settings.Undo, os.DirFS("testdata/v1")))
	env.settings.UndoMaxAge = 100 * 365 * 24 * time.Hour
	env.restart()
	if known, err := readTree(filepath.Join(env.settings.Undo, "tree")); err != nil || known.state("Plan.md").Size != 8 {
		t.Errorf("the tree: %v", err)
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("Plan.md", "plan\n")
	env.assertFileContent("Work/One.md", "one\n")
	env.assertFileContent("Work/Two.md", "two\n")
}

func TestDiskFillsDuringCall(t *testing.T) {
	env, isChild, output := runInChild(t, notes)
	if isChild {
		call := env.begin(env.newDestroyScope("Plan.md"))
		env.runShell("echo edit >> Plan.md")
		signal.Ignore(syscall.SIGXFSZ)
		testenv.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{}))
		_, _ = call.End()
		if _, err := env.turn.Finish(); !errors.Is(err, syscall.EFBIG) {
			t.Fatalf("got %v", err)
		}
		return
	}
	if !strings.HasPrefix(output, "PASS") {
		t.Fatal(output)
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("Plan.md", "plan\n")
}

func TestKilledWriterLeavesNoTempFile(t *testing.T) {
	const fromCLIs = "touch Plan.md.tmp.29021.4308655b013d Plan.md.1c52af83-cae6-4d0a-b5c1-0d6c92bd40ef.tmp"
	env, isChild, output := runInChild(t, notes+"; touch Plan.md.tmp; touch -t 202001010000 Plan.md.tmp.1.000000000000")
	if isChild {
		env.begin(env.newDestroyScope("Plan.md"))
		env.runShell(fromCLIs + " " + vault.NewTempFileName("Plan.md") + "; kill -9 $PPID")
	}
	if !strings.Contains(output, "killed") {
		t.Fatal(output)
	}
	assertRemaining := func(expected ...string) {
		t.Helper()
		left, _ := filepath.Glob(env.getVaultPaths("*.tmp*")[0])
		if !slices.Equal(left, env.getVaultPaths(expected...)) {
			t.Errorf("%q are left", left)
		}
	}
	another := vault.NewTempFileName("Other.md")
	env.runShell("touch " + another)
	env.call(env.newDestroyScope("Work"), "true")
	assertRemaining(another, "Plan.md.tmp", "Plan.md.tmp.1.000000000000")
	env.call(env.newDestroyScope("Plan.md"), fromCLIs)
	assertRemaining(another, "Plan.md.tmp", "Plan.md.tmp.1.000000000000")
}
