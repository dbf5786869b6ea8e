package session_test

import (
	"context"

	"gryphon/internal/agent"
	"gryphon/rules"
	"gryphon/streamjson"
)

// reply is what a fake agent does with one prompt.
type reply func(ctx context.Context, spec agent.Spec) error

func replyWithText(deltas ...string) reply {
	return func(_ context.Context, spec agent.Spec) error {
		for _, delta := range deltas {
			spec.Emit(streamjson.Event{Type: streamjson.Text, Text: delta})
		}
		return nil
	}
}

func replyWithContextSize(tokenCount int64) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		spec.Emit(streamjson.Event{Type: streamjson.Usage, Usage: &streamjson.Tokens{Input: tokenCount, Context: tokenCount}})
		return replyWithText("Filled.")(ctx, spec)
	}
}

func replyWithError(code streamjson.Code, deltas ...string) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		_ = replyWithText(deltas...)(ctx, spec)
		return &streamjson.Error{Code: code, Message: "scripted " + string(code)}
	}
}

func blockUntilCancelled(deltas ...string) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		_ = replyWithText(deltas...)(ctx, spec)
		<-ctx.Done()
		return ctx.Err()
	}
}

// callTool passes call through the guard, as an agent would.
func callTool(call rules.Call) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		call.Dir = spec.Vault
		spec.Emit(streamjson.Event{
			Type: streamjson.ToolCall, ID: call.ID, Tool: call.Tool, Kind: string(call.Kind), Title: call.Tool + " " + call.ID,
		})
		decision := spec.Guard.Decide(ctx, call)
		if decision.Allowed {
			spec.Guard.RecordCallResult(call, decision, "")
		}
		spec.Emit(streamjson.Event{Type: streamjson.ToolResult, ID: call.ID, Output: "tool output", IsError: !decision.Allowed})
		return nil
	}
}

func callRead(name string) reply {
	return callTool(rules.Call{ID: name, Tool: "Read", Kind: rules.KindRead, Paths: []string{name}})
}

func callWrite(name string) reply {
	return callTool(rules.Call{ID: name, Tool: "Write", Kind: rules.KindEdit, Changes: []rules.Change{{Op: rules.OpWrite, Path: name}}})
}

func chainReplies(steps ...reply) reply {
	return func(ctx context.Context, spec agent.Spec) error {
		for _, step := range steps {
			if err := step(ctx, spec); err != nil {
				return err
			}
		}
		return nil
	}
}

func runAction(action func()) reply {
	return func(context.Context, agent.Spec) error { action(); return nil }
}
