package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	for _, provider := range []string{"anthropic", "claude", "codex", "gemini"} {
		subjects["mcp-"+provider] = func(scratch string) ([]row, error) { return benchMCP(scratch, provider) }
	}
}

const mcpCallCount = 3 // for each result length, in one turn

var mcpResultLengths = []size{1 << 10, 20 << 10, megabyte}

// Claude Code replaces a large result with the path of a file.
var savedResultPattern = regexp.MustCompile(`tool-results/[\w.-]+`)

// benchMCP times each call from the model's side: from the request that it answers with the call, to the request with
// the result. The bare CLI runs the same server itself.
func benchMCP(scratch, provider string) (rows []row, err error) {
	serverPath := filepath.Join(scratch, "mcpserver")
	if _, err := timeCommand(exec.Command("go", "build", "-o", serverPath, "./scripts/bench/mcpserver"), ""); err != nil {
		return nil, err
	}
	guardedEnv, guardedErr := newTestEnvBelow(scratch)
	bareEnv, bareErr := newTestEnvBelow(scratch)
	if err := errors.Join(guardedErr, bareErr); err != nil {
		return nil, err
	}
	defer guardedEnv.Close()
	defer bareEnv.Close()
	servers := fmt.Sprintf(`"mcpServers":{"almanac":{"command":%q}}`, serverPath)
	_, err = timeCommand(guardedEnv.NewBrokerCommand("config", "set", "mcp_servers", "{"+servers+"}"), "")
	if err = errors.Join(err, testenv.WriteFiles(bareEnv.Home, map[string]string{
		".claude.json":          "{" + servers + "}",
		".gemini/settings.json": testenv.BuildGeminiSettings(servers + ","),
		".codex/config.toml": bareEnv.BuildCodexConfig(fmt.Sprintf(
			"mcp_servers.almanac = {command = %q, required = true, default_tools_approval_mode = \"approve\"}", serverPath)),
	})); err != nil {
		return nil, err
	}
	bareArgs := map[string][]string{
		"codex":  {"codex", "exec", "--skip-git-repo-check", "Work."},
		"gemini": {"gemini", "--approval-mode=yolo", "-p", "Work."},
	}[provider]
	if bareArgs == nil {
		bareArgs = []string{"claude", "-p", "Work.", "--allowedTools=mcp__almanac__lookup"}
	}
	guardedDelays, bareDelays := map[size][]time.Duration{}, map[size][]time.Duration{}
	for range 2 {
		guarded := guardedEnv.NewBrokerCommand("run", formatProviderFlag(provider), "--mode=yolo", "-p", "Work.")
		if err := errors.Join(recordMCPDelays(guardedEnv, guarded, provider, guardedDelays),
			recordMCPDelays(bareEnv, newBareCommand(bareEnv, bareArgs[0], bareArgs[1:]...), provider, bareDelays)); err != nil {
			return nil, err
		}
	}
	for _, length := range mcpResultLengths {
		label, delay := fmt.Sprintf("MCP call, %v result, %s", length, provider), getMedian(guardedDelays[length])
		rows = append(rows, row{label, delay, "bare " + bareArgs[0], getMedian(bareDelays[length]), 0})
		if provider != bareArgs[0] {
			floor, err := timeBareMCPClient(bareEnv.NewCommand(serverPath), length)
			if err != nil {
				return rows, err
			}
			rows = append(rows, row{label, delay, "the MCP SDK's client alone", floor, 0})
		}
	}
	return rows, nil
}

func formatProviderFlag(provider string) string {
	if slices.Contains(cliNames, provider) {
		return "--cli=" + provider
	}
	return "--api=" + provider
}

var cliNames = []string{"claude", "codex", "gemini"}

func recordMCPDelays(env *testenv.Environment, cmd *exec.Cmd, provider string, delays map[size][]time.Duration) error {
	toolName := "mcp__almanac__lookup"
	if provider == "gemini" {
		toolName = "mcp_almanac_lookup"
	}
	var calls []fakemodel.Call
	for index := range mcpCallCount * len(mcpResultLengths) {
		calls = append(calls, fakemodel.NewToolCall(toolName, object{"topic": fmt.Sprintf("topic%02d", index), "length": mcpResultLengths[index/mcpCallCount]}))
	}
	scriptCalls(env, calls...)
	if _, err := timeCommand(cmd, "done"); err != nil {
		return err
	}
	requests, err := listAcceptedRequests(env)
	if err != nil || len(requests) != len(calls)+1 {
		return errors.Join(fmt.Errorf("%v sent %d requests for %d calls", cmd.Args, len(requests), len(calls)), err)
	}
	for index := range calls {
		before, after := requests[index], requests[index+1]
		isSaved := len(savedResultPattern.FindAll(after.Body, -1)) > len(savedResultPattern.FindAll(before.Body, -1))
		if !isSaved && !after.ContainsText(fmt.Sprintf("Result for topic%02d", index)) {
			return fmt.Errorf("%v did not deliver result %d; the last messages are %s", cmd.Args, index, formatLastMessages(requests[:index+2]))
		}
		length := mcpResultLengths[index/mcpCallCount]
		delays[length] = append(delays[length], after.ReceivedAt.Sub(before.ReceivedAt))
	}
	return nil
}

func timeBareMCPClient(server *exec.Cmd, length size) (time.Duration, error) {
	ctx := context.Background()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	times, err := interleave(15, func() error {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "lookup", Arguments: object{"topic": "tides", "length": length}})
		if err == nil && result.IsError {
			err = fmt.Errorf("the tool lookup failed for length %d", length)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return times[0], nil
}
