package session_test

import (
	"strings"
	"testing"

	"gryphon/internal/history"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestOpenChatShowsATurnWhoseProcessDied(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient(withFastPolling)
	client.runLines("First")
	chat, err := history.Open(env.vaultPaths).Latest()
	testenv.Must(t, err)
	other, err := chat.Begin()
	testenv.Must(t, err)
	testenv.Must(t, other.Append(history.NewEntry(history.Prompt, "Second")))
	testenv.Must(t, other.Record(streamjson.Event{Type: streamjson.Text, Text: "Half a rep"}))
	countMarks := func() (count int) {
		page, err := client.ReadPage("", 100)
		testenv.Must(t, err)
		for _, event := range page.Events {
			count += strings.Count(event.Text, "is incomplete")
		}
		return count
	}
	testenv.AssertEqual(t, "marks while the turn runs", countMarks(), 0)

	other.End()
	testenv.WaitUntil(t, "the mark", func() bool { return strings.Contains(client.joinText(streamjson.TurnEnd), "is incomplete") })
	testenv.AssertEqual(t, "marks after the process died", countMarks(), 1)
	client.runLines("Third")
	testenv.AssertEqual(t, "marks after the next turn", countMarks(), 1)
	testenv.AssertEqual(t, "redraw count", len(client.filterEvents(streamjson.Switched)), 0)
}
