package api

import (
	"strings"

	"gryphon/internal/agent"
	"gryphon/internal/model"
	"gryphon/internal/tools"
)

const interruptedNote = "The user interrupted this reply."

// history is the list of messages that the API receives. Roles alternate, starting with the user; no message is
// blank; every call has a result; and between turns the last message is the model's. It changes only at its end,
// which keeps prompt caches and signed reasoning valid.
type history struct {
	messages []model.Message
	preface  string // prepended to the next prompt

	turnStart         checkpoint // before the current turn
	lastAccepted      checkpoint // before the first turn that has a message the API has never accepted
	hasUnacceptedTurn bool       // such a turn exists
	wasRejected       bool       // the last turn was rolled back, and no request has been accepted since
}

// checkpoint is a state between turns that the history can be rolled back to.
type checkpoint struct {
	length  int
	preface string
}

func newHistory(priorMessages []agent.Message) history {
	var h history
	for _, message := range priorMessages {
		lastIndex := len(h.messages) - 1
		switch {
		case strings.TrimSpace(message.Text) == "":
		case message.FromUser:
			h.preface = joinParagraphs(h.preface, message.Text)
		case h.preface == "" && lastIndex >= 0:
			h.messages[lastIndex].Text = joinParagraphs(h.messages[lastIndex].Text, message.Text)
		default:
			if h.preface == "" {
				h.preface = formatSystemNote("The conversation so far follows.")
			}
			h.appendMessages(model.Message{Text: h.preface}, model.Message{FromModel: true, Text: message.Text})
			h.preface = ""
		}
	}
	return h
}

func (h *history) appendMessages(messages ...model.Message) {
	h.messages = append(h.messages, messages...)
	h.hasUnacceptedTurn = h.hasUnacceptedTurn || !messages[len(messages)-1].FromModel
}

// markAccepted records that the API has accepted all current messages.
func (h *history) markAccepted() {
	h.lastAccepted, h.hasUnacceptedTurn, h.wasRejected = h.turnStart, false, false
}

// beginTurn appends prompt.
func (h *history) beginTurn(prompt agent.Input) {
	message := model.Message{Text: joinParagraphs(h.preface, prompt.Text)}
	for _, image := range prompt.Images {
		message.Media = append(message.Media, tools.Media{Type: image.MediaType, Data: image.Data})
	}
	h.turnStart, h.preface = checkpoint{len(h.messages), h.preface}, ""
	if !h.hasUnacceptedTurn {
		h.lastAccepted = h.turnStart
	}
	h.appendMessages(message)
}

// endIncompleteTurn appends the partial text and reason as the model's last message. The reasoning and calls of a
// partial reply cannot be sent back.
func (h *history) endIncompleteTurn(text, reason string) {
	h.appendMessages(model.Message{FromModel: true, Text: joinParagraphs(text, formatSystemNote(reason))})
}

// rollBackTurn removes the current turn. The next prompt lists runCallTitles, so that the model does not repeat
// those changes.
func (h *history) rollBackTurn(runCallTitles []string) {
	target := h.turnStart
	if h.wasRejected && h.lastAccepted.length < target.length {
		// After two consecutive rejections, the cause may be in an earlier turn that the API never accepted.
		note := formatSystemNote("Unfinished turns that the API would not take are left out here. " +
			"Calls in them may have changed files.")
		target = checkpoint{h.lastAccepted.length, joinParagraphs(h.lastAccepted.preface, note)}
	}
	h.messages, h.preface = h.messages[:target.length], target.preface
	h.hasUnacceptedTurn, h.wasRejected = h.lastAccepted.length < target.length, true
	if len(runCallTitles) > 0 {
		h.preface = joinParagraphs(h.preface, formatSystemNote("A request was given up midway and is left out here. "+
			"These calls had already run, so check before repeating any:\n"+strings.Join(runCallTitles, "\n")))
	}
}

// dropReasoning removes the signed reasoning of earlier turns after the vendor rejects a signature, and reports
// whether there was any. It does nothing once the current turn has calls, which need their signatures.
func (h *history) dropReasoning() (dropped bool) {
	if len(h.messages) > h.turnStart.length+1 {
		return false
	}
	for i := range h.messages {
		dropped = dropped || h.messages[i].Native != nil
		h.messages[i].Native = nil
	}
	return dropped
}

// dropAttachments removes the images and PDFs from the latest results after the API rejects them, as it does an
// encrypted or very long PDF. It reports whether there were any.
func (h *history) dropAttachments(cause string) (dropped bool) {
	results := h.messages[len(h.messages)-1].Results
	for i, result := range results {
		if len(result.Media) > 0 {
			results[i].Text = joinParagraphs(result.Text, formatSystemNote("The attachment is left out. "+cause))
			results[i].Media, dropped = nil, true
		}
	}
	return dropped
}

// formatSystemNote marks text as written by Gryphon, in a message of either role.
func formatSystemNote(text string) string { return "[Gryphon: " + text + "]" }

func joinParagraphs(first, second string) string {
	switch {
	case strings.TrimSpace(first) == "":
		return second
	case strings.TrimSpace(second) == "":
		return first
	}
	return first + "\n\n" + second
}
