package e2e

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

// runUndoPhase kills undos and redos, also repeatedly, and expects the next one to complete them.
func runUndoPhase(p *soakPhase) {
	const maxExtraRoundCount = 30
	p.setConfig("mode", "auto")
	model, broker := p.readVault(), p.startBroker("anthropic", "")
	requiredCounters := []string{"undos killed with a partly restored vault", "redos killed with a partly restored vault"}
	roundCount := selectBySoakSize(4, 100)
	// On a loaded machine a process may finish before its signal arrives.
	needsExtraRound := func() bool { return p.counters[requiredCounters[0]] == 0 || p.counters[requiredCounters[1]] == 0 }
	for round := 0; round < roundCount || needsExtraRound() && round < roundCount+maxExtraRoundCount; round++ {
		p.fillVault(model, 400)
		turn := p.runScriptTurn(broker, model, 1+p.random.IntN(2), 80)
		p.runInterruptedUndo("undos", turn, turn.after, turn.before, "undo", "--yes")
		p.runInterruptedUndo("redos", turn, turn.before, turn.after, "undo", "--yes", "--redo")
		if model = turn.after; p.random.IntN(2) == 0 {
			p.requireCompletedTurn(broker, "/undo yes")
			p.assertVault("after the undo of a completed redo", turn.before)
			p.stopIfFailed("undo", turn.result)
			model = turn.before
		}
	}
	p.stopBroker(broker)
	p.assertCountersPositive(requiredCounters...)
}

// runInterruptedUndo runs args, which change the vault from initial to expected. It kills up to three runs.
func (p *soakPhase) runInterruptedUndo(counterPrefix string, turn scriptTurn, initial, expected vaultModel, args ...string) {
	p.t.Helper()
	isComplete := false
	for remainingKills := 1 + p.random.IntN(3); remainingKills > 0 && !isComplete; remainingKills-- {
		p.runUntilChangeCount(1+p.random.IntN(len(p.readVault().listDifferences(expected))+4), args)
		actual := p.readVault()
		p.assertNoPartialNotes(actual, initial, expected)
		isRestored := maps.Equal(actual, expected)
		if !isRestored && !maps.Equal(actual, initial) {
			p.incrementCounter(counterPrefix + " killed with a partly restored vault")
			if p.random.IntN(2) == 0 {
				continue // the next undo, not the listing, then recovers the journal
			}
		}
		isInterrupted := p.readJSONList("undo", "--list")[0].Get("interrupted").Bool()
		if isComplete = isRestored && !isInterrupted; !isRestored && !isInterrupted && !maps.Equal(actual, initial) {
			p.t.Errorf("the vault is partly restored, but undo --list shows no interrupted undo")
		}
	}
	if !isComplete {
		p.runSubcommand(args...)
	}
	p.assertVault("after "+strings.Join(args, " "), expected)
	p.stopIfFailed("interrupted "+counterPrefix, turn.result)
	p.incrementCounter(counterPrefix + " completed")
}

// assertNoPartialNotes asserts that each note of actual has its initial or its expected content.
func (p *soakPhase) assertNoPartialNotes(actual, initial, expected vaultModel) {
	for name, content := range actual {
		if strings.HasSuffix(name, ".md") && content != initial[name] && content != expected[name] {
			p.t.Errorf("after a kill, %q is %s, expected %s or %s", name, actual.describeEntry(name), initial.describeEntry(name), expected.describeEntry(name))
		}
	}
}

// runUntilChangeCount runs a subcommand, and kills it once it has added or removed changeCount directory entries in the
// vault and the undo store.
func (p *soakPhase) runUntilChangeCount(changeCount int, args []string) {
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	testenv.Must(p.t, err)
	events := os.NewFile(uintptr(descriptor), "inotify")
	stores, _ := filepath.Glob(filepath.Join(p.Home, "gryphon/state/vaults/*/undo"))
	for _, root := range append(stores, p.Vault) {
		testenv.Must(p.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_, err = unix.InotifyAddWatch(descriptor, path, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_DELETE)
			}
			return err
		}))
	}
	cmd := p.prepareBrokerCommand(args...)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	testenv.Must(p.t, errors.Join(events.SetReadDeadline(time.Now().Add(testenv.Timeout)), cmd.Start()))
	go func() {
		// An event with a generated name has this size, so the byte count approximates the event count.
		const typicalEventSize = unix.SizeofInotifyEvent + 32
		buffer := make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1)
		for remainingSize := changeCount * typicalEventSize; remainingSize > 0; {
			size, err := events.Read(buffer)
			if err != nil {
				break
			}
			remainingSize -= size
		}
		_ = cmd.Process.Kill() // it may have exited
	}()
	_ = cmd.Wait()
	testenv.Must(p.t, events.Close())
	if cmd.ProcessState.ExitCode() > 0 {
		p.t.Errorf("%q exited with %d: %s", args, cmd.ProcessState.ExitCode(), &output)
	}
}
