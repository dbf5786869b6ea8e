package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/confinement"
	"gryphon/internal/undo"
	"gryphon/rules"
)

// The rule ids of a review's audit record, and of a call that is denied so that the model learns of a revert.
const (
	ruleReview   = "review"
	ruleReverted = "review.reverted"
)

// ruleLostMask marks a change by a command that could read a hidden path for a moment.
const ruleLostMask = "review.lost-mask"

// trackedCall is an allowed call whose changes undo tracks.
type trackedCall struct {
	verdict  rules.Verdict
	undoCall *undo.Call // nil if the call changes nothing, or without an undo store
}

// reviewState tracks the review of what one confined command deleted, emptied or created. A command is reviewed when
// it has exited and, if it left background jobs, again when those have.
type reviewState struct {
	trackedCall
	exited    chan struct{}          // closed by recordExit
	ended     chan struct{}          // closed when the background jobs have exited too, and undoCall has ended
	execution *confinement.Execution // valid once exited is closed; nil if the command has not run

	// Guard.mu protects these fields.
	isPrepared       bool // the fields above are set
	isExitReviewed   bool
	isComplete       bool
	isResultRecorded bool
	exitMessage      string   // what ReviewCommand returns
	unsentMessages   []string // of reverts that the model has not been told of
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// isPending reports whether a review of the command is due or running. It requires Guard.mu.
func (s *reviewState) isPending() bool {
	return s.isPrepared && !s.isComplete && isClosed(s.exited) && (!s.isExitReviewed || isClosed(s.ended))
}

// needsReview reports whether a confined command can have changed more than verdict names. Plain git commands are
// exempt: the git rules have judged them, and reverting part of a checkout would leave the work tree inconsistent.
func needsReview(call rules.Call, verdict rules.Verdict) bool {
	return call.IsConfined && !verdict.Access.IsUnconfined && !verdict.ReadOnly &&
		(verdict.HasUncheckedCode || !verdict.Bounded && !verdict.Access.Git.NeedsRealTree)
}

// prepareReview is called before the command of decision starts. It returns the files and directories that must be
// read-only for it.
func (g *Guard) prepareReview(decision Decision) (readOnlyPaths []string, err error) {
	command, t := decision.command, decision.command.turn
	if decision.undoCall != nil {
		if readOnlyPaths, err = decision.undoCall.ListReadOnlyPaths(); err != nil {
			return nil, fmt.Errorf("the command was not run: %w", err)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if command.review.isResultRecorded || t != g.turn {
		return nil, errors.New("the command was not run: its call or its turn has already ended")
	}
	if decision.undoCall == nil && needsReview(command.call, decision.Verdict) { // no file has a backup
		for _, directory := range append([]string{g.config.Policy.Vault}, g.config.Policy.AddDirs...) {
			readOnlyPaths = append(readOnlyPaths, g.rules.Resolve(directory, "."))
		}
	}
	command.review = reviewState{
		trackedCall: trackedCall{decision.Verdict, decision.undoCall},
		exited:      make(chan struct{}), ended: make(chan struct{}), isPrepared: t != nil,
	}
	if t != nil {
		t.commands = append(t.commands, command)
	}
	return readOnlyPaths, nil
}

// recordExit must follow each successful prepareReview, once the command has exited. execution is nil if it has not run.
func (g *Guard) recordExit(decision Decision, execution *confinement.Execution) {
	command := decision.command
	state := &command.review
	defer close(state.exited)
	if state.execution = execution; execution != nil && state.undoCall != nil && needsReview(command.call, state.verdict) {
		state.undoCall.SetReadOnlyTest(execution.NewReadOnlyTest())
	}
	endTracking := func() {
		defer close(state.ended)
		g.trackAddedDirectories(command)
		g.endUndoCall(command.call, state.undoCall)
	}
	if execution == nil || isClosed(execution.Done()) {
		endTracking()
		return
	}
	go func() {
		<-execution.Done()
		endTracking()
	}()
}

func (g *Guard) endUndoCall(call rules.Call, undoCall *undo.Call) (changes []undo.Change) {
	if undoCall == nil {
		return nil
	}
	changes, err := undoCall.End()
	if err != nil {
		g.emitNotice("Undo may not cover all of %s: %v.", FormatCallTitle(call), err)
	}
	return changes
}

// collectCallChanges returns the changes of a call whose result has arrived. A confined command may still be running
// or await its review; reviewCommand then records the remaining changes.
func (g *Guard) collectCallChanges(call rules.Call, decision Decision) []undo.Change {
	if decision.command == nil {
		return g.endUndoCall(call, decision.undoCall)
	}
	state := &decision.command.review
	g.mu.Lock()
	state.isResultRecorded = true
	isPrepared, isExitReviewed := state.isPrepared, state.isExitReviewed
	g.mu.Unlock()
	switch {
	case !isPrepared:
		return g.endUndoCall(call, decision.undoCall)
	case decision.undoCall != nil && (isExitReviewed || !needsReview(call, decision.Verdict)):
		return decision.undoCall.TakeChanges()
	}
	return nil
}

// ReviewCommand lets the user keep or revert what the command of decision deleted, emptied or created without a
// verdict, and returns the message for the model, or "". It may wait for the user, so call it without locks, after
// RunCommand and before RecordCallResult. If ctx ends, the changes are reverted. A repeated call returns the same result.
func (g *Guard) ReviewCommand(ctx context.Context, decision Decision) string {
	if !decision.NeedsReview() {
		return ""
	}
	command := decision.command
	state := &command.review
	g.mu.Lock()
	isDue := state.isPending() && !state.isExitReviewed
	g.mu.Unlock()
	if isDue {
		command.turn.reviewSlot <- struct{}{} // the holder's approval request has a timeout
		g.reviewCommand(ctx, command)
		<-command.turn.reviewSlot
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if ctx.Err() == nil { // after an interrupt, the result may not reach the model
		state.unsentMessages = slices.DeleteFunc(state.unsentMessages, func(message string) bool { return message == state.exitMessage })
	}
	return state.exitMessage
}

// reviewCommand runs the pending review of command, if there is one. It requires turn.reviewSlot.
func (g *Guard) reviewCommand(ctx context.Context, command *confinedCommand) {
	state := &command.review
	g.mu.Lock()
	isPending := state.isPending()
	g.mu.Unlock()
	if !isPending {
		return
	}
	outcome := reviewOutcome{isFinal: isClosed(state.ended)}
	if state.undoCall != nil && needsReview(command.call, state.verdict) {
		outcome = g.inspectAndResolve(ctx, command)
	}
	g.mu.Lock()
	if !state.isExitReviewed {
		state.exitMessage = outcome.message
	}
	if outcome.isReverted {
		state.unsentMessages = append(state.unsentMessages, outcome.message)
	}
	state.isExitReviewed = true
	isResultRecorded := state.isResultRecorded
	g.mu.Unlock()

	if isResultRecorded && state.undoCall != nil && g.config.Tags != nil {
		changes := state.undoCall.TakeChanges()
		g.reportTagError(command.turn, g.updateTags(command.turn, changes))
		g.recordChanges(changes)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	state.isComplete = outcome.isFinal
}

type reviewOutcome struct {
	message    string // for the model; empty without findings
	isReverted bool
	isFinal    bool // no process of the command was left
}

// inspectAndResolve finds the changes of command that need a decision, obtains that, and carries it out.
func (g *Guard) inspectAndResolve(ctx context.Context, command *confinedCommand) reviewOutcome {
	state := &command.review
	outcome := reviewOutcome{isFinal: isClosed(state.ended)}
	review := g.inspectCommand(command)
	if len(review.Findings) == 0 {
		g.reportReviewError(command, review.Keep())
		return outcome
	}
	report := reviewReport{call: command.call, decision: g.requestReview(ctx, command, review)}
	if outcome.isReverted = !report.decision.isKept; outcome.isReverted && !outcome.isFinal {
		// A job would overwrite the revert, or repeat the change.
		report.hasStoppedJobs, outcome.isFinal = !isClosed(state.execution.Done()), true
		state.execution.Stop()
		<-state.ended
		review = g.inspectCommand(command)
	}
	report.findings = g.describeFindings(review.Findings)
	if outcome.isReverted {
		report.failedSteps, report.err = review.Revert()
		report.turnID, report.hasRemovedContent = command.turn.changes.GetID(), review.RemovesContent()
	} else {
		g.reportReviewError(command, review.Keep())
	}
	outcome.message = g.reportReview(report)
	return outcome
}

func (g *Guard) inspectCommand(command *confinedCommand) *undo.Review {
	if !isClosed(command.review.ended) {
		g.trackAddedDirectories(command)
	}
	g.config.DeviceNotes.DetectDeliveries()
	review, err := command.review.undoCall.Inspect(g.newCommandClassifier(command))
	g.reportReviewError(command, err)
	return review
}

func (g *Guard) reportReviewError(command *confinedCommand, err error) {
	if err != nil {
		g.emitNotice("The review of %s may be incomplete: %v.", FormatCallTitle(command.call), diskerr.AddHint(err))
	}
}

func (g *Guard) listPendingReviews(t *turn) (commands []*confinedCommand) {
	if t == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.commands), func(command *confinedCommand) bool { return !command.review.isPending() })
}

// awaitReviews completes the pending reviews of t before a call is decided. It returns the reason for denying that
// call, or "".
func (g *Guard) awaitReviews(ctx context.Context, t *turn, pending []*confinedCommand) (denialReason string) {
	if t == nil {
		return ""
	}
	if len(pending) > 0 {
		select {
		case t.reviewSlot <- struct{}{}:
		case <-ctx.Done():
			return "The user has not yet reviewed the changes of an earlier command."
		}
		for ; len(pending) > 0; pending = g.listPendingReviews(t) {
			g.reviewCommand(ctx, pending[0])
		}
		<-t.reviewSlot
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	var messages []string
	for _, command := range t.commands {
		if state := &command.review; state.isResultRecorded {
			messages, state.unsentMessages = append(messages, state.unsentMessages...), nil
		}
	}
	if len(messages) == 0 {
		return ""
	}
	return "It was sent before you were told the following. Send it again if it still applies. " + strings.Join(messages, " ")
}

// finishCommands stops the processes that remain at the end of t, whose context has ended, and completes every review.
func (g *Guard) finishCommands(t *turn) {
	g.mu.Lock()
	commands := t.commands
	g.mu.Unlock()
	for _, command := range commands {
		go func() {
			if <-command.review.exited; command.review.execution != nil && !isClosed(command.review.ended) {
				command.review.execution.Stop()
			}
		}()
	}
	for _, command := range commands {
		<-command.review.exited
		<-command.review.ended
	}
	t.reviewSlot <- struct{}{}
	defer func() { <-t.reviewSlot }()
	for _, command := range commands {
		g.reviewCommand(t.parentCtx, command)
	}
	if t.changes != nil {
		t.changes.DetectUnreportedChanges()
	}
	for _, command := range commands {
		if state := &command.review; state.undoCall != nil && state.undoCall.ReopenReview() {
			g.mu.Lock()
			state.isComplete = false
			g.mu.Unlock()
			g.reviewCommand(t.parentCtx, command)
		}
		g.mu.Lock()
		g.unsentReviewMessages = append(g.unsentReviewMessages, command.review.unsentMessages...)
		g.mu.Unlock()
	}
}

// TakeReviewMessages returns a prefix for the next prompt, which describes the reverts that the model has not been told of.
func (g *Guard) TakeReviewMessages() (prefix string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, message := range g.unsentReviewMessages {
		prefix += message + "\n\n"
	}
	g.unsentReviewMessages = nil
	return prefix
}
