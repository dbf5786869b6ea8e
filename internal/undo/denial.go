package undo

import (
	"slices"
	"time"
)

// How long, and how often, the targets of a denied call are looked at.
const (
	denialWatch = 5 * time.Second
	denialPoll  = 100 * time.Millisecond
)

// Denial describes a call that was not to run.
type Denial struct {
	Scope
	Texts []string // what it would have written, which tells it from the user's typing

	// OnViolation is called once, from any goroutine, if the targets change all the
	// same. It gets their keys, which count as the agent's work, and must not use the Store.
	OnViolation func(changed []string)

	changed  []string
	reported bool
}

// WatchDeniedTargets watches the targets of a denied call for a while. The function that it
// returns looks at them at once; call it before the next call and before Finish.
func (t *Turn) WatchDeniedTargets(denial Denial) (check func(), err error) {
	denial.Anywhere = false
	resolved := t.store.newCallScope(denial.Scope)
	if !resolved.targets["."] {
		delete(resolved.targets, ".") // somewhere in a vault, something is always changing
	}
	if len(resolved.targets) == 0 {
		return func() {}, nil
	}
	resolved.denial = &denial
	t.store.mu.Lock()
	_, _, err = t.begin(resolved, false)
	t.store.mu.Unlock()

	go func() {
		for started := time.Now(); t.checkDenial(resolved); {
			// A large directory must not keep the turn busy with looking at it.
			select {
			case <-time.After(max(denialPoll, time.Since(started)/2)):
			case <-t.ctx.Done():
				return
			}
		}
	}()
	return func() { t.checkDenial(resolved) }, err
}

// checkDenial reports whether the watch goes on.
func (t *Turn) checkDenial(scope *callScope) bool {
	t.store.mu.Lock()
	watching := slices.Contains(t.openScopes, scope)
	// A look that fails finds nothing, and Finish reports what is wrong with the store.
	if watching && time.Since(scope.opened) > denialWatch {
		watching, _ = false, t.end(scope)
	} else if watching {
		_, _ = t.detectChanges(scope, false)
		_ = t.journal.flush()
	}
	changed := slices.Clone(scope.denial.changed)
	report := len(changed) > 0 && !scope.denial.reported
	scope.denial.reported = len(changed) > 0
	if report {
		scope.denial.OnViolation(changed)
	}
	t.store.mu.Unlock()
	return watching
}
