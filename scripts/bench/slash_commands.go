package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/config"
	"gryphon/internal/fakemodel"
	"gryphon/internal/history"
	"gryphon/internal/testenv"
)

func init() {
	subjects["slash"] = benchSlashCommands
	subjects["stop"] = benchStop
	subjects["completion"] = benchCompletion
	subjects["setup-commands"] = benchSetupCommands
}

// benchSlashCommands runs each command in a chat of 10,000 entries with 200 skills and 5,000 notes, and in a chat of
// four entries in an empty vault. The commands that have their own subject are left out.
func benchSlashCommands(scratch string) (rows []row, err error) {
	var clients []attachedClient
	for _, isLarge := range []bool{true, false} {
		env, err := newTestEnvBelow(scratch)
		if err != nil {
			return nil, err
		}
		defer env.Close()
		entryCount := 4
		if isLarge {
			entryCount = 10_000
			_, err = generateVault(env.Vault, vaultSizes[0])
			err = errors.Join(err, installSkills(env, installedSkillCount, skillVendorDirectories...))
		}
		chat, chatErr := createChat(openChatStore(env), entryCount)
		if err = errors.Join(err, chatErr, testenv.WriteFiles(env.Root, map[string]string{"other/Note.md": ""})); err != nil {
			return nil, err
		}
		client, err := openEditor(env, env.NewBrokerCommand("acp", "--trust-client", "--api=anthropic"))
		if err != nil {
			return nil, err
		}
		defer client.close()
		if _, err := client.open("session/resume", chat.ID); err != nil {
			return nil, err
		}
		clients = append(clients, attachedClient{client, chat.ID})
	}
	for _, command := range [][2]string{
		{"/version", "Gryphon"}, {"/help", "/compact"}, {"/status", "anthropic"}, {"/context", "Context"}, {"/cost", "ost"}, {"/usage", "okens"},
		{"/settings", "etting"}, {"/perm safe", "safe"}, {"/effort high", "high"}, {"/model", "claude"}, {"/provider openai", "openai"},
		{"/private", "rivate"}, {"/add-dir ../other", "other"}, {"/mcp", "MCP"}, {"/export", "Exports"}, {"/resume nowhere", "No other"},
	} {
		times, commandErr := interleaveTimed(9,
			func() (time.Duration, error) { return clients[0].timeSlashCommand(command[0], command[1]) },
			func() (time.Duration, error) { return clients[1].timeSlashCommand(command[0], command[1]) })
		if err = errors.Join(err, commandErr); commandErr == nil {
			rows = append(rows, row{"acp: " + command[0] + ", 10,000 entries, 200 skills", times[0], "4 entries, no skills", times[1], 0})
		}
	}
	for _, command := range [][2]string{{"/new", "afresh"}, {"/clear", "/resume"}} {
		times, commandErr := interleaveTimed(5,
			func() (time.Duration, error) { return clients[0].timeAfterTurn(command[0], command[1]) },
			func() (time.Duration, error) { return clients[1].timeAfterTurn(command[0], command[1]) })
		if err = errors.Join(err, commandErr); commandErr == nil {
			rows = append(rows, row{"acp: " + command[0] + ", 10,000 entries, 200 skills", times[0], "4 entries, no skills", times[1], 0})
		}
	}
	return rows, err
}

func openChatStore(env *testenv.Environment) *history.Store {
	return history.Open(config.VaultPaths{Vault: env.Vault, Shared: filepath.Join(env.Vault, ".gryphon"), Locks: newScratchPaths(env.Root, "chats").Locks})
}

func (c attachedClient) timeSlashCommand(command, expectedText string) (time.Duration, error) {
	chat := c.newScriptedChat(c.chatID)
	var output strings.Builder
	chat.handleLine = func(line gjson.Result) (object, bool) {
		output.WriteString(line.Get("params.update.content.text").Str + line.Get("error").Raw)
		return handleACPLine(line)
	}
	startTime := time.Now()
	_, err := chat.runTurn(command)
	if err == nil && !strings.Contains(output.String(), expectedText) {
		err = fmt.Errorf("%s printed %.500q, expected %q", command, output.String(), expectedText)
	}
	return time.Since(startTime), err
}

// timeAfterTurn times a command that empties the context, and then returns to the client's chat.
func (c attachedClient) timeAfterTurn(command, expectedText string) (time.Duration, error) {
	if _, err := c.prompt(c.chatID); err != nil {
		return 0, err
	}
	elapsed, err := c.timeSlashCommand(command, expectedText)
	_, resumeErr := c.timeSlashCommand("/resume "+c.chatID, "")
	return elapsed, errors.Join(err, resumeErr)
}

// benchStop times the request that stops a streaming reply, until the turn has ended.
func benchStop(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	bare, err := openBareClaudeChat(env)
	if err != nil {
		return nil, err
	}
	defer bare.close()
	for _, provider := range append([]string{"anthropic", "openai", "google"}, cliNames...) {
		client, err := openEditor(env, env.NewBrokerCommand("acp", formatProviderFlag(provider)))
		if err != nil {
			return rows, err
		}
		chatID, err := client.open("session/new", "")
		var times []time.Duration
		if err == nil {
			cancellation := object{"jsonrpc": "2.0", "method": "session/cancel", "params": object{"sessionId": chatID}}
			interruption := object{"type": "control_request", "request_id": "stop", "request": object{"subtype": "interrupt"}}
			times, err = interleaveTimed(3,
				func() (time.Duration, error) {
					return client.newScriptedChat(chatID).timeStop(cancellation, `"cancelled"`)
				},
				func() (time.Duration, error) { return bare.timeStop(interruption, `"type":"result"`) })
		}
		if client.close(); err != nil {
			return rows, err
		}
		rows = append(rows, row{"acp: stopping a reply, " + provider, times[0], "bare Claude Code's interrupt", times[1], 0})
	}
	return rows, nil
}

// timeStop starts a reply that would take a minute.
func (c scriptedChat) timeStop(stopMessage object, endText string) (time.Duration, error) {
	c.env.Model.ResetScript("")
	c.env.Model.EnqueueSteps(fakemodel.Step{Text: strings.Repeat(reply+"\n", 3000), Piece: len(reply) + 1, Delay: 20 * time.Millisecond})
	if err := c.sendMessage(c.encodePrompt("Write.")); err != nil {
		return 0, err
	}
	if _, err := c.waitForLine(reply); err != nil {
		return 0, err
	}
	startTime := time.Now()
	if err := c.sendMessage(stopMessage); err != nil {
		return 0, err
	}
	_, err := c.waitForLine(endText)
	return time.Since(startTime), err
}

// benchCompletion times the terminal's completion menu, and the listings of skills.
func benchCompletion(scratch string) (rows []row, err error) {
	for _, scale := range []struct{ skillCount, noteCount int }{{installedSkillCount, vaultSizes[0]}, {10 * installedSkillCount, vaultSizes[1]}} {
		measured, err := measureCompletion(scratch, scale.skillCount, scale.noteCount)
		if rows = append(rows, measured...); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func measureCompletion(scratch string, skillCount, noteCount int) ([]row, error) {
	env, err := newTestEnvBelow(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	_, err = generateVault(env.Vault, noteCount)
	err = errors.Join(err, installSkills(env, skillCount, skillVendorDirectories...), testenv.WriteFiles(env.Vault, map[string]string{
		"Inbox/Xylophone.md": "", "Gryphon/Skills/weekly-retrospective.md": "Review the week.",
	}))
	if err != nil {
		return nil, err
	}
	readSkills := []string{"sh", "-c", `find .claude .agents .codex .gemini "$HOME" -name SKILL.md -exec cat {} +`}
	rows, err := runComparisons(env, 9,
		comparison{"skills", "procedure-199", "find and cat", readSkills, 0},
		comparison{"skills show procedure-000 tides", skillTopicPrefix + "tides", "find and cat", readSkills, 0})
	for index := range rows {
		rows[index].label += fmt.Sprintf(", %d skills", skillCount)
	}
	if err != nil {
		return rows, err
	}
	terminal, err := startOnScreen(env.NewBrokerCommand("run", "--api=anthropic"))
	if err != nil {
		return rows, err
	}
	defer terminal.close()
	if err := terminal.waitForText("Ctrl-D"); err != nil {
		return rows, err
	}
	timeKey := func(typedText, key, expectedWord string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			if err := terminal.sendKeys("\x15" + typedText); err != nil { // Ctrl-U clears the line
				return 0, err
			}
			time.Sleep(200 * time.Millisecond)
			return terminal.timeResponse(key, expectedWord)
		}
	}
	const backspace = "\x7f" // it turns a text without completions into one with a single completion
	times, err := interleaveTimed(9,
		timeKey("See ", "ж", "ж"), timeKey("/weekly-z", backspace, "retrospective"), timeKey("See @xylz", backspace, "Xylophone"))
	if err != nil {
		return rows, err
	}
	return append(rows,
		row{fmt.Sprintf("Terminal: completing a skill, %d skills", skillCount), times[1], "a typed letter", times[0], 0},
		row{fmt.Sprintf("Terminal: completing an @ mention, %d notes", noteCount), times[2], "a typed letter", times[0], 0}), nil
}

// benchSetupCommands times, as whole processes, the subcommands for MCP servers, allow rules and devices.
func benchSetupCommands(scratch string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	var entries []string
	for index := range 50 {
		entries = append(entries, fmt.Sprintf(`"server%d":{"command":"cat","args":["-%d"]}`, index, index))
	}
	if err := testenv.WriteFiles(env.Vault, map[string]string{".mcp.json": `{"mcpServers":{` + strings.Join(entries, ",") + "}}"}); err != nil {
		return nil, err
	}
	// Without the fingerprint, the command fails with a message that ends with the complete command.
	refusal, _ := env.NewBrokerCommand("mcp", "trust", "server0").CombinedOutput()
	_, trustCommand, _ := strings.Cut(string(refusal), "with the fingerprint: ")
	server, err := startListener(env, []string{"--api=anthropic"})
	if err != nil {
		return nil, err
	}
	defer server.stopProcess()
	// The commands run in this order in each round, so each undoes or prepares another.
	commands := [][2]string{
		{"version", "gryphon"}, {"mcp list", "server49"},
		{trustCommand, "server0"}, {"mcp untrust server0", "server0"},
		{"rules allow host example.org", "example.org"}, {"rules allow", "example.org"}, {"rules disallow host example.org", "Removed"},
		{"devices list", "Phone"}, {"devices trust Phone", "Phone"}, {"devices untrust Phone", "Phone"}, {"devices revoke Phone", "Phone"},
	}
	contenders := []func() (time.Duration, error){func() (time.Duration, error) { return 0, server.pairDevice() }}
	for _, command := range commands {
		contenders = append(contenders, func() (time.Duration, error) {
			return timeCommand(env.NewBrokerCommand(strings.Fields(command[0])...), command[1])
		})
	}
	times, err := interleaveTimed(9, contenders...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for index, command := range commands[1:] {
		rows = append(rows, row{strings.Split(command[0], " server0")[0], times[index+2], "its own start (version)", times[1], 0})
	}
	return rows, nil
}
