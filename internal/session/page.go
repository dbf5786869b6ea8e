package session

import (
	"slices"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/history"
	"gryphon/streamjson"
)

// DiscardNotice is for a front end that cannot erase the text that a Retry event discards.
const DiscardNotice = "The partial reply above is discarded. The next reply replaces it."

const maxTaskLookbackCount = 500

// Page is a range of stored events, oldest first.
type Page struct {
	Events  []streamjson.Event
	Earlier string // the cursor of the previous page; empty at the start of the chat

	lastKey string
}

// ReadPage returns about eventCount events before cursor, or the last ones if cursor is empty. They
// equal the live events, except that text deltas are joined, long tool output is truncated, and
// discarded text and control events are omitted.
func (s *Session) ReadPage(cursor string, eventCount int) (Page, error) {
	chat := s.GetChat()
	page, err := chat.Page(cursor, eventCount)
	var lastKey string
	if cursor == "" && len(page.Entries) > 0 {
		lastKey, page.Entries = page.Entries[len(page.Entries)-1].Key, chat.MarkIncomplete(page.Entries)
	}
	return Page{Events: convertEntries(page.Entries, chat.ID), Earlier: page.Earlier, lastKey: lastKey}, err
}

// FindLastTasks returns the last Tasks event among the maxTaskLookbackCount events before cursor, if it has open tasks.
func (s *Session) FindLastTasks(cursor string) []streamjson.Event {
	page, _ := s.GetChat().Page(cursor, maxTaskLookbackCount) // reading that page reports the error
	for _, entry := range slices.Backward(page.Entries) {
		if entry.Type != streamjson.Tasks {
			continue
		} else if slices.ContainsFunc(entry.Tasks, func(task streamjson.Task) bool { return task.Status != streamjson.TaskCompleted }) {
			return []streamjson.Event{streamjson.NewTasks(entry.Tasks)}
		}
		break
	}
	return nil
}

func convertEntries(entries []history.Entry, chatID string) []streamjson.Event {
	events := make([]streamjson.Event, 0, len(entries))
	for _, entry := range entries {
		switch entry.Type {
		// The file may come from another person's vault, so it must not control the front end.
		case history.Title, history.ProviderChoice, history.Fork,
			streamjson.Status, streamjson.Command, streamjson.Draft, streamjson.Switched, streamjson.Commands:
			continue
		case streamjson.Prompt:
			entry.ID, entry.Provider = entry.Key, ""
		case streamjson.Usage:
			if entry.Usage == nil {
				continue
			}
		case streamjson.TurnEnd:
			if name, _ := textfmt.CutWord(entry.Title); name != "/compact" { // a Retry button runs it
				entry.Title = ""
			}
			if entry.Stop == streamjson.Failed && entry.Error == nil {
				entry.Error = &streamjson.Error{Code: streamjson.Other, Message: "The turn failed."}
			}
		}
		entry.State, entry.Choices, entry.Open = nil, nil, ""
		events = append(events, addChatID(entry.Event, chatID))
	}
	return events
}

func addChatID(event streamjson.Event, chatID string) streamjson.Event {
	if event.Type == streamjson.Session || event.Type == streamjson.TurnEnd {
		event.ChatID = chatID
	}
	return event
}

// resetGuardHistory makes the guard read the chat again when it next needs its web content and URLs.
func (s snapshot) resetGuardHistory() {
	chat := s.chat
	s.guard.SetHistoryLoader(func(types ...streamjson.Type) ([]streamjson.Event, error) {
		entries, err := chat.ReadEntriesOfType(types...)
		return convertEntries(entries, chat.ID), err
	})
}
