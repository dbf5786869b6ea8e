package gemini

import (
	"strings"

	"gryphon/streamjson"
)

// detectSilentRetry returns the events that correct a response whose stream broke.
// Gemini CLI then repeats the request and prints the new text directly after the
// partial text. Only its session file, written when the response ends, tells them apart.
func (d *driver) detectSilentRetry(event streamjson.Event) []streamjson.Event {
	if event.Type == streamjson.Text {
		d.streamedText = append(d.streamedText, event.Text...)
	}
	if len(d.streamedText) == 0 || event.Type != streamjson.ToolResult && event.Type != streamjson.Usage {
		return nil
	}
	streamed := string(d.streamedText)
	d.streamedText = nil
	messages := d.readTurnMessages()
	getText := func(offsetFromEnd int) string {
		if offsetFromEnd > len(messages) {
			return ""
		}
		return strings.TrimSpace(messages[len(messages)-offsetFromEnd].Get("content").Str)
	}
	recorded, previous := getText(1), getText(2)
	partial, isSuffix := strings.CutSuffix(strings.TrimSpace(streamed), recorded)
	isContinuation := previous != "" && strings.HasSuffix(strings.TrimSpace(partial), previous)
	if recorded == "" || !isSuffix || partial == "" || isContinuation {
		return nil
	}
	return []streamjson.Event{streamjson.NewBrokenStreamRetry(streamed), streamjson.NewText(recorded)}
}
