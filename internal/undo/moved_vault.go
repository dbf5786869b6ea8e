package undo

import (
	"cmp"
	"errors"
	"os"
	"time"
)

// leaveForRecovery ends a turn whose vault was moved during a call, so that the call's changes cannot be scanned. It
// leaves the journal and the holds as a crash would, and the first process at the new path completes the record.
func (t *Turn) leaveForRecovery() error {
	defer t.release()
	err := errors.Join(t.store.blobs.seal(), t.journal.flush())
	if t.journal.file != nil {
		err = errors.Join(err, t.journal.file.Close())
	}
	t.holds.mu.Lock()
	defer t.holds.mu.Unlock()
	for id, descriptor := range t.holds.descriptors {
		descriptor.Close()
		delete(t.holds.descriptors, id)
	}
	// Recovery attributes the changes after the journal's modification time to the user.
	ended := t.openScopes[0].opened
	for _, scope := range t.openScopes {
		if closed := cmp.Or(scope.closed, time.Now()); scope.denial == nil && closed.After(ended) {
			ended = closed
		}
	}
	ended = cmp.Or(t.crashedAt, ended)
	return errors.Join(err, os.Chtimes(t.journal.path, ended, ended))
}
