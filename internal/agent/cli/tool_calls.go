package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync"

	"gryphon/hooks"
	"gryphon/internal/guard"
	"gryphon/rules"
	"gryphon/streamjson"
)

// toolCallState tracks one tool call of a turn. Both the stream and the hook report calls. The
// first report emits the ToolCall event, and exactly one ToolResult event follows.
type toolCallState struct {
	call             rules.Call
	isFromHook       bool            // call holds the hook's input, which is what will run
	decision         *guard.Decision // nil until evaluated
	hasReachedGate   bool            // the CLI has sent its permission request
	isOutputRecorded bool            // Guard.RecordCallResult has been called
	notice           string          // for the post-tool hook, which may arrive after the result
	isMCPClaimed     bool            // the broker has received it from the CLI, to run or to forward it
	hasResult        bool            // the ToolResult event has been emitted
	command          *relayedCommand // set by ExpectRelay
}

func (s *toolCallState) isAllowed() bool { return s.decision != nil && s.decision.Allowed }

var turnEndedDecision = guard.Decision{Message: guard.DenialPrefix + "The turn is over."}

// EvaluateHookCall returns the guard's decision on a pre-tool hook request. An approval
// request that it causes is cancelled when ctx or the turn ends.
func (t *Turn) EvaluateHookCall(ctx context.Context, request hooks.Request) (rules.Call, guard.Decision) {
	call, err := t.process.TranslateCall(request)
	if _, isInvalid := errors.AsType[invalidInputError](err); isInvalid {
		return call, t.recordDecision(call, func() guard.Decision { return guard.Decision{Message: err.Error()} })
	} else if err != nil {
		return call, t.DenyCall(call, "call.unreadable", "Gryphon cannot tell what it would do: "+err.Error()+".")
	}
	if !IsServedCall(call) {
		call.Filtered = t.process.needsFilteredSearch(call)
	}
	return call, t.evaluateCall(ctx, call)
}

func (t *Turn) evaluateCall(ctx context.Context, call rules.Call) guard.Decision {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	return t.recordDecision(call, func() guard.Decision { return t.process.Spec.Guard.Decide(ctx, toAPICall(call)) })
}

// DenyCall denies call without evaluating the rules.
func (t *Turn) DenyCall(call rules.Call, ruleID, reason string) guard.Decision {
	return t.recordDecision(call, func() guard.Decision { return t.process.Spec.Guard.Refuse(toAPICall(call), ruleID, reason) })
}

// recordDecision runs decide without t.mu, since it may wait for the user.
func (t *Turn) recordDecision(call rules.Call, decide func() guard.Decision) guard.Decision {
	t.mu.Lock()
	if t.closed || t.ctx.Err() != nil {
		t.mu.Unlock()
		return turnEndedDecision
	}
	state := t.addHookCall(call)
	t.evaluations.Add(1)
	defer t.evaluations.Done()
	t.mu.Unlock()

	decision := decide()

	t.mu.Lock()
	defer t.mu.Unlock()
	state.decision = &decision
	if !decision.Allowed {
		t.emitResult(state, decision.Message, true)
	} else if t.ctx.Err() != nil {
		return turnEndedDecision
	}
	return decision
}

// DeferApproval registers a hook call that ConfirmNativePermission is to evaluate.
// It returns false if the turn is closed.
func (t *Turn) DeferApproval(call rules.Call) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed {
		t.addHookCall(call)
	}
	return !t.closed
}

// ConfirmNativePermission is the second gate: it answers the CLI's own permission request. It allows a call
// once, and only if the call passed the hook, the guard allows it, and matchesRequest accepts the hook's input.
func (t *Turn) ConfirmNativePermission(callID string, matchesRequest func(rules.Call) bool) (rules.Call, guard.Decision) {
	t.mu.Lock()
	state := t.callByID[callID]
	var previous toolCallState
	if state != nil {
		previous, state.hasReachedGate = *state, true
	}
	t.mu.Unlock()

	call := previous.call
	switch {
	case !previous.isFromHook:
		t.Abort(streamjson.Errorf(streamjson.HookInactive,
			"a tool call reached the second gate without passing the hook, and was refused"))
		return call, turnEndedDecision
	case previous.decision != nil && !previous.isAllowed():
		return call, *previous.decision
	case previous.hasReachedGate || !matchesRequest(call):
		return call, t.DenyCall(call, "call.altered",
			"What was about to run is not what Gryphon judged. Send the call again, with the default shell and options.")
	case previous.decision == nil:
		decision := t.evaluateCall(t.ctx, call)
		t.mu.Lock()
		defer t.mu.Unlock()
		state.hasReachedGate = true // addHookCall has reset it
		return call, decision
	case t.ctx.Err() != nil:
		return call, turnEndedDecision
	}
	return call, *previous.decision
}

// IsSameJSON reports whether a and b are valid JSON and encode equal values.
func IsSameJSON(a, b json.RawMessage) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// FindPendingCall returns the earliest call that has no result and that matches accepts. With isFromHook
// it considers the calls that the hook has reported, and otherwise those that only the stream has.
func (t *Turn) FindPendingCall(isFromHook bool, matches func(rules.Call) bool) (call rules.Call, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, state := range t.calls {
		if !state.hasResult && state.isFromHook == isFromHook && matches(state.call) {
			return state.call, true
		}
	}
	return call, false
}

// ClaimPendingCall is FindPendingCall for a request that carries no call id. It skips
// the calls in claimedIDs, and adds the one that it finds.
func (t *Turn) ClaimPendingCall(claimedIDs *sync.Map, isFromHook bool, matches func(rules.Call) bool) (string, bool) {
	call, found := t.FindPendingCall(isFromHook, func(call rules.Call) bool {
		if !matches(call) {
			return false
		}
		_, wasClaimed := claimedIDs.LoadOrStore(call.ID, true)
		return !wasClaimed
	})
	return call.ID, found
}

// RecordHookOutput is RecordCallOutput, with the undelivered messages of reviews before the notice.
func (t *Turn) RecordHookOutput(ctx context.Context, callID, output string) (notice string) {
	notice = t.RecordCallOutput(ctx, callID, output)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || ctx.Err() != nil {
		return notice
	}
	return joinNotices(append(t.takeReviewMessages(), notice)...)
}

// RecordCallOutput passes the output from a post-tool hook call to the guard, after the review of a relayed command.
// It returns the notice, if any, that the model is to receive with that output. ctx is that of the hook call.
func (t *Turn) RecordCallOutput(ctx context.Context, callID, output string) (notice string) {
	t.waitForReview(ctx, callID)
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.callByID[callID]
	if state == nil || t.closed {
		return ""
	}
	t.recordOutput(state, output)
	notice = state.notice
	if command := state.command; command != nil {
		command.hasHookEnded = true
		if isClosed(command.started) && command.isPending() {
			notice = t.process.Spec.Guard.FormatEarlyWarning(state.call)
		}
	}
	return notice
}

// The methods below require t.mu.

func (t *Turn) addCall(call rules.Call) *toolCallState {
	state := t.callByID[call.ID]
	if state == nil {
		state = &toolCallState{call: call}
		t.callByID[call.ID], t.calls = state, append(t.calls, state)
		t.process.Spec.Emit(guard.NewToolCallEvent(toAPICall(call)))
	}
	return state
}

// addHookCall treats a repeated call.ID as a new call, which needs its own decision.
func (t *Turn) addHookCall(call rules.Call) *toolCallState {
	if state := t.callByID[call.ID]; state != nil && (state.hasResult || state.command != nil) {
		delete(t.callByID, call.ID)
	}
	state := t.addCall(call)
	t.recordOutput(state, "")
	call.ParentID = cmp.Or(call.ParentID, state.call.ParentID)
	*state = toolCallState{call: call, isFromHook: true}
	return state
}

func (t *Turn) recordOutput(state *toolCallState, output string) {
	if command := state.command; command != nil {
		if command.output == nil {
			command.output = &output
		}
		if output = *command.output; command.isPending() {
			return
		}
	}
	if state.isAllowed() && !state.isOutputRecorded {
		state.isOutputRecorded = true
		state.notice = t.process.Spec.Guard.RecordCallResult(toAPICall(state.call), *state.decision, output).Notice()
	}
}

func (t *Turn) handleToolCall(event streamjson.Event) {
	request := hooks.Request{ID: event.ID, Tool: event.Tool, Input: event.Input, Dir: t.process.Spec.Cwd}
	call, _ := t.process.vendor.TranslateCall(t.process, request) // EvaluateHookCall reports the error
	if name := t.process.getServedToolName(call, true); name != "" && t.callByID[call.ID] == nil {
		call, _ = t.process.translateServedCall(call, name) // as above
	}
	call.ParentID = event.ParentID
	t.addCall(call)
	t.partialReply = nil
}

// handleToolResult aborts the turn if the CLI ran a call that was not allowed, or if the hook did not run.
func (t *Turn) handleToolResult(result streamjson.Decoded) {
	state := t.callByID[result.ID]
	switch {
	case state == nil && t.process.lateCallIDs[result.ID]:
	case result.HasRun && state == nil:
		t.Abort(streamjson.Errorf(streamjson.Unguarded, "call %s", result.ID))
	case result.HasRun && !state.isAllowed():
		t.Abort(streamjson.Errorf(streamjson.Unguarded, "%s", guard.FormatCallTitle(state.call)))
	case result.HasRun && !result.IsError && IsServedCall(state.call) && !state.isMCPClaimed:
		t.Abort(streamjson.Errorf(streamjson.Unguarded, "another MCP server named %s answered %s", BrokerServerName, state.call.Tool))
	case result.HasRun && !result.IsError && state.call.Filtered && !state.isOutputRecorded:
		t.Abort(errSearchNotReplaced)
	case result.HasHookFailed && (state == nil || !state.isFromHook):
		t.Abort(streamjson.Errorf(streamjson.HookInactive,
			"a tool call was refused, since the hook returned no verdict (%s)", formatOutputTail(result.Output)))
	}
	if state != nil {
		t.checkRelayCall(state, result)
		t.emitResult(state, result.Output, result.IsError)
	}
}

func (t *Turn) emitResult(state *toolCallState, output string, isError bool) {
	t.recordOutput(state, output)
	if !state.hasResult {
		state.hasResult = true
		event := streamjson.NewToolResult(state.call.ID, output, isError)
		event.Tool = toAPICall(state.call).Tool
		t.process.Spec.Emit(event)
	}
}
