package slash

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"gryphon/internal/history"
	"gryphon/internal/prompt"
	"gryphon/internal/session"
)

// PromptSource names a stored prompt whose attachments a request sends again.
type PromptSource struct {
	ChatID, PromptKey string
	OmittedIndexes    []int // in the prompt's attachments
}

// ParseResend is ParseRequest for the original or edited text of a stored prompt. It never runs a built-in command.
// If source is in the session's chat, the turn is a retry. Otherwise it is a new version of the prompt.
func ParseResend(ctx context.Context, s *session.Session, request session.Request, source PromptSource) (Submission, error) {
	if err := s.Settings.Reload(); err != nil { // a note may have become private
		return Submission{}, err
	}
	c := invocation{session: s}
	chat, err := c.openHistory().Find(source.ChatID)
	if err != nil {
		return Submission{}, err
	}
	stored, err := chat.ReadPrompt(source.PromptKey)
	if err != nil {
		return Submission{}, err
	}
	revision := prompt.Revision{Prompt: stored, Text: request.Text, OmittedIndexes: source.OmittedIndexes}
	restored := s.GetPromptBuilder().RestoreContent(ctx, c.openHistory(), revision)
	request.Content, request.Warnings = restored.Content, restored.Warnings
	if chat.ID == s.GetChat().ID {
		request.RetryOf = stored.Key
	} else {
		request.VersionOf = cmp.Or(stored.VersionOf, stored.Key)
	}
	c.request = request
	if restored.Quotation != "" || isLiteralSlash(stored, request.Text) {
		return c.newPromptSubmission(restored.Quotation+request.Text, false), nil
	} else if IsBuiltIn(request.Text) {
		return Submission{}, errors.New("a command cannot replace a message; type it in the input, or start with // to send it as text")
	}
	submission := ParseRequest(s, request)
	return submission, submission.err
}

// isLiteralSlash reports whether text starts with the same /word as stored, which was sent as text and not as a skill.
func isLiteralSlash(stored history.Entry, text string) bool {
	storedName, _, _ := parseCommand(stored.Text)
	name, _, _ := parseCommand(text)
	return stored.Title == "" && name == storedName &&
		strings.HasPrefix(normalizeLine(stored.Text), "/") && strings.HasPrefix(normalizeLine(text), "/")
}
