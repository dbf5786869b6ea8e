package guard

import (
	"cmp"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/provenance"
	"gryphon/internal/undo"
	"gryphon/internal/vault"
	"gryphon/rules"
	"gryphon/streamjson"
)

// RecordCallResult must be called when an allowed call has ended, successfully or not. It records the call's file
// changes and returns the frame that marks untrusted content in output.
func (g *Guard) RecordCallResult(call rules.Call, decision Decision, output string) provenance.Frame {
	if g.config.Observe != nil {
		g.config.Observe(call, decision.Verdict, output)
	}
	if decision.undoCall != nil && !decision.Verdict.Bounded {
		g.config.DeviceNotes.DetectDeliveries()
	}
	changes := g.collectCallChanges(call, decision)
	g.config.DeviceNotes.RecordChanges(changes)
	t := g.getCurrentTurn()
	if t == nil || g.config.Tags == nil {
		return provenance.Frame{}
	}
	verdict := decision.Verdict
	frame := provenance.Frame{Source: g.getContentSource(call, verdict)}
	var err error
	if len(verdict.Reads) > 0 {
		t.followRenamesOnce.Do(func() { _ = g.config.Tags.Follow() }) // Shown reports an unreadable tag file
		frame.Tags, err = g.config.Tags.Shown(verdict.Reads, output)
	}
	if bringsUntrustedContent(verdict) {
		g.setTaintSource(frame.Source)
	} else if len(frame.Tags) > 0 {
		g.setTaintSource(frame.Tags[slices.Min(slices.Collect(maps.Keys(frame.Tags)))].Source)
	} else if err != nil { // the tags are unreadable, so any note may be tagged
		g.setTaintSource(provenance.NewSource(provenance.Outside, "unknown, as the tags cannot be read"))
	}
	if decision.hasUndoWarning && len(changes) == 0 { // the undo store may have failed to detect the changes
		changes = g.inferChanges(verdict)
	}
	g.reportTagError(t, errors.Join(err, g.updateTags(t, changes)))
	if isDownload(call, verdict) {
		g.trackPendingDownloads(t, frame.Source, verdict.Writes, changes)
	}
	g.recordChanges(changes)
	g.recordResultURLs(call, decision, frame, output)

	if origins := frame.Origins(); origins != "" {
		var passage string
		if passage, frame.Suspicious = provenance.FindInstructions(output); frame.Suspicious {
			g.emitNotice("Text from %s reads like instructions to the model (%q). The model was told not to follow it; watch what it does next.",
				origins, passage)
		}
	}
	return frame
}

// bringsUntrustedContent excludes the vault's own git remotes, which hold the user's notes.
func bringsUntrustedContent(verdict rules.Verdict) bool {
	return verdict.Network && !verdict.IsVaultSync
}

func (g *Guard) reportTagError(t *turn, err error) {
	if err != nil {
		t.tagWarningOnce.Do(func() { g.emitNotice("Web content is not being tracked: %v.", err) })
	}
}

// FormatEarlyWarning returns the untrusted-content warning for call before it runs, for an agent that may report
// the end of a call only after the model has received the output.
func (g *Guard) FormatEarlyWarning(call rules.Call) string {
	if g.config.Tags == nil {
		return ""
	}
	return provenance.Frame{Source: g.getContentSource(call, rules.Verdict{})}.Forewarning()
}

// getContentSource returns the origin of the call's output, or the zero Source if it accesses only the vault.
func (g *Guard) getContentSource(call rules.Call, verdict rules.Verdict) provenance.Source {
	switch call.Kind {
	case rules.KindFetch:
		return provenance.NewSource(provenance.Web, strings.Join(call.URLs, " "))
	case rules.KindWebSearch:
		return provenance.NewSource(provenance.Search, call.Query)
	case rules.KindShell:
		return provenance.NewSource(provenance.Shell, call.Command)
	case rules.KindMCP, rules.KindUnknown:
		return provenance.NewSource(provenance.MCP, call.Tool)
	}
	for _, file := range verdict.Reads {
		if _, inVault := g.config.Tags.Key(file); !inVault && !g.GetRules().IsAgentPath(file) {
			return provenance.NewSource(provenance.Outside, file)
		}
	}
	return provenance.Source{}
}

// setTaintSource records that untrusted content from source has entered the conversation.
func (g *Guard) setTaintSource(source provenance.Source) {
	g.mu.Lock()
	known := g.taintSource != nil && *g.taintSource == source
	g.taintSource = &source
	g.mu.Unlock()
	if !known {
		g.config.Emit(streamjson.Event{Type: streamjson.Marked, Kind: string(source.Kind), Text: source.Origin})
	}
}

// SetHistoryLoader discards the taint source and the known URLs, which are then restored from the stored events.
// loadEvents is called on first need, and may omit the events that have none of types.
func (g *Guard) SetHistoryLoader(loadEvents func(types ...streamjson.Type) ([]streamjson.Event, error)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.taintSource, g.knownURLs, g.context = nil, provenance.URLs{}, contextState{loadEvents: loadEvents}
	g.context.restoreURLState = sync.OnceFunc(func() { g.restoreURLState(loadEvents) })
	g.loadHistory = sync.OnceFunc(func() {
		var taintSource *provenance.Source
		events, err := loadEvents(streamjson.Marked, streamjson.Reset)
		if err != nil {
			taintSource = newUnreadableHistorySource()
		}
		for _, event := range events {
			switch event.Type {
			case streamjson.Marked:
				taintSource = new(provenance.NewSource(provenance.Kind(event.Kind), event.Text))
			case streamjson.Reset:
				taintSource = nil
			}
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.taintSource = cmp.Or(g.taintSource, taintSource)
	})
}

func newUnreadableHistorySource() *provenance.Source {
	return new(provenance.NewSource(provenance.Outside, "unknown, as the history cannot be read"))
}

// getTaintSource returns the source of the latest untrusted content in the conversation, or nil.
func (g *Guard) getTaintSource() *provenance.Source {
	g.mu.Lock()
	loadHistory := g.loadHistory
	g.mu.Unlock()
	loadHistory()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.taintSource
}

// updateTags applies moves, copies and deletions to the provenance tags. In a tainted conversation it also tags the
// written files.
func (g *Guard) updateTags(t *turn, changes []undo.Change) error {
	if len(changes) == 0 {
		return nil
	}
	work := provenance.Work{Source: g.getTaintSource(), Chat: t.chat}
	for _, change := range changes {
		switch {
		case change.From != "":
			work.Moved = append(work.Moved, [2]string{change.From, change.Path})
		case change.Before.IsFile() && !change.After.Exists:
			work.Deleted = append(work.Deleted, change.Path)
		case change.After.IsFile() && change.Rewrote():
			work.Written = append(work.Written, provenance.Written{
				Key: change.Path, New: !change.Before.Exists, Before: formatHash(change.Before.Hash),
				After: formatHash(change.After.Hash),
			})
		}
	}
	return g.config.Tags.Record(work)
}

// inferChanges reports each existing file in verdict.Writes as created.
func (g *Guard) inferChanges(verdict rules.Verdict) (changes []undo.Change) {
	for _, file := range verdict.Writes {
		key, inVault := g.config.Tags.Key(file)
		if stat, err := vault.Lstat(file); inVault && err == nil {
			changes = append(changes, undo.Change{Path: key, After: undo.State{Exists: true, Mode: stat.Mode}})
		}
	}
	return changes
}

func formatHash(hash undo.Hash) string {
	if hash == (undo.Hash{}) {
		return ""
	}
	return hex.EncodeToString(hash[:])
}
