//go:build unix

package undo

import "testing"

func TestMoveOfLargeFileIsUndoneAfterLaterTurn(t *testing.T) {
	simulateFileSystem(t, "hard links")
	for _, script := range []string{"echo x > Archive/Film.mp4", "rm Archive/Film.mp4"} {
		t.Run(script, func(t *testing.T) {
			env := newTestEnv(t, withFilm+notes)
			before := env.snapshot()
			env.call(Scope{Writes: env.getVaultPaths("Media", "Archive")}, "mv Media Archive")
			env.finish()
			env.call(env.newDestroyScope("Archive/Film.mp4"), script)
			env.finish()
			env.assertSkipped(env.undo(Request{}), nil)
			env.assertSkipped(env.undo(Request{}), nil)
			env.assertSnapshot(before)
		})
	}
}

func TestCreatedLargeFileIsRemovedAgainAfterRedo(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	before := env.snapshot()
	env.call(anywhere, "cat Media/Film.mp4 Plan.md > Copy.mp4; touch -t 202101010000 Copy.mp4")
	env.finish()
	for _, request := range []Request{{}, {Redo: true}, {}, {Redo: true}, {}} {
		env.assertSkipped(env.undo(request), nil)
	}
	env.assertSnapshot(before)
}

// Windows reports no inode, so a file is identified by its name, size and time.
func TestCopyOfMovedFileIsFoundWithoutInode(t *testing.T) {
	uncopied := State{Exists: true, Size: 1 << 30, ModTime: 1}
	copied := uncopied
	copied.Hash = Hash{1}
	changes, _ := netChanges([]record{
		{Path: "Media/Film.mp4", By: byAgent, Before: uncopied},
		{Path: "Media/Other.mp4", By: byAgent, Before: uncopied},
		{Path: "Archive/Film.mp4", By: byAgent, After: uncopied},
		{Path: "Archive/Film.mp4", By: byNobody, Before: uncopied, After: copied},
		{Path: "Archive/Film.mp4", By: byAgent, Before: copied},
	})
	if len(changes) != 2 || changes[0].Before != copied || changes[1].Before != uncopied {
		t.Errorf("the changes are %+v, expected a hash for Media/Film.mp4 only", changes)
	}
}
