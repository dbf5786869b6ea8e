package undo

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

func TestCallsScanOnlyTheReportedPaths(t *testing.T) {
	env := newTestEnv(t, `mkdir -p Notes/Old; echo a > Notes/Old/a.md; echo b > b.md; echo c > c.md`)
	before := env.snapshot()
	env.call(anywhere, `true`)
	checkpointPass := env.turn.tree.entries["c.md"].pass
	env.call(anywhere, `echo more >> b.md; mv Notes/Old Archive; mkdir -p New/.git; echo d > New/d.md`)
	env.call(anywhere, `echo more >> Archive/a.md; rm New/d.md`)
	testenv.AssertEqual(t, "last scan of an unchanged note", env.turn.tree.entries["c.md"].pass, checkpointPass)
	if _, isFound := env.turn.vaultScanner.untrackedRoots["New/.git"]; !isFound {
		t.Errorf("untrackedRoots is %v", env.turn.vaultScanner.untrackedRoots)
	}
	env.call(anywhere, `rm -r New`)
	testenv.AssertEqual(t, "untracked root count", len(env.turn.vaultScanner.untrackedRoots), 0)
	env.finish()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

func TestChangesWithoutAnEventAreUndone(t *testing.T) {
	for name, script := range map[string]string{
		"removed link in the vault":       `ln a.md link; echo changed > link; rm link`,
		"removed link in a new directory": `mkdir new; ln a.md new/link; echo changed > new/link; rm -r new`,
		"link outside the vault":          `ln a.md ../link; echo changed > ../link`,
		"link with the old time":          `cp -p a.md ../time; ln a.md ../link; echo ALTERED! > ../link; touch -r ../time ../link`,
	} {
		for _, isEditedLater := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				env := newTestEnv(t, `echo original > a.md`)
				before := env.snapshot()
				env.call(anywhere, script)
				if isEditedLater {
					env.call(Scope{Writes: env.getVaultPaths("a.md")}, `echo more >> a.md`)
				}
				env.finish("changed a.md")
				env.assertSkipped(env.undo(Request{}), nil)
				env.assertSnapshot(before)
			})
		}
	}
}

func TestWriteThroughAnOpenMappingIsUndone(t *testing.T) {
	env := newTestEnv(t, `echo original > a.md`)
	call := env.begin(anywhere)
	file, err := os.OpenFile(filepath.Join(env.settings.Vault, "a.md"), os.O_RDWR, 0)
	testenv.Must(t, err)
	defer file.Close()
	mapping, err := unix.Mmap(int(file.Fd()), 0, 8, unix.PROT_WRITE, unix.MAP_SHARED)
	testenv.Must(t, err)
	defer func() { testenv.Must(t, unix.Munmap(mapping)) }()
	copy(mapping, "ALTERED!")
	env.end(call)
	env.finish("changed a.md")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("a.md", "original\n")
}

func TestUserChangesAfterACallAreNotAttributedToIt(t *testing.T) {
	env := newTestEnv(t, `echo a > a.md; echo b > b.md; echo c > c.md`)
	env.call(anywhere, `echo agent >> a.md`)
	testenv.Must(t, os.WriteFile(filepath.Join(env.settings.Vault, "b.md"), []byte("within one clock tick\n"), 0o644))
	time.Sleep(2 * ctimeResolution)
	env.runShell(`ln c.md ../link; echo user >> ../link`)
	env.finish("changed a.md")
}

func TestFullScanFindsNothingAfterACallWithUnknownTargets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 18))
	env := newTestEnv(t, `true`)
	for range 150 {
		script, named := randomCall(random)
		// Targets are scanned before the reported paths, and so change the tree that those are compared with.
		scope := Scope{Anywhere: random.IntN(4) > 0, Writes: env.getVaultPaths(named[0]+"/missing", named[1])[:random.IntN(3)]}
		if env.call(scope, script); !scope.Anywhere {
			continue
		}
		scan := env.turn.newScan(t.Context(), env.turn.tree)
		testenv.Must(t, scan.scanDirectory(".", ifChanged))
		if differences, _ := scan.commit(); len(differences) > 0 {
			t.Fatalf("after %s with the targets %q, a full scan finds %+v", script, scope.Writes, differences)
		}
	}
	env.finish()
}
