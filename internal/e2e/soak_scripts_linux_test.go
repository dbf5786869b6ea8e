package e2e

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// scriptTurn is a completed turn whose scripts have changed the vault.
type scriptTurn struct {
	prompt        string
	result        runResult
	before, after vaultModel
	changedPaths  []string
}

// runScriptsPhase runs scripts with unknown targets in long-lived brokers that share a vault, while another process
// edits it between turns. A stale cache of the vault shows as a wrong review or a wrong undo.
func runScriptsPhase(p *soakPhase) {
	p.setConfig("mode", "auto")
	p.setConfig("sandbox", "require")
	model := p.readVault()
	var brokers []*acpClient
	for _, provider := range selectBySoakSize([]string{"anthropic", "openai", "claude"}, providers) {
		brokers = append(brokers, p.startBroker(provider, ""))
	}
	for round := range selectBySoakSize(12, 240) {
		p.fillVault(model, selectBySoakSize(200, 1000))
		operations := newOperationGenerator(p.random, model).generateOperations(30, externalKinds)
		if round%12 == 7 {
			p.runWithLostEvents(brokers, func() { p.runExternalOperations(operations, model) })
		} else {
			p.runExternalOperations(operations, model)
		}
		broker := selectRandomItem(p.random, brokers)
		turn := p.runScriptTurn(broker, model, 1+p.random.IntN(3), 30)

		// Edits of other paths must survive the undo and the redo.
		generator := newOperationGenerator(p.random, turn.after, turn.changedPaths...)
		p.runExternalOperations(generator.generateOperations(10*p.random.IntN(2), externalKinds), turn.before, turn.after)
		if p.random.IntN(3) == 0 {
			p.runSubcommand("undo", "--yes")
		} else {
			p.requireCompletedTurn(broker, "/undo yes")
		}
		p.assertVault("after the undo", turn.before)
		p.incrementCounter("undos")
		if model = turn.before; round%2 == 1 {
			p.requireCompletedTurn(broker, "/undo redo yes")
			p.assertVault("after the redo", turn.after)
			p.incrementCounter("redos")
			model = turn.after
		}
		p.stopIfFailed("undo and redo", turn.result)
	}
	for _, broker := range brokers {
		p.stopBroker(broker)
	}
	p.assertCountersPositive("reviews answered with allow", "reviews answered with deny", "event queue overflows")
}

// runScriptTurn runs scriptCount scripts in one turn, keeps or reverts each review, and compares the vault with its model.
func (p *soakPhase) runScriptTurn(broker *acpClient, model vaultModel, scriptCount, operationCount int) scriptTurn {
	p.t.Helper()
	turn := scriptTurn{before: model, after: maps.Clone(model)}
	var calls []fakemodel.Call
	var answers []string
	for index := range scriptCount {
		generator := newOperationGenerator(p.random, maps.Clone(turn.after))
		kinds := selectRandomItem(p.random, [][]operationKind{scriptKinds, scriptKinds, scriptKinds, unreviewedKinds})
		operations, answer := generator.generateOperations(operationCount, kinds), selectRandomItem(p.random, []string{"allow", "deny"})
		if slices.ContainsFunc(operations, func(operation vaultOperation) bool { return operation.needsReview }) {
			answers = append(answers, answer)
		}
		for _, operation := range operations {
			if !operation.needsReview || answer == "allow" {
				operation.applyEffect(turn.after)
			}
		}
		name, script := "job"+itoa(index)+".sh", formatScript(operations)
		p.writeModelledFiles(turn.before, files{name: script})
		turn.after[name] = script
		turn.changedPaths = append(turn.changedPaths, generator.reservedPaths...)
		calls = append(calls, fakemodel.NewShellCall("sh "+name))
	}
	broker.answerRequest = func(params gjson.Result) object {
		answer := "deny"
		if len(answers) == 0 || !params.Get("_meta.gryphon.review").Exists() {
			p.t.Errorf("unexpected permission request: %.2000s", params.Raw)
		} else {
			answer, answers = answers[0], answers[1:]
			p.incrementCounter("reviews answered with " + answer)
		}
		return object{"outcome": object{"outcome": "selected", "optionId": answer}}
	}
	turn.prompt = p.prepareTurn(calls...)
	turn.result = p.requireCompletedTurn(broker, turn.prompt)
	broker.answerRequest = nil
	testenv.AssertEqual(p.t, "number of missing reviews", len(answers), 0)
	p.assertVault("after the turn", turn.after)
	p.stopIfFailed("scripts", turn.result)
	p.incrementCounter("turns with scripts")
	return turn
}

// runWithLostEvents stops the brokers, overflows the queue of any inotify instance that watches the vault, and calls
// editVault before the brokers continue.
func (p *soakPhase) runWithLostEvents(brokers []*acpClient, editVault func()) {
	for _, broker := range brokers {
		testenv.Must(p.t, broker.cmd.Process.Signal(syscall.SIGSTOP))
	}
	defer func() {
		for _, broker := range brokers {
			testenv.Must(p.t, broker.cmd.Process.Signal(syscall.SIGCONT))
		}
	}()
	limitText, readErr := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	eventLimit, err := strconv.Atoi(strings.TrimSpace(string(limitText)))
	testenv.Must(p.t, errors.Join(readErr, err))
	original, renamed := p.getVaultPath("Plan.md"), p.getVaultPath("Renamed.md")
	for range eventLimit/4 + 1 { // each rename queues two events
		testenv.Must(p.t, errors.Join(os.Rename(original, renamed), os.Rename(renamed, original)))
	}
	editVault()
	p.incrementCounter("event queue overflows")
}
