package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	for name, listCases := range map[string]func() []toolCase{
		"tools-files": listFileToolCases, "tools-search": listSearchToolCases, "tools-rename": listRenameToolCases,
		"tools-shell": listShellToolCases, "tools-skills": listSkillToolCases,
	} {
		subjects[name] = func(scratch string) ([]row, error) { return benchTools(scratch, listCases()) }
	}
}

const defaultToolRoundCount = 5

// toolCase is one row's turn, which has one call.
type toolCase struct {
	label      string
	roundCount int                              // zero for defaultToolRoundCount
	prepareEnv func(*testenv.Environment) error // may be nil; later cases also see its files
	// buildRound gets a marker that is unique to the round.
	buildRound func(env *testenv.Environment, marker string) toolRound
}

// toolRound is the timed turn of one round, and the untimed turn before it.
type toolRound struct {
	files      map[string]string // written to the vault before the untimed turn
	setupCalls []fakemodel.Call  // the calls of the untimed turn

	prompt string // empty for a plain message
	calls  []fakemodel.Call
	// claudeCalls and bareCalls replace calls on Claude Code with and without Gryphon, unless they are nil.
	claudeCalls, bareCalls []fakemodel.Call

	expectedResult string // a text that the model must receive in the timed turn
	check          string // a shell command that must succeed afterwards
}

// toolContender has its own vault, so that the others' changes do not count as the user's edits.
type toolContender struct {
	env         *testenv.Environment
	openChat    chatOpener
	flags       []string
	selectCalls func(toolRound) []fakemodel.Call
}

const claudeToolNames = "Read,Write,Edit,Bash,Skill,TaskCreate"

func benchTools(scratch string, cases []toolCase) (rows []row, err error) {
	contenders := []toolContender{
		{nil, openGuardedChat, []string{"--api=anthropic", "--mode=yolo"}, func(round toolRound) []fakemodel.Call { return round.calls }},
		{nil, openGuardedChat, []string{"--cli=claude", "--mode=yolo"}, func(round toolRound) []fakemodel.Call {
			return selectNonNil(round.claudeCalls, round.calls)
		}},
		{nil, openBareClaudeChat, []string{"--permission-mode=manual", "--allowedTools=" + claudeToolNames}, func(round toolRound) []fakemodel.Call {
			return selectNonNil(round.bareCalls, round.claudeCalls, round.calls)
		}},
	}
	for index := range contenders {
		env, err := newTestEnvBelow(scratch)
		if err != nil {
			return nil, err
		}
		defer env.Close()
		if _, err := generateVault(env.Vault, vaultSizes[0]); err != nil {
			return nil, err
		}
		contenders[index].env = env
	}
	for index, current := range cases {
		times, caseErr := measureToolCase(contenders, current, index)
		if caseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", current.label, caseErr))
			continue
		}
		rows = append(rows,
			row{current.label + ": whole turn, anthropic", times[0], "bare Claude Code", times[2], 1},
			row{current.label + ": whole turn, claude", times[1], "bare Claude Code", times[2], 0})
	}
	return rows, err
}

func selectNonNil(candidates ...[]fakemodel.Call) []fakemodel.Call {
	if index := slices.IndexFunc(candidates, func(calls []fakemodel.Call) bool { return calls != nil }); index >= 0 {
		return candidates[index]
	}
	return nil
}

// measureToolCase opens new chats, so that the requests do not carry the results of other cases.
func measureToolCase(contenders []toolContender, current toolCase, caseIndex int) ([]time.Duration, error) {
	var timedTurns []func() (time.Duration, error)
	for _, contender := range contenders {
		if current.prepareEnv != nil {
			if err := current.prepareEnv(contender.env); err != nil {
				return nil, err
			}
		}
		chat, err := contender.openChat(contender.env, contender.flags...)
		if err != nil {
			return nil, err
		}
		defer chat.close()
		roundIndex := 0
		timedTurns = append(timedTurns, func() (time.Duration, error) {
			roundIndex++
			round := current.buildRound(contender.env, fmt.Sprintf("case%dround%d", caseIndex, roundIndex))
			elapsed, err := timeToolRound(chat, round, contender.selectCalls(round))
			if err != nil {
				return 0, fmt.Errorf("%v: %w", contender.flags, err)
			}
			return elapsed, nil
		})
	}
	return interleaveTimed(cmp.Or(current.roundCount, defaultToolRoundCount), timedTurns...)
}

func timeToolRound(chat scriptedChat, round toolRound, calls []fakemodel.Call) (time.Duration, error) {
	if err := testenv.WriteFiles(chat.env.Vault, round.files); err != nil {
		return 0, err
	}
	if _, err := chat.runTurn("Prepare.", round.setupCalls...); err != nil {
		return 0, err
	}
	time.Sleep(50 * time.Millisecond) // lets the end-of-turn work finish
	startTime := time.Now()
	_, err := chat.runTurn(cmp.Or(round.prompt, "Work."), calls...)
	elapsed := time.Since(startTime)
	requests, requestErr := listAcceptedRequests(chat.env)
	if err = errors.Join(err, requestErr); err != nil {
		return 0, err
	}
	if last := requests[len(requests)-1]; len(requests) != len(calls)+1 || last.ContainsText(`"is_error":true`) || !last.ContainsText(round.expectedResult) {
		return 0, fmt.Errorf("expected a successful result with %q; the last messages are %s", round.expectedResult, formatLastMessages(requests))
	}
	return elapsed, runInVault(chat.env, round.check)
}
