package undo

import (
	"bytes"
	"path"
	"slices"
	"sync"
	"time"

	"gryphon/internal/base/changefeed"
	"gryphon/internal/base/collections"
)

// editorSaveDelay is Obsidian's delay between typing and saving. A shorter call is unlikely to overlap such a save.
var editorSaveDelay = 2 * time.Second

// attribution decides who made the differences that one scan found.
type attribution struct {
	turn            *Turn
	differences     []difference
	reportedChanges changefeed.Changes
	recordOpenTabs  func()
	getOtherTurns   func() otherTurns
}

func (t *Turn) newAttribution(differences []difference, reportedChanges changefeed.Changes) attribution {
	return attribution{t, differences, reportedChanges, sync.OnceFunc(t.recordOpenTabs), sync.OnceValue(func() otherTurns {
		return t.readOtherTurns(t.openScopes[0].opened)
	})}
}

// getAuthor returns the author of d, and the scope of the denied call that caused it, or nil.
func (a attribution) getAuthor(d difference) (author, *callScope) {
	isUndoCheckpoint := a.turn.header.Undoes != "" && len(a.turn.openScopes) == 0 // its first scan of its targets
	// removeTempFiles deletes it after the scan, because that changes the directory times that predatesCrash reads.
	isAbandonedTempFile := !a.turn.crashedAt.IsZero() && !d.before.Exists && isTempFile(d.key)
	if d.before.same(d.after) || isUndoCheckpoint || isAbandonedTempFile {
		return byNobody, nil
	}
	// Revert holds the store's lock, so its scope is the newest.
	if scopes := a.turn.openScopes; len(scopes) > 0 && scopes[len(scopes)-1].isRevert && a.covers(scopes[len(scopes)-1], d) {
		return byReview, nil
	}
	by := byOther
	for _, scope := range a.turn.openScopes {
		if scope.denial != nil || !a.covers(scope, d) {
			continue
		}
		switch compared := a.compareWithOtherTurns(scope, d); {
		case compared == byOther:
		case compared == byEither || a.isAuthorAmbiguous(scope, d):
			by = byEither
		default:
			return byAgent, nil
		}
	}
	for _, scope := range a.turn.openScopes {
		if scope.denial != nil && scope.names(d.key) && a.violatesDenial(scope, d) {
			return byAgent, scope
		}
	}
	if watchedOnlyIfNamed(d.key) {
		return byNobody, nil
	}
	if by != byOther {
		return by, nil
	}
	if cause := a.findUnreportedCause(d); cause != nil {
		collections.SetEntry(&cause.unreportedKeys, d.key, true)
		return byAgent, nil
	}
	return byOther, nil
}

func (a attribution) covers(scope *callScope, d difference) bool {
	if !a.turn.crashedAt.IsZero() && !a.predatesCrash(scope, d) {
		return false
	}
	if scope.isTargetOrAncestor(d.key) {
		return true
	}
	isLayoutEdit := isLayout(d.key) && d.before.IsFile() && d.after.IsFile()
	return scope.canChange(d.key) && !isLayoutEdit && !scope.isBlocked(d.key)
}

// isAuthorAmbiguous reports whether another program may have caused d. It is a heuristic, because the file system
// does not record the writer.
func (a attribution) isAuthorAmbiguous(scope *callScope, d difference) bool {
	switch {
	case scope.isTargetOrAncestor(d.key):
		return false
	case !d.before.Exists && !scope.names(d.key) && isFromSync(d.key):
		return !a.isMoveDestination(d)
	case time.Since(scope.opened) < editorSaveDelay || !d.after.IsFile():
		return false
	case d.before.IsFile():
		return isPluginData(d.key) || a.inUse(d.key)
	}
	return a.inUse(d.key) && !a.isMoveDestination(d)
}

// inUse reports whether the user has a note open, or has changed it during the turn.
func (a attribution) inUse(key string) bool {
	a.recordOpenTabs()
	_, open := a.turn.tabs.Load(key)
	return open || a.turn.othersFiles[key]
}

// isMoveDestination reports whether d creates a file with the content of one deleted in the same scan. Both halves
// of a move need the same author, or an undo would leave two files.
func (a attribution) isMoveDestination(d difference) bool {
	return slices.ContainsFunc(a.differences, func(other difference) bool {
		return !other.after.Exists && other.before.IsFile() && other.before.sameContent(d.after)
	})
}

// violatesDenial reports whether d, a change to a target of a denied call, is probably the effect of that call and
// not a manual edit after the denial.
func (a attribution) violatesDenial(scope *callScope, d difference) bool {
	switch {
	case a.getOtherTurns().isTarget(d.key):
		return false
	case !d.after.Exists:
		// A lock or a temporary file may go at any time from a directory such as .git.
		_, named := scope.targets[d.key]
		return named || !isVolatilePath(d.key) || !a.turn.tree.state(path.Dir(d.key)).Exists
	}
	if destroyed, named := scope.targets[d.key]; destroyed || !named && (d.before.Exists || scope.mustSave(d.key)) {
		return false // it is still there though it was to be deleted, or it only lies in a named directory
	}
	if !isVolatilePath(d.key) && !a.inUse(d.key) {
		return true
	}
	before, after := a.turn.readContent(d.before), a.turn.readContent(d.after)
	return slices.ContainsFunc(scope.denial.Texts, func(text string) bool {
		return bytes.Count(after, []byte(text)) > bytes.Count(before, []byte(text)) && text != ""
	})
}
