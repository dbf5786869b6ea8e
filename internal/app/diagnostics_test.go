package app_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"gryphon/internal/agent"
	"gryphon/internal/app"
	"gryphon/internal/config"
	"gryphon/internal/provider"
	"gryphon/internal/skills"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func runChatDiagnostics(t *testing.T, chat app.ChatStatus) []app.Finding {
	t.Helper()
	vaultPaths := newVault(t)
	t.Setenv("OPENAI_API_KEY", "dummy-key")
	t.Setenv("OPENAI_BASE_URL", "")
	openAI, _ := provider.GetTable().Find("openai")
	chat.Settings = loadSettings(t, vaultPaths)
	request := app.DiagnosticsRequest{VaultPaths: vaultPaths, Providers: provider.Table{openAI}, Chat: &chat}
	return app.RunDiagnostics(t.Context(), request)
}

func assertFinding(t *testing.T, findings []app.Finding, name string, status app.Status, detail string) {
	t.Helper()
	index := slices.IndexFunc(findings, func(f app.Finding) bool { return f.Name == name && f.Status == status })
	if index < 0 {
		t.Fatalf("no finding %s has status %s: %+v", name, status, findings)
	}
	testenv.AssertContains(t, findings[index].Detail, detail)
}

func TestDiagnosticsCheckTheChatsProvider(t *testing.T) {
	for _, test := range []struct {
		chat   app.ChatStatus
		status app.Status
		detail string
	}{
		{app.ChatStatus{}, app.StatusProblem, "There is none"},
		{app.ChatStatus{Provider: "openai"}, app.StatusOK, "has not started"},
		{app.ChatStatus{Provider: "codex"}, app.StatusProblem, "choose another with /provider"},
		{app.ChatStatus{Provider: "codex", IsGuarded: true}, app.StatusOK, "reach the guard"},
	} {
		assertFinding(t, runChatDiagnostics(t, test.chat), "Provider", test.status, test.detail)
	}
}

func TestChatDiagnosticsContinueWithTheLastValidSettings(t *testing.T) {
	findings := runChatDiagnostics(t, app.ChatStatus{
		SettingsError: errors.New("line 3 is not valid JSON"),
		Skills:        skills.Set{Problems: []skills.Problem{{File: "bad.md"}}},
	})
	assertFinding(t, findings, "Settings", app.StatusProblem, "line 3")
	assertFinding(t, findings, "openai", app.StatusOK, "key from OPENAI_API_KEY")
	assertFinding(t, findings, "Skills", app.StatusProblem, "bad.md")
}

// fakeAgent reports its model, and ends each turn with turnErr.
type fakeAgent struct {
	spec     agent.Spec
	turnErr  error
	isClosed bool
}

func (a *fakeAgent) RunTurn(context.Context, agent.Input) error {
	a.spec.Emit(streamjson.Event{Type: streamjson.Session, Model: "model-1"})
	return a.turnErr
}

func (a *fakeAgent) Close() error {
	a.isClosed = true
	return nil
}

func TestVerifyProviderRunsOneRequestAndClosesTheAgent(t *testing.T) {
	for turnErr, expected := range map[error]app.Finding{
		nil:                     {Name: "fake", Status: app.StatusOK, Detail: "model-1 answered, and the guard is verified."},
		errors.New("no credit"): {Name: "fake", Status: app.StatusProblem, Detail: "no credit"},
	} {
		fake, settings := &fakeAgent{turnErr: turnErr}, loadSettings(t, newVault(t))
		settings.MCPServers = map[string]config.MCPServer{"papers": {Command: "papers-mcp"}}
		launch := func(_ context.Context, settings config.Settings, spec agent.Spec) (agent.Agent, error) {
			testenv.AssertEqual(t, "MCP server count", len(settings.MCPServers), 0)
			fake.spec = spec
			return fake, nil
		}
		finding, err := app.VerifyProvider(t.Context(), provider.Provider{Name: "fake", Launch: launch}, settings)
		testenv.AssertEqual(t, "finding", finding, expected)
		testenv.AssertEqual(t, "error matches", errors.Is(err, turnErr), true)
		testenv.AssertEqual(t, "MaxTurns", fake.spec.MaxTurns, 1)
		testenv.AssertEqual(t, "isClosed", fake.isClosed, true)
	}
}
