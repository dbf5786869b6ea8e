package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"gryphon/internal/base/remedy"
	"gryphon/internal/confinement"
	"gryphon/internal/guard"
	"gryphon/ipc/relay"
	"gryphon/rules"
	"gryphon/streamjson"
)

// relayCloseTimeout is how long after the end of its turn a relay may take to read the remaining output.
const relayCloseTimeout = 5 * time.Second

// CommandPlan tells a Turn how to recognise the relay of an allowed call with IsConfined, and how to run the command.
type CommandPlan struct {
	// MatchRelay reports whether request is for this command. Of several matches, the earliest with the lowest rank runs.
	MatchRelay func(request relay.Request) (rank int, isMatch bool)
	// BuildShell returns the process that runs the evaluated text, without its output streams.
	BuildShell func(request relay.Request, files *CommandFiles) (confinement.Shell, error)
	// HandleReport receives the untrusted content of CommandFiles.CreateReport, before the relay exits. It may be nil.
	HandleReport func(request relay.Request, report string)
	// PauseCLI and SendMessage are for a CLI that may continue without its post-tool hook, and are otherwise nil. The
	// review then runs between PauseCLI and resume, before the relay exits. SendMessage gets the review's message.
	PauseCLI    func() (resume func())
	SendMessage func(message string) error
	// EndsWithResult says that the CLI reports a result only for a command that has exited, or that it has abandoned.
	EndsWithResult bool
}

// MatchRelayID returns a CommandPlan.MatchRelay for the command of hooks.Relay.BuildCommand.
func MatchRelayID(relayID string) func(relay.Request) (int, bool) {
	return func(request relay.Request) (int, bool) { return 0, request.ID == relayID }
}

// relayedCommand tracks an allowed call with IsConfined. Turn.mu protects its fields.
type relayedCommand struct {
	CommandPlan
	state    *toolCallState
	decision guard.Decision

	started  chan struct{}      // closed when a relay has claimed it
	reviewed chan struct{}      // closed when it has exited and Guard.ReviewCommand has returned
	relayCtx context.Context    // set with started; ends with the relay
	stop     context.CancelFunc // set with started

	isRevoked     bool    // no relay may claim it any more
	hasRunResult  bool    // the CLI has reported that it ran
	isHookClaimed bool    // see ClaimRelayedCall
	hasHookEnded  bool    // its post-tool hook cannot deliver reviewMessage any more
	output        *string // for Guard.RecordCallResult, which must follow the review
	reviewMessage string  // until it is sent to the model
}

func (c *relayedCommand) isPending() bool { return !c.isRevoked && !isClosed(c.reviewed) }

func (c *relayedCommand) hasRelayEnded() bool { return c.relayCtx != nil && c.relayCtx.Err() != nil }

// ExpectRelay lets one relay start the allowed call callID. Without it, the call's relay is refused.
func (t *Turn) ExpectRelay(callID string, plan CommandPlan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if state := t.callByID[callID]; state != nil && state.isAllowed() && state.command == nil {
		state.command = &relayedCommand{
			CommandPlan: plan, state: state, decision: *state.decision,
			started: make(chan struct{}), reviewed: make(chan struct{}),
		}
		t.commands = append(t.commands, state.command)
	}
}

// serveRelay runs the command that the relay stands in for, and has its changes reviewed.
func (t *Turn) serveRelay(relayCtx context.Context, input []byte, conn io.WriteCloser) {
	response := relay.NewResponse(conn)
	reportFailure := func(err error) int {
		_, _ = io.WriteString(response.Stderr, "Gryphon did not run this command: "+err.Error()+".\n") // never fails
		return relay.FailureExitCode
	}
	commandCtx, stop := context.WithCancel(t.ctx)
	defer stop()
	defer context.AfterFunc(relayCtx, stop)()
	// Closing conn unblocks a write to a relay whose output the CLI does not read.
	defer context.AfterFunc(t.ctx, func() { time.AfterFunc(relayCloseTimeout, func() { _ = conn.Close() }) })()

	request, err := relay.DecodeRequest(input)
	var command *relayedCommand
	if err == nil {
		command, err = t.claimCommand(relayCtx, stop, request)
	}
	if err != nil {
		response.SendExitCode(reportFailure(err))
		return
	}
	defer t.evaluations.Done()
	exitCode, err := t.runCommand(commandCtx, command, request, response)
	if err != nil {
		exitCode = reportFailure(err)
	}
	if command.PauseCLI == nil {
		response.SendExitCode(exitCode) // no tool timeout may run during the review, for which the post-tool hook waits
	} else {
		if command.decision.NeedsReview() {
			defer command.PauseCLI()()
		}
		defer response.SendExitCode(exitCode)
	}
	t.reviewCommand(command)
}

func (t *Turn) claimCommand(
	relayCtx context.Context, stop context.CancelFunc, request relay.Request,
) (claimed *relayedCommand, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.ctx.Err() != nil {
		return nil, errors.New("its turn has ended")
	}
	lowestRank := 0
	for _, command := range t.commands {
		if command.isRevoked || isClosed(command.started) {
			continue
		}
		if rank, isMatch := command.MatchRelay(request); isMatch && (claimed == nil || rank < lowestRank) {
			claimed, lowestRank = command, rank
		}
	}
	if claimed == nil {
		return nil, errors.New("it matches no allowed call that has not yet run")
	}
	claimed.relayCtx, claimed.stop = relayCtx, stop
	close(claimed.started)
	t.evaluations.Add(1)
	return claimed, nil
}

func (t *Turn) runCommand(
	ctx context.Context, command *relayedCommand, request relay.Request, response *relay.Response,
) (exitCode int, err error) {
	files := &CommandFiles{directory: t.process.Dir}
	defer files.remove()
	shell, err := command.BuildShell(request, files)
	if err != nil {
		return 0, err
	}
	shell.Stdout, shell.ExtraPaths = response.Stdout, append(shell.ExtraPaths, files.pathRules...)
	if !request.IsOutputMerged {
		shell.Stderr = response.Stderr
	}
	exitCode, err = t.process.Spec.Guard.RunCommand(ctx, command.decision, shell)
	if err == nil && command.HandleReport != nil {
		command.HandleReport(request, files.readReport())
	}
	return exitCode, err
}

func (t *Turn) reviewCommand(command *relayedCommand) {
	// reviewCtx outlives the turn's calls, so that a command which is stopped at the end of the turn is reviewed too.
	message := t.process.Spec.Guard.ReviewCommand(t.reviewCtx, command.decision)
	if message != "" && command.SendMessage != nil && t.ctx.Err() == nil && command.SendMessage(message) == nil {
		message = ""
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	command.reviewMessage = message
	close(command.reviewed)
	if command.output != nil {
		t.recordOutput(command.state, *command.output)
	}
}

// ClaimRelayedCall returns the id of the command that a post-tool hook call without an id belongs to. Identical
// commands may have exchanged their relays, so it prefers one whose relay has ended, and then one that has started.
func (t *Turn) ClaimRelayedCall(matches func(rules.Call) bool) (callID string, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, isEligible := range []func(*relayedCommand) bool{
		(*relayedCommand).hasRelayEnded,
		func(command *relayedCommand) bool { return isClosed(command.started) },
		func(command *relayedCommand) bool { return !command.isRevoked },
	} {
		for _, command := range t.commands {
			if !command.isHookClaimed && isEligible(command) && matches(command.state.call) {
				command.isHookClaimed = true
				return command.state.call.ID, true
			}
		}
	}
	return "", false
}

// RequireRelayCall aborts the turn unless a relay claims the command callID within timeout.
func (t *Turn) RequireRelayCall(callID string, timeout time.Duration) {
	t.mu.Lock()
	command := t.findCommand(callID)
	t.mu.Unlock()
	if command == nil {
		return
	}
	select {
	case <-command.started:
	case <-t.ctx.Done():
	case <-time.After(timeout):
		t.mu.Lock()
		defer t.mu.Unlock()
		if !isClosed(command.started) {
			t.abortForMissingRelay(command.state.call)
		}
	}
}

// waitForReview returns at once if the command callID has not started, or continues in the background.
func (t *Turn) waitForReview(ctx context.Context, callID string) {
	t.mu.Lock()
	command := t.findCommand(callID)
	isEnding := command != nil && isClosed(command.started) && (command.EndsWithResult || command.hasRelayEnded())
	t.mu.Unlock()
	if isEnding {
		command.stop()
		select {
		case <-command.reviewed:
		case <-ctx.Done():
		}
	}
}

// The methods below require t.mu.

func (t *Turn) findCommand(callID string) *relayedCommand {
	if state := t.callByID[callID]; state != nil {
		return state.command
	}
	return nil
}

// checkRelayCall aborts the turn if the CLI has run a call with IsConfined, and no relay has claimed it.
func (t *Turn) checkRelayCall(state *toolCallState, result streamjson.Decoded) {
	command := state.command
	switch {
	case !state.call.IsConfined || !state.isAllowed():
	case !result.HasRun || result.HasTimedOut: // a timeout can expire before the relay has started
		if command != nil && !isClosed(command.started) {
			command.isRevoked = true
		}
	case command == nil:
		t.abortForMissingRelay(state.call)
	default:
		command.hasRunResult = true
		if t.hasUnrelayedResult(state.call) {
			t.abortForMissingRelay(state.call)
		}
	}
}

// hasUnrelayedResult counts over all commands that are identical to call, since those may exchange their relays.
func (t *Turn) hasUnrelayedResult(call rules.Call) bool {
	var relayCount, resultCount int
	for _, command := range t.commands {
		if other := command.state.call; other.Dir == call.Dir && other.Command == call.Command {
			if isClosed(command.started) {
				relayCount++
			}
			if command.hasRunResult {
				resultCount++
			}
		}
	}
	return resultCount > relayCount
}

func (t *Turn) abortForMissingRelay(call rules.Call) {
	t.Abort(OverrideHint(streamjson.Errorf(streamjson.Unguarded,
		"%s ended without a call to the relay, so it may have run outside the sandbox", guard.FormatCallTitle(call)),
		"Check that "+t.process.Relay.Program+" exists, and "+remedy.RunDoctor.Format()+"."))
}

// takeReviewMessages returns the undelivered messages of the commands whose post-tool hook has ended.
func (t *Turn) takeReviewMessages() (messages []string) {
	for _, command := range t.commands {
		if command.reviewMessage != "" && (command.hasHookEnded || t.closed) {
			messages, command.reviewMessage = append(messages, command.reviewMessage), ""
		}
	}
	return messages
}

func joinNotices(notices ...string) string {
	return strings.Join(slices.DeleteFunc(notices, func(notice string) bool { return notice == "" }), "\n\n")
}
