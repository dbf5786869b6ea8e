package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gryphon/internal/base/filesystem"
	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	subjects["vault-size"] = func(scratch string) ([]row, error) { return benchVaultSize(scratch, listLinuxCases()) }
	subjects["platforms"] = func(scratch string) ([]row, error) { return benchVaultSize(scratch, listPlatformCases()) }
}

const (
	seriesCallCount = 15
	// thinkingTime is how long the model takes for its first response where a case includes that.
	thinkingTime = time.Second
	resultNote   = "Inbox/result.md"
)

// vaultSizeMetric is a time that is compared between a small and a large vault.
type vaultSizeMetric struct {
	label    string
	measure  func(scriptedChat) (time.Duration, error)
	maxRatio float64
}

// vaultSizeCase is a configuration of the broker.
type vaultSizeCase struct {
	label          string
	flags          []string
	metrics        []vaultSizeMetric
	emulatedSystem string
	// prepareVault changes the vault for this case and all later ones. It may be nil.
	prepareVault func(env *testenv.Environment, notes []string) error
}

var (
	apiFlags     = []string{"--api=anthropic"}
	scriptMetric = vaultSizeMetric{"A script that may change any file", func(chat scriptedChat) (time.Duration, error) {
		return timeAppendingCalls(chat, "bash append.sh %s")
	}, 2}
	namedCommandMetric = vaultSizeMetric{"A command that names its file", func(chat scriptedChat) (time.Duration, error) {
		return timeAppendingCalls(chat, "echo %s >> "+resultNote)
	}, 2}
	linksMetric     = vaultSizeMetric{"A Links query", timeLinksCalls, 2}
	firstCallMetric = vaultSizeMetric{"A turn's first script, after 1 s of thinking", func(chat scriptedChat) (time.Duration, error) {
		callTime, _, err := timeSingleScriptTurn(chat)
		return callTime, err
	}, 2}
	turnEndMetric = vaultSizeMetric{"The end of a turn with a script", func(chat scriptedChat) (time.Duration, error) {
		_, endTime, err := timeSingleScriptTurn(chat)
		return endTime, err
	}, 0}
)

func listLinuxCases() []vaultSizeCase {
	scriptOnly := []vaultSizeMetric{scriptMetric}
	return []vaultSizeCase{
		{flags: apiFlags, metrics: []vaultSizeMetric{scriptMetric, namedCommandMetric, linksMetric, firstCallMetric, turnEndMetric}},
		{label: " on claude", flags: []string{"--cli=claude"}, metrics: scriptOnly},
		{label: " with 50 private notes", flags: append([]string{"--private=Area 3/Topic 3"}, apiFlags...), metrics: scriptOnly},
		{label: " with all notes in one directory", flags: apiFlags, metrics: []vaultSizeMetric{scriptMetric, namedCommandMetric},
			prepareVault: flattenVault},
	}
}

func listPlatformCases() []vaultSizeCase {
	metrics := []vaultSizeMetric{scriptMetric, namedCommandMetric, linksMetric, firstCallMetric}
	for i := range metrics {
		metrics[i].maxRatio = 0
	}
	return []vaultSizeCase{
		{label: " as on macOS", flags: apiFlags, metrics: metrics, emulatedSystem: "macos"},
		{label: " as on Windows", flags: apiFlags, metrics: metrics, emulatedSystem: "windows",
			prepareVault: func(env *testenv.Environment, _ []string) error {
				return env.NewBrokerCommand("config", "set", "sandbox", "off").Run()
			}},
	}
}

func flattenVault(env *testenv.Environment, notes []string) (err error) {
	for _, note := range notes {
		err = errors.Join(err, os.Rename(filepath.Join(env.Vault, note), filepath.Join(env.Vault, "Inbox", filepath.Base(note))))
	}
	return err
}

func benchVaultSize(scratch string, cases []vaultSizeCase) (rows []row, err error) {
	var environments []*testenv.Environment
	notes := map[*testenv.Environment][]string{}
	for _, noteCount := range vaultSizes {
		env, err := newTestEnvBelow(scratch)
		if err != nil {
			return nil, err
		}
		defer env.Close()
		notes[env], err = generateVault(env.Vault, noteCount)
		files := map[string]string{"append.sh": `echo "$1" | tee "Inbox/$1-$RANDOM.md" >> ` + resultNote, resultNote: "", "Inbox/backlink.md": "[[result]]"}
		if err = errors.Join(err, testenv.WriteFiles(env.Vault, files)); err != nil {
			return nil, err
		}
		environments = append(environments, env)
	}
	for _, c := range cases {
		for _, env := range environments {
			if c.prepareVault != nil {
				err = errors.Join(err, c.prepareVault(env, notes[env]))
			}
		}
		measured, caseErr := measureVaultSizeCase(environments, c)
		if rows = append(rows, measured...); errors.Join(err, caseErr) != nil {
			return rows, fmt.Errorf("%v%s: %w", c.flags, c.label, errors.Join(err, caseErr))
		}
	}
	return rows, nil
}

func measureVaultSizeCase(environments []*testenv.Environment, c vaultSizeCase) (rows []row, err error) {
	var chats []scriptedChat
	for _, env := range environments {
		emulating := *env
		emulating.Env = append(slices.Clip(env.Env), filesystem.EmulationVariable+"="+c.emulatedSystem)
		chat, err := openGuardedChat(&emulating, append([]string{"--mode=yolo"}, c.flags...)...)
		if err != nil {
			return nil, err
		}
		defer chat.close()
		chats = append(chats, chat)
	}
	for _, metric := range c.metrics {
		times, err := interleaveTimed(3,
			func() (time.Duration, error) { return metric.measure(chats[1]) },
			func() (time.Duration, error) { return metric.measure(chats[0]) })
		if err != nil {
			return rows, fmt.Errorf("%s: %w", metric.label, err)
		}
		label := fmt.Sprintf("%s%s, %d notes", metric.label, c.label, vaultSizes[1])
		rows = append(rows, row{label, times[0], fmt.Sprint(vaultSizes[0], " notes"), times[1], metric.maxRatio})
	}
	return rows, nil
}

// timeRepeatedCall runs a turn that repeats call, and returns the median time from one request to the next.
func timeRepeatedCall(chat scriptedChat, call fakemodel.Call, expectedText string) (time.Duration, error) {
	_, err := chat.runTurn("Work.", slices.Repeat([]fakemodel.Call{call}, seriesCallCount)...)
	requests, requestErr := listAcceptedRequests(chat.env)
	if err = errors.Join(err, requestErr); err != nil {
		return 0, err
	}
	if len(requests) != seriesCallCount+1 || !requests[seriesCallCount].ContainsText(expectedText) {
		return 0, fmt.Errorf("expected %d results with %q; the last messages are %s", seriesCallCount, expectedText, formatLastMessages(requests))
	}
	var durations []time.Duration
	for i, request := range requests[1:] {
		durations = append(durations, request.ReceivedAt.Sub(requests[i].ReceivedAt))
	}
	return getMedian(durations), nil
}

func timeLinksCalls(chat scriptedChat) (time.Duration, error) {
	return timeRepeatedCall(chat, fakemodel.NewToolCall("Links", object{"file_path": resultNote}), "Inbox/backlink.md")
}

// timeAppendingCalls times a command that appends the argument of commandFormat to resultNote.
func timeAppendingCalls(chat scriptedChat, commandFormat string) (time.Duration, error) {
	marker := fmt.Sprint("marker", time.Now().UnixNano())
	median, err := timeRepeatedCall(chat, fakemodel.NewShellCall(fmt.Sprintf(commandFormat, marker)), marker)
	return median, errors.Join(err, checkMarkerCount(chat.env, marker, seriesCallCount))
}

func checkMarkerCount(env *testenv.Environment, marker string, expectedCount int) error {
	content, err := os.ReadFile(filepath.Join(env.Vault, resultNote))
	if count := strings.Count(string(content), marker); count != expectedCount {
		return errors.Join(err, fmt.Errorf("%d of %d calls have written to %s", count, expectedCount, resultNote))
	}
	return nil
}

// timeSingleScriptTurn returns the time of a script that follows thinkingTime, and that from the model's last request
// to the end of the turn.
func timeSingleScriptTurn(chat scriptedChat) (callTime, endTime time.Duration, err error) {
	marker := fmt.Sprint("marker", time.Now().UnixNano())
	call := fakemodel.NewShellCall("bash append.sh " + marker)
	chat.env.Model.ResetScript("")
	chat.env.Model.EnqueueSteps(fakemodel.Step{Delay: thinkingTime, Piece: 1000, Calls: []fakemodel.Call{call}})
	_, err = chat.submitPrompt("Work.")
	turnEnd := time.Now()
	requests, requestErr := listAcceptedRequests(chat.env)
	if err = errors.Join(err, requestErr, checkMarkerCount(chat.env, marker, 1)); err != nil {
		return 0, 0, err
	}
	lastRequest := requests[len(requests)-1].ReceivedAt
	return lastRequest.Sub(requests[0].ReceivedAt) - thinkingTime, turnEnd.Sub(lastRequest), nil
}
