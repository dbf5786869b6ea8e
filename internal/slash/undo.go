package slash

import (
	"errors"
	"fmt"
	"strings"

	"gryphon/internal/app"
	"gryphon/internal/base/fspath"
	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/session"
	"gryphon/internal/undo"
	"gryphon/streamjson"
)

const maxListedStepCount = 50

// parseUndoArgs parses "[yes] [redo] [TURN] [force] [FILE]".
func parseUndoArgs(vault, args string) (request undo.Request, isConfirmed bool) {
	for args != "" {
		word, rest := textfmt.CutWord(args)
		isTurnID := len(word) == 8 && strings.Trim(word, "0123456789abcdef") == ""
		switch {
		case word == "yes":
			isConfirmed = true
		case word == "redo":
			request.Redo = true
		case word == "force":
			request.Force = true
		case isTurnID && request.Turn == "":
			request.Turn = word
		default:
			request.Files, rest = []string{fspath.ParseTypedPath(vault, strings.Trim(args, `"`))}, ""
		}
		args = rest
	}
	return request, isConfirmed
}

func runUndo(c invocation) session.Outcome {
	request, isConfirmed := parseUndoArgs(c.session.Settings.Get().Vault, c.args)
	preview, err := app.PreviewUndo(app.NewSessionUndoRequest(c.session, c.worker, c.request.Device, request))
	switch {
	case err != nil:
		return c.postError(err)
	case isConfirmed && preview.IsEmpty() && preview.LeavesAgentChanges():
		return c.postError(errors.New(formatUndoPreview(preview, request).Text))
	case !isConfirmed || preview.IsEmpty():
		return c.postResult(formatUndoPreview(preview, request), nil)
	}
	result, err := app.ApplyUndo(c.ctx, preview)
	text := fmt.Sprintf("Undone. /undo %s takes this back.", result.ID)
	if result.SkippedCount > 0 {
		text += fmt.Sprintf(" Left alone: %d, which /undo %s lists.", result.SkippedCount, preview.Turn.ID)
	}
	return c.postResult(streamjson.Event{Text: text}, errors.Join(err, result.HistoryError))
}

// formatUndoPreview lists the steps, and offers the command that applies them.
func formatUndoPreview(preview app.UndoPreview, request undo.Request) streamjson.Event {
	lines := []string{textfmt.EscapeControlCharsInLine(preview.Describe())}
	for index, step := range preview.Steps {
		if index == maxListedStepCount {
			lines = append(lines, fmt.Sprintf("  and %d more", len(preview.Steps)-index))
			break
		}
		lines = append(lines, "  "+textfmt.EscapeControlCharsInLine(step.Describe()))
	}
	if undo.HasForcibleStep(preview.Steps) {
		lines = append(lines, "To roll a file back all the same: /undo "+preview.Turn.ID+" force FILE")
	}
	event := streamjson.Event{Text: strings.Join(lines, "\n")}
	if preview.IsEmpty() {
		event.Text += "\nThere is nothing to restore. " + remedy.FindTurnID.Format()
		return event
	}
	command := "/undo yes " + preview.Turn.ID
	if request.Force {
		command += " force"
	}
	for _, file := range request.Files {
		command += ` "` + file + `"`
	}
	if len(request.Files) == 0 { // a front end's undo dialog shows a whole turn
		event.Open, event.ID = "undo", preview.Turn.ID
	}
	event.Choices = []streamjson.Choice{{Label: "Undo", Line: command}}
	return event
}
