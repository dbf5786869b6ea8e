package agent

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"gryphon/internal/base/remedy"
	"gryphon/streamjson"
)

// ReplyTimer enforces the reply_timeout setting. The agent's events must be passed to ObserveEvent.
type ReplyTimer struct {
	timer atomic.Pointer[time.Timer]
}

// RunTurn calls agent.RunTurn, and interrupts it if no model output arrives within timeout. Zero means no timeout.
func (r *ReplyTimer) RunTurn(ctx context.Context, agent Agent, provider string, timeout time.Duration, input Input) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeoutErr := &streamjson.Error{Code: streamjson.Unreachable, Message: fmt.Sprintf(
		"%s did not begin to reply within %v. Send the message again, or %s.",
		provider, timeout, remedy.RaiseReplyTimeout.Format())}
	if timeout > 0 {
		timer := time.AfterFunc(timeout, func() { cancel(timeoutErr) })
		defer timer.Stop()
		r.timer.Store(timer)
	}
	err := agent.RunTurn(ctx, input)
	if err != nil && errors.Is(context.Cause(ctx), timeoutErr) {
		return timeoutErr
	}
	return err
}

// ObserveEvent stops the timer if event is model output, and reports whether it is.
func (r *ReplyTimer) ObserveEvent(event streamjson.Event) bool {
	isOutput := event.Type == streamjson.Text || event.Type == streamjson.Thinking || event.Type == streamjson.ToolCall
	if timer := r.timer.Load(); isOutput && timer != nil {
		timer.Stop()
	}
	return isOutput
}
