package render

import (
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/guard"
	"gryphon/internal/worddiff"
)

// FormatApprovalRequest formats request without its choices. Every row of model-supplied text, including wrapped
// rows, starts with a bar, so that it cannot be mistaken for Gryphon's own text.
func FormatApprovalRequest(request guard.ApprovalRequest, width int) []string {
	heading := Yellow.FormatLine("Gryphon asks")
	if request.IsReview {
		heading = Red.FormatLine("Gryphon asks: keep or revert")
	} else if request.Protected {
		heading = Red.FormatLine("Gryphon asks: protected")
	}
	lines := []string{Bold.FormatLine(heading)}
	appendLabel := func(text string) {
		lines = append(lines, IndentLines("  ", "    ", WrapText(textfmt.EscapeControlCharsInLine(text), width-4))...)
	}
	appendQuote := func(body string, isDiff bool) {
		bar := Faint.FormatLine("  │ ")
		if body = textfmt.EscapeControlChars(body); isDiff {
			body = styleChangedWords(body)
		}
		for line := range strings.Lines(body) {
			if line = strings.TrimSuffix(line, "\n"); isDiff {
				line = getDiffStyle(line).FormatLine(line)
			}
			lines = append(lines, IndentLines(bar, Faint.FormatLine("  ┆ "), WrapCode(line, width-4))...)
		}
	}
	if request.Command != "" {
		appendLabel(FormatCommandHeading(request))
		appendQuote(request.Command, false)
	}
	for _, preview := range request.Previews {
		appendLabel(preview.Heading)
		appendQuote(preview.Body, preview.IsDiff)
	}
	for _, note := range request.Notes {
		appendLabel(note)
	}
	appendLabel(request.Reason + " [" + request.Rule + "]")
	if request.AllowRuleOffer != "" {
		appendLabel(AllowRuleHeading)
		appendQuote(request.AllowRuleOffer, false)
	}
	return lines
}

// AllowRuleHeading precedes the AllowRuleOffer of a request.
const AllowRuleHeading = "Allow rule that s saves on this device"

// FormatCommandHeading returns the line that precedes the command of request.
func FormatCommandHeading(request guard.ApprovalRequest) string {
	if request.IsReview {
		return "Ran in " + request.Dir
	}
	return "Run in " + request.Dir
}

func styleChangedWords(diff string) string {
	var edits []worddiff.Edit
	for _, changed := range worddiff.FindChangedWords(diff) {
		edits = append(edits, worddiff.Edit{Start: changed.Start, End: changed.End, Text: Underline.FormatLine(diff[changed.Start:changed.End])})
	}
	return worddiff.Apply(diff, edits)
}

func getDiffStyle(line string) Style {
	switch {
	case strings.HasPrefix(line, "+"):
		return Green
	case strings.HasPrefix(line, "-"):
		return Red
	case strings.HasPrefix(line, "@@"):
		return Cyan
	}
	return ""
}
