package acp

import (
	"encoding/json"
	"strings"
	"testing"

	"gryphon/internal/history"
	"gryphon/streamjson"
)

func TestEditorReceivesDiscardedAndIncompleteMarkers(t *testing.T) {
	for expected, event := range map[string]streamjson.Event{
		"is discarded":  {Type: streamjson.Retry, Text: "overloaded", Discarded: "The total is 12"},
		"is incomplete": history.NewIncompleteTurnEnd(),
		"Stopped":       {Type: streamjson.TurnEnd, Stop: streamjson.Interrupted},
		"No credit":     {Type: streamjson.TurnEnd, Stop: streamjson.Failed, Error: &streamjson.Error{Message: "no credit"}},
	} {
		updates, err := json.Marshal(translator{isReplay: true}.translateEvent(event))
		if err != nil || !strings.Contains(string(updates), expected) {
			t.Errorf("updates = %s (%v), expected %q in them", updates, err, expected)
		}
	}
}
