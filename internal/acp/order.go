package acp

import (
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// awaitSubmission delays the client's next message until the prompt in line has reached
// its session. The SDK handles each request on its own goroutine, so a cancellation or
// another prompt could overtake it, and the response comes only at the end of the turn.
func (s *server) awaitSubmission(line []byte) {
	if hasPromptMethod(line) && isValidPromptRequest(line) {
		select {
		case <-s.submitted:
		case <-s.ctx.Done():
		}
	}
}

// signalSubmission must be called once for each prompt, also one that is rejected.
func (s *server) signalSubmission() {
	select {
	case s.submitted <- struct{}{}:
	case <-s.ctx.Done():
	}
}

// hasPromptMethod spares other large requests a second decoding. Like encoding/json, it ignores the case of keys.
func hasPromptMethod(line []byte) bool {
	for key, value := range gjson.ParseBytes(line).ForEach {
		if strings.EqualFold(key.Str, "method") && value.Str == sdk.AgentMethodSessionPrompt {
			return true
		}
	}
	return false
}

// isValidPromptRequest reports whether the SDK will call Prompt for a line. It decodes every field that the SDK can fail to decode.
func isValidPromptRequest(line []byte) bool {
	var message struct {
		JSONRPC, Method string
		Params          json.RawMessage
		Error           *sdk.RequestError
	}
	var prompt sdk.PromptRequest
	return json.Unmarshal(line, &message) == nil && message.Method == sdk.AgentMethodSessionPrompt &&
		json.Unmarshal(message.Params, &prompt) == nil && prompt.Validate() == nil
}
