package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/app"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/undo"
	"gryphon/internal/undo/hunks"
	"gryphon/streamjson"
)

var undoExtensions = map[string]extension{
	"undo/preview": newDeviceExtension((*server).previewUndo),
	"undo/apply":   newDeviceExtension((*server).applyUndo),
	"undo/hunks":   newDeviceExtension((*server).listHunks),
	"undo/saved":   newExtension((*server).reportSave),
}

const maxTotalDiffBytes = 4 << 20 // in one preview

func newChangedFile(path, oldPath, change, diff string) wire.ChangedFile {
	text, words := formatDiff(diff, maxTotalDiffBytes)
	label := path
	if oldPath != "" {
		label = oldPath + " → " + path
	}
	return wire.ChangedFile{
		Path: path, OldPath: oldPath, Label: textfmt.EscapeControlCharsInLine(label), Change: textfmt.Capitalize(change),
		Diff: text, Words: words, AddedCount: strings.Count(diff, "\n+"), RemovedCount: strings.Count(diff, "\n-"),
	}
}

func (t translator) translateChanges(event streamjson.Event) sdk.SessionUpdate {
	files := []wire.ChangedFile{}
	var lines []string
	for _, file := range event.Files {
		isDescendant := func(other streamjson.FileChange) bool { return strings.HasPrefix(other.Path, file.Path+"/") }
		if file.IsDirectory && slices.ContainsFunc(event.Files, isDescendant) {
			continue
		}
		files = append(files, newChangedFile(file.Path, file.From, strings.Replace(file.Change, "made", "new", 1), file.Diff))
		lines = append(lines, textfmt.EscapeControlCharsInLine(file.Change+" "+file.Path))
	}
	verb := " changed"
	if event.Undoes != "" {
		verb = " restored"
	}
	text, meta := textfmt.FormatCount(len(files)+event.Unlisted, "file")+verb, wire.SystemMessageMeta{Kind: wire.SystemChanges}
	if t.isExtended {
		meta.ChangesMeta = wire.ChangesMeta{
			TurnID: event.ID, Files: files, UnlistedCount: event.Unlisted, UndoneTurnID: event.Undoes,
			LaterTurnIDs: event.LaterTurns, IsComplete: event.IsComplete, Hunks: (*wire.HunkCount)(event.Hunks),
		}
	} else {
		text += ". /undo " + event.ID + " takes this back.\n" + fenceText("", strings.Join(lines, "\n"))
	}
	return t.newSystemMessage(text, meta)
}

func (s *server) getIdleChat(id sdk.SessionId) (*chat, error) {
	c, err := s.getChat(id)
	if err != nil {
		return nil, err
	}
	if activity := c.session.GetState().Activity; activity != streamjson.Idle && activity != streamjson.Starting {
		return nil, errors.New("the model is still working; stop it or let it finish, then undo")
	}
	return c, nil
}

func newUndoRequest(c *chat, request wire.UndoPreviewRequest) app.UndoRequest {
	result := app.NewSessionUndoRequest(c.session, nil, c.server.Device, undo.Request{Turn: request.TurnID, KeepsLaterEdits: request.Path != ""})
	result.FromPromptKey = request.FromPromptKey
	if request.HunkID != "" || request.IsReapply {
		result.Hunks = &undo.HunkSelection{Path: request.Path, IsReapply: request.IsReapply}
	}
	if request.HunkID != "" {
		result.Hunks.IDs = []string{request.HunkID}
	}
	return result
}

func (s *server) previewUndo(ctx context.Context, request wire.UndoPreviewRequest) (result wire.UndoPreview, err error) {
	c, err := s.getIdleChat(request.SessionID)
	if err != nil {
		return result, err
	}
	undoRequest := newUndoRequest(c, request)
	if request.Path != "" {
		undoRequest.Files = []string{request.Path}
	}
	preview, err := app.PreviewUndo(undoRequest)
	if err == nil && len(preview.Steps) == 0 && preview.IsResumed() { // only its completion is left to record
		err = app.SubmitUndo(ctx, c.session, app.NewSessionUndoRequest(c.session, nil, s.Device, undo.Request{Turn: preview.Turn.ID}))
	}
	if err != nil {
		return result, err
	}
	result = wire.UndoPreview{TurnID: preview.Turn.ID, Files: []wire.ChangedFile{}}
	if count := preview.ExpiredTurnCount; count > 0 {
		result.Warning = "The changes of " + textfmt.FormatCount(count, "turn") + " are not in this device's undo history, and stay."
	}
	if request.FromPromptKey != "" && !preview.HasAgentSteps() {
		return result, nil
	}
	result.Warning = strings.TrimSpace(result.Warning + " " + preview.DescribeSyncConflicts())
	remainingBytes := maxTotalDiffBytes
	listedSteps, unlistedSteps := splitPreviewSteps(preview, request.Limit)
	for _, step := range unlistedSteps {
		if step.SkipReason == nil {
			result.UnlistedCount++
		} else {
			result.UnlistedSkippedCount++
		}
	}
	for _, listed := range listedSteps {
		step := *listed
		revision, diff := preview.ReadRevision(step), "" // read first, so that it is never newer than the diff
		if remainingBytes > 0 {
			diff = preview.GetDiff(step)
		}
		file := translateUndoStep(step, diff)
		if err := preview.Access.CheckStep(step); err != nil {
			file.IsImpossible = true
			file.Caution, _ = translateAdvice(textfmt.Capitalize(err.Error()))
		}
		file.Revision, remainingBytes = revision, remainingBytes-len(file.Diff)
		result.Files = append(result.Files, file)
	}
	return result, nil
}

// splitPreviewSteps lists at most limit steps, unless limit is zero. If some are left out, the steps that the user
// must decide on, or that the device may not apply, come first.
func splitPreviewSteps(preview app.UndoPreview, limit int) (listed, unlisted []*undo.Step) {
	steps := undo.ListLeafSteps(preview.Steps)
	if limit <= 0 || len(steps) <= limit {
		return steps, nil
	}
	var forbidden, skipped, ready []*undo.Step
	for _, step := range steps {
		switch {
		case step.SkipReason != nil:
			skipped = append(skipped, step)
		case preview.Access.CheckStep(*step) != nil:
			forbidden = append(forbidden, step)
		default:
			ready = append(ready, step)
		}
	}
	steps = slices.Concat(forbidden, skipped, ready)
	limit = max(limit, len(forbidden)) // an unlisted one could not be excluded, and would fail the whole undo
	return steps[:limit], steps[limit:]
}

var hunkStates = map[hunks.State]wire.HunkState{
	hunks.Applied: wire.HunkApplied, hunks.Reverted: wire.HunkReverted, hunks.Conflicting: wire.HunkConflicting,
}

func (s *server) listHunks(_ context.Context, request wire.HunksRequest) (wire.HunkList, error) {
	result := wire.HunkList{Hunks: []wire.Hunk{}}
	c, err := s.getChat(request.SessionID)
	if err != nil {
		return result, err
	}
	fileHunks, err := app.ListHunks(c.session.Settings.Get(), s.Device, request.TurnID, request.Path)
	for _, hunk := range fileHunks {
		diff, words := formatDiff(hunk.Diff, maxTotalDiffBytes)
		result.Hunks = append(result.Hunks, wire.Hunk{ID: hunk.ID, State: hunkStates[hunk.State], Diff: diff, Words: words})
	}
	return result, err
}

func translateUndoStep(step undo.Step, diff string) wire.ChangedFile {
	verb := map[undo.Kind]string{undo.Created: "bring back", undo.Deleted: "remove", undo.Moved: "move back"}[step.Kind()]
	file := newChangedFile(step.Path, step.From, cmp.Or(verb, "restore"), diff)
	file.IsImpossible = step.SkipReason != nil && !undo.HasForcibleStep([]undo.Step{step})
	switch {
	case file.IsImpossible:
		file.Caution = formatSentence("it cannot be undone: " + step.SkipReason.Error())
	case step.SkipReason != nil:
		file.Caution = formatSentence(step.SkipReason.Error()) + " Tick it to roll that back too."
	case step.From != "" && step.Rewrote():
		file.Change += " as it is now (no backup)"
	case step.Partial:
		file.Change += " as far as your edit"
	}
	return file
}

func (s *server) applyUndo(ctx context.Context, request wire.UndoApplyRequest) (result wire.UndoApplyResult, err error) {
	c, err := s.getIdleChat(request.SessionID)
	pickedPaths := slices.Concat(request.Paths, request.ForcedPaths)
	if err != nil || len(pickedPaths) == 0 && !request.IncludesUnlisted {
		return result, err
	}
	c.sendInitialState() // otherwise the undo's event, and so this request, would wait for chat/prepare
	undoRequest := newUndoRequest(c, request.UndoPreviewRequest)
	undoRequest.PickedPaths, undoRequest.ForcedPaths, undoRequest.Revisions = pickedPaths, request.ForcedPaths, request.Revisions
	if request.IncludesUnlisted {
		undoRequest.PickedPaths, undoRequest.ExcludedPaths = nil, request.ExcludedPaths
	}
	if err = app.SubmitUndo(ctx, c.session, undoRequest); errors.Is(err, app.ErrOutdatedPreview) {
		return wire.UndoApplyResult{IsOutdated: true}, nil
	}
	return result, err
}

func (s *server) reportSave(_ context.Context, report wire.SaveReport) (wire.Empty, error) {
	if !filepath.IsLocal(report.Path) || report.SHA256 == (undo.Hash{}) {
		return wire.Empty{}, fmt.Errorf("undo/saved needs a sha256 and a path inside the vault, got the path %q", report.Path)
	}
	settings, err := s.loadSettings()
	if err != nil {
		return wire.Empty{}, err
	}
	return wire.Empty{}, undo.Open(settings).ReportSave(path.Clean(report.Path), report.SHA256)
}
