package session_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/internal/session"
	"gryphon/internal/slash"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

// manualApprover lets a test answer approvals. Closing responses makes it fail.
type manualApprover struct {
	requests  chan guard.ApprovalRequest
	responses chan guard.ApprovalResponse
	withdrawn chan struct{}
}

func newManualApprover() *manualApprover {
	return &manualApprover{make(chan guard.ApprovalRequest, 9), make(chan guard.ApprovalResponse, 9), make(chan struct{}, 9)}
}

func (a *manualApprover) configureClient(c *testConfig) {
	c.Approve = func(ctx context.Context, request guard.ApprovalRequest) (guard.ApprovalResponse, error) {
		a.requests <- request
		select {
		case response, isOpen := <-a.responses:
			if !isOpen {
				return guard.Allow, errors.New("the client failed")
			}
			return response, nil
		case <-ctx.Done():
			a.withdrawn <- struct{}{}
			return guard.Allow, nil // too late, so it must not count
		}
	}
}

func withManager(manager *session.Manager, chatID string) func(*testConfig) {
	return func(c *testConfig) { c.manager, c.Chat = manager, chatID }
}

func TestAttachedClientsReceiveTheSameNumberedEvents(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	first := env.openClient(withManager(manager, ""))
	first.runLines("one")
	second := env.openClient(withManager(manager, first.ID))
	env.enqueueReplies(chainReplies(replyWithText("a", "b"), callRead("A.md")))
	second.runLines("two")
	testenv.Must(t, manager.Close())

	offset := len(first.events) - len(second.events)
	testenv.AssertEqual(t, "events", second.events, first.events[offset:])
	testenv.AssertEqual(t, "sequence numbers", second.sequences, first.sequences[offset:])
	for index, sequence := range first.sequences {
		testenv.AssertEqual(t, "sequence number", sequence, uint64(index+1))
	}
	testenv.AssertEqual(t, "text", second.joinText(streamjson.Prompt, streamjson.Text), "two\na\nb\n")
	launchCount, runningCount := env.countAgents()
	testenv.AssertEqual(t, "launched and running agents", fmt.Sprint(launchCount, runningCount), "1 0")
}

func TestFirstAnswerToAnApprovalWins(t *testing.T) {
	for response, expected := range map[guard.ApprovalResponse]string{guard.Allow: "allow", guard.Deny: "deny"} {
		env, manager := newTestEnv(t), &session.Manager{}
		slow, fast := newManualApprover(), newManualApprover()
		client := env.openClient(withManager(manager, ""), slow.configureClient)
		env.openClient(withManager(manager, client.ID), fast.configureClient)
		env.enqueueReplies(chainReplies(callWrite("A.md"), callWrite("A.md")))
		handle := slash.SubmitText(client.Session, "write")
		ids := map[string]bool{"": true}
		for range 2 {
			id := (<-slow.requests).ApprovalID
			testenv.AssertEqual(t, "approval ID of the other client", (<-fast.requests).ApprovalID, id)
			testenv.AssertEqual(t, "approval ID is empty or reused", ids[id], false)
			ids[id] = true
			fast.responses <- response
			<-slow.withdrawn
		}
		client.awaitOutcome(handle)
		testenv.AssertEqual(t, "verdicts", client.joinVerdicts(), expected+" "+expected)
	}
}

func TestApprovalIsDeniedOnlyWhenEveryClientHasFailed(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	failing, working := newManualApprover(), newManualApprover()
	close(failing.responses)
	client := env.openClient(withManager(manager, ""), failing.configureClient)
	env.enqueueReplies(callWrite("A.md"), callWrite("A.md"))
	client.runLines("alone")
	testenv.AssertEqual(t, "decided by", client.filterEvents(streamjson.Verdict)[0].By, guard.ByNoResponse)
	env.openClient(withManager(manager, client.ID), working.configureClient)
	working.responses <- guard.Allow
	client.runLines("with a second client")
	testenv.AssertEqual(t, "verdicts", client.joinVerdicts(), "deny allow")
}

func TestTurnAndPendingApprovalOutliveTheirClient(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	before, after := newManualApprover(), newManualApprover()
	first := env.openClient(withManager(manager, ""), before.configureClient)
	env.enqueueReplies(chainReplies(callWrite("A.md"), replyWithText("Written.")))
	handle := slash.SubmitText(first.Session, "write")
	approvalID := (<-before.requests).ApprovalID
	first.Detach()
	<-before.withdrawn

	second := env.openClient(withManager(manager, first.ID), after.configureClient)
	testenv.AssertEqual(t, "approval ID", (<-after.requests).ApprovalID, approvalID)
	testenv.AssertEqual(t, "activity", second.GetState().Activity, streamjson.Asking)
	after.responses <- guard.Allow
	testenv.AssertEqual(t, "stop", second.awaitOutcome(handle).Stop, streamjson.Completed)
	testenv.AssertEqual(t, "verdicts", second.joinVerdicts(), "allow")
	testenv.AssertEqual(t, "reply", second.joinText(streamjson.Text), "Written.\n")
	testenv.AssertEqual(t, "reply after detaching", first.joinText(streamjson.Text), "")
}

func TestSessionClosesWithItsLastClient(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	first := env.openClient(withManager(manager, ""))
	second := env.openClient(withManager(manager, first.ID))
	env.enqueueReplies(blockUntilCancelled("busy"))
	handle := slash.SubmitText(first.Session, "run")
	testenv.WaitUntil(t, "the reply", func() bool { return strings.Contains(second.joinText(streamjson.Text), "busy") })
	testenv.Must(t, errors.Join(first.Close(), first.Close()))
	testenv.AssertEqual(t, "activity after one client closed twice", second.GetState().Activity, streamjson.Working)
	testenv.Must(t, second.Close())
	testenv.AssertEqual(t, "stop", second.awaitOutcome(handle).Stop, streamjson.Interrupted)
	testenv.AssertEqual(t, "turn ends", len(second.filterEvents(streamjson.TurnEnd)), 1)
	testenv.AssertContains(t, second.tryLine("more").Error.Message, "closed")
}

func TestSessionThatSwitchedChatsIsNotShared(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	first := env.openClient(withManager(manager, ""))
	first.runLines("one", "/clear")
	testenv.AssertEqual(t, "chat", env.openClient(withManager(manager, first.ID)).GetState().ChatID, first.ID)
}

func TestClientWithOtherSettingsGetsItsOwnSession(t *testing.T) {
	for name, modify := range map[string]func(*config.Settings){
		"private path":     func(s *config.Settings) { s.PrivatePaths = []string{"A.md"} },
		"refuse protected": func(s *config.Settings) { s.RefuseProtected = true },
		"mode":             func(s *config.Settings) { s.Mode = rules.Plan },
		"provider":         func(s *config.Settings) { s.Provider = "openai" },
		"MCP server":       func(s *config.Settings) { s.MCPServers = map[string]config.MCPServer{"a": {Command: "a"}} },
	} {
		env, manager := newTestEnv(t), &session.Manager{}
		env.writeFile("A.md", "text")
		first := env.openClient(withManager(manager, ""))
		first.runLines("one")
		second := env.openClient(withManager(manager, first.ID), func(c *testConfig) {
			c.LoadSettings = func() (config.Settings, error) {
				settings, err := env.vaultPaths.Load()
				modify(&settings)
				return settings, err
			}
		})
		testenv.AssertEqual(t, "is shared despite another "+name, second.Session == first.Session, false)

		env.setSetting("max_turns", "9") // the first session has not loaded this yet
		third := env.openClient(withManager(manager, first.ID))
		testenv.AssertEqual(t, "is shared with equal settings", third.Session == first.Session, true)
	}
}

func TestSlowOpenDoesNotBlockOtherSessions(t *testing.T) {
	env, manager := newTestEnv(t), &session.Manager{}
	other := env.openClient(withManager(manager, ""))
	closed := make(chan error, 1)
	closeOther := sync.OnceFunc(func() {
		go func() { closed <- other.Close() }()
		select {
		case err := <-closed:
			testenv.Must(t, err)
		case <-time.After(testenv.Timeout):
			t.Error("Client.Close waited for the key store query of another session")
		}
	})
	env.openClient(withManager(manager, ""), func(c *testConfig) {
		c.Providers[0].IsAvailable = func(config.Settings) bool { closeOther(); return true }
	})
	testenv.AssertContains(t, other.tryLine("more").Error.Message, "closed")
}
