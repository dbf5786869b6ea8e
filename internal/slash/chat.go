package slash

import (
	"cmp"
	"errors"
	"strings"

	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/history"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

const maxChatChoiceCount = 20

var errEmptyChat = errors.New("this conversation has no messages yet")

func runStop(c invocation) session.Outcome {
	if c.session.Stop() {
		return c.postText("Stopping.")
	}
	return c.postText("Nothing is running.")
}

func runNew(c invocation) session.Outcome {
	c.worker.LoadExternalEntries()
	if c.worker.IsChatEmpty() {
		return c.postText("The context is empty already.")
	}
	return c.worker.ResetContext(c.ctx)
}

// switchChat posts format with the previous chat's ID as its argument.
func (c invocation) switchChat(chat *history.Chat, format string) session.Outcome {
	previousID := c.session.GetChat().ID
	if err := c.worker.SwitchChat(chat); err != nil {
		return c.postError(err)
	}
	return c.postText(format, previousID)
}

func (c invocation) openHistory() *history.Store {
	return history.Open(c.session.Settings.Get().VaultPaths)
}

func runClear(c invocation) session.Outcome {
	if c.worker.IsChatEmpty() {
		return c.postText("This conversation is empty already.")
	}
	return c.switchChat(c.openHistory().New(), "This is a new conversation. /resume %s goes back to the last.")
}

func runFork(c invocation) session.Outcome {
	if c.worker.IsChatEmpty() {
		return c.postError(errEmptyChat)
	}
	fork, err := c.session.GetChat().Fork(c.args)
	if err != nil {
		return c.postError(err)
	}
	return c.switchChat(fork, "This is a copy. /resume %s goes back to the original.")
}

func runResume(c invocation) session.Outcome {
	// A search word could match a part of an ID by chance. Every ID starts with a date.
	if chat, err := c.openHistory().Find(c.args); err == nil && strings.ContainsAny(c.args, "0123456789") && len(c.args) >= 6 {
		if err := c.worker.SwitchChat(chat); err != nil {
			return c.postError(err)
		}
		return c.postText("Now in %q.", c.session.GetState().Title)
	}
	hits, err := app.SearchChats(c.session.Settings.Get().VaultPaths, c.args)
	currentID, result := c.session.GetChat().ID, streamjson.Event{Text: "Earlier conversations:", Open: "history"}
	for _, hit := range hits {
		if hit.ID != currentID && hit.Problem == "" && len(result.Choices) < maxChatChoiceCount {
			result.Choices = append(result.Choices, streamjson.Choice{
				Label: hit.Title, Detail: hit.Updated.Local().Format("2006-01-02 15:04"), Line: "/resume " + hit.ID,
			})
		}
	}
	if len(result.Choices) == 0 {
		result = streamjson.Event{Text: "No other conversation was found."}
	}
	return c.postResult(result, err)
}

func runRename(c invocation) session.Outcome {
	if err := c.session.RenameChat(c.args); err != nil {
		return c.postError(err)
	}
	return c.postText("This conversation is now called %q.", c.session.GetState().Title)
}

func runExport(c invocation) session.Outcome {
	chat := c.session.GetChat()
	if info, err := chat.Info(); err != nil || info.Prompts == 0 {
		return c.postError(cmp.Or(err, errEmptyChat))
	}
	notePath, err := chat.Export(c.args)
	return c.postResult(streamjson.Event{Text: "Saved as " + notePath, Path: notePath}, err)
}

// runQuote handles /quote without a message. With one, it is a prompt.
func runQuote(c invocation) session.Outcome {
	quotation, err := c.quoteSelection()
	if err != nil {
		return c.postError(err)
	}
	return c.postDraft(quotation)
}

func (c invocation) quoteSelection() (string, error) {
	if err := c.session.Settings.Reload(); err != nil { // the note may have become private
		return "", err
	}
	return c.session.GetPromptBuilder().QuoteSelection(c.request.Selection)
}

// runCompact handles "/compact [FOCUS | accept [TEXT] | edit | discard]".
func runCompact(c invocation) session.Outcome {
	action, editedText := textfmt.CutWord(c.args)
	action = strings.ToLower(action)
	isReview := action == "accept" || editedText == "" && (action == "edit" || action == "discard")
	switch summary := c.worker.GetProposedSummary(); {
	case !isReview:
		return proposeSummary(c)
	case summary == "":
		if editedText != "" {
			c.postDraft(c.request.Text)
		}
		return c.postError(errors.New("no summary is waiting; /compact writes one"))
	case action == "edit":
		return c.postDraft("/compact accept " + summary)
	case action == "discard":
		c.worker.DiscardSummary()
		return c.postResult(streamjson.Event{Text: "The context stays as it is.", Outcome: streamjson.OutcomeDismissed}, nil)
	}
	return c.worker.AcceptSummary(c.ctx, editedText)
}

func proposeSummary(c invocation) session.Outcome {
	c.worker.LoadExternalEntries()
	if c.worker.IsChatEmpty() {
		return c.postError(session.ErrNothingToCompact)
	}
	outcome := c.worker.ProposeSummary(c.ctx, c.args)
	summary := c.worker.GetProposedSummary()
	if outcome.Stop != streamjson.Completed || summary == "" {
		return outcome
	}
	return c.postResult(streamjson.Event{Text: summary, Choices: []streamjson.Choice{
		{Label: "Accept", Detail: "go on from this summary", Line: "/compact accept"},
		{Label: "Edit", Detail: "change it first", Line: "/compact edit"},
		{Label: "Discard", Detail: "keep the context as it is", Line: "/compact discard"},
	}}, nil)
}
