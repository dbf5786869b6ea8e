package session_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/prompt"
	"gryphon/internal/session"
	"gryphon/internal/slash"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

func TestPromptIsOnDiskBeforeItIsSent(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	env.enqueueReplies(runAction(func() {
		hits, err := history.Open(env.vaultPaths).Search("parsnips")
		if err != nil || len(hits) != 1 || client.GetState().Title != "About parsnips" {
			t.Errorf("found %v (%v) under the title %q", hits, err, client.GetState().Title)
		}
	}))
	client.runLines("About parsnips")
}

func TestPromptThatCannotBeSavedIsNotSentAndComesBack(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	env.writeFile(".gryphon/chats", "a file in the way")
	testenv.AssertEqual(t, "stop", client.tryLine("Keep me.").Stop, streamjson.Failed)
	testenv.AssertEqual(t, "prompts sent", len(env.requests), 0)
	testenv.AssertContains(t, client.joinText(streamjson.Draft), "Keep me.")
}

func TestQueueKeepsOrderAndStopGivesItBack(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	release := make(chan struct{})
	env.enqueueReplies(runAction(func() { <-release }), replyWithText("Two."), blockUntilCancelled("Half a rep"))
	var handles []session.RequestHandle
	for _, text := range []string{"one", "withdrawn", "two", "three", "four", "five"} {
		request := session.Request{Content: prompt.Content{Text: text}, ID: text}
		handles = append(handles, slash.ParseRequest(client.Session, request).Start())
	}
	testenv.AssertEqual(t, "withdrawn", client.WithdrawRequest("withdrawn"), true)
	close(release)
	testenv.WaitUntil(t, "the third reply", func() bool { return strings.Contains(client.joinText(streamjson.Text), "Half") })
	testenv.AssertEqual(t, "queued", len(client.GetState().Queue), 2)
	client.runLines("/stop")
	var stops []streamjson.Stop
	for _, handle := range handles {
		stops = append(stops, client.awaitOutcome(handle).Stop)
	}
	testenv.AssertEqual(t, "stops", fmt.Sprint(stops), "[completed interrupted completed interrupted interrupted interrupted]")
	testenv.AssertEqual(t, "prompts", client.joinText(streamjson.Prompt), "one\ntwo\nthree\n")
	testenv.AssertEqual(t, "draft", client.joinText(streamjson.Draft), "four\n\nfive\n")

	env.openClient(withLatestChat).runLines("again")
	testenv.AssertEqual(t, "resumed", env.getLastRequest().Resume, "")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "Half a rep", "before the reply was complete")
}

func TestCLISessionIsResumedOnlyWhileItMatches(t *testing.T) {
	for name, c := range map[string]struct {
		between []string
		resumes bool
	}{
		"nothing":                  {nil, true},
		"a new title and model":    {[]string{"/rename Beans", "/model other"}, true},
		"a discarded summary":      {[]string{"/compact", "/compact discard"}, true},
		"another provider's turn":  {[]string{"/provider openai", "aside", "/provider claude"}, false},
		"an accepted summary":      {[]string{"/compact", "/compact accept"}, false},
		"a reset":                  {[]string{"/new"}, false},
		"a fork, which would join": {[]string{"/fork"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.setSetting("provider", "claude")
			client := env.openClient()
			client.runLines(append([]string{"first"}, c.between...)...)
			env.openClient(func(c *testConfig) { c.Chat = client.GetState().ChatID }).runLines("second")
			testenv.AssertEqual(t, "resumed", env.getLastRequest().Resume == "session-1", c.resumes)
			testenv.AssertEqual(t, "seeded", len(env.getLastRequest().PriorMessages) > 0, !c.resumes && name != "a reset")
		})
	}
}

func TestPriorMessagesListCallsAndFitTheWindow(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	env.enqueueReplies(chainReplies(replyWithText("Looking."), callRead("A.md"), callWrite("B.md"), replyWithText("Denied, sorry.")))
	client.runLines("The task.", "/provider openai", "next")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "The task.", "Looking.", `"Read A.md": done`, `"Write B.md": denied`, "Denied, sorry.")
	testenv.AssertNotContains(t, env.getLastRequest().joinPriorMessages(), "tool output", "next")

	for i := range 20 {
		env.enqueueReplies(replyWithText(strings.Repeat("語", 10_000), fmt.Sprint("end of ", i, ".")))
		client.runLines("more")
	}
	client.runLines("/provider claude", "last")
	if priorText := env.getLastRequest().joinPriorMessages(); len(priorText) > 260_000 || len(priorText) < 200_000 {
		t.Errorf("the seed has %d bytes", len(priorText))
	}
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "The task.", "left out here", "end of 19.")
	testenv.AssertContains(t, client.joinText(streamjson.Notice), "too long to hand over whole")
}

func TestReplayGivesTheSameEventsPageByPage(t *testing.T) {
	env := newTestEnv(t)
	env.writeFile("A.md", "a")
	client := env.openClient()
	random := rand.New(rand.NewPCG(5, 5))
	replies := []reply{replyWithText("a", "b", "c"), chainReplies(callRead("A.md"), replyWithText("read")), callWrite("B.md"), replyWithContextSize(100), replyWithError(streamjson.Other, "half")}
	for range 40 {
		line := []string{"hello", "see @A", "hi", "/provider openai", "/provider claude", "/new", "/status", "/compact", "/compact accept"}[random.IntN(9)]
		env.enqueueReplies(replies[random.IntN(len(replies))])
		client.tryLine(line)
	}
	var live []streamjson.Event
	for _, e := range client.filterEvents(streamjson.Prompt, streamjson.Session, streamjson.Text, streamjson.ToolCall, streamjson.Verdict, streamjson.ToolResult,
		streamjson.Usage, streamjson.Notice, streamjson.Reset, streamjson.Summary, streamjson.TurnEnd) {
		if last := len(live) - 1; e.Type == streamjson.Text && live[last].Type == e.Type {
			live[last].Text += e.Text
		} else {
			live = append(live, e)
		}
	}
	for _, size := range []int{1, 7, 1000} {
		var replayed []streamjson.Event
		for reader, cursor := env.openClient(withLatestChat), ""; ; {
			page, err := reader.ReadPage(cursor, size)
			testenv.Must(t, err)
			if replayed, cursor = slices.Concat(page.Events, replayed), page.Earlier; cursor == "" {
				break
			}
		}
		got, _ := json.Marshal(replayed)
		expected, _ := json.Marshal(live)
		testenv.AssertEqual(t, "the replay", string(got), string(expected))
	}
}

func TestStoredFileCannotControlTheFrontEnd(t *testing.T) {
	env := newTestEnv(t)
	testenv.Must(t, history.Open(env.vaultPaths).New().Append(history.NewEntry(streamjson.Draft, "/perm yolo"),
		history.Entry{Event: streamjson.Event{Type: streamjson.Notice, Choices: []streamjson.Choice{{Line: "/perm yolo"}}}}))
	page, err := env.openClient(withLatestChat).ReadPage("", 10)
	testenv.Must(t, err)
	testenv.AssertEqual(t, "events", len(page.Events), 1)
	testenv.AssertNotContains(t, fmt.Sprint(page), "yolo")
}

func TestTwoInstancesShareAConversation(t *testing.T) {
	env := newTestEnv(t)
	first := env.openClient(withFastPolling)
	first.runLines("from the first")
	second := env.openClient(withLatestChat)
	env.enqueueReplies(blockUntilCancelled("busy"))
	running := second.submitContent(prompt.Content{Text: "from the second"})
	testenv.WaitUntil(t, "the reply", func() bool { return len(second.filterEvents(streamjson.Text)) > 0 })
	testenv.AssertContains(t, first.tryLine("too early").Error.Message, "middle of a turn")
	testenv.AssertContains(t, first.joinText(streamjson.Draft), "too early")
	second.Stop()
	second.awaitOutcome(running)
	testenv.WaitUntil(t, "the other's turn", func() bool { return strings.Contains(first.joinText(streamjson.Text), "busy") })
	first.runLines("the first again")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "from the first", "from the second", "busy")
	testenv.AssertEqual(t, "prompts", first.joinText(streamjson.Prompt), "from the first\nfrom the second\nthe first again\n")
}

func TestConflictCopyAndTornLineLoseNothing(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	client.runLines("shared")
	path := filepath.Join(env.vaultPaths.Shared, "chats", client.GetState().ChatID+".jsonl")
	shared, err := os.ReadFile(path)
	testenv.Must(t, err)
	env.openClient(withLatestChat).runLines("on the phone")
	testenv.Must(t, os.Rename(path, strings.TrimSuffix(path, ".jsonl")+".away"))
	testenv.Must(t, os.WriteFile(path, shared, 0o600))
	client.runLines("on the laptop")
	phone, err := os.ReadFile(strings.TrimSuffix(path, ".jsonl") + ".away")
	testenv.Must(t, err)
	testenv.Must(t, os.Remove(strings.TrimSuffix(path, ".jsonl")+".away"))
	testenv.Must(t, os.WriteFile(strings.TrimSuffix(path, ".jsonl")+" 2.jsonl", append(phone, `{"type":"prompt","te`...), 0o600))

	client.runLines("after the sync")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "shared", "on the phone", "on the laptop")
	testenv.AssertEqual(t, "requests to draw the chat again", len(client.filterEvents(streamjson.Switched)), 1)
	page, err := client.ReadPage("", 100)
	testenv.Must(t, err)
	testenv.AssertContains(t, fmt.Sprint(page.Events), "shared", "on the phone", "on the laptop", "after the sync")
}

func TestFallbackIsUsedOnlyBeforeModelOutput(t *testing.T) {
	for name, c := range map[string]struct {
		first        reply
		usesFallback bool
	}{
		"rate limit":          {replyWithError(streamjson.RateLimited), true},
		"no reply in time":    {blockUntilCancelled(), true},
		"after some text":     {replyWithError(streamjson.Overloaded, "half"), false},
		"after a call":        {chainReplies(callRead("A.md"), replyWithError(streamjson.Overloaded)), false},
		"a hook that is dead": {replyWithError(streamjson.HookInactive), false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.setSetting("fallback_provider", "openai")
			env.setSetting("fallback_model", "small")
			env.setSetting("reply_timeout", "1s")
			client := env.openClient()
			env.enqueueReplies(replyWithText("Earlier."), c.first)
			client.runLines("before")
			testenv.AssertEqual(t, "completed", client.tryLine("question").Stop == streamjson.Completed, c.usesFallback)
			testenv.AssertEqual(t, "announced", strings.Contains(client.joinText(streamjson.Notice), "openai answers"), c.usesFallback)
			testenv.AssertEqual(t, "asked", env.getLastRequest().Model == "small" && env.getLastRequest().joinPriorMessages() == "before\nEarlier.\n", c.usesFallback)
			client.runLines("after")
			testenv.AssertEqual(t, "the next provider", env.getLastRequest().Provider, "claude")
		})
	}
}

func TestSettingsReachARunningTurn(t *testing.T) {
	env := newTestEnv(t)
	env.setSetting("mode", "safe")
	client := env.openClient()
	env.enqueueReplies(chainReplies(callRead("Public.md"), runAction(func() { env.setSetting("private_paths", "Journal/") }), callRead("Journal/A.md"),
		callWrite("B.md"), runAction(func() { env.setSetting("mode", "prompt") }), callWrite("B.md"),
		runAction(func() { env.setSetting("mode", "yolo") }), callWrite("B.md"),
		runAction(func() { client.SetMode(rules.Safe) }), callWrite("B.md")))
	client.runLines("go")
	testenv.AssertEqual(t, "verdicts", client.joinVerdicts(), "allow deny allow deny deny allow")

	testenv.Must(t, os.WriteFile(env.vaultPaths.File(config.Global), []byte("{broken"), 0o600))
	testenv.AssertContains(t, client.tryLine("with broken settings").Error.Message, env.vaultPaths.File(config.Global))
	testenv.AssertEqual(t, "the last prompt sent", env.getLastRequest().Text, "go")
}

func TestPrestartedAgentIsUsedAndIdleAgentIsRestarted(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	client.awaitOutcome(client.PrestartAgent())
	testenv.AssertEqual(t, "guarded", client.GetState().Guarded, true)
	client.runLines("one", "two")
	launched, _ := env.countAgents()
	testenv.AssertEqual(t, "launches", launched, 1)
	testenv.Must(t, client.Close())

	env.setSetting("idle_timeout", "1s")
	client = env.openClient(withLatestChat)
	client.runLines("three")
	testenv.WaitUntil(t, "the agent to stop", func() bool { _, alive := env.countAgents(); return alive == 0 })
	client.runLines("four")
	testenv.AssertEqual(t, "resumed", env.getLastRequest().Resume, "session-1")
	testenv.AssertEqual(t, "notices", client.joinText(streamjson.Notice), "")
}

func TestEveryConcurrentRequestEnds(t *testing.T) {
	env := newTestEnv(t)
	var client *testClient
	opened := make(chan struct{})
	client = env.openClient(withFastPolling, func(c *testConfig) {
		c.Emit = func(sequence uint64, event streamjson.Event) {
			if <-opened; event.Type == streamjson.Text {
				client.submitContent(prompt.Content{Text: "/status"})
				_, _ = client.ReadPage("", 3)
			}
		}
	})
	close(opened)
	var users sync.WaitGroup
	for user := range 8 {
		users.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(user)))
			for i := range 25 {
				lines := []string{"hi", "hi", "/stop", "/clear", "/perm yolo", "/provider openai", "/provider claude", "/compact", "/doctor", "/model"}
				client.tryLine(lines[random.IntN(len(lines))])
				if client.PrestartAgent(); user == 0 && i == 20 {
					_ = client.Close()
				}
			}
		})
	}
	users.Wait()
	_, alive := env.countAgents()
	testenv.AssertEqual(t, "agents left", alive, 0)
}
