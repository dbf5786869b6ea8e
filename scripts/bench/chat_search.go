package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func init() { subjects["chat-search"] = benchChatSearch }

var chatQueries = []struct {
	kind, text string
	hasMatch   bool
}{
	{"a rare word", "unwritten", true},
	{"a common word", "meeting", true},
	{"two words", "lighthouse keeper", true},
	{"a non-ASCII word", "ЗАМЕТКА", true},
	{"no match", "xylophone", false},
}

// benchChatSearch uses the chats of a populatedVault, without its other records.
func benchChatSearch(scratch string) (rows []row, err error) {
	for _, noteCount := range vaultSizes {
		base, err := newChatVault(filepath.Join(scratch, fmt.Sprint(noteCount)), vaultSizes[0])
		if err != nil {
			return rows, err
		}
		defer base.Close()
		v := &populatedVault{Environment: base.Environment, vaultPaths: base.vaultPaths, notes: slices.Repeat(base.notes, noteCount/len(base.notes))}
		if err := v.addChats(); err != nil {
			return rows, err
		}
		measured, err := measureChatSearch(v)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func measureChatSearch(v *populatedVault) (rows []row, err error) {
	e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--trust-client", "--api", "anthropic"))
	if err != nil {
		return nil, err
	}
	defer e.close()
	sessionID, err := e.open("session/new", "")
	if err != nil {
		return nil, err
	}
	for _, query := range chatQueries {
		expectedTitle, expectedReply := "What does", "Earlier conversations"
		if !query.hasMatch {
			expectedTitle, expectedReply = "", "No other conversation"
		}
		times, err := interleaveTimed(5,
			func() (time.Duration, error) { return v.timeRipgrep(query.text, query.hasMatch) },
			func() (time.Duration, error) {
				return timeCommand(v.NewBrokerCommand("history", "search", query.text), expectedTitle)
			},
			func() (time.Duration, error) {
				return e.timeSlashCommand(sessionID, "/resume "+query.text, expectedReply)
			},
			func() (time.Duration, error) {
				return e.timeCall("_gryphon/history/search", object{"query": query.text}, func(result gjson.Result) bool {
					return result.Get("hits.0.excerpt").Exists() == query.hasMatch
				})
			})
		if err != nil {
			return rows, err
		}
		for index, interfaceName := range []string{"history search", "/resume WORDS", "acp: history/search"} {
			label := fmt.Sprintf("%s, %s, %d chats", interfaceName, query.kind, len(v.notes)/25)
			rows = append(rows, row{label, times[index+1], "rg -il", times[0], 3})
		}
	}
	return rows, nil
}

func (v *populatedVault) timeRipgrep(pattern string, isMatchExpected bool) (time.Duration, error) {
	start := time.Now()
	output, err := v.NewCommand("rg", "-il", "--no-ignore", pattern, v.getChatsDirectory()).Output()
	elapsed := time.Since(start)
	if exitErr, isExit := errors.AsType[*exec.ExitError](err); isExit && exitErr.ExitCode() == 1 { // no match
		err = nil
	}
	if err != nil || (len(output) > 0) != isMatchExpected {
		return 0, errors.Join(fmt.Errorf("rg printed %.200q for the pattern %q", output, pattern), err)
	}
	return elapsed, nil
}

func (e editor) timeCall(method string, params object, isExpected func(result gjson.Result) bool) (time.Duration, error) {
	start := time.Now()
	result, err := e.call(method, params)
	elapsed := time.Since(start)
	if err == nil && !isExpected(result) {
		err = fmt.Errorf("%s returned the unexpected result %.500s", method, result.Raw)
	}
	return elapsed, err
}

// timeSlashCommand sends line as a prompt. expectedOutput must be in an update that precedes the response.
func (e editor) timeSlashCommand(sessionID, line, expectedOutput string) (time.Duration, error) {
	start := time.Now()
	_, err := fmt.Fprintln(e.in, encodeRequest("session/prompt", object{"sessionId": sessionID, "prompt": []object{{"type": "text", "text": line}}}))
	var output string
	for err == nil && !strings.Contains(output, `"id":"ours"`) {
		var message string
		message, err = e.waitForLine("")
		output += message
	}
	if err != nil || !strings.Contains(output, expectedOutput) || !strings.Contains(output, `"end_turn"`) {
		return 0, errors.Join(fmt.Errorf("%s printed %.2000q, expected %q and end_turn", line, output, expectedOutput), err)
	}
	return time.Since(start), nil
}
