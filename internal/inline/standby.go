package inline

import (
	"context"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/audit"
	"gryphon/internal/guard"
	"gryphon/streamjson"
)

// standbyTimeout is how long a prestarted agent waits for an instruction.
const standbyTimeout = 10 * time.Minute

// standbyAgent is an agent that starts in the background, and serves one run.
type standbyAgent struct {
	environment environment
	stopAgent   context.CancelFunc
	idleTimer   *time.Timer
	// replyChanged receives a value after each event of the agent.
	replyChanged chan struct{}

	started chan struct{} // closed once query or err is set
	query   *agent.PreparedQuery
	err     error
}

// startAgentLocked returns at once. The agent runs until stopAgent is called or the editor is closed.
func (e *Editor) startAgentLocked(env environment) *standbyAgent {
	ctx, cancel := context.WithCancel(e.ctx)
	s := &standbyAgent{
		environment: env, stopAgent: cancel, idleTimer: time.AfterFunc(standbyTimeout, cancel),
		replyChanged: make(chan struct{}, 1), started: make(chan struct{}),
	}
	query := agent.Query{Spec: agent.NewSpec(env.selection, env.settings), Guard: env.newGuardConfig()}
	query.Spec.Instructions = systemInstructions
	query.Spec.Emit = func(streamjson.Event) {
		select {
		case s.replyChanged <- struct{}{}:
		default:
		}
	}
	e.agents.Go(func() {
		s.query, s.err = agent.PrepareQuery(ctx, env.provider.Launch, env.settings, query)
		close(s.started)
		if s.err == nil {
			<-ctx.Done()
			_ = s.query.Close() // the run has reported its result
		}
	})
	return s
}

func (env environment) newGuardConfig() guard.Config {
	auditLog := audit.Open(env.settings)
	return guard.Config{
		Policy: env.settings.Policy(), ApprovalTimeout: env.settings.ApprovalTimeout,
		Audit: func(record audit.Record) error {
			record.Provider = env.selection.Provider
			return auditLog.Append(record)
		},
	}
}

// takeAgentLocked returns the standby agent if it can serve env, and otherwise starts another.
func (e *Editor) takeAgentLocked(env environment) *standbyAgent {
	if s := e.standby; s != nil && s.isUsable(env) && s.idleTimer.Reset(standbyTimeout) {
		e.standby = nil
		return s
	}
	e.stopStandbyLocked()
	return e.startAgentLocked(env)
}

// isUsable is false after a change of settings, since a CLI reads instruction files and private paths when it starts.
func (s *standbyAgent) isUsable(env environment) bool {
	select {
	case <-s.started:
		if s.err != nil { // the user may have fixed the cause
			return false
		}
	default:
	}
	return s.environment.selection == env.selection && s.environment.keyRevision == env.keyRevision &&
		s.environment.settings.IsEqual(env.settings)
}

func (e *Editor) stopStandbyLocked() {
	if e.standby != nil {
		e.standby.idleTimer.Stop()
		e.standby.stopAgent()
		e.standby = nil
	}
}

// runQuery calls handlePartial with the reply so far, at most once per updateInterval.
func (s *standbyAgent) runQuery(ctx context.Context, input agent.Input, handlePartial func(reply string) (isSent bool)) (string, error) {
	s.idleTimer.Stop()
	select {
	case <-s.started:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if s.err != nil {
		return "", s.err
	}
	var reply string
	result := make(chan error)
	go func() {
		var err error
		reply, err = s.query.RunQuery(ctx, input)
		result <- err
	}()
	replyChanged := s.replyChanged
	var intervalEnd <-chan time.Time
	for {
		select {
		case err := <-result:
			return reply, err
		case <-intervalEnd:
			replyChanged = s.replyChanged
		case <-replyChanged:
			if handlePartial(s.query.GetReply()) {
				replyChanged, intervalEnd = nil, time.After(updateInterval)
			}
		}
	}
}

const updateInterval = 30 * time.Millisecond
