package render

import (
	"strings"
	"testing"

	"gryphon/internal/guard"
)

func TestApprovalUnderlinesChangedWords(t *testing.T) {
	request := guard.ApprovalRequest{Previews: []guard.Preview{{Body: "-Book the ferry.\n+Book the train.\n", IsDiff: true}}}
	text := strings.Join(FormatApprovalRequest(request, 80), "\n")
	for _, word := range []string{"ferry", "train"} {
		if !strings.Contains(text, "Book the "+Underline.FormatLine(word)) {
			t.Errorf("%s is not underlined in %q", word, text)
		}
	}
}
