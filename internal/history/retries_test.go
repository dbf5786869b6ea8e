package history

import (
	"slices"
	"testing"

	"gryphon/internal/config"
	"gryphon/streamjson"
)

func TestNoPageContainsDiscardedText(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	chat := Open(mustGet(config.Locate(t.TempDir()))).New()
	turn := mustGet(chat.Begin())
	defer turn.End()
	panicOnError(turn.Append(NewEntry(Prompt, "Count")))
	for _, event := range []streamjson.Event{
		{Type: streamjson.Text, Text: "Kept. "}, {Type: streamjson.Text, Text: "The total"},
		{Type: streamjson.Thinking, Text: "Hm."}, {Type: streamjson.Text, Text: " is 12"},
		{Type: streamjson.Retry, Text: "again", Discarded: "The total is 12"}, {Type: streamjson.Text, Text: "3 items"},
	} {
		panicOnError(turn.Record(event))
	}
	expected := []string{"Count", "Kept. ", "Hm.", "again", "3 items"}
	assertEqual(t, listTexts(mustGet(chat.Entries())), expected)
	for pageSize := 1; pageSize < 6; pageSize++ {
		page := mustGet(chat.Page("", pageSize))
		for page.Earlier != "" {
			earlier := mustGet(chat.Page(page.Earlier, pageSize))
			page = Page{Entries: slices.Concat(earlier.Entries, page.Entries), Earlier: earlier.Earlier}
		}
		assertEqual(t, listTexts(page.Entries), expected)
	}
}

func TestForkOfAnOpenTurnIsMarkedIncomplete(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	chat := Open(mustGet(config.Locate(t.TempDir()))).New()
	panicOnError(chat.Append(NewEntry(Prompt, "Count"), NewEntry(streamjson.Text, "One, tw")))
	assertEqual(t, mustGet(mustGet(chat.Fork("")).Entries())[2].Text, NewIncompleteTurnEnd().Text)
}
