//go:build unix

package undo

import (
	"errors"
	"testing"
	"time"

	"gryphon/internal/config"
)

func TestEditAfterACallInAMovedVaultIsNotAttributedToIt(t *testing.T) {
	defer func(original time.Duration) { crashGracePeriod = original }(crashGracePeriod)
	crashGracePeriod = 0
	env := newTestEnv(t, `echo a > a.md; echo b > b.md`)
	call := env.begin(anywhere)
	env.runShell(`echo agent >> a.md`)
	env.store.verifyVault = func() error { return config.ErrVaultMoved }
	if _, err := call.End(); !errors.Is(err, config.ErrVaultMoved) {
		t.Fatalf("End returned %v, expected %v", err, config.ErrVaultMoved)
	}
	time.Sleep(2 * clockTolerance)
	env.runShell(`echo user >> b.md`)
	if _, err := env.turn.Finish(); !errors.Is(err, config.ErrVaultMoved) {
		t.Fatalf("Finish returned %v, expected %v", err, config.ErrVaultMoved)
	}
	env.restart()
	env.assertSkipped(env.undo(Request{}), map[string]error{"b.md": errNotAgents})
	env.assertFileContent("a.md", "a\n")
	env.assertFileContent("b.md", "b\nuser\n")
}
