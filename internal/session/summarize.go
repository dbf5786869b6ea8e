package session

import (
	"context"
	"errors"

	"gryphon/internal/agent"
	"gryphon/internal/audit"
	"gryphon/internal/prompt"
	"gryphon/internal/provider"
	"gryphon/streamjson"
)

// ErrNothingToCompact means that the context has no reply yet.
var ErrNothingToCompact = errors.New("there is nothing to summarise yet")

const maxOverflowRetries = 6

const summaryRequest = `Write a summary of our conversation so far. It will replace the conversation, so whoever goes on has nothing else. Keep:
- what I want, and every preference, rule and correction that I gave;
- facts and decisions, with exact names, figures and paths;
- which files were read, made or changed, and which calls were denied;
- what is unfinished, and the next step.
Write in the language of the conversation, in at most 1,500 words. Use no tool, and reply with the summary alone.`

// summarizeChat summarises the context before promptID, or all of it. It uses separate queries,
// which add nothing to the chat and also work when the chat exceeds the context window.
func (t *turn) summarizeChat(ctx context.Context, selection agent.ModelSelection, promptID, focus string) (string, error) {
	current := t.worker.state.get()
	entries, err := current.chat.Context()
	if err != nil {
		return "", err
	}
	messages := current.getPromptBuilder().BuildPriorMessages(getEntriesBefore(entries, promptID))
	if len(messages) < 2 {
		return "", ErrNothingToCompact
	}
	request := summaryRequest
	if focus != "" {
		request += "\nGive most room to this: " + focus
	}
	t.worker.state.setActivity(streamjson.Compacting)

	// Each query gets the next batch of messages, after the summary of the earlier batches.
	var summary string
	maxBytes, overflowCount := current.getContextWindow(selection)*optimisticBytesPerToken, 0
	for len(messages) > 0 {
		var priorMessages []agent.Message
		if summary != "" {
			priorMessages = append(priorMessages, prompt.NewSummaryMessage(summary))
		}
		batch := prompt.TakeFirstMessages(messages, maxBytes)
		reply, err := t.runQueryWithoutTools(ctx, selection, append(priorMessages, batch...), request)
		switch {
		case err == nil && reply == "":
			return "", errors.New("the model wrote no summary; try /compact again")
		case err == nil:
			summary, messages = reply, messages[len(batch):]
		case streamjson.GetErrorCode(err) == streamjson.ContextOverflow && overflowCount < maxOverflowRetries:
			maxBytes, overflowCount = prompt.CountBytes(batch)/2, overflowCount+1
		default:
			return "", err
		}
	}
	return summary, nil
}

// runQueryWithoutTools calls agent.RunQuery, and records only its usage in the turn.
func (t *turn) runQueryWithoutTools(
	ctx context.Context, selection agent.ModelSelection, priorMessages []agent.Message, request string,
) (string, error) {
	current := t.worker.state.get()
	row, isKnown := current.providers.Find(selection.Provider)
	if !isKnown {
		return "", provider.ErrNoProvider
	}
	query := agent.Query{
		Spec:  agent.NewSpec(selection, current.settings),
		Input: agent.Input{Text: request},
		Guard: t.worker.newGuardConfig(current, t.chatID),
	}
	appendRecord := query.Guard.Audit
	query.Guard.Audit = func(record audit.Record) error {
		record.Provider = selection.Provider
		return appendRecord(record)
	}
	meter := usageMeter{catalog: current.catalog}
	query.Spec.PriorMessages = priorMessages
	query.Spec.Emit = func(event streamjson.Event) {
		switch event.Type {
		case streamjson.Session:
			meter.model = event.Model
		case streamjson.Usage:
			meter.addReport(event)
		case streamjson.Retry:
			event.Discarded = "" // the clients did not receive that text
			t.worker.events.postEvent(event)
		}
	}
	reply, err := agent.RunQuery(ctx, row.Launch, current.settings, query)
	if usage := meter.total; usage != (streamjson.Tokens{}) {
		usage.Context, usage.Window = 0, 0 // they describe the query, not the chat
		t.runLocked(t.meter.startAgent)
		t.recordEvent(streamjson.Event{Type: streamjson.Usage, Usage: &usage})
	}
	return reply, err
}
