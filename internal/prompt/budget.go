package prompt

import (
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/agent"
)

// CountBytes returns the total text size of messages.
func CountBytes(messages []agent.Message) (byteCount int) {
	for _, message := range messages {
		byteCount += len(message.Text)
	}
	return byteCount
}

// FitMessages reduces messages to maxBytes. It keeps the first, which is the task or
// the summary, and as many of the last ones as fit.
func FitMessages(messages []agent.Message, maxBytes int) (kept []agent.Message, omittedCount int) {
	if CountBytes(messages) <= maxBytes {
		return messages, 0
	}
	kept = slices.Clone(messages)
	for index := range kept {
		kept[index].Text = truncateMiddle(kept[index].Text, maxBytes/4)
	}
	start, remainingBytes := len(kept), maxBytes-len(kept[0].Text)
	for start > 1 && len(kept[start-1].Text) <= remainingBytes {
		start--
		remainingBytes -= len(kept[start].Text)
	}
	if start == 1 {
		return kept, 0
	}
	marker := fmt.Sprintf("[Gryphon: %d messages are left out here to fit the context window.]", start-1)
	return slices.Concat(kept[:1], []agent.Message{{FromUser: true, Text: marker}}, kept[start:]), start - 1
}

// TakeFirstMessages returns the longest prefix of messages within maxBytes. It truncates the first if necessary.
func TakeFirstMessages(messages []agent.Message, maxBytes int) []agent.Message {
	prefix := []agent.Message{{FromUser: messages[0].FromUser, Text: truncateMiddle(messages[0].Text, maxBytes)}}
	remainingBytes := maxBytes - len(prefix[0].Text)
	for _, message := range messages[1:] {
		if remainingBytes -= len(message.Text); remainingBytes < 0 {
			break
		}
		prefix = append(prefix, message)
	}
	return prefix
}

func truncateMiddle(text string, maxBytes int) string {
	const marker = "\n[Gryphon: the middle of this text is left out.]\n"
	if len(text) <= maxBytes {
		return text
	}
	half := max(maxBytes-len(marker), 0) / 2
	return strings.ToValidUTF8(text[:half]+marker+text[len(text)-half:], "")
}
