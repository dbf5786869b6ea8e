package session

import (
	"errors"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/streamjson"
)

func TestOutdatedPositionIsNotAbandoned(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := config.Locate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	chat := history.Open(vaultPaths).New()
	log, err := chat.Begin()
	if err != nil {
		t.Fatal(err)
	}
	promptErr := log.Append(history.NewEntry(history.Prompt, "Question"))
	_, outdated, outdatedErr := readPosition(chat)
	recordErr := log.Record(streamjson.Event{Type: streamjson.Text, Text: "Partial reply"})
	log.End()
	_, current, currentErr := readPosition(chat)
	if err := errors.Join(promptErr, outdatedErr, recordErr, currentErr); err != nil {
		t.Fatal(err)
	}
	if isAbandonedAt(chat, outdated) || !isAbandonedAt(chat, current) {
		t.Errorf("expected only %+v to be abandoned, not %+v", current, outdated)
	}
}
