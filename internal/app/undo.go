package app

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/config"
	"gryphon/internal/devices"
	"gryphon/internal/devicesync"
	"gryphon/internal/guard"
	"gryphon/internal/history"
	"gryphon/internal/session"
	"gryphon/internal/undo"
	"gryphon/streamjson"
)

const maxReportedFailureCount = 50

// UndoRequest selects what to undo.
type UndoRequest struct {
	undo.Request
	Settings config.Settings
	// Worker is set in a job of a session, which then shows the undo. Only such a preview can be applied in a session.
	Worker *session.Worker
	// FromPromptKey selects the turn of that prompt in Chat and all later turns, as one undo.
	FromPromptKey string
	// Revisions has, by path, the values of UndoPreview.ReadRevision that the user has reviewed.
	Revisions map[string]string
	Device    *devices.Device // nil for a local client
	// ReportProgress, if set without Worker, receives the progress of a slow undo and then nil, on another goroutine.
	ReportProgress func(*streamjson.UndoProgress)
}

// ErrOutdatedPreview means that a file differs from UndoRequest.Revisions.
var ErrOutdatedPreview = errors.New("a file has changed after the preview, so nothing was restored")

// NewSessionUndoRequest returns a request that defaults to the last turn of the chat in s. worker and device may be nil.
func NewSessionUndoRequest(s *session.Session, worker *session.Worker, device *devices.Device, request undo.Request) UndoRequest {
	request.Chat = s.GetChat().ID
	return UndoRequest{Request: request, Settings: s.Settings.Get(), Worker: worker, Device: device}
}

// UndoPreview is what ApplyUndo would do.
type UndoPreview struct {
	undo.Plan
	ExpiredTurnCount int // the turns since FromPromptKey that the undo store no longer has
	Access           UndoAccess
	request          UndoRequest
	store            *undo.Store
}

// PreviewUndo changes nothing in the vault.
func PreviewUndo(request UndoRequest) (UndoPreview, error) {
	var store *undo.Store
	if request.Worker == nil {
		store = undo.Open(request.Settings)
	} else {
		store = request.Worker.UndoStore // it has the vault's index in memory
		store.Configure(request.Settings)
	}
	access, err := NewUndoAccess(request.Settings, request.Device)
	if err != nil {
		return UndoPreview{}, err
	}
	preview := UndoPreview{Access: access, request: request, store: store}
	if request.FromPromptKey != "" {
		turnIDs, expiredCount, err := listTurnsFromPrompt(store, request)
		if preview.ExpiredTurnCount = expiredCount; err != nil || len(turnIDs) == 0 {
			return preview, err
		}
		request.Turn, request.LaterTurns = turnIDs[0], turnIDs[1:]
	}
	plan, err := store.Plan(request.Request)
	if errors.Is(err, undo.ErrNothing) && request.Chat != "" {
		err = fmt.Errorf("%w in this conversation; %s", undo.ErrNothing, remedy.ListAllTurns.Format())
	}
	preview.Plan = plan
	return preview, err
}

// listTurnsFromPrompt returns, oldest first, the stored turns from request.FromPromptKey on.
func listTurnsFromPrompt(store *undo.Store, request UndoRequest) (turnIDs []string, expiredCount int, err error) {
	chat, err := history.Open(request.Settings.VaultPaths).Find(request.Chat)
	if err != nil {
		return nil, 0, err
	}
	listedIDs, isPromptFound := map[string]bool{}, false // a fork lists turns that another chat ran
	var previousEntryTime time.Time
	err = chat.VisitBackward(200, func(entry history.Entry) bool {
		if isPromptFound {
			previousEntryTime = entry.Time
			return false
		}
		if entry.Type == streamjson.Changes && entry.Undoes == "" {
			listedIDs[entry.ID] = true
		}
		isPromptFound = entry.Key == request.FromPromptKey
		return true
	})
	if err != nil {
		return nil, 0, err
	} else if !isPromptFound {
		return nil, 0, fmt.Errorf("chat %s has no prompt with the key %q", request.Chat, request.FromPromptKey)
	}
	turns, err := store.Turns(math.MaxInt)
	for _, turn := range slices.Backward(turns) {
		// A turn whose process was killed is in the store, but not listed in the chat.
		if listedIDs[turn.ID] || turn.Undoes == "" && turn.Chat == request.Chat && turn.Started.After(previousEntryTime) {
			turnIDs = append(turnIDs, turn.ID)
			delete(listedIDs, turn.ID)
		}
	}
	return turnIDs, len(listedIDs), err
}

// ListHunks returns the hunks that a turn made in the file at path, with their current states.
func ListHunks(settings config.Settings, device *devices.Device, turnID, path string) ([]undo.FileHunk, error) {
	if access, err := NewUndoAccess(settings, device); err != nil {
		return nil, err
	} else if !access.CanRead(path) {
		return nil, device.RequireLocal("viewing the changes of a private or secret file")
	}
	return undo.Open(settings).ListHunks(turnID, path)
}

// IsEmpty reports whether ApplyUndo would do nothing. That is a failure if LeavesAgentChanges is true.
func (p UndoPreview) IsEmpty() bool { return p.CountRestorableSteps() == 0 && !p.IsResumed() }

// GetDiff returns the unified diff of one of p.Steps, or "" if the requesting device may not read it.
func (p UndoPreview) GetDiff(step undo.Step) string {
	if !p.Access.CanRead(step.Path, step.From) {
		return ""
	}
	return p.store.Preview(step)
}

// ReadRevision identifies the content that one of p.Steps would replace.
func (p UndoPreview) ReadRevision(step undo.Step) string { return p.store.ReadRevision(step) }

// UndoResult describes an applied undo. Its Changes are empty if nothing was restored.
type UndoResult struct {
	undo.Summary
	SkippedCount int   // the steps that the preview left out
	HistoryError error // the undo could not be stored in a chat
}

// ApplyUndo restores the files, and stores the undo in the chat of the undone turn.
// After an error, the result lists what was restored nonetheless. If ctx ends first, the next undo completes this one.
func ApplyUndo(ctx context.Context, preview UndoPreview) (UndoResult, error) {
	for _, step := range preview.Steps {
		if expected, isReviewed := preview.request.Revisions[step.Path]; isReviewed && preview.ReadRevision(step) != expected {
			return UndoResult{}, ErrOutdatedPreview
		}
	}
	if preview.Turn.ID == "" {
		return UndoResult{}, undo.ErrNothing
	}
	if err := preview.authorizeDevice(); err != nil {
		return UndoResult{}, err
	}
	reportProgress := preview.request.ReportProgress
	if worker := preview.request.Worker; worker != nil {
		worker.LoadExternalEntries()
		reportProgress = worker.SetUndoProgress
	}
	stepCount, isComplete := preview.CountRestorableSteps(), preview.IsComplete() // Restore modifies the steps
	countStep, stopReports := startProgressReports(stepCount, reportProgress)
	summary, failedSteps, err := preview.store.Restore(ctx, preview.Plan, countStep)
	stopReports()
	devicesync.Open(preview.request.Settings.VaultPaths).RecordChanges(summary.Changes)
	for index, step := range failedSteps {
		if index == maxReportedFailureCount {
			err = errors.Join(err, fmt.Errorf("%d more files were not restored", len(failedSteps)-index))
			break
		}
		message := fmt.Sprintf("%s was not restored: %v", step.Path, step.SkipReason)
		err = errors.Join(err, errors.New(textfmt.EscapeControlCharsInLine(message)))
	}
	repeatVerb := "undo"
	if summary.Redo {
		repeatVerb = "redo"
	}
	if errors.Is(err, undo.ErrStopped) && summary.IsInterrupted {
		err = errors.Join(err, fmt.Errorf("it is incomplete; %s again to complete it", repeatVerb))
	} else if err != nil && summary.IsInterrupted {
		err = errors.Join(err, fmt.Errorf("the undo is incomplete; remove the cause and %s again to complete it", repeatVerb))
	}
	result := UndoResult{Summary: summary, SkippedCount: len(preview.Steps) - stepCount}
	if len(summary.Changes) > 0 {
		if historyErr := preview.recordUndo(summary, err == nil && isComplete); historyErr != nil {
			result.HistoryError = fmt.Errorf("the undo is not shown in conversation %s: %w", summary.Chat, historyErr)
		}
	}
	return result, err
}

// SubmitUndo previews and applies request as one job of s, and waits for it or for ctx.
// A file that has changed since an earlier preview is therefore skipped.
func SubmitUndo(ctx context.Context, s *session.Session, request UndoRequest) error {
	err := errors.New("the undo was cancelled before it started")
	done := s.SubmitJob(session.Request{}, func(ctx context.Context, worker *session.Worker) session.Outcome {
		var preview UndoPreview
		request.Worker = worker
		if preview, err = PreviewUndo(request); err == nil {
			result, applyErr := ApplyUndo(ctx, preview)
			err = errors.Join(applyErr, result.HistoryError)
		}
		return session.NewOutcome(ctx, err)
	})
	select {
	case <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p UndoPreview) recordUndo(summary undo.Summary, isComplete bool) error {
	settings, worker := p.request.Settings, p.request.Worker
	newEvent := func(filter *guard.Guard) streamjson.Event {
		event := filter.NewChangesEvent(summary)
		if turnIDs := summary.ListUndoneTurns(); len(turnIDs) > 1 {
			event.LaterTurns, event.IsComplete = turnIDs[1:], isComplete
		}
		if hunks := summary.Hunks; hunks != nil {
			event.Hunks = &streamjson.HunkCount{TurnID: hunks.Turn, Count: hunks.Count, RevertedCount: hunks.RevertedCount, IsForced: hunks.IsForced}
		}
		return event
	}
	if worker == nil {
		filter, err := guard.New(guard.Config{Policy: settings.Policy(), Undo: p.store})
		if err != nil {
			return err
		}
		return appendUndoToChat(settings.VaultPaths, summary.Chat, newEvent(filter))
	}
	var err error
	event := newEvent(worker.GetGuard())
	if summary.Chat != p.request.Chat {
		err = appendUndoToChat(settings.VaultPaths, summary.Chat, event)
	}
	return errors.Join(err, worker.RecordUndo(event))
}

// appendUndoToChat does nothing if the turn had no chat, or the chat was deleted.
func appendUndoToChat(vaultPaths config.VaultPaths, chatID string, event streamjson.Event) error {
	if chatID == "" {
		return nil
	}
	chat, err := history.Open(vaultPaths).Find(chatID)
	if errors.Is(err, history.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// That chat may have had further private paths from --private, so no new path is added to it.
	knownPaths := map[string]bool{}
	undoneIDs := append([]string{event.Undoes}, event.LaterTurns...)
	err = chat.VisitBackward(200, func(entry history.Entry) bool {
		if entry.Type != streamjson.Changes || !slices.Contains(undoneIDs, entry.ID) {
			return true
		}
		for _, file := range entry.Files {
			knownPaths[file.Path], knownPaths[file.From] = true, true
		}
		return entry.ID != event.Undoes
	})
	if err != nil {
		return err
	}
	fileCount := len(event.Files)
	event.Files = slices.DeleteFunc(slices.Clone(event.Files), func(file streamjson.FileChange) bool { return !knownPaths[file.Path] })
	event.Unlisted += fileCount - len(event.Files)
	return chat.Append(history.Entry{Event: event})
}
