package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

const shellPrompt = "Work."

// unguardedArguments make each CLI run every command without a sandbox or an approval.
var unguardedArguments = map[string][]string{
	"claude": append([]string{shellPrompt, "--allowedTools=Bash"}, claudeStream...),
	"codex":  {"exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox", shellPrompt},
	"gemini": {"--output-format=stream-json", "--approval-mode=yolo", "-p", shellPrompt},
}

func init() {
	for cli := range unguardedArguments {
		subjects["calls-"+cli] = func(scratch string) ([]row, error) { return benchShellCalls(scratch, cli) }
	}
}

// shellContender is one way to run the turn of listShellCalls.
type shellContender struct {
	name       string
	isConfined bool
	maxRatio   float64 // the target for Gryphon's whole run against this contender's
	runTurn    func() error
	revertTurn func(*testenv.Environment) error
}

// benchShellCalls times a whole process that makes the calls of listShellCalls, and the mean interval between two of
// its model requests, which excludes the start and the exit.
func benchShellCalls(scratch, cli string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	notes, err := generateVault(env.Vault, 5000)
	if err := errors.Join(err, resetWorkloadFiles(env)); err != nil {
		return nil, err
	}
	contenders := listShellContenders(env, cli)
	var timers []func() (time.Duration, error)
	for _, contender := range contenders {
		var callTime time.Duration
		timers = append(timers,
			func() (runTime time.Duration, err error) {
				runTime, callTime, err = contender.timeTurn(env, notes)
				return runTime, err
			},
			func() (time.Duration, error) { return callTime, nil })
	}
	times, err := interleaveTimed(3, timers...)
	if err != nil {
		return nil, err
	}
	var rows []row
	label := fmt.Sprintf("%d shell calls on %s, 5,000 notes", len(listShellCalls(notes, true)), cli)
	for index, contender := range contenders[1:] {
		rows = append(rows,
			row{label, times[0], contender.name, times[2*index+2], contender.maxRatio},
			row{"One of those calls", times[1], contender.name, times[2*index+3], 0})
	}
	return rows, nil
}

func (c shellContender) timeTurn(env *testenv.Environment, notes []string) (runTime, callTime time.Duration, err error) {
	calls := listShellCalls(notes, c.isConfined)
	env.Model.ResetScript("")
	for _, call := range calls {
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall(call.command)}})
	}
	start := time.Now()
	err = c.runTurn()
	runTime = time.Since(start)
	requests, requestErr := listAcceptedRequests(env)
	if err := errors.Join(err, requestErr, verifyShellOutputs(calls, requests), c.revertTurn(env)); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return runTime, requests[len(calls)].ReceivedAt.Sub(requests[0].ReceivedAt) / time.Duration(len(calls)), nil
}

// listShellContenders returns Gryphon first.
func listShellContenders(env *testenv.Environment, cli string) []shellContender {
	runBare := func(extraArguments ...string) func() error {
		return func() error {
			return runToCompletion(newBareCommand(env, cli, slices.Concat(unguardedArguments[cli], extraArguments)...))
		}
	}
	contenders := []shellContender{
		{"Gryphon", true, 0, func() error {
			return runToCompletion(env.NewBrokerCommand("run", "--cli", cli, "--mode", "auto", "--output", "stream-json", "-p", shellPrompt))
		}, undoWorkload},
		{cli + " unguarded", false, 1.25, runBare(), resetWorkloadFiles},
	}
	if cli == "claude" {
		contenders = append(contenders,
			shellContender{"claude with its sandbox and cc-safety-net", true, 0.5, runBare(claudePeerSettings), resetWorkloadFiles})
	}
	return append(contenders,
		shellContender{cli + " with trivial hooks", false, 0, func() error { return runWithTrivialHooks(env, cli) }, resetWorkloadFiles})
}

const claudePeerSettings = `--settings={"sandbox":{"enabled":true,"failIfUnavailable":true,"allowUnsandboxedCommands":false},
"hooks":{"PreToolUse":[{"matcher":"*","hooks":[{"type":"command","command":"cc-safety-net hook --claude-code"}]}]}}`

func runToCompletion(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the output of %s ends with %q: %w", filepath.Base(cmd.Path), output[max(0, len(output)-400):], err)
	}
	return nil
}
