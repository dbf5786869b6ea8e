package google

import (
	"encoding/json"
	"testing"

	"google.golang.org/genai"

	"gryphon/internal/model"
	"gryphon/streamjson"
)

func newAnswer() *answer {
	return &answer{content: &genai.Content{}, emit: func(streamjson.Event) {}}
}

func TestSignedPartsAreNeverMergedWithOthers(t *testing.T) {
	a := newAnswer()
	for _, part := range []*genai.Part{
		{Text: "hm", Thought: true}, {Text: "a"}, {Text: "b"}, {Text: "c", ThoughtSignature: []byte("sig")},
		{FunctionCall: &genai.FunctionCall{Name: "Look"}}, {Text: ""}, {Text: "d"},
	} {
		a.addPart(part)
	}
	a.reason = genai.FinishReasonStop
	reply, err := a.finish()
	actual, _ := json.Marshal(a.content.Parts)
	expected := `[{"text":"ab"},{"text":"c","thoughtSignature":"c2ln"},{"functionCall":{"name":"Look"}},{"text":"d"}]`
	if err != nil || string(actual) != expected || reply.Message.Text != "abcd" || string(reply.Message.Calls[0].Input) != "{}" {
		t.Errorf("got %s and %+v (%v), expected %s", actual, reply.Message, err, expected)
	}
}

func TestBlockedPromptIsARefusal(t *testing.T) {
	a := newAnswer()
	a.add(&genai.GenerateContentResponse{PromptFeedback: &genai.GenerateContentResponsePromptFeedback{BlockReason: genai.BlockedReasonBlocklist}})
	if reply, err := a.finish(); err != nil || reply.Stop != model.Refused || reply.Why != "BLOCKLIST" {
		t.Errorf("got %+v, %v", reply, err)
	}
}
