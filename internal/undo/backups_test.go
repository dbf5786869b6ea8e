//go:build unix

package undo

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

// Files from largeFileSize up are above the lowered maxUnnamedSize.
const (
	largeFileSize = "30000"
	withFilm      = "mkdir Media; head -c " + largeFileSize + " /dev/urandom > Media/Film.mp4; touch -t 202001010000 Media/Film.mp4; "
)

var fileSystems = []string{"hard links", "reflinks", "another device"}

// simulateFileSystem lowers maxUnnamedSize, and leaves holds only the means of one of fileSystems.
func simulateFileSystem(t *testing.T, name string) {
	oldSize, oldClone, oldLink := maxUnnamedSize, cloneFile, linkFile
	t.Cleanup(func() { maxUnnamedSize, cloneFile, linkFile = oldSize, oldClone, oldLink })
	maxUnnamedSize = 20_000
	cloneFile = func(string, string) error { return errors.ErrUnsupported }
	switch name {
	case "reflinks":
		cloneFile = func(source, destination string) error {
			content, err := os.ReadFile(source)
			return errors.Join(err, os.WriteFile(destination, content, 0o600))
		}
	case "another device":
		linkFile = func(source, destination string) error {
			return &os.LinkError{Op: "link", Old: source, New: destination, Err: syscall.EXDEV}
		}
	}
}

func TestFileThatCannotBeHeldIsReported(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	env.turn = env.store.NewTurn(Label{})
	env.turn.holds.directory = env.getVaultPaths("Plan.md/holds")[0]
	if _, unsaved, err := env.turn.Begin(anywhere); err != nil || len(unsaved) != 1 || unsaved[0].Path != "Media/Film.mp4" {
		t.Errorf("got %v, %v", unsaved, err)
	}
	env.finish()
}

// testdata/v2 has a turn with a backup and an editor's save, and an undo that was killed after it had restored Plan.md.
func TestVersion2Opens(t *testing.T) {
	env := newTestEnv(t, "echo plan > Plan.md; echo typed > Typed.md; echo new > New.md; chmod 644 *")
	testenv.Must(t, os.CopyFS(env.settings.Undo, os.DirFS("testdata/v2")))
	env.settings.UndoMaxAge = 100 * 365 * 24 * time.Hour
	env.restart()
	if plan, err := env.store.Plan(Request{}); err != nil || !plan.IsResumed() {
		t.Errorf("got %+v, %v", plan, err)
	}
	env.assertSkipped(env.undo(Request{}), map[string]error{"Typed.md": errNotAgents})
	env.assertFileContent("Video.mp4", strings.Repeat("frame\n", 20))
	env.runShell("test ! -e New.md")
	env.assertSkipped(env.undo(Request{Redo: true}), nil)
	env.assertFileContent("Plan.md", "changed\n")
}

func TestUnnamedLargeFileIsRestored(t *testing.T) {
	for _, fileSystem := range fileSystems {
		for name, script := range map[string]string{
			"deleted":            "rm Media/Film.mp4",
			"renamed over":       "echo x > new; mv new Media/Film.mp4",
			"packed and deleted": "tar cf Media.tar Media; rm -r Media",
			"moved":              "mv Media Archive",
		} {
			t.Run(fileSystem+"/"+name, func(t *testing.T) {
				simulateFileSystem(t, fileSystem)
				env := newTestEnv(t, withFilm+notes)
				before := env.snapshot()
				env.call(anywhere, script)
				if summary := env.finish(); summary.Unrecoverable != nil {
					t.Errorf("no backup of %q", summary.Unrecoverable)
				}
				env.restart()
				env.assertSkipped(env.undo(Request{}), nil)
				env.assertSnapshot(before)
			})
		}
	}
}

func TestReadOnlyCommandLeavesNoBackup(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	env.call(anywhere, "true") // fails if anything is reported as unsaved
	env.runShell(`test -z "$(find Media -type f -links +1)"`)
	env.finish()
	env.runShell(`test -z "$(ls ../undo/open)"; test ! -e ../undo/backups`)
}

func TestLargeFileMovedAndTouchedIsMovedBack(t *testing.T) {
	for fileSystem, expected := range map[string]map[string]error{"reflinks": nil, "hard links": {"Media/Film.mp4": errModified}} {
		t.Run(fileSystem, func(t *testing.T) {
			simulateFileSystem(t, fileSystem)
			env := newTestEnv(t, withFilm+notes)
			before := env.snapshot()
			env.call(Scope{Writes: env.getVaultPaths("Media", "Archive")}, "mv Media Archive")
			env.call(anywhere, "touch Archive/*")
			env.finish()
			env.assertSkipped(env.undo(Request{}), expected)
			env.assertSnapshot(before)
		})
	}
}

func TestUndoKeepsSoleCopy(t *testing.T) {
	for name, c := range map[string]struct {
		script, laterScript string
		request             Request
		expectedHeld        map[string]error
		soleCopy            string
	}{
		"moved and appended to": {
			script: "mv Media/Film.mp4 Cut.mp4; echo x >> Cut.mp4", soleCopy: "Cut.mp4",
			expectedHeld: map[string]error{"Media/Film.mp4": errNoCopy, "Cut.mp4": errSoleCopy},
		},
		"packed and truncated": {
			script: "tar czf Media.tgz Media; true > Media/Film.mp4", soleCopy: "Media.tgz",
			expectedHeld: map[string]error{"Media/Film.mp4": errNoCopy, "Media.tgz": errSoleCopy},
		},
		"moved over a note": {
			script: "mv Media/Film.mp4 Plan.md; touch Plan.md", soleCopy: "Plan.md",
			expectedHeld: map[string]error{"Media/Film.mp4": errNoCopy, "Plan.md": errSoleCopy},
		},
		"the old path is taken": {
			script: "mv Plan.md Old.md; echo x >> Old.md", laterScript: "echo mine > Plan.md", soleCopy: "Old.md",
			expectedHeld: map[string]error{"Plan.md": errChangedSince, "Old.md": errSoleCopy},
		},
		"only the new path is picked": {
			script: "mv Plan.md Old.md; echo x >> Old.md", request: Request{PickedPaths: []string{"Old.md"}}, soleCopy: "Old.md",
			expectedHeld: map[string]error{"Old.md": errSoleCopy},
		},
		"the copy is damaged": {
			script: "mv Plan.md Old.md; echo x >> Old.md", soleCopy: "Old.md",
			laterScript:  "for pack in ../undo/packs/*.pack; do LC_ALL=C tr p X < $pack > ../pack; cat ../pack > $pack; done",
			expectedHeld: map[string]error{"Plan.md": errDamaged, "Old.md": errSoleCopy},
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulateFileSystem(t, "hard links")
			env := newTestEnv(t, withFilm+notes)
			env.call(anywhere, c.script)
			env.finish()
			env.runShell(c.laterScript)
			expected := env.snapshot()[c.soleCopy]
			env.assertSkipped(env.undo(c.request), c.expectedHeld)
			if env.snapshot()[c.soleCopy] != expected {
				t.Errorf("%s was removed or replaced", c.soleCopy)
			}
		})
	}
}

func TestUnrelatedFileIsNoSoleCopy(t *testing.T) {
	env := newTestEnv(t, notes)
	// Work/Two.md gets the content that Work/One.md had, and New.md the inode that Plan.md had.
	env.call(anywhere, "echo one > Work/Two.md; mv Plan.md New.md; echo unrelated > New.md")
	env.runShell("echo typed > Work/One.md")
	env.finish()
	env.assertSkipped(env.undo(Request{Files: []string{"Work/Two.md", "New.md"}}), nil)
	env.assertFileContent("Work/Two.md", "two\n")
}

func TestEditThroughHardLinkIsUndone(t *testing.T) {
	env := newTestEnv(t, notes+"; ln Plan.md Twin.md")
	before := env.snapshot()
	env.call(anywhere, "echo agent >> Plan.md; ln Plan.md Third.md")
	env.finish("changed Plan.md", "made Third.md", "changed Twin.md")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

func TestOverwritesAreSavedOrReported(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	before := env.snapshot()
	scope := Scope{Overwrites: env.getVaultPaths("Media"), Anywhere: true}
	env.call(scope, "echo x > Media/Film.mp4")
	env.finish("changed Media/Film.mp4")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)

	env.runShell("head -c 300000 /dev/urandom > Media/Huge.mp4; mkfifo Work/pipe")
	env.settings.UndoMaxBytes = 100_000
	env.restart()
	env.turn, scope.Destroys = env.store.NewTurn(Label{}), env.getVaultPaths("Work")
	expected := []Unsaved{{"Media/Huge.mp4", errStoreFull}, {"Work/pipe", errSpecialFile}}
	if unsaved, err := env.turn.Save(scope); err != nil || !slices.Equal(unsaved, expected) {
		t.Errorf("got %v, %v, expected %v", unsaved, err, expected)
	}
	env.finish()
}

func TestBackupSurvivesCrash(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes+withKeys)
	before := env.snapshot()
	env.begin(anywhere)
	env.runShell("rm -r Media .env")
	env.crash()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertNotStored("sk-plugin")
	env.assertSnapshot(before)
}

// crash drops what the turn's process holds, as the kernel does after SIGKILL.
func (env *testEnv) crash() {
	env.turn.stop()
	env.turn.release()
	for _, descriptor := range env.turn.holds.descriptors {
		descriptor.Close()
	}
	env.turn = nil
	env.restart()
}

func TestUndoFollowsVaultToOtherPathAndInodes(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes+"; cp -p Media/Film.mp4 Clip.mp4; echo x >> Clip.mp4")
	before := env.snapshot()
	env.call(anywhere, "rm Media/Film.mp4; mv Clip.mp4 Work; echo agent >> Plan.md; mv Work/One.md .")
	env.finish()
	env.runShell(`cp -pR . ../moved; if grep -rqF "$PWD" ../undo; then exit 1; fi; rm -r ../vault`)
	env.settings.Vault = env.getVaultPaths("../moved")[0]
	env.restart()
	env.call(anywhere, "rm Work/Two.md")
	env.finish("deleted Work/Two.md")
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

// The rules cannot know whether an earlier move in the command has vacated the destination.
func TestMoveOnlyCallHoldsFileLargerThanStore(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+"echo x > new")
	env.settings.UndoMaxBytes = 20_000
	env.restart()
	before := env.snapshot()
	env.call(Scope{Writes: env.getVaultPaths("Media/Film.mp4", "new"), IsMoveOnly: true}, "mv new Media/Film.mp4")
	env.finish()
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(before)
}

func TestThousandsOfFilesOnAnotherDeviceAreHeld(t *testing.T) {
	simulateFileSystem(t, "another device")
	env := newTestEnv(t, "")
	for index := range 4200 {
		file := env.getVaultPaths(fmt.Sprint(index, ".jpg"))[0]
		testenv.Must(t, errors.Join(os.WriteFile(file, nil, 0o644), os.Truncate(file, maxUnnamedSize+1)))
	}
	env.call(anywhere, "rm 999.jpg") // the last in sort order; fails if anything is reported as unsaved
	env.finish()
	env.assertSkipped(env.undo(Request{}), nil)
	env.runShell("test -s 999.jpg")
}
