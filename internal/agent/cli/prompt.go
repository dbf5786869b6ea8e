package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"gryphon/internal/agent"
)

// prependPriorMessages adds messages to the first prompt of a new CLI session. Each is encoded as one JSON line, so
// that its text cannot imitate another message.
func prependPriorMessages(messages []agent.Message, input agent.Input) agent.Input {
	if len(messages) == 0 {
		return input
	}
	var text strings.Builder
	text.WriteString("Our conversation so far, one message a line:\n")
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, message := range messages {
		role := "assistant"
		if message.FromUser {
			role = "user"
		}
		_ = encoder.Encode(map[string]string{role: message.Text}) // strings always encode
	}
	input.Text = text.String() + "\nMy new message:\n" + input.Text
	return input
}

// prependInterruptedReply adds the partial reply of an interrupted turn to the next prompt. Codex does not store
// it, and neither does a CLI that crashes.
func prependInterruptedReply(reply string, input agent.Input) agent.Input {
	if strings.TrimSpace(reply) != "" {
		input.Text = fmt.Sprintf("[Gryphon: your last reply was cut short after this text: %q]\n\n%s", reply, input.Text)
	}
	return input
}
