package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	subjects["questions"] = func(scratch string) ([]row, error) {
		return benchUserRequests(scratch, userRequest{questionCount: 1}, userRequest{questionCount: 4})
	}
	subjects["plans"] = func(scratch string) ([]row, error) {
		return benchUserRequests(scratch, userRequest{planLength: 1 << 10}, userRequest{planLength: 50 << 10})
	}
}

// userRequest is a question or a plan that waits for the user. Exactly one of questionCount and planLength is set.
type userRequest struct {
	questionCount int
	planLength    size
}

var planPathPattern = regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`)

// benchUserRequests times the round trip from the model's call to its next request, without the user's own time.
func benchUserRequests(scratch string, requests ...userRequest) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	for _, request := range requests {
		measured, err := measureUserRequest(env, request)
		if rows = append(rows, measured...); err != nil {
			return rows, fmt.Errorf("%s: %w", request, err)
		}
	}
	return rows, nil
}

func (r userRequest) String() string {
	if r.planLength > 0 {
		return fmt.Sprintf("Approval of a %v plan", r.planLength)
	}
	return fmt.Sprintf("Answering %s", textfmt.FormatCount(r.questionCount, "question"))
}

func measureUserRequest(env *testenv.Environment, request userRequest) (rows []row, err error) {
	var contenders []func() (time.Duration, error)
	for _, client := range []struct {
		openChat chatOpener
		flag     string
	}{{openBareClaudeChat, "--permission-mode=manual"}, {openGuardedChat, "--api=anthropic"}, {openGuardedChat, "--cli=claude"}} {
		chat, err := client.openChat(env, client.flag)
		if err != nil {
			return nil, err
		}
		defer chat.close()
		contenders = append(contenders, func() (time.Duration, error) { return request.timeInChat(chat, client.flag != "--api=anthropic") })
	}
	for _, terminalType := range []string{"xterm", "dumb"} {
		cmd := env.NewBrokerCommand("run", "--api=anthropic")
		cmd.Env = append(slices.Clip(cmd.Env), "TERM="+terminalType)
		terminal, err := startOnScreen(cmd)
		if err != nil {
			return nil, err
		}
		defer terminal.close()
		contenders = append(contenders, func() (time.Duration, error) { return request.timeOnScreen(env, terminal) })
	}
	times, err := interleaveTimed(3, contenders...)
	if err != nil {
		return nil, err
	}
	for index, client := range []string{"ACP, anthropic", "ACP, claude", "terminal, anthropic", "plain terminal, anthropic"} {
		rows = append(rows, row{fmt.Sprintf("%s: %s", request, client), times[index+1], "bare Claude Code, stream JSON", times[0], 0})
	}
	return rows, nil
}

func (r userRequest) buildCall() fakemodel.Call {
	if r.planLength > 0 {
		return fakemodel.NewToolCall("ExitPlanMode", object{"plan": generateProse(r.planLength)})
	}
	var questions []object
	for index := range r.questionCount {
		var options []object
		for _, label := range []string{"Beans", "Peas", "Leeks", "Kale"} {
			options = append(options, object{"label": label, "description": "Sow " + label + " after the last frost."})
		}
		questions = append(questions, object{"question": fmt.Sprintf("Which crop in bed %d?", index), "header": "Crop", "multiSelect": false, "options": options})
	}
	return fakemodel.NewToolCall("AskUserQuestion", object{"questions": questions})
}

func (r userRequest) timeInChat(chat scriptedChat, isClaude bool) (time.Duration, error) {
	call := r.buildCall()
	if r.planLength > 0 {
		if err := chat.enterPlanMode(); err != nil {
			return 0, err
		}
		if isClaude {
			if err := writeClaudePlan(chat, generateProse(r.planLength)+time.Now().String()); err != nil {
				return 0, err
			}
			call = fakemodel.NewToolCall("ExitPlanMode", nil)
		}
	}
	if responseCount, err := chat.runTurn("Decide.", call); err != nil || responseCount != 1 {
		return 0, errors.Join(fmt.Errorf("%v sent %d requests to the user, expected 1; the last messages are %s",
			chat.cmd.Args, responseCount, formatLastMessages(chat.env.Model.GetRequests())), err)
	}
	return r.getRoundTripTime(chat.env)
}

// writeClaudePlan has the model write the plan file that Claude Code names in its request. plan must differ from the
// previous one.
func writeClaudePlan(chat scriptedChat, plan string) error {
	_, err := chat.runTurn("Plan.")
	requests, requestErr := listAcceptedRequests(chat.env)
	if err = errors.Join(err, requestErr); err != nil {
		return err
	}
	path := string(planPathPattern.Find(requests[0].Body))
	_, err = chat.runTurn("Write the plan.", fakemodel.NewWriteCall(path, plan),
		fakemodel.NewToolCall("ToolSearch", object{"query": "select:ExitPlanMode"}))
	return err
}

func (r userRequest) timeOnScreen(env *testenv.Environment, terminal *screen) (time.Duration, error) {
	formWord, answerCount := "skips.", r.questionCount
	if r.planLength > 0 {
		formWord, answerCount = "planning.", 1
		if err := terminal.typeLine("/perm plan"); err != nil {
			return 0, err
		}
		if _, err := terminal.timeResponse("\r", "now"); err != nil {
			return 0, err
		}
	}
	// The terminal shows no form within 400 ms of Enter, so an untimed step first takes as long as a fast real model.
	env.Model.ResetScript("")
	env.Model.EnqueueSteps(
		fakemodel.Step{Text: "Wait.", Delay: 500 * time.Millisecond, Calls: listToolCall("Glob", object{"pattern": "*.md"})},
		fakemodel.Step{Calls: listCalls(r.buildCall())}, fakemodel.Step{Text: reply})
	if err := terminal.typeLine("Decide."); err != nil {
		return 0, err
	}
	var userTime time.Duration
	for range answerCount {
		if _, err := terminal.timeResponse("\r", formWord); err != nil {
			return 0, err
		}
		shownAt := time.Now()
		if r.planLength > 0 {
			time.Sleep(time.Second) // an earlier approval counts as typed ahead
		}
		if err := terminal.sendKeys("1"); err != nil {
			return 0, err
		}
		time.Sleep(100 * time.Millisecond)
		userTime += time.Since(shownAt)
	}
	if _, err := terminal.timeResponse("\r", reply); err != nil {
		return 0, err
	}
	elapsed, err := r.getRoundTripTime(env)
	return elapsed - userTime, err
}

// The last tool result of an answered request, from Gryphon or from Claude Code.
var answerPattern = regexp.MustCompile(`(?i)(approved (the|your) plan|answered.{1,60}Which crop in bed 0\?.{1,10}Beans)`)

func (r userRequest) getRoundTripTime(env *testenv.Environment) (time.Duration, error) {
	requests, err := listAcceptedRequests(env)
	if err != nil {
		return 0, err
	}
	if requests = requests[max(len(requests)-2, 0):]; len(requests) != 2 ||
		len(answerPattern.FindAll(requests[1].Body, -1)) <= len(answerPattern.FindAll(requests[0].Body, -1)) {
		return 0, fmt.Errorf("the model did not receive the user's answer; the last messages are %s", formatLastMessages(requests))
	}
	return requests[1].ReceivedAt.Sub(requests[0].ReceivedAt), nil
}
