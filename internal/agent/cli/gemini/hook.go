package gemini

import (
	"bytes"
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/ipc"
	"gryphon/rules"
	"gryphon/streamjson"
)

const (
	unstreamedPrefix = "subagent-"
	// The stream counts as fully read after this many milliseconds without output.
	shortIdleMS, longIdleMS = 20, 2000
)

func (d *driver) HandleHookCall(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	if reply, isOutputRead := d.acceptOutputRead(request); isOutputRead {
		return reply
	}
	switch request.Event {
	case hooks.SessionStart:
		d.hasSessionHookRun.Store(true)
		// The transcript is at tmp/PROJECT/chats/FILE, where tmp is a link into StateDir.
		project := filepath.Base(filepath.Dir(filepath.Dir(request.Transcript)))
		outputDir := filepath.Join(d.StateDir, "tmp", project, "tool-outputs")
		if err := d.Spec.Guard.AddToolOutputDirectory(outputDir); err != nil {
			return ipc.Block(err.Error())
		}
	case hooks.BeforeTool:
		if request.ID = d.findCallID(ctx, turn, request); strings.HasPrefix(request.ID, unstreamedPrefix) {
			request.ParentID = d.findParentID(turn, request)
		}
		return d.handlePreToolHook(ctx, turn, request)
	case hooks.AfterTool:
		if reply, isReplaced := d.replaceSearchResult(ctx, turn, request); isReplaced {
			return reply
		}
		return d.handlePostToolHook(ctx, turn, request)
	}
	return ipc.Reply{}
}

func (d *driver) handlePreToolHook(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	call, _ := Vendor.TranslateCall(d.Process, request) // EvaluateHookCall reports the error
	// A call that the rules deny gets their reason instead, which names no private file.
	err := d.checkContextFiles(d.contextFileNames, listCallPaths(call))
	if err != nil && d.Spec.Guard.GetRules().EvaluateCall(call, rules.YOLO).Decision != rules.Deny {
		turn.RelayEvents(streamjson.NewNotice("A call was denied: " + err.Error() + "."))
		denial := turn.DenyCall(call, "call.instructions", "With its result, an instruction file in that directory "+
			"would bring you a file that you may not see. The shell is not affected.")
		return hooks.GeminiDeny(denial.Message)
	}
	if call.Kind == rules.KindShell && !request.IsFromShim && d.IsConfining() {
		d.shimNoticeOnce.Do(func() { turn.RelayEvents(streamjson.NewNotice(bypassedShimNotice)) })
	}
	call, decision := turn.EvaluateHookCall(ctx, request)
	if !decision.Allowed {
		return hooks.GeminiDeny(decision.Message)
	}
	if call.IsConfined {
		d.expectRelay(turn, call)
	}
	if call.Filtered && !cli.IsServedCall(call) {
		return d.allowEmptySearch(call)
	}
	return hooks.GeminiAllow(call, d.approvalToken)
}

func listCallPaths(call rules.Call) []string {
	paths := slices.Clone(call.Paths)
	for _, change := range call.Changes {
		paths = append(paths, change.Path)
	}
	return paths
}

// findCallID returns the stream's id for a hook call, which has none. A subagent's calls are not in the stream, and
// get a generated id.
func (d *driver) findCallID(ctx context.Context, turn *cli.Turn, request hooks.Request) (id string) {
	newClaimAttempt := func(matches func(rules.Call) bool) func() bool {
		return func() (found bool) {
			id, found = turn.ClaimPendingCall(&d.preToolCallIDs, false, matches)
			return found
		}
	}
	// Gemini corrects some arguments before the hook receives them. Matching by tool name alone waits until the
	// stream is fully read, or it could pick another call of the batch.
	isSameTool := func(call rules.Call) bool { return call.Tool == request.Tool }
	if d.waitForStream(ctx, newClaimAttempt(d.newCallMatcher(request, bytes.Equal)), shortIdleMS) ||
		len(listRunningSubagents(turn)) == 0 && d.waitForStream(ctx, newClaimAttempt(isSameTool), longIdleMS) {
		return id
	}
	return unstreamedPrefix + rand.Text()
}

// waitForStream polls isFound until the stream has been idle for idleMS. The stream reports a call before its hook
// runs, but is read only as fast as the client consumes events.
func (d *driver) waitForStream(ctx context.Context, isFound func() bool, idleMS int) bool {
	for elapsedMS, lastProgress := 0, d.lineProgress.Load(); !isFound(); time.Sleep(time.Millisecond) {
		if now := d.lineProgress.Load(); now != lastProgress || now%2 == 1 {
			elapsedMS, lastProgress = 0, now
		}
		if elapsedMS++; elapsedMS > idleMS || ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (d *driver) newCallMatcher(request hooks.Request, matchesInput func(a, b []byte) bool) func(rules.Call) bool {
	hookCall, _ := Vendor.TranslateCall(d.Process, request) // EvaluateHookCall reports the error
	return func(call rules.Call) bool {
		return call.Tool == hookCall.Tool && matchesInput(hookCall.Input, call.Input)
	}
}

func (d *driver) handlePostToolHook(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	output, failed := hooks.GeminiOutput(request)
	id, found := turn.ClaimRelayedCall(d.newCallMatcher(request, bytes.Equal))
	if found && !failed {
		requireRelayCall(turn, id, output)
	}
	if !found {
		id, found = turn.ClaimPendingCall(&d.postToolCallIDs, true, d.newCallMatcher(request, bytes.Equal))
	}
	if !found { // a tool can add arguments while it runs, as grep_search adds "context" if it uses ripgrep
		id, found = turn.ClaimPendingCall(&d.postToolCallIDs, true, d.newCallMatcher(request, containsMembers))
	}
	if !found {
		return ipc.Reply{}
	}
	response, isUserResponse := extractUserResponse(request)
	var notice string
	if !isUserResponse && !failed && d.isSpilledMCPResult(request) { // Gemini marks it as untrusted itself
		turn.RecordCallOutput(ctx, id, output)
	} else {
		notice = turn.RecordHookOutput(ctx, id, output)
	}
	if isUserResponse && !failed {
		return d.replaceOutput(turn, id, response, notice)
	}
	if text, isFound := findLargeFileResult(request, notice); isFound && !failed {
		return d.replaceOutput(turn, id, text, notice)
	}
	if request.Tool == "write_todos" && !failed && (d.hasTUI || !strings.HasPrefix(id, unstreamedPrefix)) {
		turn.RelayEvents(streamjson.NewTasks(parseTodos(request.Input)))
	}
	// In the stream, the output of a failed call would include notice.
	if strings.HasPrefix(id, unstreamedPrefix) || failed && notice != "" {
		turn.RelayEvents(streamjson.NewToolResult(id, output, failed))
	}
	return hooks.GeminiAnnotate(request, notice)
}

// containsMembers reports whether the JSON object has every member of subset, with the same encoded value.
func containsMembers(object, subset []byte) bool {
	members := gjson.ParseBytes(object).Map()
	for name, value := range gjson.ParseBytes(subset).Map() {
		if members[name].Raw != value.Raw {
			return false
		}
	}
	return true
}
