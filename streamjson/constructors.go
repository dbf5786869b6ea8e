package streamjson

// NewNotice returns a Notice event.
func NewNotice(text string) Event { return Event{Type: Notice, Text: text} }

// NewDraft returns a Draft event.
func NewDraft(text string) Event { return Event{Type: Draft, Text: text} }

// NewSwitched returns a Switched event.
func NewSwitched(chatID string) Event { return Event{Type: Switched, ChatID: chatID} }

// NewTurnEnd returns a TurnEnd event. err is nil unless stop is Failed.
func NewTurnEnd(stop Stop, err *Error) Event { return Event{Type: TurnEnd, Stop: stop, Error: err} }

// NewBrokenStreamRetry returns the event for a retry that a CLI made without reporting it.
func NewBrokenStreamRetry(discarded string) Event {
	return Event{Type: Retry, Attempt: 1, Discarded: discarded,
		Error: &Error{Code: Unreachable, Message: "the response stream ended early"}}
}

// NewText returns a Text event.
func NewText(text string) Event { return Event{Type: Text, Text: text} }

// NewThinking returns a Thinking event.
func NewThinking(text string) Event { return Event{Type: Thinking, Text: text} }

// NewSession returns a Session event. sessionID is the provider's own.
func NewSession(model, sessionID string) Event {
	return Event{Type: Session, Model: model, SessionID: sessionID}
}

// NewToolResult returns a ToolResult event.
func NewToolResult(callID, output string, isError bool) Event {
	return Event{Type: ToolResult, ID: callID, Output: output, IsError: isError}
}

// NewUsage returns a Usage event with a copy of tokens. model is empty for the session's model.
func NewUsage(model string, tokens Tokens) Event {
	return Event{Type: Usage, Model: model, Usage: &tokens}
}
