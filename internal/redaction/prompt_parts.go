package redaction

import (
	"slices"

	"gryphon/internal/history"
	"gryphon/rules"
	"gryphon/streamjson"
)

// PromptChecker finds the parts of a stored prompt that come from a note that is now private, also after a move.
type PromptChecker struct {
	index  *privateIndex
	prompt history.Entry
}

// NewPromptChecker returns a checker for prompt under the current rules.
func NewPromptChecker(policy *rules.Rules, vaultRoot string, prompt history.Entry) PromptChecker {
	return PromptChecker{newPrivateIndex(policy, vaultRoot, policy.ListPrivateFiles()), prompt}
}

// IsSelectionPrivate checks one of the prompt's attachments.
func (c PromptChecker) IsSelectionPrivate(selection streamjson.Attachment) bool {
	part := history.Entry{Event: streamjson.Event{Attachments: []streamjson.Attachment{selection}}}
	if c.prompt.Access != nil {
		part.Access = &history.Access{Files: slices.DeleteFunc(slices.Clone(c.prompt.Access.Files),
			func(record history.FileRecord) bool { return record.Path != selection.Path })}
	}
	return c.isPrivate(part)
}

// HasPrivateQuotation checks the quotations in typedText.
func (c PromptChecker) HasPrivateQuotation(typedText string) bool {
	return c.isPrivate(history.NewEntry(history.Prompt, typedText))
}

// IsPipedTextPrivate checks text that came from standard input.
func (c PromptChecker) IsPipedTextPrivate(pipedText string) bool {
	return c.isPrivate(history.Entry{Event: streamjson.Event{Text: pipedText}, Access: &history.Access{PipedSize: len(pipedText)}})
}

func (c PromptChecker) isPrivate(part history.Entry) bool {
	part.Type, part.Key, part.Time = history.Prompt, c.prompt.Key, c.prompt.Time
	return findRedaction([]history.Entry{part}, c.index, "") != nil
}
