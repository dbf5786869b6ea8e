package claude

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/ipc"
	"gryphon/rules"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// getMaxArgumentKiB is below Linux's limit for one argument, and below the 32,767 characters of a quoted command line
// on Windows.
func getMaxArgumentKiB() int {
	if runtime.GOOS == "windows" {
		return 20
	}
	return 120
}

const subagentStartEvent = "SubagentStart"

// nativeDriver guards Claude Code's TUI, using only hooks.
type nativeDriver struct {
	*driver
	native         *cli.Native
	nonce          string
	claimedCallIDs sync.Map // the ids of the calls that a permission request was matched to
}

func newNativeDriver(process *cli.Process, native *cli.Native) cli.Driver {
	return &nativeDriver{driver: &driver{Process: process, isTUI: true}, native: native, nonce: rand.Text()}
}

// Start verifies the settings on a separate process in stream mode, since the TUI cannot be queried.
func (n *nativeDriver) Start(ctx context.Context) error {
	user, err := readUserConfig(n.GetProgramChecker())
	if err != nil {
		return err
	}
	settings := hooks.ClaudeNativeSettings(n.Hook, n.nonce)
	events := getObject(settings, "hooks")
	events[subagentStartEvent] = events["PostToolUse"]
	env, err := n.startVerifiedProcess(ctx, user, settings, hooks.Object{})
	if err != nil {
		return err
	}
	// The TUI takes subagents only as an argument.
	subagents, err := os.ReadFile(filepath.Join(n.Dir, subagentFile))
	if err != nil {
		return err
	}
	args := n.buildArguments()
	if len(subagents) <= getMaxArgumentKiB()<<10 {
		args = append(args, "--agents="+string(subagents))
	} else {
		n.Spec.NotifyUserOnly(fmt.Sprintf("Your subagents are off, because Claude Code's own interface takes at most %d KiB of them. "+
			"To use them, leave out --native.", getMaxArgumentKiB()))
	}
	n.native.Command = spawn.Command{Path: n.Program.Path, Args: args, Dir: n.Spec.Cwd, Env: env}
	return n.CloseInput()
}

func (n *nativeDriver) HandleHookCall(ctx context.Context, turn *cli.Turn, request hooks.Request) ipc.Reply {
	if request.Name == subagentStartEvent { // the TUI ignores --append-subagent-system-prompt-file
		return hooks.Annotate(request, n.instructionText)
	}
	switch request.Event {
	case hooks.BeforeTurn:
		if err := n.beginOrJoinTurn(turn, request); err != nil {
			return ipc.Block("Gryphon cannot guard this prompt: " + err.Error())
		}
	case hooks.BeforeTool:
		if err := n.allowToolOutputDirectory(request); err != nil {
			return ipc.Block(err.Error())
		}
		request.ParentID = n.findParentCall(turn, request.AgentID)
		if call, decision := turn.EvaluateHookCall(ctx, request); !decision.Allowed {
			return ipc.Block(decision.Message)
		} else if call.Filtered { // the TUI would ask the user about an input that the second gate replaces
			return hooks.ClaudeReplaceInput(n.buildEmptySearch(call), n.nonce)
		}
	case hooks.Permission:
		return n.handlePermissionRequest(turn, request)
	case hooks.AfterTool:
		if reply, output, isReplaced := replaceSearchResult(ctx, turn, request); isReplaced {
			turn.RelayEvents(streamjson.NewToolResult(request.ID, output, false))
			return reply
		}
		reply := n.driver.HandleHookCall(ctx, turn, request)
		result := streamjson.NewToolResult(request.ID, hooks.Output(request), request.Name != "PostToolUse")
		turn.RelayDecoded(streamjson.Decoded{Event: result, HasRun: !result.IsError})
		return reply
	case hooks.AfterTurn:
		stop := streamjson.Completed
		if request.Name != "Stop" {
			stop = streamjson.Interrupted
		}
		n.native.EndTurn(stop, request.Reply)
	}
	return ipc.Reply{Stdout: []byte(n.nonce)}
}

func (n *nativeDriver) beginOrJoinTurn(turn *cli.Turn, request hooks.Request) error {
	// A prompt that is queued while a call runs joins that turn, so that undo records the end of the call.
	_, hasPendingCall := turn.FindPendingCall(true, func(rules.Call) bool { return true })
	if hasPendingCall && n.native.IsInTurn() {
		turn.RelayEvents(streamjson.NewNotice("You added to this turn: " + request.Prompt))
		return nil
	}
	return n.native.BeginTurnFromHook(request, func(entry gjson.Result) bool {
		return entry.Get("type").Str == "user" &&
			strings.HasPrefix(entry.Get("message.content.0.text").Str, "[Request interrupted by user")
	})
}

// handlePermissionRequest is the second gate. request has no call id, so it is matched by tool and input.
func (n *nativeDriver) handlePermissionRequest(turn *cli.Turn, request hooks.Request) ipc.Reply {
	matchesRequest := n.matchEmptySearch(newCallMatcher(request.Tool, request.Input))
	id, found := turn.ClaimPendingCall(&n.claimedCallIDs, true, matchesRequest)
	if !found {
		return hooks.ClaudePermission(false, "Gryphon has no verdict for this call.")
	}
	_, decision := turn.ConfirmNativePermission(id, matchesRequest)
	if decision.Allowed && (request.Tool == questionTool || request.Tool == planTool) {
		return ipc.Reply{} // the TUI shows its own dialog
	}
	return hooks.ClaudePermission(decision.Allowed, decision.Message)
}
