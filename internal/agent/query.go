package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/rules"
	"gryphon/streamjson"
)

// noTools is a guard.Config.Tools that matches no tool. An empty list would match all.
var noTools = []string{"none"}

// AttachTemporaryGuard sets spec.Guard for an agent outside a chat: plan mode, with no approver and no undo.
// Only Policy, Tools, ApprovalTimeout and Audit of base apply.
func (spec *Spec) AttachTemporaryGuard(base guard.Config) (err error) {
	spec.Guard, err = guard.New(guard.Config{
		Policy: base.Policy, Tools: base.Tools, ApprovalTimeout: base.ApprovalTimeout, Audit: base.Audit,
		Mode: rules.Plan, Emit: spec.Emit,
	})
	return err
}

// Query is one request that is not part of a chat.
type Query struct {
	Spec  Spec // its Emit is called serially; its Guard is ignored
	Input Input
	Guard guard.Config // see AttachTemporaryGuard
}

// RunQuery starts an agent without tools, sends query.Input and returns the reply. It stores nothing.
func RunQuery(ctx context.Context, launch LaunchFunc, settings config.Settings, query Query) (string, error) {
	prepared, err := PrepareQuery(ctx, launch, settings, query)
	if err != nil {
		return "", err
	}
	reply, err := prepared.RunQuery(ctx, query.Input)
	return strings.TrimSpace(reply), errors.Join(err, prepared.Close())
}

// PreparedQuery is an agent without tools that has started and waits for one input.
type PreparedQuery struct {
	agent        Agent
	provider     string
	replyTimeout time.Duration
	timer        ReplyTimer

	mutex sync.Mutex // serialises the calls of Spec.Emit
	reply strings.Builder
}

// PrepareQuery is the first half of RunQuery, for a caller that does not have the input yet. It ignores query.Input.
func PrepareQuery(ctx context.Context, launch LaunchFunc, settings config.Settings, query Query) (*PreparedQuery, error) {
	spec := query.Spec
	q := &PreparedQuery{provider: spec.Provider, replyTimeout: settings.ReplyTimeout}
	spec.IsQuery = true
	spec.Emit = func(event streamjson.Event) {
		q.timer.ObserveEvent(event)
		q.mutex.Lock()
		defer q.mutex.Unlock()
		q.applyEvent(event)
		query.Spec.Emit(event)
	}
	settings.MCPServers, settings.UntrustedMCPNames, query.Guard.Tools = nil, nil, noTools
	err := spec.AttachTemporaryGuard(query.Guard)
	if err == nil {
		q.agent, err = launch(ctx, settings, spec)
	}
	if err != nil {
		return nil, err
	}
	return q, nil
}

func (q *PreparedQuery) applyEvent(event streamjson.Event) {
	switch event.Type {
	case streamjson.Text:
		q.reply.WriteString(event.Text)
	case streamjson.ToolCall: // the text before a denied call is not the reply
		q.reply.Reset()
	case streamjson.Retry:
		keptText := strings.TrimSuffix(q.reply.String(), event.Discarded)
		q.reply.Reset()
		q.reply.WriteString(keptText)
	}
}

// RunQuery sends input and returns the reply, with its surrounding whitespace. Call it once.
func (q *PreparedQuery) RunQuery(ctx context.Context, input Input) (string, error) {
	err := q.timer.RunTurn(ctx, q.agent, q.provider, q.replyTimeout, input)
	return q.GetReply(), err
}

// GetReply returns the reply so far. It is safe for concurrent use, but not inside Spec.Emit.
func (q *PreparedQuery) GetReply() string {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.reply.String()
}

// Close ends every process that the agent started.
func (q *PreparedQuery) Close() error { return q.agent.Close() }
