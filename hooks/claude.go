package hooks

import (
	"strings"

	"gryphon/ipc"
	"gryphon/rules"
)

// ClaudeSettings returns the settings that install the hook and the second
// gate: with every tool under "ask", each call also comes to the broker as a
// can_use_tool request. One invalid value would make Claude Code drop them all.
func ClaudeSettings(hook Hook) Object {
	entry := hook.buildClaudeEntry(hook.Program, hook.TokenFile)
	return Object{
		"disableAllHooks":            false,
		"disableSkillShellExecution": true,
		"crossSessionInbound":        "refuse", // another session could start a turn
		"useAutoModeDuringPlan":      false,    // a classifier would decide calls
		"autoDreamEnabled":           false,    // would edit memory between turns
		"hooks":                      Object{"PreToolUse": entry, "PostToolUse": entry, "PostToolUseFailure": entry},
		"permissions":                Object{"ask": []string{"*"}},
	}
}

// ClaudeStreamSettings is ClaudeSettings for stream mode, and the callbacks for its initialize request. They replace
// the post-tool hook of a shell call by a hook_callback request on the stream, which starts no process.
func ClaudeStreamSettings(hook Hook) (settings, callbacks Object) {
	settings, callbacks = ClaudeSettings(hook), Object{}
	for _, event := range []string{"PostToolUse", "PostToolUseFailure"} {
		entry := hook.buildClaudeEntry(hook.Program, hook.TokenFile)
		entry[0]["matcher"] = "^(?!Bash$)"
		settings["hooks"].(Object)[event] = entry
		callbacks[event] = []Object{{"matcher": "Bash", "hookCallbackIds": []string{"gryphon"}, "timeout": int(hook.Timeout.Seconds())}}
	}
	return settings, callbacks
}

func (h Hook) buildClaudeEntry(command string, args ...string) []Object {
	return []Object{{"matcher": "*", "hooks": []Object{{
		"type": "command", "command": command, "args": args, "timeout": int(h.Timeout.Seconds()), "onFailure": "block",
	}}}}
}

// ClaudeCall translates one of Claude Code's tool calls.
func ClaudeCall(request Request) (rules.Call, error) {
	call, in := request.newCall()
	path := func(path string) string { return in.absolute(call.Dir, in.expandHome(strings.TrimSpace(path))) }
	edit := func(change rules.Change) { call.Kind, call.Changes = rules.KindEdit, []rules.Change{change} }

	switch request.Tool {
	case "Bash":
		call.Kind, call.Shell, call.Command = rules.KindShell, loginShell(), in.required("command")
	case "PowerShell":
		call.Kind, call.Shell, call.Command = rules.KindShell, rules.PowerShell, in.required("command")
	case "Read":
		call.Kind, call.Paths = rules.KindRead, []string{path(in.required("file_path"))}
	case "Glob":
		in.describeGlob(&call, path(in.text("path")), in.expandHome(in.required("pattern")))
	case "Grep":
		call.Kind, call.Paths, call.Include = rules.KindSearch, []string{path(in.text("path"))}, in.text("glob")
	case "Write":
		edit(rules.Change{Op: rules.OpWrite, Path: path(in.required("file_path")), Content: in.text("content")})
	case "Edit":
		edit(rules.Change{Op: rules.OpReplace, Path: path(in.required("file_path")),
			Old: in.text("old_string"), New: in.text("new_string"), All: member[bool](in, "replace_all")})
	case "NotebookEdit":
		edit(rules.Change{Op: rules.OpPatch, Path: path(in.required("notebook_path")),
			Diff: "@@ cell " + in.text("cell_id") + " " + in.text("edit_mode") + "\n+" + strings.ReplaceAll(in.text("new_source"), "\n", "\n+")})
	case "WebFetch":
		call.Kind, call.URLs = rules.KindFetch, []string{in.required("url")}
	case "WebSearch":
		call.Kind, call.Query = rules.KindWebSearch, in.required("query")
	case "Agent", "Task":
		// Each of a subagent's calls is judged, but isolation makes a git worktree or a remote machine.
		if in.text("isolation") == "" {
			call.Kind = rules.KindInternal
		}
	case "ToolSearch", "Skill", "AskUserQuestion", "ExitPlanMode", "ReportFindings",
		"TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate":
		call.Kind = rules.KindInternal
	case "ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool":
		call.Kind, call.Server = rules.KindMCP, in.text("server")
	default:
		describeMCP(&call)
	}
	return call, in.err
}

// describeMCP recognises the name that Claude Code and Codex give an MCP tool.
func describeMCP(call *rules.Call) {
	if rest, ok := strings.CutPrefix(call.Tool, "mcp__"); ok {
		call.Kind = rules.KindMCP
		call.Server, _, _ = strings.Cut(rest, "__")
	}
}

// ClaudeAllow passes a call on to the second gate.
func ClaudeAllow() ipc.Reply { return claudeDecision("allow", "") }

// ClaudeDeny blocks a call. The model reads the reason.
func ClaudeDeny(reason string) ipc.Reply { return claudeDecision("deny", reason) }

func claudeDecision(decision, reason string) ipc.Reply {
	return newJSONReply(Object{"hookSpecificOutput": Object{
		"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
	}})
}
