//go:build unix

package cli_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/agent/cli"
	"gryphon/internal/agent/cli/claude"
	"gryphon/internal/agent/cli/codex"
	"gryphon/internal/agent/cli/gemini"
	"gryphon/internal/config"
	"gryphon/internal/fakemodel"
	"gryphon/internal/guard"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

var shouldRecord = flag.Bool("record", false, "run the pinned CLIs in the TestRecorded tests, and rewrite testdata")

// replayTimeout ends a replay in which the driver does not send what the fake CLI waits for.
const replayTimeout = 20 * time.Second

var allVendors = []cli.Vendor{claude.Vendor, codex.Vendor, gemini.Vendor}

// testEnv is a driver with a real guard in prompt mode. Its CLI is fake-cli, or proxy-cli with -record.
type testEnv struct {
	t        *testing.T
	vendor   cli.Vendor
	root     string
	response guard.ApprovalResponse // to every approval request
	entries  []entry                // the recording to play

	mu            sync.Mutex
	events        []streamjson.Event
	approvalCount int
}

// runForEachVendor does not run in parallel, since the drivers read the process environment.
func runForEachVendor(t *testing.T, vendors []cli.Vendor, scenario func(t *testing.T, env *testEnv)) {
	for _, vendor := range vendors {
		t.Run(vendor.Program, func(t *testing.T) {
			// t.TempDir is too long for a socket path.
			directory, err := os.MkdirTemp("/tmp", "replay")
			testenv.Must(t, err)
			t.Cleanup(func() { _ = os.RemoveAll(directory) })
			root, err := filepath.EvalSymlinks(directory)
			testenv.Must(t, err)
			scenario(t, &testEnv{t: t, vendor: vendor, root: root})
		})
	}
}

func (env *testEnv) getRecordingPath(name string) string {
	return filepath.Join("testdata", env.vendor.Program, name+".jsonl")
}

func (env *testEnv) loadRecording(name string) {
	entries, err := readRecording(env.getRecordingPath(name))
	testenv.Must(env.t, err)
	env.entries = entries
}

// runRecordedTurn replays the named recording. With -record it creates it instead, with steps as the model's replies.
func (env *testEnv) runRecordedTurn(name string, steps ...fakemodel.Step) error {
	if *shouldRecord {
		return env.recordTurn(name, steps)
	}
	env.loadRecording(name)
	return env.replayTurn()
}

// replayTurn plays env.entries, and fails the test if the driver sends anything else.
func (env *testEnv) replayTurn() error {
	testenv.Must(env.t, testenv.WriteFiles(env.root, map[string]string{
		replayFile: encodeRecording(env.entries), "cli": buildScript("fake-cli", env.root), "tmp/.keep": "",
		"home/.gemini/settings.json": testenv.BuildGeminiSettings(""),
	}))
	env.replaceEnvironment([]string{
		"HOME=" + env.root + "/home", "TMPDIR=" + env.root + "/tmp", "PATH=/usr/bin:/bin", "SHELL=/bin/bash",
		"GRYPHON_SYSTEM_ROOT=" + env.root + "/system", "ANTHROPIC_API_KEY=" + testenv.APIKey,
	})
	err := env.runTurn(replayTimeout, func() {})
	if mismatches, _ := os.ReadFile(filepath.Join(env.root, mismatchFile)); len(mismatches) > 0 {
		env.t.Errorf("the driver deviates from the recording in %s", mismatches)
	}
	return err
}

func (env *testEnv) recordTurn(name string, steps []fakemodel.Step) error {
	programs, err := testenv.FindPrograms("../../..")
	testenv.Must(env.t, err)
	machine, err := testenv.NewEnvironment(programs, env.root, "vault")
	testenv.Must(env.t, err)
	defer machine.Close()
	machine.Model.EnqueueSteps(steps...)
	testenv.Must(env.t, testenv.WriteFiles(env.root, map[string]string{
		recordedFile: "", "cli": buildScript("proxy-cli", env.root, filepath.Join(machine.Path, env.vendor.Program)),
	}))
	env.replaceEnvironment(machine.Env)
	return env.runTurn(2*testenv.Timeout, func() {
		entries, err := readRecording(filepath.Join(env.root, recordedFile))
		testenv.Must(env.t, err)
		text := strings.NewReplacer(
			machine.Model.URL, "http://127.0.0.1:1", programs.CLIs, "/node_modules", filepath.Base(env.root), "root",
		).Replace(scrubRecording(entries))
		testenv.Must(env.t, testenv.WriteFiles(".", map[string]string{env.getRecordingPath(name): text}))
	})
}

// replaceEnvironment makes entries the whole environment until the test ends.
func (env *testEnv) replaceEnvironment(entries []string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		env.t.Setenv(name, "")
	}
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env.t.Setenv(name, value)
	}
}

// runTurn returns the error of Launch or RunTurn. It calls onTurnEnd before it closes the agent.
func (env *testEnv) runTurn(timeout time.Duration, onTurnEnd func()) error {
	ctx, cancel := context.WithTimeout(env.t.Context(), timeout)
	defer cancel()
	vault, state := filepath.Join(env.root, "vault"), filepath.Join(env.root, "state")
	testenv.Must(env.t, testenv.WriteFiles(vault, map[string]string{"Archive/Old.md": archivedText}))
	device := config.UserDirectories{Home: filepath.Join(env.root, "home"), Config: state, Keys: state, State: state}
	settings := config.Settings{
		VaultPaths: config.VaultPaths{Vault: vault, Device: device, State: state, Undo: state},
		Cwd:        vault, CLIPaths: map[string]string{env.vendor.Program: filepath.Join(env.root, "cli")},
	}
	spec := agent.NewSpec(agent.ModelSelection{Provider: env.vendor.Program}, settings)
	spec.Emit = func(event streamjson.Event) {
		env.mu.Lock()
		defer env.mu.Unlock()
		env.events = append(env.events, event)
	}
	var err error
	spec.Guard, err = guard.New(guard.Config{
		Policy: settings.Policy(), Mode: rules.Prompt, Emit: spec.Emit, ApprovalTimeout: time.Minute,
		RequestApproval: func(context.Context, guard.ApprovalRequest) (guard.ApprovalResponse, error) {
			env.mu.Lock()
			defer env.mu.Unlock()
			env.approvalCount++
			return env.response, nil
		},
	})
	testenv.Must(env.t, err)
	cliAgent, err := env.vendor.Launch(ctx, settings, spec)
	if err != nil {
		return err
	}
	defer func() { testenv.Must(env.t, cliAgent.Close()) }()
	defer onTurnEnd()
	return cliAgent.RunTurn(ctx, agent.Input{Text: "Hello."})
}

func (env *testEnv) filterEvents(eventType streamjson.Type) []streamjson.Event {
	return slices.DeleteFunc(slices.Clone(env.events), func(event streamjson.Event) bool { return event.Type != eventType })
}

func (env *testEnv) requireOneEvent(eventType streamjson.Type) streamjson.Event {
	env.t.Helper()
	events := env.filterEvents(eventType)
	if len(events) != 1 {
		env.t.Fatalf("got %d %s events, expected 1: %+v", len(events), eventType, events)
	}
	return events[0]
}

func (env *testEnv) joinReplyText() (text string) {
	for _, event := range env.filterEvents(streamjson.Text) {
		text += event.Text
	}
	return text
}

func (env *testEnv) assertError(err error, expectedCode streamjson.Code, messageParts ...string) {
	env.t.Helper()
	failure, ok := errors.AsType[*streamjson.Error](err)
	if !ok || failure.Code != expectedCode {
		env.t.Fatalf("got error %#v, expected code %s", err, expectedCode)
	}
	testenv.AssertContains(env.t, failure.Message, append(messageParts, env.vendor.Title)...)
}

// findEntry returns the index of the first entry of entryType whose JSON contains text.
func (env *testEnv) findEntry(entryType, text string) int {
	env.t.Helper()
	index := slices.IndexFunc(env.entries, func(e entry) bool {
		return e.Type == entryType && strings.Contains(encodeJSON(e.Value), text)
	})
	if index < 0 {
		env.t.Fatalf("the recording has no %s entry with %q", entryType, text)
	}
	return index
}

func (env *testEnv) removeEntry(entryType, text string) {
	env.t.Helper()
	index := env.findEntry(entryType, text)
	env.entries = slices.Delete(env.entries, index, index+1)
}

// replaceInEntry edits the JSON of the entry at index.
func (env *testEnv) replaceInEntry(index int, oldText, newText string) {
	env.t.Helper()
	text := encodeJSON(env.entries[index].Value)
	testenv.AssertContains(env.t, text, oldText)
	env.entries[index].Value = placeholders{}.normalizeText(strings.ReplaceAll(text, oldText, newText))
}
