package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/creack/pty"

	"gryphon/internal/config"
	"gryphon/internal/fakemodel"
	"gryphon/internal/history"
	"gryphon/internal/testenv"
)

func init() { subjects["chat-resume"] = benchChatResume }

const storedSummary = "The user asked about the notes."

// chatVault is an environment with a generated vault and its chats.
type chatVault struct {
	*testenv.Environment
	vaultPaths config.VaultPaths
	notes      []string
	store      *history.Store
	chat       *history.Chat
}

func newChatVault(root string, noteCount int) (*chatVault, error) {
	if err := os.Mkdir(root, 0o755); err != nil {
		return nil, err
	}
	env, err := newTestEnv(root)
	if err != nil {
		return nil, err
	}
	notes, generateErr := generateVault(env.Vault, noteCount)
	setErr := os.Setenv("GRYPHON_HOME", filepath.Join(env.Home, "gryphon"))
	vaultPaths, err := config.Locate(env.Vault)
	v := &chatVault{Environment: env, vaultPaths: vaultPaths, notes: notes, store: history.Open(vaultPaths)}
	return v, errors.Join(generateErr, setErr, err)
}

// resumeScenario is one way from the start of the broker to the first text of the next turn.
type resumeScenario struct {
	label      string
	arguments  []string
	openMethod string // of ACP; empty for run
	writesNote bool   // the model does that before its first text
	// editsPrivateNote invalidates the last check of the chat for private content.
	editsPrivateNote bool
}

var resumeScenarios = []resumeScenario{
	{label: "run --resume, API", arguments: []string{"--api", "anthropic", "--resume"}},
	{label: "run --continue, API", arguments: []string{"--api", "anthropic", "--continue"}},
	{label: "run --continue, claude", arguments: []string{"--cli", "claude", "--continue"}},
	{label: "the plugin's requests, claude", arguments: []string{"--cli", "claude"}, openMethod: "session/resume"},
	{label: "the plugin's requests, API", arguments: []string{"--api", "anthropic"}, openMethod: "session/resume"},
	{label: "run --continue, API, an edit first", arguments: []string{"--api", "anthropic", "--mode", "safe", "--continue"}, writesNote: true},
	{label: "run --continue, API, a private directory", arguments: []string{"--api", "anthropic", "--private", "Area 1", "--continue"}},
	{label: "the same after an edit of a private note", arguments: []string{"--api", "anthropic", "--private", "Area 1", "--continue"},
		editsPrivateNote: true},
	{label: "acp: session/load, API", arguments: []string{"--api", "anthropic"}, openMethod: "session/load"},
}

func benchChatResume(scratch string) (rows []row, err error) {
	var vaults []*chatVault
	for _, messageCount := range []int{100_000, 10_000} {
		v, err := newChatVault(filepath.Join(scratch, fmt.Sprint(messageCount)), 100)
		if err != nil {
			return nil, err
		}
		defer v.Close()
		v.chat, err = createChat(v.store, 2*messageCount) // a turn has two messages and four entries
		if err := errors.Join(err, v.chat.Append(history.NewEntry(history.Summary, storedSummary))); err != nil {
			return nil, err
		}
		vaults = append(vaults, v)
	}
	for _, scenario := range resumeScenarios {
		var contenders []func() (time.Duration, error)
		peaks := make([][]size, len(vaults))
		for index, v := range vaults {
			contenders = append(contenders, func() (time.Duration, error) {
				elapsed, peak, err := v.measureResume(scenario)
				peaks[index] = append(peaks[index], peak)
				return elapsed, err
			})
		}
		roundCount := 5
		if scenario.openMethod == "session/load" || scenario.editsPrivateNote {
			roundCount = 1 // each takes seconds
		}
		times, err := interleaveTimed(roundCount, contenders...)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", scenario.label, err)
		}
		label := "Resume 100,000 compacted messages, " + scenario.label
		rows = append(rows, row{label + ": first text", times[0], "10,000 messages", times[1], 1.5},
			row{label + ": peak memory", slices.Max(peaks[0][1:]), "10,000 messages", slices.Max(peaks[1][1:]), 1.5})
	}
	return rows, nil
}

func (v *chatVault) measureResume(scenario resumeScenario) (elapsed time.Duration, peakMemory size, err error) {
	if scenario.writesNote {
		call := fakemodel.NewWriteCall(filepath.Join(v.Vault, fmt.Sprintf("New %d.md", time.Now().UnixNano())), "New.\n")
		v.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{call}})
	}
	if scenario.editsPrivateNote {
		if err := testenv.WriteFiles(v.Vault, map[string]string{"Area 1/Journal.md": "Written at " + time.Now().String()}); err != nil {
			return 0, 0, err
		}
	}
	start := time.Now()
	broker, promptLine, endText, err := v.openStoredChat(scenario)
	if err != nil {
		return 0, 0, err
	}
	defer broker.close()
	elapsed = time.Since(start)
	replyTime, err := broker.timeFirstText(v.Environment, promptLine, endText)
	peakMemory, memoryErr := readMemoryStatus(broker.cmd, "VmHWM")
	requests := slices.DeleteFunc(v.Model.GetRequests(), func(request fakemodel.Request) bool { return !request.Main })
	if err == nil {
		if request := requests[len(requests)-1]; !request.ContainsText(storedSummary) || request.ContainsText("good deal") {
			err = errors.New("the model's request lacks the summary, or has a message that the summary replaces")
		}
	}
	return elapsed + replyTime, peakMemory, errors.Join(err, memoryErr)
}

// openStoredChat starts a broker, and returns the line that sends a prompt and the text that ends its turn.
func (v *chatVault) openStoredChat(scenario resumeScenario) (broker lineProcess, promptLine, endText string, err error) {
	if scenario.openMethod == "" {
		arguments := append([]string{"run", "--output", "stream-json"}, scenario.arguments...)
		if slices.Contains(arguments, "--resume") {
			arguments = append(arguments, v.chat.ID)
		}
		cmd := v.NewBrokerCommand(arguments...)
		terminal, err := pty.Start(cmd)
		return attachTerminal(cmd, terminal), "hi", `"turn_end"`, err
	}
	e, err := openEditor(v.Environment, v.NewBrokerCommand(append([]string{"acp", "--trust-client"}, scenario.arguments...)...))
	if err == nil {
		_, err = e.open(scenario.openMethod, v.chat.ID)
	}
	if err == nil && scenario.openMethod == "session/resume" {
		_, pageErr := e.call("_gryphon/chat/page", object{"sessionId": v.chat.ID})
		_, err = e.call("_gryphon/history/versions", object{"promptKeys": []string{"key"}})
		err = errors.Join(pageErr, err)
	}
	return e.lineProcess, encodePrompt(v.chat.ID), `"end_turn"`, err
}
