package prompt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/agent"
	"gryphon/internal/history"
	"gryphon/internal/redaction"
)

var errNowPrivate = errors.New("it comes from a note that is now private")

// Revision is a stored prompt with the user's changes.
type Revision struct {
	Prompt         history.Entry
	Text           string // replaces Prompt.GetDisplayedText()
	OmittedIndexes []int  // in Prompt.Attachments
}

// Restored is the content of a Revision, without the parts that are now private.
type Restored struct {
	Content
	Quotation string   // precedes Content.Text; its link attaches no note
	Warnings  []string // one per missing part
}

func (r *Restored) addWarning(subject string, err error) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("%s was not attached: %v.", subject, err))
}

// RestoreContent returns what sends revision again. BuildPrompt reads and authorises its files.
func (b Builder) RestoreContent(ctx context.Context, store *history.Store, revision Revision) (restored Restored) {
	stored := revision.Prompt
	checker := redaction.NewPromptChecker(b.Guard.GetRules(), b.Vault, stored)
	restored.restoreText(revision, checker)
	referencedPaths := b.listReferencedPaths(ctx, stored)
	for index, attachment := range stored.Attachments {
		switch {
		case slices.Contains(revision.OmittedIndexes, index):
		case attachment.Kind == "active_note":
			restored.ActiveNote = attachment.Path
		case attachment.Kind == "selection" && checker.IsSelectionPrivate(attachment):
			restored.addWarning("The selection", errNowPrivate)
		case attachment.Kind == "selection":
			restored.Selection = Selection{Path: attachment.Path, Text: attachment.Text}
		case history.IsPastedImage(attachment):
			if data, err := store.ReadImage(stored.Key, index); err != nil {
				restored.addWarning("A pasted image", err)
			} else {
				restored.Images = append(restored.Images, agent.Image{Data: data})
			}
		case !slices.Contains(referencedPaths, attachment.Path): // otherwise the new text decides
			restored.Files = append(restored.Files, attachment.Path)
		}
	}
	return restored
}

func (r *Restored) restoreText(revision Revision, checker redaction.PromptChecker) {
	removeCR := strings.NewReplacer("\r", "").Replace // a text area does the same
	r.Text = revision.Text
	if _, pipedText := revision.Prompt.SplitPipedText(); pipedText != "" {
		if typedText, hasPipedText := strings.CutSuffix(removeCR(r.Text), "\n\n"+removeCR(pipedText)); hasPipedText {
			r.Text, r.PipedText = typedText, pipedText
		}
	}
	if checker.IsPipedTextPrivate(r.PipedText) {
		r.PipedText = ""
		r.addWarning("The piped text", errNowPrivate)
	}
	if checker.HasPrivateQuotation(r.Text) {
		r.Text = history.RemoveQuotations(r.Text)
		r.addWarning("A quotation", errNowPrivate)
	}
	r.Quotation, r.Text = history.CutLeadingQuotation(r.Text)
}

// listReferencedPaths returns the files that the typed text of stored links to or mentions.
func (b Builder) listReferencedPaths(ctx context.Context, stored history.Entry) []string {
	_, pipedText := stored.SplitPipedText()
	var content Content
	_, content.Text = history.CutLeadingQuotation(strings.TrimSuffix(stored.GetDisplayedText(), pipedText))
	for _, attachment := range stored.Attachments {
		if attachment.Kind == "active_note" {
			content.ActiveNote = attachment.Path
		}
	}
	paths := b.findLinkedFiles(ctx, content)
	for _, mention := range b.findMentions(ctx, content.Text) {
		paths = append(paths, mention.name)
	}
	return paths
}
