//go:build unix

package undo

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/base/collections"
	"gryphon/internal/testenv"
)

var (
	approvedScript   = Scope{Anywhere: true, Confinement: Confinement{NeedsReview: true, HasUncheckedCode: true}}
	restrictedScript = Scope{Anywhere: true, Confinement: Confinement{NeedsReview: true, HasUncheckedCode: true, IsRestricted: true}}
)

func isProtectedInTest(key string) bool {
	return strings.Contains(key, ".claude") || strings.Contains(key, ".git") || strings.HasSuffix(key, "CLAUDE.md")
}

func classifyInTest(change Change, loss Loss) string {
	if loss == NoLoss && change.After.Exists && isProtectedInTest(change.Path) {
		return "protected"
	}
	return string(loss)
}

func formatFindings(findings []Finding) string {
	return strings.Join(collections.Map(findings, func(f Finding) string { return f.Path + " " + f.RuleID }), "; ")
}

func (env *testEnv) inspect(call *Call) *Review {
	env.t.Helper()
	review, err := call.Inspect(classifyInTest)
	testenv.Must(env.t, err)
	return review
}

func (env *testEnv) runReviewedScript(script string) *Review {
	env.t.Helper()
	call := env.begin(approvedScript)
	env.runShell(script)
	env.end(call)
	return env.inspect(call)
}

func (env *testEnv) revert(review *Review, expectedFailures map[string]error) {
	env.t.Helper()
	steps, err := review.Revert()
	testenv.Must(env.t, err)
	failures := map[string]error{}
	for _, step := range steps {
		failures[step.Path] = step.SkipReason
	}
	env.assertSkipped(failures, expectedFailures)
}

const reviewVault = "mkdir -p Work/Empty; echo alpha > A.md; echo bravo > B.md; echo charlie > Work/C.md; : > Blank.md; ln -s A.md link"

func TestReviewFindsLossesAndRevertsOnlyThem(t *testing.T) {
	for _, c := range []struct{ name, script, remainder, findings string }{
		{"delete", "rm A.md link Blank.md; echo x >> B.md", "echo x >> B.md", "A.md deleted; Blank.md deleted; link deleted"},
		{"delete a tree", "rm -r Work", "", "Work/C.md deleted"},
		{"delete and reuse the inode", "rm A.md; echo other > New.md", "echo other > New.md", "A.md deleted"},
		{"truncate", `: > A.md; printf ' \n\t\n' > B.md; echo > Blank.md`, "echo > Blank.md", "A.md emptied; B.md emptied"},
		{"replace by a link", "rm A.md; ln -s B.md A.md", "", "A.md deleted"},
		{"replace by a directory", "rm A.md; mkdir -p A.md/x; echo y > A.md/x/y; mv B.md A.md/x", "", "A.md deleted"},
		{"replace a directory by a file", "rm -r Work; echo x > Work", "", "Work/C.md deleted"},
		{"move over", "mv A.md B.md", "", "B.md replaced by a move"},
		{"move over in a chain", "mv B.md Work/C.md; mv A.md B.md", "", "Work/C.md replaced by a move"},
		{"trash", "mkdir .trash; mv A.md .trash", "", ".trash/A.md moved to the trash"},
		{"move out of the vault", "mv A.md ../outside", "", "A.md deleted"},
		{"lock the directory", "rm Work/C.md; chmod 0 Work", "", "Work/C.md deleted"},
		{"create protected", "mkdir -p New/.claude; echo x > New/.claude/s; echo n > New/n", "mkdir New; echo n > New/n",
			"New/.claude protected; New/.claude/s protected"},
		{"rename to protected", "mv Work .claude", "", ".claude protected; .claude/C.md protected; .claude/Empty protected"},
		{"edit and rename to protected", "echo x >> A.md; mv A.md CLAUDE.md", "", "CLAUDE.md protected"},
		{"create a repository", "mkdir Work/.git; echo x > Work/.git/HEAD; mv A.md Work/.git", "",
			"Work/.git protected; Work/.git/A.md protected; Work/.git/HEAD protected"},
		{"conceal in a skipped directory", "mkdir .DS_Store; echo x > .DS_Store/CLAUDE.md", "", ".DS_Store/CLAUDE.md protected"},

		{"rename", "mv A.md Work; mv Work Done", "same", ""},
		{"swap and renumber", "mv A.md t; mv B.md A.md; mv t B.md; mv Work/C.md D.md; mv A.md Work/C.md", "same", ""},
		{"rename and edit", "mv A.md New.md; echo tag >> New.md; (cat B.md; echo tag) > Work/B.md; rm B.md", "same", ""},
		{"back up and move over", "cp B.md B.bak; mv A.md B.md", "same", ""},
		{"temporary files", "echo new > t; mv t A.md; echo t > t; rm t; rmdir Work/Empty", "same", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, reviewVault)
			before := env.snapshot()
			expected := newTestEnv(t, reviewVault+"\n"+strings.Replace(c.remainder, "same", c.script, 1)).snapshot()
			review := env.runReviewedScript(c.script)
			testenv.AssertEqual(t, "findings", formatFindings(review.Findings), c.findings)
			env.revert(review, nil)
			env.assertSnapshot(expected)
			summary := env.finish()
			if testenv.AssertEqual(t, "has changes", len(summary.Changes) > 0, c.remainder != ""); c.remainder != "" {
				env.assertSkipped(env.undo(Request{}), nil)
				env.assertSnapshot(before)
			}
		})
	}
}

func TestRevertKeepsEditsByTheUserAndByParallelCalls(t *testing.T) {
	env := newTestEnv(t, reviewVault)
	call := env.begin(approvedScript)
	env.call(Scope{Writes: env.getVaultPaths("Work/C.md")}, "echo edited > Work/C.md")
	env.runShell(": > A.md; : > B.md; rm Work/C.md; echo mine > CLAUDE.md")
	testenv.Must(t, env.store.ReportSave("CLAUDE.md", sha256.Sum256([]byte("mine\n"))))
	env.end(call)
	review := env.inspect(call)
	testenv.AssertEqual(t, "findings", formatFindings(review.Findings), "A.md emptied; B.md emptied; Work/C.md deleted")

	env.runShell("echo typed > B.md")
	env.revert(review, map[string]error{"B.md": errChangedSince})
	for name, content := range map[string]string{"A.md": "alpha\n", "B.md": "typed\n", "Work/C.md": "edited\n", "CLAUDE.md": "mine\n"} {
		env.assertFileContent(name, content)
	}
	env.finish("changed B.md", "changed Work/C.md")
}

func TestDeletionDuringAnotherChatsCommandIsReviewedAndUndoLeavesTheRestoredNote(t *testing.T) {
	env := newTestEnv(t, reviewVault)
	otherChat := &testEnv{t: t, settings: env.settings, store: Open(env.settings)}
	otherCall := otherChat.begin(anywhere)
	env.call(Scope{Writes: env.getVaultPaths("B.md")}, "echo x >> B.md")
	review := env.runReviewedScript("rm A.md")
	testenv.AssertEqual(t, "findings", formatFindings(review.Findings), "A.md deleted")
	env.revert(review, nil)
	otherChat.end(otherCall)
	otherChat.finish()
	testenv.AssertEqual(t, "ambiguous paths", len(env.finish("changed B.md").AmbiguousPaths), 0)
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("A.md", "alpha\n")
}

func TestForcedUndoRestoresAFileThatARevertRemoved(t *testing.T) {
	env := newTestEnv(t, reviewVault)
	env.revert(env.runReviewedScript("mkdir .claude; echo synced > .claude/settings"), nil)
	turnID := env.finish().ID
	env.assertSkipped(env.undo(Request{Turn: turnID}), nil)
	env.runShell("test ! -e .claude")
	env.assertSkipped(env.undo(Request{Turn: turnID, Files: []string{".claude"}, Force: true}), nil)
	env.assertFileContent(".claude/settings", "synced\n")
}

func TestRepositoryThatMovesWithItsParentIsNotNew(t *testing.T) {
	env := newTestEnv(t, "mkdir -p Project/.git; echo history > Project/.git/HEAD")
	review := env.runReviewedScript("mv Project Renamed; mkdir -p Project/.git; echo planted > Project/.git/HEAD")
	testenv.AssertEqual(t, "findings", formatFindings(review.Findings), "Project/.git protected; Project/.git/HEAD protected")
	env.revert(review, nil)
	env.assertFileContent("Renamed/.git/HEAD", "history\n")
	env.runShell("test ! -e Project/.git")
	env.finish()
}

func TestReadOnlyFileIsAttributedOnlyAfterARenameOfItsParent(t *testing.T) {
	env := newTestEnv(t, "mkdir Project Other; echo a > Project/CLAUDE.md; echo b > Other/CLAUDE.md")
	call := env.begin(approvedScript)
	call.SetReadOnlyTest(func(file string) bool {
		return slices.Contains(env.getVaultPaths("Project/CLAUDE.md", "Other/CLAUDE.md"), file)
	})
	env.runShell("echo user >> Other/CLAUDE.md; mv Project Moved; mkdir Project; echo planted > Project/CLAUDE.md")
	env.end(call)
	review := env.inspect(call)
	testenv.AssertEqual(t, "findings", formatFindings(review.Findings), "Moved/CLAUDE.md protected; Project/CLAUDE.md protected")
	env.revert(review, nil)
	env.assertFileContent("Project/CLAUDE.md", "a\n")
	env.assertFileContent("Other/CLAUDE.md", "b\nuser\n")
	testenv.AssertEqual(t, "change count", len(env.finish().Changes), 0)
}

func TestParallelCallDoesNotReportADeletionUnderReview(t *testing.T) {
	env := newTestEnv(t, reviewVault)
	edit := env.begin(Scope{Writes: env.getVaultPaths("B.md")})
	env.runReviewedScript("rm A.md; echo x >> B.md")
	changes, err := edit.End()
	testenv.Must(t, err)
	testenv.AssertEqual(t, "paths", collections.Map(changes, func(c Change) string { return c.Path }), []string{"B.md"})
	env.finish()
}

func TestRevertRestoresAnUncopiedFileWhileAnotherCallIsOpen(t *testing.T) {
	env := newUncopiedFileEnv(t, "head -c 30000 /dev/urandom > Video.mp4")
	before := env.snapshot()
	env.begin(anywhere)
	for range 2 {
		env.revert(env.runReviewedScript("rm Video.mp4"), nil)
		env.assertSnapshot(before)
	}
	testenv.AssertEqual(t, "change count", len(env.finish().Changes), 0)
}

func TestCrashBeforeReviewIsReportedOnce(t *testing.T) {
	env, isChild, output := runInChild(t, reviewVault+"; mkdir .git")
	if isChild {
		testenv.Must(t, env.runReviewedScript("rm B.md").Keep())
		env.revert(env.runReviewedScript("rm Work/C.md"), nil)
		env.runReviewedScript(": > A.md")
		env.begin(approvedScript)
		env.runShell("mkdir Work/.git; echo x > Work/.git/HEAD; echo x > New.md; kill -9 $PPID")
	}
	testenv.AssertContains(t, output, "killed")
	_, err := Open(env.settings).Turns(1) // another process recovers the turn
	testenv.Must(t, err)
	takeUnreviewed := func() []string {
		turns, err := env.store.TakeUnreviewed(func() Classifier { return classifyInTest })
		testenv.Must(t, err)
		return collections.Map(turns, func(turn Unreviewed) string { return formatFindings(turn.Findings) })
	}
	testenv.AssertEqual(t, "first report", takeUnreviewed(), []string{"A.md emptied; Work/.git protected; Work/.git/HEAD protected"})
	testenv.AssertEqual(t, "second report's length", len(takeUnreviewed()), 0)
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertSnapshot(newTestEnv(t, reviewVault+"; mkdir .git").snapshot())
}

// generateScript returns commands over the notes of TestRandomScriptsAreRevertedAndUndone. A harmless script only moves
// to new names, edits and creates.
func generateScript(random *rand.Rand, isHarmless bool) string {
	getName := func() string { return fmt.Sprintf("d%d/%d.md", random.IntN(3), random.IntN(4)) }
	commands := []string{
		`mv "$1" "$1.$3"`, `test -e "$2" || mv "$1" "$2"`, `mv "${1%/*}" "dir$3"`, `grep -qs note "$1" && echo more >> "$1"`,
		`echo created > "new$3"`, `echo t > temp; rm temp`, `test -f "$1" && test -f "$2" && mv "$1" swap && { mv "$2" "$1"; mv swap "$2"; }`,
	}
	if !isHarmless {
		commands = append(commands,
			`rm "$1"`, `rm -r "${1%/*}"`, `test -f "$1" && true > "$1"`, `test -f "$1" && echo " " > "$1"`, `mv "$1" "$2"`, `mv "$1" "$2"`,
			`rm "$1" && ln -s /nowhere/x "$1"`, `rm "$1" && mkdir "$1" && mv "$2" "$1"`, `mkdir -p .trash; mv "$1" .trash`,
			`mv "$1" "${2%/*}/CLAUDE.md"`, `mv "${1%/*}" .claude`, `mkdir "${1%/*}/.git" && echo x > "${1%/*}/.git/HEAD"`,
			`echo planted > CLAUDE.md`)
	}
	script := "set +e"
	for i := range 1 + random.IntN(10) {
		script += fmt.Sprintf("\nset -- %s %s %d; %s", getName(), getName(), i, commands[random.IntN(len(commands))])
	}
	return script + "\ntrue"
}

func TestRandomScriptsAreRevertedAndUndone(t *testing.T) {
	const setup = "for d in 0 1 2; do mkdir d$d; for n in 0 1 2; do echo note-$d-$n > d$d/$n.md; done; done"
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			isHarmless := seed%4 == 0
			script := generateScript(rand.New(rand.NewPCG(seed, 14)), isHarmless)
			t.Log(script)
			env := newTestEnv(t, setup)
			before := env.snapshot()
			review := env.runReviewedScript(script)
			unreverted := env.snapshot()
			if isHarmless && len(review.Findings) > 0 {
				t.Errorf("a harmless script has the findings %s", formatFindings(review.Findings))
			}
			env.revert(review, nil)

			reverted := env.snapshot()
			allContent := strings.Join(slices.Collect(maps.Values(reverted)), "")
			for name, state := range before {
				if _, content, _ := strings.Cut(state, " "); content != "" && strings.Count(allContent, content) != 1 {
					t.Errorf("the content of %s exists %d times after the revert", name, strings.Count(allContent, content))
				}
			}
			for name, state := range unreverted {
				if strings.HasPrefix(name, "new") && reverted[name] != state {
					t.Errorf("the revert changed the unrelated file %s", name)
				}
			}
			for name, state := range reverted {
				if isProtectedInTest(name) || strings.HasPrefix(name, ".trash") && strings.Contains(state, "note-") {
					t.Errorf("%s remains after the revert", name)
				}
			}
			hasChanges := len(env.finish().Changes) > 0
			if testenv.AssertEqual(t, "has changes", hasChanges, !maps.Equal(before, reverted)); hasChanges {
				env.assertSkipped(env.undo(Request{}), nil)
				env.assertSnapshot(before)
				env.assertSkipped(env.undo(Request{Redo: true}), nil)
				env.assertSnapshot(reverted)
			}
		})
	}
}

func TestRevertLeavesOlderFilesInAnUntrackedDirectory(t *testing.T) {
	env := newTestEnv(t, "mkdir ../added/Project; echo old > ../added/Project/Note.md")
	time.Sleep(100 * time.Millisecond) // the file's ctime must precede the call, and ctime cannot be set
	call := env.begin(approvedScript)
	env.runShell("mv ../added/Project ../added/.claude; echo new > ../added/.claude/settings")
	directory := env.settings.AddDirs[0] + "/.claude"
	call.TrackNewPaths([]string{directory})
	env.end(call)
	env.revert(env.inspect(call), map[string]error{directory: errNotEmpty, directory + "/Note.md": errPreexisting})
	env.runShell("test -f ../added/.claude/Note.md; test ! -e ../added/.claude/settings")
	env.finish()
}

func TestReviewFindsAllFilesOfARemovedDirectoryAboveATarget(t *testing.T) {
	for _, script := range []string{`rm -r Old`, `mv Old ../outside`, `rm -r Old; echo file > Old`} {
		t.Run(script, func(t *testing.T) {
			env := newTestEnv(t, `mkdir -p Old/Deep; echo a > Old/a.md; echo b > Old/b.md; echo c > Old/Deep/c.md`)
			before := env.snapshot()
			scope := approvedScript
			scope.Writes = env.getVaultPaths("Old/a.md")
			call := env.begin(scope)
			env.runShell(script)
			env.end(call)
			testenv.AssertEqual(t, "findings", formatFindings(env.inspect(call).Findings),
				"Old/Deep/c.md deleted; Old/a.md deleted; Old/b.md deleted")
			env.finish()
			env.assertSkipped(env.undo(Request{}), nil)
			env.assertSnapshot(before)
		})
	}
}
