package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"gryphon/internal/testenv"
)

func init() { subjects["inline"] = benchInlineEdit }

const inlineTolerance = 20 * time.Millisecond

func benchInlineEdit(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	if _, err := generateVault(env.Vault, 5000); err != nil {
		return nil, err
	}
	for _, flag := range []string{"--api=anthropic", "--api=openai", "--api=google", "--cli=claude", "--cli=codex", "--cli=gemini"} {
		measured, err := measureInlineFirstText(env, flag)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// measureInlineFirstText alternates later turns of one chat with new inline edits, each sent after typingTime.
func measureInlineFirstText(env *testenv.Environment, providerFlag string) ([]row, error) {
	e, err := openEditor(env, env.NewBrokerCommand("acp", "--trust-client", providerFlag))
	if err != nil {
		return nil, err
	}
	defer e.close()
	session, err := e.open("session/new", "")
	if err != nil {
		return nil, err
	}
	_, provider, _ := strings.Cut(providerFlag, "=")
	waitTime := cmp.Or(map[string]time.Duration{"claude": typingTime, "codex": typingTime, "gemini": typingTime + time.Second}[provider], typingTime/10)
	timeEdit := func(paragraphCount int) func() (time.Duration, error) {
		return func() (time.Duration, error) { return e.timeInlineEdit(paragraphCount, waitTime) }
	}
	times, err := interleaveTimed(5, timeEdit(4), timeEdit(2000), func() (time.Duration, error) {
		time.Sleep(waitTime)
		return e.prompt(session)
	})
	if err != nil {
		return nil, err
	}
	against := fmt.Sprintf("a warm chat turn's %v, plus 20 ms", roundDuration(times[2]))
	return []row{
		{"acp: first text of an inline edit, 2 KB note, " + provider, times[0], against, times[2] + inlineTolerance, 1},
		{"acp: first text of an inline edit, 1 MB note, " + provider, times[1], against, times[2] + inlineTolerance, 1},
	}, nil
}

// timeInlineEdit returns the time to the first text of an edit after paragraphCount paragraphs of 500 bytes.
func (e editor) timeInlineEdit(paragraphCount int, waitTime time.Duration) (time.Duration, error) {
	params := object{"editId": "edit", "path": "Inbox/Draft.md"}
	if _, err := e.call("_gryphon/inline/prepare", params); err != nil {
		return 0, err
	}
	time.Sleep(waitTime)
	params["instruction"], params["selection"] = "Shorten", "Book the ferry."
	params["before"] = strings.Repeat(strings.Repeat("The ferry leaves at nine. ", 20)+"\n\n", paragraphCount)
	elapsed, err := e.timeFirstText(e.env, encodeRequest("_gryphon/inline/run", params), `"changeCount"`)
	_, closeErr := e.call("_gryphon/inline/close", object{"editId": "edit"})
	return elapsed, cmp.Or(err, closeErr)
}
