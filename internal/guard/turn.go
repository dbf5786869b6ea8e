package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/base/remedy"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/devicesync"
	"gryphon/internal/provenance"
	"gryphon/internal/undo"
	"gryphon/rules"
	"gryphon/streamjson"
)

// Limits of a Changes event, which is stored in the history and sent to editors.
const (
	maxListedChanges = 1000
	maxFileDiff      = 32 << 10
	maxTurnDiffs     = 256 << 10
	maxNamedFiles    = 5
)

// turn holds the guard's state for one prompt.
type turn struct {
	chat              string
	changes           *undo.Turn      // nil without Config.Undo
	parentCtx         context.Context // outlasts ctx, for the reviews at the end of the turn
	reviewSlot        chan struct{}   // semaphore, held during a review; taken before Guard.approvalSlot
	ctx               context.Context
	cancel            context.CancelCauseFunc
	followRenamesOnce sync.Once // applies the user's renames to the tags before their first use
	tagWarningOnce    sync.Once // limits tag errors to one notice per turn

	// Guard.mu protects these fields.
	denialChecks []func() // one per denied call; see watchDeniedTargets
	stopCause    error
	downloads    []download
	commands     []*confinedCommand // those that have started
	trackedCalls []trackedCall

	acceptedConflicts []devicesync.Conflict
}

// BeginTurn starts tracking the calls of a prompt. The agent must run under the returned context, which is cancelled
// if the guard stops the turn.
func (g *Guard) BeginTurn(ctx context.Context, chat, prompt string) context.Context {
	t := &turn{chat: chat, parentCtx: ctx, reviewSlot: make(chan struct{}, 1)}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	if g.config.Undo != nil {
		g.reportUnreviewedTurns()
		t.changes = g.config.Undo.NewTurn(undo.Label{Chat: chat, Prompt: prompt})
		if g.GetMode() != rules.Plan {
			t.changes.ScheduleCheckpoint()
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.turn = t
	maps.Copy(g.knownURLs, provenance.TypedURLs(prompt))
	return t.ctx
}

// EndTurn stops the turn's remaining processes, completes their reviews, which may wait for the user, and emits the
// Changes event. If the guard stopped the turn, it returns the cause, which takes precedence over the agent's own result.
func (g *Guard) EndTurn() error {
	t := g.getCurrentTurn()
	if t == nil {
		return nil
	}
	stopped := g.checkDenials(t)
	g.mu.Lock()
	g.turn = nil
	g.mu.Unlock()
	t.cancel(context.Canceled)
	g.finishCommands(t)
	g.reportTagError(t, g.tagDownloads(t))
	if t.changes != nil {
		summary, err := t.changes.Finish()
		if err != nil {
			g.emitNotice("Undo may not cover all of this turn: %v.", diskerr.AddHint(err))
		}
		if len(summary.Changes) > 0 {
			g.config.DeviceNotes.RecordChanges(summary.Changes)
			g.config.Emit(g.NewChangesEvent(summary))
			g.reportSyncConflicts(t, summary.Changes)
		}
		if len(summary.AmbiguousPaths) > 0 {
			g.emitNotice("While a command ran, %s changed, perhaps through you or another program, so undo will leave that alone. If it was the command: /undo %s force FILE",
				g.formatFileNames(summary.AmbiguousPaths, "some files"), summary.ID)
		}
		if len(summary.Unrecoverable) > 0 {
			g.emitNotice("Undo has no backup of the earlier state of %s.",
				g.formatFileNames(summary.Unrecoverable, textfmt.FormatCount(len(summary.Unrecoverable), "file")))
		}
		if evicted := summary.Evicted; len(evicted) > 0 {
			g.emitNotice("The undo store reached its size limit, so %s can no longer be undone (the latest is from %s). %s",
				textfmt.FormatCount(len(evicted), "earlier turn"), evicted[0].Started.Local().Format("2 Jan 15:04"),
				remedy.RaiseUndoSize.Format())
		}
	}
	return stopped
}

func (g *Guard) getCurrentTurn() *turn {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.turn
}

func (g *Guard) emitNotice(format string, args ...any) {
	text := textfmt.EscapeControlCharsInLine(fmt.Sprintf(format, args...))
	g.config.Emit(streamjson.Event{Type: streamjson.Notice, Text: text})
}

// checkDenials checks the targets of denied calls for changes, and returns t.stopCause.
func (g *Guard) checkDenials(t *turn) error {
	g.mu.Lock()
	denials := t.denialChecks
	g.mu.Unlock()
	for _, check := range denials {
		check()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return t.stopCause
}

// stopTurn cancels t because the targets of a denied call have changed. changed holds their undo keys.
func (g *Guard) stopTurn(t *turn, changed []string) {
	cause := &streamjson.Error{Code: streamjson.Unguarded, Message: fmt.Sprintf(
		"The turn was stopped: a call was denied, yet %s changed. To put things back, %s.",
		textfmt.EscapeControlCharsInLine(g.formatFileNames(changed, "its files")), remedy.UndoTurn.Format())}
	g.mu.Lock()
	defer g.mu.Unlock()
	t.stopCause = cause
	t.cancel(cause)
}

// formatFileNames joins the keys that are not private. It returns fallback for none, or more than maxNamedFiles.
func (g *Guard) formatFileNames(keys []string, fallback string) string {
	if keys = slices.DeleteFunc(slices.Clone(keys), g.isPrivate); len(keys) == 0 || len(keys) > maxNamedFiles {
		return fallback
	}
	return strings.Join(keys, ", ")
}

func (g *Guard) isPrivate(key string) bool {
	return key != "" && g.GetRules().IsPrivate(g.config.Undo.File(key))
}

// NewChangesEvent describes a turn or an undo. The event is stored in the vault's history, where a model could read
// it, so it omits private files and the diffs of secret files.
func (g *Guard) NewChangesEvent(summary undo.Summary) streamjson.Event {
	store := g.config.Undo
	event := streamjson.Event{Type: streamjson.Changes, ID: summary.ID, Undoes: summary.Undoes}
	remainingDiffBytes := maxTurnDiffs
	for _, change := range summary.Changes {
		if len(event.Files) == maxListedChanges || g.isPrivate(change.Path) || g.isPrivate(change.From) {
			event.Unlisted++
			continue
		}
		file := streamjson.FileChange{Path: change.Path, Change: string(change.Kind()), From: change.From,
			IsDirectory: change.IsDirectory()}
		if name := store.File(change.Path); remainingDiffBytes > 0 && !g.GetRules().MayHoldSecret(name) && !g.GetRules().IsHidden(name) {
			if diff := store.Diff(change); len(diff) <= maxFileDiff {
				file.Diff, remainingDiffBytes = diff, remainingDiffBytes-len(diff)
			}
		}
		event.Files = append(event.Files, file)
	}
	return event
}
