package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

var (
	soakFull      = flag.Bool("soak.full", false, "run the full version of each phase")
	soakSeed      = flag.Uint64("soak.seed", 1, "seed for every random choice")
	soakPhaseName = flag.String("soak.phase", "", "run only this phase")
)

var itoa = strconv.Itoa

var soakPhases = map[string]func(p *soakPhase){
	"faults":  runFaultsPhase,
	"remote":  runRemotePhase,
	"renames": runRenamesPhase,
	"sandbox": runSandboxPhase,
	"scripts": runScriptsPhase,
	"undo":    runUndoPhase,
}

// soakPhase is one subtest of the soak test. It has its own environment and generator, so it can run alone.
type soakPhase struct {
	*testEnv
	random      *rand.Rand
	promptCount int

	mu       sync.Mutex
	counters map[string]int
}

func TestSoak(t *testing.T) {
	names := slices.Sorted(maps.Keys(soakPhases))
	if *soakPhaseName != "" {
		if soakPhases[*soakPhaseName] == nil {
			t.Fatalf("-soak.phase = %q, expected one of %q", *soakPhaseName, names)
		}
		names = []string{*soakPhaseName}
	}
	if !enterMountNamespace(t) {
		return
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			p := &soakPhase{testEnv: newTestEnv(t, "", "vault"), random: rand.New(rand.NewPCG(*soakSeed, 0)), counters: map[string]int{}}
			defer p.logCounters()
			soakPhases[name](p)
			p.assertNoProcesses()
			p.assertNoTemporaryFiles()
		})
	}
}

// selectBySoakSize returns fullValue under -soak.full, and otherwise shortValue.
func selectBySoakSize[T any](shortValue, fullValue T) T {
	if *soakFull {
		return fullValue
	}
	return shortValue
}

func selectRandomItem[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func getProviderFlag(provider string) string {
	if slices.Contains(apis, provider) {
		return "--api"
	}
	return "--cli"
}

func (p *soakPhase) incrementCounter(counter string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counters[counter]++
}

func (p *soakPhase) logCounters() {
	for _, counter := range slices.Sorted(maps.Keys(p.counters)) {
		p.t.Logf("%5d %s", p.counters[counter], counter)
	}
}

func (p *soakPhase) assertCountersPositive(counters ...string) {
	for _, counter := range counters {
		if p.counters[counter] == 0 {
			p.t.Errorf("counter %q is 0, so that case was not exercised", counter)
		}
	}
}

// stopIfFailed ends the phase after a failed assertion, whose consequences would hide the cause.
func (p *soakPhase) stopIfFailed(description string, result runResult) {
	p.t.Helper()
	if p.t.Failed() {
		p.t.Fatalf("seed %d, prompt %d, %s:%s", *soakSeed, p.promptCount, description, formatEvents(result.events))
	}
}

// runSubcommand returns the output of a broker subcommand. Unlike prepareBrokerCommand, it is safe for concurrent use.
func (p *soakPhase) runSubcommand(args ...string) string {
	cmd := p.NewBrokerCommand(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Errorf("%q: %v: %s", args, err, output)
	}
	return string(output)
}

func (p *soakPhase) readJSONList(args ...string) []gjson.Result {
	return gjson.Parse(p.runSubcommand(append(args, "--json")...)).Array()
}

// startBroker starts an acp broker in the vault, and opens the chat chatID, or a new chat if that is empty.
func (p *soakPhase) startBroker(provider, chatID string) *acpClient {
	p.t.Helper()
	broker, err := startACP(p.prepareBrokerCommand("acp", "--trust-client", getProviderFlag(provider), provider))
	testenv.Must(p.t, err)
	p.t.Cleanup(func() { _ = broker.close() }) // the phase has closed it, unless it failed
	testenv.Must(p.t, broker.openSession(chatID))
	return broker
}

func (p *soakPhase) stopBroker(broker *acpClient) {
	p.t.Helper()
	if err := broker.close(); err != nil {
		p.t.Fatalf("the broker exited with %v: %s", err, &broker.stderr)
	}
}

// prepareTurn replaces the model's script with one step for each call, and returns a unique prompt that starts it.
func (p *soakPhase) prepareTurn(calls ...fakemodel.Call) (prompt string) {
	p.promptCount++
	prompt = fmt.Sprintf("Run job %d.", p.promptCount)
	p.Model.ResetScript(prompt)
	p.enqueueToolCalls(calls...)
	return prompt
}

// collectTurnEvents sends prompt, and returns the events until its response.
func (p *soakPhase) collectTurnEvents(broker *acpClient, prompt string) (runResult, error) {
	result := runResult{t: p.t}
	err := broker.sendPrompt(prompt, func(event streamjson.Event) { result.events = append(result.events, event) })
	return result, err
}

// requireCompletedTurn is collectTurnEvents for a turn that must complete.
func (p *soakPhase) requireCompletedTurn(broker *acpClient, prompt string) runResult {
	p.t.Helper()
	result, err := p.collectTurnEvents(broker, prompt)
	if err != nil || len(result.events) == 0 || result.getLastEvent().Stop != streamjson.Completed {
		p.t.Errorf("the prompt %q did not complete (error %v)", prompt, err)
		p.stopIfFailed(strings.Join(broker.cmd.Args[1:], " "), result)
	}
	return result
}

// These match the files that Gryphon may leave in its directories after the last broker has exited.
var (
	persistentSharedFiles = regexp.MustCompile(`^((seeded|vault)\.json|chats/(\.gitignore|[\w-]+\.jsonl))$`)
	persistentNotes       = regexp.MustCompile(`^(MANUAL|Skills/[\w-]+)\.md$`)
	persistentHomeFiles   = regexp.MustCompile(`^(` + strings.Join([]string{
		`config/[\w/]+\.json|state/(proofs(/\w+)?|locks/.*)`,
		`state/vaults/\w+/(audit\.jsonl|(vault|private-paths)\.json|checked-chats/[\w.-]+|locks/.*)`,
		`state/vaults/\w+/clis/\w+/instruction-logs/[\w-]+\.json`,
		`state/vaults/\w+/undo/(store\.json|tree|packs/\w+\.(pack|index)|backups/[\w-]+\.(copy|link)|turns/[\w-]+\.jsonl)`,
		`state/vaults/\w+/.*gemini/(workspace/.*|tmp/.*/(\.project_root|logs\.json|chats/session-[\w-]+\.jsonl?))`,
	}, "|") + `)$`)
)

func (p *soakPhase) assertNoTemporaryFiles() {
	p.assertOnlyMatchingFiles(p.getVaultPath(".gryphon"), persistentSharedFiles)
	if p.hasFile("Gryphon") {
		p.assertOnlyMatchingFiles(p.getVaultPath("Gryphon"), persistentNotes)
	}
	p.assertOnlyMatchingFiles(filepath.Join(p.Home, "gryphon"), persistentHomeFiles)
	p.assertOnlyMatchingFiles(filepath.Join(p.Root, "tmp"), regexp.MustCompile(`^$`))
	if directories, _ := filepath.Glob(filepath.Join(p.Root, "tmp", "gryphon-*", "*")); len(directories) > 0 {
		p.t.Errorf("runtime directories remain after the last broker exited: %v", directories)
	}
}

// assertOnlyMatchingFiles asserts that pattern matches the relative path of each file below directory.
func (p *soakPhase) assertOnlyMatchingFiles(directory string, pattern *regexp.Regexp) {
	testenv.Must(p.t, filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !pattern.MatchString(strings.TrimPrefix(path, directory+"/")) {
			p.t.Errorf("unexpected file after the last broker exited: %s", path)
		}
		return err
	}))
}

func formatEvents(events []streamjson.Event) string {
	var lines strings.Builder
	for _, e := range events {
		if e.Error != nil {
			e.Text = e.Error.Message
		}
		fmt.Fprintf(
			&lines,
			"\n  %s %.600s",
			e.Type,
			strings.Join(strings.Fields(fmt.Sprintln(e.Title, e.Text, e.Verdict, e.Reason, e.Output, e.Stop)), " "),
		)
	}
	return lines.String()
}
