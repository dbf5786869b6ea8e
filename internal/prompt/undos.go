package prompt

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gryphon/internal/history"
	"gryphon/internal/undo"
	"gryphon/streamjson"
)

const maxListedFileCount = 50

// DescribeUndos returns a prefix for a prompt that lists the undos since the model last replied in chat.
func (b Builder) DescribeUndos(chat *history.Chat, store *undo.Store) (string, error) {
	var promptTime time.Time
	hasReply := false
	err := chat.VisitBackward(50, func(entry history.Entry) bool {
		hasReply = hasReply || entry.Type == streamjson.Text || entry.Type == streamjson.ToolCall
		if hasReply && entry.Type == streamjson.Prompt {
			promptTime = entry.Time
		}
		return promptTime.IsZero()
	})
	if err != nil || !hasReply {
		return "", err
	}
	undos, err := listUndos(chat, store, promptTime)
	var text strings.Builder
	for _, summary := range undos {
		var paths []string
		event := b.Guard.NewChangesEvent(summary)
		for _, file := range event.Files {
			paths = append(paths, fmt.Sprintf("%q", file.Path))
		}
		if omittedCount := len(paths) - maxListedFileCount; omittedCount > 0 {
			paths = append(paths[:maxListedFileCount], fmt.Sprintf("and %d more", omittedCount+event.Unlisted))
		}
		extent, turns := "", "an earlier turn"
		if summary.Hunks != nil {
			extent = "some of "
		}
		action := "undid " + extent + "your changes"
		if summary.Redo {
			action = "brought back " + extent + "the undone changes"
		}
		if turnCount := len(summary.ListUndoneTurns()); turnCount > 1 {
			turns = fmt.Sprintf("%d earlier turns", turnCount)
		}
		// The undone turn's prompt is omitted, since it may quote a note that has become private.
		fmt.Fprintf(&text, "[Gryphon: the user %s of %s. Read these again before you rely on them: %s]\n\n",
			action, turns, strings.Join(paths, ", "))
	}
	return text.String(), err
}

// listUndos returns the undos since a time of the turns of chat, including those that it inherited as a fork.
func listUndos(chat *history.Chat, store *undo.Store, since time.Time) (undos []undo.Summary, err error) {
	allUndos, err := store.UndosSince(since)
	listedIDs := map[string]bool{}
	if err == nil && slices.ContainsFunc(allUndos, func(summary undo.Summary) bool { return summary.Chat != chat.ID }) {
		var changes []history.Entry
		changes, err = chat.ReadEntriesOfType(streamjson.Changes)
		for _, entry := range changes {
			listedIDs[entry.ID] = true
		}
	}
	for _, summary := range allUndos {
		if summary.Chat == chat.ID || slices.ContainsFunc(summary.ListUndoneTurns(), func(id string) bool { return listedIDs[id] }) {
			undos, listedIDs[summary.ID] = append(undos, summary), true
		}
	}
	return undos, err
}
