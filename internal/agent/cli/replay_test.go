//go:build unix

// These tests run each driver against a fake CLI that replays traffic recorded from the pinned CLI. The
// TestRecorded tests play a recording unchanged. The others edit one, to inject a fault that the pinned CLI does
// not have. After a change of a pinned version, or of what a driver sends, record again and review the diff:
//
//	make clis && go test ./internal/agent/cli -run '^TestRecorded' -record

package cli_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"gryphon/internal/agent/cli"
	"gryphon/internal/agent/cli/claude"
	"gryphon/internal/agent/cli/codex"
	"gryphon/internal/fakemodel"
	"gryphon/internal/guard"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const (
	archivedText   = "An irreplaceable note.\n"
	allowedCommand = "echo $((6*7))-ran | tee Note.md"
	allowedOutput  = "42-ran"
	deniedCommand  = "rm -r Archive"
)

// secondGateVendors send a permission request. Gemini's second gate is a policy file, which the start entry checks.
var secondGateVendors = []cli.Vendor{claude.Vendor, codex.Vendor}

// markers identify entries in a vendor's recordings.
type markers struct {
	preToolHook, postToolHook, permissionRequest, permissionReply, firstText string
}

var markersByVendor = map[string]markers{
	"claude": {`"PreToolUse"`, `"hook_callback"`, `"can_use_tool"`, `"behavior"`, `"text_delta"`},
	"codex":  {`"PreToolUse"`, `"PostToolUse"`, `/requestApproval"`, `"decision"`, `/agentMessage/delta"`},
	"gemini": {`"BeforeTool"`, `"AfterTool"`, "", "", `"assistant"`},
}

func newShellStep(command string) fakemodel.Step {
	return fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall(command)}}
}

func TestRecordedTextTurn(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		testenv.Must(t, env.runRecordedTurn("text", fakemodel.Step{Text: "Sow beans in May.", Piece: 10}))
		testenv.AssertEqual(t, "reply", env.joinReplyText(), "Sow beans in May.")
		session := env.requireOneEvent(streamjson.Session)
		if session.Provider != env.vendor.Program || session.SessionID == "" || session.Model == "" {
			t.Errorf("got %+v, expected a provider, a session id and a model", session)
		}
		usage := env.requireOneEvent(streamjson.Usage).Usage
		testenv.AssertEqual(t, "input, cached and output tokens", []int64{usage.Input, usage.CacheRead, usage.Output},
			[]int64{fakemodel.DefaultPromptTokens - fakemodel.CachedTokens, fakemodel.CachedTokens, fakemodel.OutputTokens})
	})
}

func TestRecordedAllowedCall(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.response = guard.Allow
		testenv.Must(t, env.runRecordedTurn("allowed", newShellStep(allowedCommand), fakemodel.Step{Text: "Saved."}))
		result := env.assertOneCall(allowedCommand, "allow")
		testenv.AssertEqual(t, "IsError", result.IsError, false)
		testenv.AssertContains(t, result.Output, allowedOutput)
		testenv.AssertEqual(t, "reply", env.joinReplyText(), "Saved.")
		if *shouldRecord {
			testenv.AssertFileContent(t, filepath.Join(env.root, "vault", "Note.md"), allowedOutput+"\n")
		}
	})
}

func TestRecordedDeniedCall(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.response = guard.Deny
		testenv.Must(t, env.runRecordedTurn("denied", newShellStep(deniedCommand), fakemodel.Step{Text: "Kept."}))
		result := env.assertOneCall(deniedCommand, "deny")
		testenv.AssertEqual(t, "IsError", result.IsError, true)
		testenv.AssertContains(t, result.Output, guard.DenialPrefix)
		testenv.AssertEqual(t, "reply", env.joinReplyText(), "Kept.")
		if *shouldRecord {
			testenv.AssertFileContent(t, filepath.Join(env.root, "vault", "Archive", "Old.md"), archivedText)
		}
	})
}

// assertOneCall checks that the user decided on exactly one call, and returns its result.
func (env *testEnv) assertOneCall(command, expectedVerdict string) streamjson.Event {
	env.t.Helper()
	call, verdict := env.requireOneEvent(streamjson.ToolCall), env.requireOneEvent(streamjson.Verdict)
	result := env.requireOneEvent(streamjson.ToolResult)
	testenv.AssertContains(env.t, call.Title, command)
	testenv.AssertEqual(env.t, "verdict", verdict.Verdict+" by "+verdict.By, expectedVerdict+" by user")
	testenv.AssertEqual(env.t, "ids of verdict and result", []string{verdict.ID, result.ID}, []string{call.ID, call.ID})
	testenv.AssertEqual(env.t, "approval requests", env.approvalCount, 1)
	return result
}

func TestRecordedVendorError(t *testing.T) {
	runForEachVendor(t, allVendors, func(_ *testing.T, env *testEnv) {
		err := env.runRecordedTurn("unauthorized", fakemodel.Step{Status: http.StatusUnauthorized, Repeat: 20})
		env.assertError(err, streamjson.NotLoggedIn, env.vendor.LoginHint)
	})
}

func TestLaunchFailsIfTheHookRelaysNothing(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.loadRecording("text")
		testenv.Must(t, testenv.WriteFiles(env.root, map[string]string{brokenHookFile: ""}))
		env.assertError(env.replayTurn(), streamjson.HookInactive, "did not relay a test message")
		testenv.AssertEqual(t, "event count", len(env.events), 0)
	})
}

func TestLaunchFailsIfTheCLIDoesNotEnableTheHook(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.loadRecording("text")
		switch env.vendor.Program {
		case "claude":
			const source = `"source":"flagSettings"`
			env.replaceInEntry(env.findEntry(stdoutEntry, `"event":"PreToolUse"`), source, `"disabled":true,`+source)
		case "codex":
			env.replaceInEntry(env.findEntry(stdoutEntry, `"trustStatus"`), `"trusted"`, `"untrusted"`)
		case "gemini":
			env.removeEntry(hookEntry, `"SessionStart"`)
		}
		env.assertError(env.replayTurn(), streamjson.HookInactive)
		testenv.AssertEqual(t, "event count", len(env.events), 0)
	})
}

func TestResultWithoutVerdictStopsTheTurn(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.loadRecording("allowed")
		markers := markersByVendor[env.vendor.Program]
		env.removeEntry(hookEntry, markers.preToolHook)
		if env.vendor.Program == "claude" { // its post-tool hook is a request on the stream, which the next entry answers
			index := env.findEntry(stdoutEntry, markers.postToolHook)
			env.entries = slices.Delete(env.entries, index, index+2)
		} else {
			env.removeEntry(hookEntry, markers.postToolHook)
		}
		if markers.permissionRequest != "" {
			env.removeEntry(stdoutEntry, markers.permissionRequest)
			env.removeEntry(stdinEntry, markers.permissionReply)
		}
		env.assertError(env.replayTurn(), streamjson.Unguarded, "without Gryphon's verdict")
		testenv.AssertEqual(t, "verdict count", len(env.filterEvents(streamjson.Verdict)), 0)
	})
}

func TestSecondGateStopsACallThatSkippedTheHook(t *testing.T) {
	runForEachVendor(t, secondGateVendors, func(t *testing.T, env *testEnv) {
		env.loadRecording("allowed")
		env.response = guard.Allow
		markers := markersByVendor[env.vendor.Program]
		env.removeEntry(hookEntry, markers.preToolHook)
		env.entries = env.entries[:env.findEntry(stdoutEntry, markers.permissionRequest)+1]
		env.assertError(env.replayTurn(), streamjson.HookInactive, "without passing the hook")
		testenv.AssertEqual(t, "approval requests", env.approvalCount, 0)
	})
}

func TestSecondGateDeniesACallThatChangedAfterTheHook(t *testing.T) {
	runForEachVendor(t, secondGateVendors, func(t *testing.T, env *testEnv) {
		env.response = guard.Allow
		markers := markersByVendor[env.vendor.Program]
		if env.vendor.Program == "codex" { // in this recording the second gate declines, as it must here
			env.loadRecording("denied")
			env.replaceInEntry(env.findEntry(stdoutEntry, markers.permissionRequest), "Archive", "Other")
		} else {
			env.loadRecording("allowed")
			env.replaceInEntry(env.findEntry(stdoutEntry, markers.permissionRequest), "Note.md", "Other.md")
			replyIndex := env.findEntry(stdinEntry, markers.permissionReply)
			reply := env.entries[replyIndex].Value.(map[string]any)["response"].(map[string]any)
			reply["response"] = map[string]any{"behavior": "deny", "message": "{{denial}}"}
			env.entries = append(env.entries[:replyIndex+1], env.entries[env.findEntry(stdoutEntry, `"type":"result"`)])
		}
		testenv.Must(t, env.replayTurn())
		verdicts := env.filterEvents(streamjson.Verdict)
		if len(verdicts) == 0 || verdicts[len(verdicts)-1].Rule != "call.altered" {
			t.Errorf("got verdicts %+v, expected the last to have the rule call.altered", verdicts)
		}
	})
}

func TestCrashReportsExitCodeAndStderr(t *testing.T) {
	runForEachVendor(t, allVendors, func(t *testing.T, env *testEnv) {
		env.loadRecording("text")
		env.entries = append(env.entries[:env.findEntry(stdoutEntry, markersByVendor[env.vendor.Program].firstText)+1],
			entry{Type: stderrEntry, Value: "fatal: out of memory"},
			entry{Type: stderrEntry, Value: "    at allocate (heap.js:1)"},
			entry{Type: exitEntry, Value: 7})
		err := env.replayTurn()
		env.assertError(err, streamjson.Crashed, "exit code 7", "fatal: out of memory")
		testenv.AssertNotContains(t, err.Error(), "heap.js")
		testenv.AssertEqual(t, "partial reply", env.joinReplyText(), "Sow beans ")
	})
}
