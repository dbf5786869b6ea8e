//go:build unix

package undo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"gryphon/internal/testenv"
	"gryphon/internal/undo/hunks"
	"gryphon/internal/vault"
)

const (
	noteBefore = "one old\n\nkept\n\ntwo old\n\nend\n"
	noteAfter  = "one new\n\nkept\n\ntwo new\n\nend\n"
)

func (env *testEnv) writeNote(content string) {
	testenv.Must(env.t, os.WriteFile(env.getVaultPaths("Note.md")[0], []byte(content), 0o644))
}

// runNoteTurn returns the id of a turn that writes content to Note.md.
func (env *testEnv) runNoteTurn(content string) string {
	call := env.begin(env.newDestroyScope("Note.md"))
	env.writeNote(content)
	env.end(call)
	return env.finish().ID
}

func newNoteTurn(t *testing.T, before, after string) (env *testEnv, turnID string) {
	env = newTestEnv(t, "true")
	env.writeNote(before)
	return env, env.runNoteTurn(after)
}

func (env *testEnv) listHunks(turnID, key string) []FileHunk {
	env.t.Helper()
	fileHunks, err := env.store.ListHunks(turnID, key)
	testenv.Must(env.t, err)
	return fileHunks
}

func (env *testEnv) newHunkRequest(turnID string, index int, isReapply bool) Request {
	return Request{Turn: turnID, Hunks: &HunkSelection{"Note.md", []string{env.listHunks(turnID, "Note.md")[index].ID}, isReapply}}
}

func (env *testEnv) getLatestTurnID() string {
	turns, err := env.store.Turns(1)
	testenv.Must(env.t, err)
	return turns[0].ID
}

func TestRandomHunkRevertsAndRedosGiveTheExpectedBytes(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 16))
			encoding, err := vault.DecodeText([]byte([]string{"", "\ufeff", "\xff\xfe"}[seed%3]))
			testenv.Must(t, err)
			ending, heading, isReverted := []string{"\n", "\r\n"}[seed/2%2], "# Title", [4]bool{}
			formatNote := func(isReverted [4]bool) string {
				text := heading + "\n\n"
				for index, versions := range [][2]string{{"a new\n\n", "a old\n\n"}, {"added\n\n", ""}, {"", "removed\n\n"}, {"z new", "z old"}} {
					if text += fmt.Sprintf("kept%d\n\n", index); isReverted[index] {
						text += versions[1]
					} else {
						text += versions[0]
					}
				}
				return string(encoding.Encode(strings.ReplaceAll(text, "\n", ending)))
			}
			allReverted, isEdited := [4]bool{true, true, true, true}, seed%2 == 1
			env, turnID := newNoteTurn(t, formatNote(allReverted), formatNote(isReverted))
			var latestUndoIDs [4]string
			for range 14 {
				index := random.IntN(4)
				request := env.newHunkRequest(turnID, index, isReverted[index])
				if latestUndoIDs[index] != "" && random.IntN(2) == 0 {
					request = Request{Turn: latestUndoIDs[index]}
				}
				env.assertSkipped(env.undo(request), nil)
				isReverted[index], latestUndoIDs[index] = !isReverted[index], env.getLatestTurnID()
				env.assertFileContent("Note.md", formatNote(isReverted))
				if isEdited && random.IntN(3) == 0 {
					heading += "!"
					env.writeNote(formatNote(isReverted))
				}
				env.restart()
			}
			if isReverted != allReverted {
				env.assertSkipped(env.undo(Request{Turn: turnID, KeepsLaterEdits: isEdited}), nil)
				env.assertFileContent("Note.md", formatNote(allReverted))
				env.assertSkipped(env.undo(Request{Redo: true}), nil)
				env.assertFileContent("Note.md", formatNote(isReverted))
			}
		})
	}
}

func TestEditedHunkIsOverwrittenOnlyByForce(t *testing.T) {
	env, turnID := newNoteTurn(t, noteBefore, noteAfter)
	edited := strings.Replace(noteAfter, "one new", "one mine", 1)
	env.writeNote(edited)
	if got := env.listHunks(turnID, "Note.md"); got[0].State != hunks.Conflicting || got[1].State != hunks.Applied {
		t.Errorf("got %+v", got)
	}
	request := env.newHunkRequest(turnID, 0, false)
	env.assertSkipped(env.undo(request), map[string]error{"Note.md": errHunkChanged})
	env.assertSkipped(env.undo(Request{Turn: turnID, KeepsLaterEdits: true}), map[string]error{"Note.md": errChangedSince})
	env.assertFileContent("Note.md", edited)

	request.ForcedPaths = []string{"Note.md"}
	env.assertSkipped(env.undo(request), nil)
	env.assertFileContent("Note.md", strings.Replace(noteAfter, "one new", "one old", 1))
	env.assertSkipped(env.undo(Request{Redo: true}), nil)
	env.assertFileContent("Note.md", edited)
}

func TestHunkIsNotRevertedOverASaveAfterThePlan(t *testing.T) {
	env, turnID := newNoteTurn(t, noteBefore, noteAfter)
	plan, err := env.store.Plan(env.newHunkRequest(turnID, 0, false))
	testenv.Must(t, err)
	env.writeNote(noteAfter + "mine\n")
	if _, failed, err := env.store.Restore(t.Context(), plan, func() {}); err != nil || len(failed) != 1 || !errors.Is(failed[0].SkipReason, errChangedSince) {
		t.Errorf("got %v, %v", failed, err)
	}
	env.assertFileContent("Note.md", noteAfter+"mine\n")
}

func TestUndoSkipsATurnWhoseHunksAreAllReverted(t *testing.T) {
	env, _ := newNoteTurn(t, "first\n", noteBefore)
	turnID := env.runNoteTurn(noteAfter)
	for index := range 2 {
		env.assertSkipped(env.undo(env.newHunkRequest(turnID, index, false)), nil)
	}
	env.assertSkipped(env.undo(Request{}), nil)
	env.assertFileContent("Note.md", "first\n")
}

func TestOnlyChangedTextHasHunks(t *testing.T) {
	env := newTestEnv(t, `printf 'a\0b' > Image.png; echo gone > Deleted.md; echo moved > Old.md; echo a > Note.md`)
	env.call(anywhere, `printf 'a\0c' > Image.png; rm Deleted.md; mv Old.md Moved.md; echo new > Created.md; echo b > Note.md`)
	turnID := env.finish().ID
	for _, key := range []string{"Image.png", "Deleted.md", "Moved.md", "Created.md"} {
		if got := env.listHunks(turnID, key); got != nil {
			t.Errorf("%s has the hunks %v", key, got)
		}
	}
	request := env.newHunkRequest(turnID, 0, false)
	env.runShell("mv Note.md Renamed.md")
	for expected, selection := range map[string]HunkSelection{
		"moved, deleted or replaced": *request.Hunks, "no such change": {Path: "Note.md", IDs: []string{"1"}}, "did not change": {Path: "../Other.md"},
	} {
		if _, err := env.store.Plan(Request{Turn: turnID, Hunks: &selection}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestHunkOfVersion1StoreIsReverted(t *testing.T) {
	env := newTestEnv(t, "printf 'changed\\nmine\\n' > Plan.md")
	testenv.Must(t, os.CopyFS(env.settings.Undo, os.DirFS("testdata/v1")))
	env.settings.UndoMaxAge = 100 * 365 * 24 * time.Hour
	env.restart()
	env.assertSkipped(env.undo(Request{Turn: "775be31f", Hunks: &HunkSelection{Path: "Plan.md"}}), nil)
	env.assertFileContent("Plan.md", "plan\nmine\n")
}

func TestKilledHunkUndoCanBeRepeatedAndRedone(t *testing.T) {
	for stageCount, isInterrupted := 1, true; isInterrupted; stageCount++ {
		env, turnID := newNoteTurn(t, noteBefore, noteAfter)
		env.writeNote(noteAfter + "mine\n")
		request := env.newHunkRequest(turnID, 0, false)
		isInterrupted = env.undoInChild("SIGKILL", stageCount, hunkArgument, turnID, request.Hunks.IDs[0])
		env.assertSkipped(env.undo(request), nil)
		env.assertFileContent("Note.md", strings.Replace(noteAfter, "one new", "one old", 1)+"mine\n")
		env.assertSkipped(env.undo(Request{Redo: true}), nil)
		env.assertFileContent("Note.md", noteAfter+"mine\n")
	}
}

func TestSeveralTurnsAreUndoneAndRedoneAsOne(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 17))
			env, firstID := newNoteTurn(t, "first\n", noteBefore)
			initial := env.snapshot()
			turnIDs := []string{env.runNoteTurn(noteAfter)}
			env.undo(env.newHunkRequest(turnIDs[0], 1, false))
			turnIDs = append(turnIDs, env.runNoteTurn("rewritten\n"))
			for range 4 {
				for range 3 {
					script, named := randomCall(random)
					env.call(env.newDestroyScope(named...), script)
				}
				if turn := env.finish(); len(turn.Changes) > 0 {
					if turnIDs = append(turnIDs, turn.ID); random.IntN(4) == 0 {
						env.undo(Request{})
					}
				}
			}
			final := env.snapshot()
			env.assertSkipped(env.undo(Request{Turn: turnIDs[0], LaterTurns: turnIDs[1:]}), nil)
			env.assertSnapshot(initial)
			if plan, err := env.store.Plan(Request{}); err != nil || plan.Turn.ID != firstID {
				t.Errorf("the next undo is of %+v (%v), expected the first turn", plan.Turn, err)
			}
			env.assertSkipped(env.undo(Request{Redo: true}), nil)
			env.assertSnapshot(final)
		})
	}
}

func TestUndoOfSeveralTurnsStopsAtAnEditBetweenThem(t *testing.T) {
	env, firstID := newNoteTurn(t, noteBefore, noteAfter)
	env.writeNote(noteAfter + "mine\n")
	secondID := env.runNoteTurn("rewritten\n")
	env.assertSkipped(env.undo(Request{Turn: firstID, LaterTurns: []string{secondID}}), nil)
	env.assertFileContent("Note.md", noteAfter+"mine\n")
}
