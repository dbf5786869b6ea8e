package session_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/internal/history"
	"gryphon/internal/prompt"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

const (
	salaryLine  = "The salary is 91,234 a year"
	salaryNote  = "## Summary\n" + salaryLine + "\n"
	paraphrase  = "About ninety thousand."
	noticeMatch = "is now private"
)

// replyWithCall runs one allowed call. The model receives output, and the event has displayedOutput.
func replyWithCall(call rules.Call, output, displayedOutput, text string) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		call.ID, call.Tool, call.Dir, call.Shell = "call-1", "Tool", spec.Vault, rules.Bash
		spec.Emit(guard.NewToolCallEvent(call))
		decision := spec.Guard.Decide(ctx, call)
		if !decision.Allowed {
			return fmt.Errorf("the call was denied: %s", decision.Message)
		}
		spec.Guard.RecordCallResult(call, decision, output)
		spec.Emit(streamjson.Event{Type: streamjson.ToolResult, ID: call.ID, Output: displayedOutput})
		return replyWithText(text)(ctx, spec)
	}
}

func replyWithRead(path, text string) reply {
	return replyWithCall(rules.Call{Kind: rules.KindRead, Paths: []string{path}}, "", "", text)
}

func newPrivacyEnv(t *testing.T) *testEnv {
	env := newTestEnv(t)
	env.setSetting("mode", "yolo")
	env.writeFile("Salary.md", salaryNote)
	env.writeFile("Plan.md", "## Summary\nSow the beans in the middle of May\n")
	env.writeFile("Journal/Monday.md", "## Summary\nIt rained during the whole morning\n")
	env.markPrivate("Journal/")
	return env
}

func (env *testEnv) markPrivate(path string) {
	env.t.Helper()
	testenv.Must(env.t, env.vaultPaths.Add(config.Shared, config.PrivatePaths, path))
}

func (env *testEnv) renameFile(oldPath, newPath string) {
	testenv.Must(env.t, os.Rename(filepath.Join(env.vaultPaths.Vault, oldPath), filepath.Join(env.vaultPaths.Vault, newPath)))
}

func (env *testEnv) assertRebuilt(client *testClient) {
	env.t.Helper()
	testenv.AssertEqual(env.t, "resumed session", env.getLastRequest().Resume, "")
	testenv.AssertNotContains(env.t, env.getLastRequest().joinPriorMessages()+env.getLastRequest().Text, "91,234", paraphrase, "Salary.md")
	testenv.AssertEqual(env.t, "notice count", strings.Count(client.joinText(streamjson.Notice), noticeMatch), 1)
}

func TestNoteThatBecomesPrivateLeavesTheContext(t *testing.T) {
	search := rules.Call{Kind: rules.KindSearch, Filtered: true}
	sources := map[string]struct {
		request prompt.Content
		reply   reply
	}{
		"read":       {reply: replyWithRead("Salary.md", paraphrase)},
		"shell":      {reply: replyWithCall(rules.Call{Kind: rules.KindShell, Command: "cut -c5- Sal*.md"}, "", "", paraphrase)},
		"attachment": {request: prompt.Content{Files: []string{"Salary.md"}}},
		"selection":  {request: prompt.Content{Selection: prompt.Selection{Path: "Salary.md", Text: "91,234"}}},
		"edit": {reply: replyWithCall(rules.Call{Kind: rules.KindEdit,
			Changes: []rules.Change{{Op: rules.OpReplace, Path: "Salary.md", Old: "91,234", New: "95,000"}}}, "", "", paraphrase)},
		// These record no file, so they are recognised by the note's name or text.
		"text: quote":         {request: prompt.Content{Text: "/quote Second", Selection: prompt.Selection{Path: "Salary.md", Text: salaryLine}}},
		"text: search":        {reply: replyWithCall(search, "", "Salary.md:2:"+salaryLine+"\n", paraphrase)},
		"text: hidden search": {reply: replyWithCall(search, "File: Salary.md\nL2: "+salaryLine+"\n", "Found 1 match", paraphrase)},
	}
	changes := map[string]func(env *testEnv){
		"listed":            func(env *testEnv) { env.markPrivate("Salary.md") },
		"rewritten, listed": func(env *testEnv) { env.writeFile("Salary.md", "Other text\n"); env.markPrivate("Salary.md") },
		"renamed":           func(env *testEnv) { env.renameFile("Salary.md", "Journal/Pay.md") },
		"rewritten, moved": func(env *testEnv) {
			env.writeFile("Salary.md", "Other text\n")
			env.renameFile("Salary.md", "Journal/Salary.md")
		},
		"rewritten, renamed": func(env *testEnv) {
			env.writeFile("Salary.md", "Other text\n")
			env.renameFile("Salary.md", "Journal/Pay.md")
		},
	}
	for sourceName, source := range sources {
		for changeName, change := range changes {
			if strings.HasPrefix(sourceName, "text:") && changeName == "rewritten, renamed" {
				continue // neither name nor text is left
			}
			t.Run(sourceName+"/"+changeName, func(t *testing.T) {
				env := newPrivacyEnv(t)
				client := env.openClient()
				request, secondReply := source.request, source.reply
				if request.Text == "" {
					request.Text = "Second"
				}
				if secondReply == nil {
					secondReply = replyWithText(paraphrase)
				}
				env.enqueueReplies(replyWithText("Unrelated reply."), secondReply, replyWithText(paraphrase))
				client.runLines("First")
				testenv.AssertEqual(t, "stop", client.awaitOutcome(client.submitContent(request)).Stop, streamjson.Completed)
				client.runLines("Third")
				change(env)
				client.runLines("Fourth")
				env.assertRebuilt(client)
				testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "First", "Unrelated reply.", "Second", "Third")
			})
		}
	}
}

func TestPrivateNoteLeavesEveryReplay(t *testing.T) {
	for name, commands := range map[string]struct{ before, after []string }{
		"continue":        {},
		"provider switch": {after: []string{"/provider openai"}},
		"fork":            {after: []string{"/fork"}},
		"compaction":      {after: []string{"/compact", "/compact discard"}},
		"stored summary":  {before: []string{"/compact", "/compact accept"}},
		"fallback":        {},
	} {
		t.Run(name, func(t *testing.T) {
			env := newPrivacyEnv(t)
			env.setSetting("fallback_provider", "openai")
			env.enqueueReplies(replyWithText("Unrelated reply."), replyWithRead("Salary.md", salaryLine))
			first := env.openClient()
			first.runLines("First", "Second")
			if commands.before != nil {
				env.enqueueReplies(replyWithText(paraphrase))
				first.runLines(commands.before...)
			}
			env.markPrivate("Salary.md")
			requestCount := len(env.requests)
			if name == "fallback" {
				env.enqueueReplies(replyWithError(streamjson.Overloaded))
			}
			client := env.openClient(withLatestChat)
			client.awaitOutcome(client.PrestartAgent())
			client.runLines(append(commands.after, "Third")...)
			env.assertRebuilt(client)
			for _, request := range env.requests[requestCount:] {
				testenv.AssertContains(t, request.joinPriorMessages(), "Unrelated reply.")
				testenv.AssertNotContains(t, request.joinPriorMessages(), "91,234", paraphrase)
			}

			// The redaction is stored, so it outlasts the note and is announced once.
			testenv.Must(t, os.Remove(filepath.Join(env.vaultPaths.Vault, "Salary.md")))
			next := env.openClient(withLatestChat)
			next.runLines("/private keep", "/provider openai", "Fourth")
			testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "Third\nDone.")
			testenv.AssertNotContains(t, env.getLastRequest().joinPriorMessages()+next.joinText(streamjson.Notice), "91,234", paraphrase, "was rebuilt")
		})
	}
}

func TestSearchWithUnknownOutputCountsAsExposure(t *testing.T) {
	for modelOutput, expectedSession := range map[string]string{"": "", "No matches found": "session-1"} {
		env := newPrivacyEnv(t)
		env.enqueueReplies(replyWithCall(rules.Call{Kind: rules.KindSearch, Filtered: true}, modelOutput, "", paraphrase))
		env.openClient().runLines("First")
		env.markPrivate("Salary.md")
		env.openClient(withLatestChat).runLines("Second")
		testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, expectedSession)
	}
}

func TestUnaffectedChatResumesNatively(t *testing.T) {
	env := newPrivacyEnv(t)
	const advice = "Walk for half an hour after lunch."
	env.enqueueReplies(replyWithCall(rules.Call{Kind: rules.KindShell, Command: "cat Plan.md"}, "", "## Summary\nSow the beans\n", "In May."), replyWithText(advice))
	env.openClient().runLines("First")
	env.markPrivate("Salary.md")
	client := env.openClient(withLatestChat)
	client.runLines("Second")
	testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, "session-1")

	env.writeFile("Journal/Tuesday.md", advice+"\n") // the user copies a reply
	client.runLines("Third")
	testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, "session-1")
	testenv.AssertNotContains(t, client.joinText(streamjson.Notice), noticeMatch)
}

func TestRebuiltChatResumesNativelyAgain(t *testing.T) {
	env := newPrivacyEnv(t)
	env.enqueueReplies(replyWithRead("Salary.md", salaryLine))
	client := env.openClient()
	client.runLines("First")
	env.markPrivate("Salary.md")
	client.runLines("Second")
	env.openClient(withLatestChat).runLines("Third")
	testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, "session-2")
}

func TestListedNameEndsTheSessionAndKeepsTheReplies(t *testing.T) {
	env := newPrivacyEnv(t)
	env.enqueueReplies(replyWithCall(rules.Call{Kind: rules.KindList, Filtered: true}, "", "Plan.md\nSalary.md\n", "Two notes."), replyWithText("One is Salary.md."))
	client := env.openClient()
	client.runLines("First", "Second")
	env.markPrivate("Salary.md")
	client.runLines("Third")
	env.assertRebuilt(client)
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "Two notes.")
}

func TestPipedNoteThatBecomesPrivateLeavesTheContext(t *testing.T) {
	env := newPrivacyEnv(t)
	client := env.openClient()
	env.enqueueReplies(replyWithText(paraphrase))
	client.awaitOutcome(client.submitContent(prompt.Content{Text: "Summarise this", PipedText: salaryNote + "[[Plan]]"}))
	testenv.AssertNotContains(t, env.getLastRequest().Text, "Sow the beans")
	env.markPrivate("Salary.md")
	client.runLines("Second")
	env.assertRebuilt(client)
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "Summarise this")
}

func TestTurnStopsWhenANoteInItsContextBecomesPrivate(t *testing.T) {
	env := newPrivacyEnv(t)
	env.enqueueReplies(func(ctx context.Context, spec agent.Spec) error {
		_ = replyWithRead("Salary.md", paraphrase)(ctx, spec)
		env.markPrivate("Salary.md")
		_ = replyWithRead("Plan.md", "")(ctx, spec)
		return ctx.Err()
	})
	client := env.openClient()
	outcome := client.tryLine("First")
	testenv.AssertEqual(t, "stop", outcome.Stop, streamjson.Failed)
	testenv.AssertContains(t, fmt.Sprint(outcome.Error), noticeMatch)
	client.runLines("Second")
	env.assertRebuilt(client)
}

func TestNativeUIDoesNotKeepANoteThatBecomesPrivate(t *testing.T) {
	env := newPrivacyEnv(t)
	client := env.openClient()
	outcome := client.awaitOutcome(client.RunNativeUI(func(ctx context.Context, _ config.Settings, spec agent.Spec, recordTurn agent.RecordTurnFunc) error {
		_ = recordTurn("First", func(ctx context.Context) error { return replyWithRead("Salary.md", paraphrase)(ctx, spec) })
		env.markPrivate("Salary.md")
		_ = recordTurn("Second", func(context.Context) error { t.Error("the second prompt was sent"); return nil })
		testenv.AssertEqual(t, "context error of the native UI", ctx.Err(), context.Canceled)
		return nil
	}))
	testenv.AssertContains(t, fmt.Sprint(outcome.Error), "without --native")
	outcome = client.awaitOutcome(client.RunNativeUI(func(context.Context, config.Settings, agent.Spec, agent.RecordTurnFunc) error {
		t.Error("the native UI was started")
		return nil
	}))
	testenv.AssertContains(t, fmt.Sprint(outcome.Error), "without --native")
}

func TestCallsStoredWithoutAccessRecordsAreRecognised(t *testing.T) {
	for kind, input := range map[string]string{"read": `{"file_path":"Salary.md"}`, "shell": `{"command":"cat -- 'Salary.md'"}`} {
		t.Run(kind, func(t *testing.T) {
			env := newPrivacyEnv(t)
			chat := history.Open(env.vaultPaths).New()
			for _, event := range []streamjson.Event{
				{Type: streamjson.Prompt, Text: "First Salary.md"},
				{Type: streamjson.Session, Provider: "claude", SessionID: "old"},
				{Type: streamjson.ToolCall, ID: "1", Kind: kind, Input: json.RawMessage(input)},
				{Type: streamjson.Verdict, ID: "1", Verdict: "allow"},
				{Type: streamjson.ToolResult, ID: "1"},
				{Type: streamjson.Text, Text: paraphrase},
				{Type: streamjson.TurnEnd, Stop: streamjson.Completed},
			} {
				testenv.Must(t, chat.Append(history.Entry{Event: event}))
			}
			env.markPrivate("Salary.md")
			env.openClient(withLatestChat).runLines("Second")
			testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, "")
			testenv.AssertNotContains(t, env.getLastRequest().joinPriorMessages(), paraphrase)
		})
	}
}
