package session_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/internal/prompt"
	"gryphon/internal/provider"
	"gryphon/internal/session"
	"gryphon/internal/slash"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// modelRequest is a prompt as a fake agent received it.
type modelRequest struct {
	agent.Spec
	agent.Input
}

func (r modelRequest) joinPriorMessages() (text string) {
	for _, message := range r.PriorMessages {
		text += message.Text + "\n"
	}
	return text
}

// testEnv is a vault with two fake providers: "claude" as a CLI and "openai" as an API.
type testEnv struct {
	t          *testing.T
	vaultPaths config.VaultPaths

	mutex                     sync.Mutex
	replies                   []reply
	requests                  []modelRequest
	launchCount, runningCount int
}

func newTestEnv(t *testing.T) *testEnv {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := config.Locate(t.TempDir())
	testenv.Must(t, err)
	return &testEnv{t: t, vaultPaths: vaultPaths}
}

func (env *testEnv) setSetting(key string, values ...string) {
	env.t.Helper()
	testenv.Must(env.t, env.vaultPaths.Set(config.Global, key, values...))
}

func (env *testEnv) writeFile(name, content string) {
	testenv.Must(env.t, testenv.WriteFiles(env.vaultPaths.Vault, map[string]string{name: content}))
}

func (env *testEnv) enqueueReplies(replies ...reply) {
	env.mutex.Lock()
	defer env.mutex.Unlock()
	env.replies = append(env.replies, replies...)
}

func (env *testEnv) getLastRequest() modelRequest {
	env.mutex.Lock()
	defer env.mutex.Unlock()
	return env.requests[len(env.requests)-1]
}

func (env *testEnv) countAgents() (launchCount, runningCount int) {
	env.mutex.Lock()
	defer env.mutex.Unlock()
	return env.launchCount, env.runningCount
}

type fakeAgent struct {
	env       *testEnv
	spec      agent.Spec
	sessionID string
}

func (env *testEnv) launchAgent(_ context.Context, _ config.Settings, spec agent.Spec) (agent.Agent, error) {
	env.mutex.Lock()
	env.launchCount++
	env.runningCount++
	fake := &fakeAgent{env, spec, spec.Resume}
	if spec.Provider == "claude" && spec.Resume == "" {
		fake.sessionID = fmt.Sprint("session-", env.launchCount)
	}
	env.mutex.Unlock()
	if fake.sessionID == "" {
		spec.Emit(streamjson.Event{Type: streamjson.Session, Provider: spec.Provider, Model: spec.Model})
	}
	return fake, nil
}

func (a *fakeAgent) RunTurn(ctx context.Context, input agent.Input) error {
	env := a.env
	env.mutex.Lock()
	env.requests = append(env.requests, modelRequest{a.spec, input})
	next := replyWithText("Done.")
	if len(env.replies) > 0 {
		next, env.replies = env.replies[0], env.replies[1:]
	}
	env.mutex.Unlock()
	if a.sessionID != "" {
		a.spec.Emit(streamjson.Event{Type: streamjson.Session, Provider: a.spec.Provider, Model: a.spec.Model, SessionID: a.sessionID})
	}
	return next(ctx, a.spec)
}

func (a *fakeAgent) Close() error {
	a.env.mutex.Lock()
	defer a.env.mutex.Unlock()
	a.env.runningCount--
	return nil
}

// testConfig holds what an option of openClient may change.
type testConfig struct {
	session.Config
	session.ClientConfig
	manager *session.Manager // a new one stands for another process
}

// testClient is a front end that records its events. By default it denies every approval.
type testClient struct {
	*session.Client
	t *testing.T

	mutex     sync.Mutex
	events    []streamjson.Event
	sequences []uint64
}

func (env *testEnv) openClient(options ...func(*testConfig)) *testClient {
	client := &testClient{t: env.t}
	c := testConfig{manager: &session.Manager{}}
	c.LoadSettings, c.PollInterval = env.vaultPaths.Load, time.Hour
	c.Emit = func(sequence uint64, event streamjson.Event) {
		client.mutex.Lock()
		defer client.mutex.Unlock()
		client.events, client.sequences = append(client.events, event), append(client.sequences, sequence)
	}
	c.Approve = func(context.Context, guard.ApprovalRequest) (guard.ApprovalResponse, error) { return guard.Deny, nil }
	for name, kind := range map[string]provider.Kind{"claude": provider.CLI, "openai": provider.API} {
		c.Providers = append(c.Providers, provider.Provider{
			Name: name, Kind: kind, Launch: env.launchAgent,
			IsAvailable: func(config.Settings) bool { return true },
			ListModels:  func(context.Context, config.Settings) ([]string, error) { return []string{"small"}, nil },
		})
	}
	slices.SortFunc(c.Providers, func(a, b provider.Provider) int { return strings.Compare(a.Name, b.Name) })
	slash.Configure(&c.Config)
	for _, applyOption := range options {
		applyOption(&c)
	}
	var err error
	client.Client, err = c.manager.Attach(c.Config, c.ClientConfig)
	testenv.Must(env.t, err)
	env.t.Cleanup(func() { testenv.Must(env.t, c.manager.Close()) })
	return client
}

func withLatestChat(c *testConfig)  { c.Chat = session.LatestChat }
func withFastPolling(c *testConfig) { c.PollInterval = 5 * time.Millisecond }

func (c *testClient) submitContent(content prompt.Content) session.RequestHandle {
	return slash.ParseRequest(c.Session, session.NewRequest(content)).Start()
}

func (c *testClient) awaitOutcome(handle session.RequestHandle) session.Outcome {
	c.t.Helper()
	select {
	case outcome := <-handle:
		return outcome
	case <-time.After(testenv.Timeout):
		c.t.Fatalf("the request did not end within %v", testenv.Timeout)
		return session.Outcome{}
	}
}

func (c *testClient) tryLine(line string) session.Outcome {
	c.t.Helper()
	return c.awaitOutcome(slash.SubmitText(c.Session, line))
}

// runLines submits lines, each of which must complete.
func (c *testClient) runLines(lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		if outcome := c.tryLine(line); outcome.Stop != streamjson.Completed {
			c.t.Fatalf("%.50q ended as %s: %v", line, outcome.Stop, outcome.Error)
		}
	}
}

func (c *testClient) filterEvents(types ...streamjson.Type) []streamjson.Event {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(c.events), func(e streamjson.Event) bool { return !slices.Contains(types, e.Type) })
}

func (c *testClient) joinText(types ...streamjson.Type) (text string) {
	for _, event := range c.filterEvents(types...) {
		text += event.Text + "\n"
	}
	return text
}

func (c *testClient) joinVerdicts() (text string) {
	for _, event := range c.filterEvents(streamjson.Verdict) {
		text += event.Verdict + " "
	}
	return strings.TrimSpace(text)
}

// runCommand returns the command's result.
func (c *testClient) runCommand(line string) streamjson.Event {
	c.t.Helper()
	c.tryLine(line)
	results := c.filterEvents(streamjson.Command)
	return results[len(results)-1]
}
