package history

import (
	"slices"

	"gryphon/streamjson"
)

// NewIncompleteTurnEnd returns the end of a turn whose process did not store one.
func NewIncompleteTurnEnd() streamjson.Event {
	return streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Interrupted,
		Text: "This reply is incomplete: the turn was interrupted before its end was saved."}
}

func isTurnBoundary(e Entry) bool {
	return e.Type == Prompt || e.Type == streamjson.TurnEnd || e.Type == Fork
}

func endsInOpenTurn(entries []Entry) bool {
	lastTurn := cutBeforeLast(entries, isTurnBoundary)
	return len(lastTurn) > 0 && lastTurn[0].Type == Prompt
}

// HasOpenTurn reports whether the last prompt has no TurnEnd.
func (c *Chat) HasOpenTurn() (bool, error) {
	entries, err := c.readSince(isTurnBoundary)
	return endsInOpenTurn(entries), err
}

// IsAbandoned reports whether the entry with lastKey is part of an open turn that no
// process on this device is running. It writes nothing, since another device may be running it.
func (c *Chat) IsAbandoned(lastKey string) bool {
	if isOpen, _ := c.HasOpenTurn(); !isOpen {
		return false
	}
	release, err := c.lease()
	if err != nil {
		return false
	}
	release()
	// The turn may have ended, and another may have begun, since the first read.
	entries, err := c.readSince(isTurnBoundary)
	return err == nil && endsInOpenTurn(entries) &&
		slices.ContainsFunc(entries, func(e Entry) bool { return e.Key == lastKey })
}

// MarkIncomplete appends a TurnEnd to the conversation's last entries if their turn is abandoned.
func (c *Chat) MarkIncomplete(lastEntries []Entry) []Entry {
	if len(lastEntries) == 0 {
		return lastEntries
	}
	if last := lastEntries[len(lastEntries)-1]; last.Type != streamjson.TurnEnd && c.IsAbandoned(last.Key) {
		return append(lastEntries, Entry{Event: NewIncompleteTurnEnd(), Key: last.Key + "-end", Time: last.Time})
	}
	return lastEntries
}

// ReadTranscript returns the whole conversation as it is to be displayed.
func (c *Chat) ReadTranscript() ([]Entry, error) {
	entries, err := c.Entries()
	return c.MarkIncomplete(entries), err
}
