package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/interaction"
	"gryphon/internal/keys"
	"gryphon/internal/prompt"
	"gryphon/internal/provider"
	"gryphon/internal/skills"
	"gryphon/streamjson"
)

// The bytes of prior messages to send per token of the context window.
const (
	safeBytesPerToken       = 2 // fits in any writing system
	optimisticBytesPerToken = 5 // may overflow, so it is used only where compaction can follow

	defaultContextWindow = 128_000 // in tokens, for a model whose window is unknown
)

// agentRunner starts and closes a session's agent. Only the worker goroutine uses it.
type agentRunner struct {
	state     *state
	events    *eventDispatcher
	emit      func(streamjson.Event)
	sandbox   *sessionSandbox
	user      interaction.User
	getSkills func() skills.Set
	running   *runningAgent // its context holds the chat up to chatCursor.seen
}

type runningAgent struct {
	agent.Agent
	kind            provider.Kind
	selection       agent.ModelSelection
	startupSettings string
	omittedCount    int // prior messages that did not fit; zero once that has been reported
}

// ensureAgent makes sure that an agent for selection is running, with the chat before the prompt
// promptID as its context, or all of it if promptID is empty. It resumes sessionID if possible.
func (r *agentRunner) ensureAgent(ctx context.Context, selection agent.ModelSelection, promptID, sessionID string) error {
	if r.running != nil && r.running.selection == selection &&
		r.running.startupSettings == formatStartupSettings(r.state.get().settings) {
		return nil
	}
	err := r.launchAgent(ctx, selection, promptID, sessionID)
	if streamjson.GetErrorCode(err) == streamjson.UnknownSession {
		err = r.launchAgent(ctx, selection, promptID, "")
	}
	return err
}

func (r *agentRunner) launchAgent(ctx context.Context, selection agent.ModelSelection, promptID, sessionID string) error {
	r.closeAgentAndReport()
	row, isKnown := r.state.get().providers.Find(selection.Provider)
	if !isKnown {
		return provider.ErrNoProvider
	}
	r.state.update(func(s *snapshot) {
		s.activity, s.launched, s.reportedModel = streamjson.Starting, agent.ModelSelection{}, ""
	})
	current := r.state.get()
	current.guard.SetLimits(current.settings.Tools, current.settings.ApprovalTimeout)
	current.guard.SetSandbox(r.sandbox.getGuardConfig(current.settings, false))
	spec, err := r.newSpec(current, selection, promptID, sessionID)
	if err != nil {
		return err
	}
	running := &runningAgent{kind: row.Kind, selection: selection, startupSettings: formatStartupSettings(current.settings)}
	bytesPerToken := safeBytesPerToken
	if current.isAutoCompacted(selection.Provider) {
		bytesPerToken = optimisticBytesPerToken
	}
	maxBytes := current.getContextWindow(selection) * bytesPerToken
	spec.PriorMessages, running.omittedCount = prompt.FitMessages(spec.PriorMessages, maxBytes)
	if running.Agent, err = row.Launch(ctx, current.settings, spec); err != nil {
		return err
	}
	r.running = running
	r.state.update(func(s *snapshot) { s.launched = selection })
	return nil
}

// newSpec returns a spec that either resumes sessionID or holds all prior messages.
func (r *agentRunner) newSpec(current snapshot, selection agent.ModelSelection, promptID, sessionID string) (agent.Spec, error) {
	spec := agent.NewSpec(selection, current.settings)
	spec.Guard, spec.Emit, spec.NotifyUserOnly = current.guard, r.emit, r.events.postNotice
	spec.User, spec.GetSkills = r.user, r.getSkills
	entries, err := current.chat.Context()
	entries = getEntriesBefore(entries, promptID)
	if sessionID != "" && isResumable(entries, selection.Provider, sessionID) {
		spec.Resume = sessionID
	} else {
		spec.PriorMessages = current.getPromptBuilder().BuildPriorMessages(entries)
	}
	return spec, err
}

// closeAgent does nothing if no agent is running. The next prompt starts another.
func (r *agentRunner) closeAgent() error {
	running := r.running
	if running == nil {
		return nil
	}
	r.running = nil
	return running.Close()
}

func (r *agentRunner) closeAgentAndReport() {
	if err := r.closeAgent(); err != nil {
		r.events.postNotice("The provider did not shut down cleanly: " + err.Error())
	}
}

// closeIdleAgent keeps an API's agent, which holds the only copy of its tool results.
func (r *agentRunner) closeIdleAgent() {
	if r.running != nil && r.running.kind != provider.API {
		r.closeAgentAndReport()
	}
}

// formatStartupSettings serialises the settings that an agent reads only when it starts.
func formatStartupSettings(s config.Settings) string {
	return fmt.Sprintf("%#v", []any{
		s.MaxTurns, s.Tools, s.Cwd, s.AddDirs, s.CLIPaths, s.ApprovalTimeout, s.Sandbox,
		s.BaseURLs, s.KeylessProviders, s.Workspace, s.Vertex, s.VertexProject, s.VertexLocation, s.MCPServers, s.PrivatePaths,
		keys.Open(s.Device).GetRevision(),
	})
}

// getContextWindow returns a size in tokens.
func (s snapshot) getContextWindow(selection agent.ModelSelection) int {
	var reportedWindow int64
	if s.info.Provider == selection.Provider && (selection.Model == "" || selection.Model == s.info.Model) {
		reportedWindow = s.info.Usage.Window
	}
	return int(cmp.Or(s.catalog.Find(selection.Model, reportedWindow).Window, defaultContextWindow))
}

// getEntriesBefore removes the turn of promptID, whose prompt is about to be sent.
func getEntriesBefore(entries []history.Entry, promptID string) []history.Entry {
	for index, entry := range entries {
		switch {
		case promptID == "" || entry.ID != promptID:
		case entry.Type == streamjson.Prompt:
			return entries[:index]
		case entry.Type == streamjson.Summary:
			entry.Pending = ""
			return []history.Entry{entry}
		}
	}
	return entries
}

// isResumable reports whether the CLI session sessionID ran the last turn to its end.
// A CLI's record of an interrupted turn differs from the stored chat.
func isResumable(entries []history.Entry, providerName, sessionID string) bool {
	var stop streamjson.Stop
	for _, entry := range slices.Backward(entries) {
		switch entry.Type {
		case streamjson.TurnEnd:
			stop = entry.Stop
		case streamjson.Prompt:
			return false
		case streamjson.Session:
			isComplete := stop == streamjson.Completed || stop == streamjson.MaxTurns
			return isComplete && entry.Provider == providerName && entry.SessionID == sessionID
		}
	}
	return false
}
