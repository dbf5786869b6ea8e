//go:build unix

package undo

import "testing"

func TestLargeFileTouchedAndRemovedIsRestored(t *testing.T) {
	for _, fileSystem := range []string{"hard links", "another device"} {
		for name, run := range map[string]func(env *testEnv){
			"one call": func(env *testEnv) { env.call(anywhere, "touch Media/Film.mp4; rm Media/Film.mp4") },
			"named in a later call": func(env *testEnv) {
				env.call(anywhere, "touch Media/Film.mp4")
				env.call(env.newDestroyScope("Media/Film.mp4"), "rm Media/Film.mp4")
			},
			"moved and replaced by a script": func(env *testEnv) {
				env.call(anywhere, "touch Media/Film.mp4; mv Media/Film.mp4 Film.mp4")
				env.call(anywhere, "echo x > new; mv new Media/Film.mp4; rm Film.mp4")
			},
		} {
			t.Run(fileSystem+"/"+name, func(t *testing.T) {
				simulateFileSystem(t, fileSystem)
				env := newTestEnv(t, withFilm+notes)
				before := env.snapshot()
				run(env)
				env.finish()
				env.restart()
				env.assertSkipped(env.undo(Request{}), map[string]error{"Media/Film.mp4": errApproximate})
				env.assertSnapshot(before)
			})
		}
	}
}

func TestModifiedBackupKeepsCreatedFiles(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	env.call(anywhere, "cp Media/Film.mp4 Original.mp4; echo tag >> Media/Film.mp4; rm Media/Film.mp4")
	env.finish()
	env.assertSkipped(env.undo(Request{}), map[string]error{"Media/Film.mp4": errApproximate, "Original.mp4": errSoleCopy})
	env.runShell("test -s Original.mp4; test -s Media/Film.mp4")
}

func TestModifiedFileHasNoLinkAfterTurn(t *testing.T) {
	simulateFileSystem(t, "hard links")
	env := newTestEnv(t, withFilm+notes)
	env.call(anywhere, "touch Media/Film.mp4")
	env.finish()
	env.runShell(`test -z "$(find Media -type f -links +1)"; test ! -e ../undo/backups`)
}
