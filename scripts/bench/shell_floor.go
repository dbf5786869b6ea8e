package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/testenv"
)

// runWithTrivialHooks is the floor of a guard on cli: touch runs as the pre-tool and the post-tool hook.
func runWithTrivialHooks(env *testenv.Environment, cli string) (err error) {
	hook := hooks.Hook{Program: "/usr/bin/touch", TokenFile: filepath.Join(env.Root, "hook-marker"), Timeout: time.Minute}
	command := hook.Program + " " + hooks.Quote(hook.TokenFile)
	cmd := newBareCommand(env, cli, unguardedArguments[cli]...)
	switch cli {
	case "claude":
		err = runClaudeWithTrivialGates(env, hook)
	case "codex":
		handlers := fmt.Sprintf(`=[{hooks=[{type="command",command=%q}]}]`, command)
		cmd.Args = slices.Insert(cmd.Args, 2, "--enable=hooks", "--dangerously-bypass-hook-trust",
			"-c", "hooks.PreToolUse"+handlers, "-c", "hooks.PostToolUse"+handlers)
		err = runToCompletion(cmd)
	case "gemini":
		home := filepath.Join(env.Root, "gemini-floor")
		members, _ := json.Marshal(hooks.Object{"hooks": hooks.Object{ // strings always encode
			"BeforeTool": buildGeminiHook(command), "AfterTool": buildGeminiHook(command),
		}})
		settings := testenv.BuildGeminiSettings(strings.TrimSuffix(string(members[1:]), "}") + ",")
		cmd.Env = append(cmd.Env, "GEMINI_CLI_HOME="+home)
		err = errors.Join(testenv.WriteFiles(home, map[string]string{".gemini/settings.json": settings}), runToCompletion(cmd))
	}
	return errors.Join(err, os.Remove(hook.TokenFile)) // the file exists only if the hook has run
}

func buildGeminiHook(command string) []hooks.Object {
	return []hooks.Object{{"matcher": "*", "hooks": []hooks.Object{{"type": "command", "command": command}}}}
}

// runClaudeWithTrivialGates uses Gryphon's settings, and answers each permission request and hook callback at once.
func runClaudeWithTrivialGates(env *testenv.Environment, hook hooks.Hook) error {
	settings, callbacks := hooks.ClaudeStreamSettings(hook)
	encodedSettings, _ := json.Marshal(settings) // strings always encode
	claude, err := startLineProcess(newBareCommand(env, "claude", append([]string{
		"--input-format=stream-json", "--permission-mode=manual", "--permission-prompt-tool=stdio", "--settings=" + string(encodedSettings),
	}, claudeStream...)...))
	if err != nil {
		return err
	}
	defer claude.close()
	// After a failed write, the next read fails too.
	sendMessage := func(message hooks.Object) { _ = json.NewEncoder(claude.in).Encode(message) }
	sendMessage(hooks.Object{"type": "control_request", "request_id": "1", "request": hooks.Object{"subtype": "initialize", "hooks": callbacks}})
	sendMessage(hooks.Object{"type": "user", "message": hooks.Object{"role": "user", "content": shellPrompt}})
	for line := ""; err == nil && gjson.Get(line, "type").Str != "result"; line, err = claude.out.ReadString('\n') {
		if gjson.Get(line, "type").Str != "control_request" {
			continue
		}
		result := hooks.Object{}
		if gjson.Get(line, "request.subtype").Str == "can_use_tool" {
			result = hooks.Object{"behavior": "allow", "updatedInput": json.RawMessage(gjson.Get(line, "request.input").Raw)}
		}
		sendMessage(hooks.Object{"type": "control_response", "response": hooks.Object{
			"subtype": "success", "request_id": gjson.Get(line, "request_id").Str, "response": result,
		}})
	}
	return err
}
