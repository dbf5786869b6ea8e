// Package claude drives Claude Code as one persistent stream-JSON process.
package claude

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent"
	"gryphon/internal/agent/cli"
	"gryphon/internal/instructions"
	"gryphon/ipc"
	"gryphon/rules"
	"gryphon/streamjson"
)

// Vendor is Claude Code.
var Vendor = cli.Vendor{
	Program: "claude", Title: "Claude Code", Package: "@anthropic-ai/claude-code", MinVersion: "2.1.361",
	ModelFamily:      "claude-",
	LoginHint:        "Run 'claude auth login', or set ANTHROPIC_API_KEY.",
	InstructionFiles: instructionFiles,
	KeyVariables:     []string{keyVariable, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"},
	TranslateCall: func(_ *cli.Process, request hooks.Request) (rules.Call, error) {
		return hooks.ClaudeCall(request)
	},
	ListDisabledItems: listDisabledItems,
	TranslateSearch:   translateSearch,
	NewDriver:         func(process *cli.Process) cli.Driver { return &driver{Process: process} },
	NewNativeDriver:   newNativeDriver,
}

type driver struct {
	*cli.Process
	key         apiKey // unset in the TUI, which asks about a key itself
	decoder     streamjson.ClaudeDecoder
	resumedCost atomic.Pointer[float64] // the cost so far of a resumed session; HandleLine passes it to decoder
	isTUI       bool

	// Start sets these.
	configDirectory     string
	taskListID          string // the user's CLAUDE_CODE_TASK_LIST_ID
	skillFingerprint    string
	hasUserPostToolHook bool
	instructionText     string
	initialTracker      *instructions.Tracker
	loadedMemoryFiles   []string
	memoryCheckRules    *rules.Rules // the rules that have allowed loadedMemoryFiles

	isInPlanMode     atomic.Bool
	trackerByContext sync.Map // transcript and agent ID to *instructions.Tracker
	parentByAgent    sync.Map // agent ID to call ID
	parentCallIDs    sync.Map // the values of parentByAgent
	cancelByRequest  sync.Map // the request ID of a hook callback to its context.CancelFunc
}

var _ interface {
	cli.TurnInterrupter
	cli.ExitClassifier
	cli.RestartChecker
	cli.MCPController
} = (*driver)(nil)

func (d *driver) sendControlRequest(ctx context.Context, subtype string) (gjson.Result, error) {
	return d.sendControlRequestWith(ctx, hooks.Object{"subtype": subtype})
}

func (d *driver) sendControlRequestWith(ctx context.Context, request hooks.Object) (gjson.Result, error) {
	reply, err := d.SendRequest(ctx, func(id string) hooks.Object {
		return hooks.Object{"type": "control_request", "request_id": id, "request": request}
	})
	if err == nil && reply.Get("subtype").Str != "success" {
		err = streamjson.Errorf(streamjson.Other, "it refused the request %s: %s", request["subtype"], reply.Get("error").Str)
	}
	return reply.Get("response"), err
}

func (d *driver) SendPrompt(ctx context.Context, _ *cli.Turn, prompt agent.Input) error {
	if err := d.syncPlanMode(ctx); err != nil {
		return err
	}
	var content []hooks.Object
	for _, image := range prompt.Images {
		content = append(content, hooks.Object{"type": "image",
			"source": hooks.Object{"type": "base64", "media_type": image.MediaType, "data": image.Data}})
	}
	content = append(content, hooks.Object{"type": "text", "text": prompt.Text})
	// client_composed disables mention expansion: "@path" would attach a file without passing either gate.
	message := hooks.Object{"role": "user", "content": content}
	return d.WriteMessage(hooks.Object{"type": "user", "client_composed": true, "message": message})
}

// InterruptTurn implements cli.TurnInterrupter.
func (d *driver) InterruptTurn(ctx context.Context) error {
	_, err := d.sendControlRequest(ctx, "interrupt")
	return err
}

func (d *driver) HandleLine(line gjson.Result) {
	switch line.Get("type").Str {
	case "control_response":
		d.DeliverReply(line.Get("response.request_id").Str, line.Get("response"))
	case "control_request":
		if line.Get("request.subtype").Str == "hook_callback" {
			d.startHookCallback(d.GetTurn(), line.Get("request_id").Str, line.Get("request.input").Raw)
		} else {
			go d.handleControlRequest(d.GetTurn(), line.Raw)
		}
	case "control_cancel_request":
		d.cancelHookCallback(line.Get("request_id").Str)
	default:
		if cost := d.resumedCost.Swap(nil); cost != nil {
			d.decoder.CostSoFar = *cost
		}
		switch line.Get("subtype").Str {
		case "task_started":
			d.parentByAgent.Store(line.Get("task_id").Str, line.Get("tool_use_id").Str)
			d.parentCallIDs.Store(line.Get("tool_use_id").Str, true)
		case "compact_boundary": // the summary does not keep nested instructions
			d.trackerByContext.Clear()
		}
		d.GetTurn().RelayDecoded(d.decoder.Decode(line)...)
	}
}

func (d *driver) ClassifyExit(_ int, stderr string) error {
	if d.Spec.Resume != "" && strings.Contains(stderr, "No conversation found") {
		return streamjson.Errorf(streamjson.UnknownSession, "%s", stderr)
	}
	return nil
}

// handleControlRequest is the second gate for can_use_tool requests, and rejects all others.
func (d *driver) handleControlRequest(turn *cli.Turn, line string) {
	var message struct {
		ID      string `json:"request_id"`
		Request struct {
			Subtype string          `json:"subtype"`
			CallID  string          `json:"tool_use_id"`
			Tool    string          `json:"tool_name"`
			Input   json.RawMessage `json:"input"`
		} `json:"request"`
	}
	err := json.Unmarshal([]byte(line), &message)
	response := newErrorResponse(message.ID)
	if request := message.Request; err == nil && request.Subtype == "can_use_tool" {
		call, decision := turn.ConfirmNativePermission(request.CallID, newCallMatcher(request.Tool, request.Input))
		var verdict hooks.Object
		switch {
		case !decision.Allowed:
			verdict = newDenyResponse(decision.Message)
		case call.Tool == questionTool:
			verdict = d.askQuestions(turn.GetContext(), call)
		case call.Tool == planTool:
			verdict = d.reviewPlan(turn.GetContext(), call)
		case call.Filtered:
			verdict = newAllowResponse(d.buildEmptySearch(call))
		default:
			verdict = newAllowResponse(d.routeThroughRelay(turn, call))
		}
		response = newSuccessResponse(message.ID, verdict)
	}
	// If this fails, the CLI does not run the call.
	_ = d.WriteMessage(hooks.Object{"type": "control_response", "response": response})
}

func newCallMatcher(tool string, input json.RawMessage) func(rules.Call) bool {
	return func(call rules.Call) bool { return call.Tool == tool && cli.IsSameJSON(call.Input, input) }
}

func (d *driver) HandleHookCall(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	if request.Event != hooks.BeforeTool {
		return d.handlePostToolHook(ctx, turn, request)
	}
	// The user can change the mode during a turn.
	if err := errors.Join(d.allowToolOutputDirectory(request), d.syncPlanMode(ctx)); err != nil {
		return ipc.Block(err.Error())
	}
	request.ParentID = d.findParentCall(turn, request.AgentID)
	if _, decision := turn.EvaluateHookCall(ctx, request); !decision.Allowed {
		return hooks.ClaudeDeny(decision.Message)
	}
	return hooks.ClaudeAllow()
}

func (d *driver) handlePostToolHook(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	if reply, _, isReplaced := replaceSearchResult(ctx, turn, request); isReplaced {
		return reply
	}
	d.reportTasks(turn, request)
	call, _ := turn.FindPendingCall(true, func(call rules.Call) bool { return call.ID == request.ID })
	nestedInstructions := d.readNestedInstructions(turn, request, call)
	// The user's hooks run at the same time as this one, and may format the file. Undo must
	// record the formatted file, so the edit ends with its result on the stream.
	if call.Kind == rules.KindEdit && d.hasUserPostToolHook && !d.isTUI {
		return hooks.Annotate(request, nestedInstructions)
	}
	notice := turn.RecordHookOutput(ctx, request.ID, hooks.Output(request))
	return hooks.Annotate(request, strings.TrimSpace(notice+"\n\n"+nestedInstructions))
}

// NeedsRestart implements cli.RestartChecker.
func (d *driver) NeedsRestart(context.Context) bool {
	if compiledRules := d.Spec.Guard.GetRules(); compiledRules != d.memoryCheckRules {
		if findWithheldFile(compiledRules, d.loadedMemoryFiles) != "" {
			return true
		}
		d.memoryCheckRules = compiledRules
	}
	return d.Spec.GetSkills().Fingerprint() != d.skillFingerprint
}

func (d *driver) allowToolOutputDirectory(request hooks.Request) error {
	if session, ok := strings.CutSuffix(request.Transcript, ".jsonl"); ok {
		return d.Spec.Guard.AddToolOutputDirectory(filepath.Join(session, "tool-results"))
	}
	return nil
}
