package app

import (
	"sync"
	"sync/atomic"
	"time"

	"gryphon/streamjson"
)

const (
	undoProgressDelay    = 500 * time.Millisecond // a quicker undo reports no progress
	undoProgressInterval = 200 * time.Millisecond
)

// startProgressReports passes the progress of an undo of totalCount steps to report at intervals. After the last
// report, stopReports passes nil. report may be nil, and countStep is safe for concurrent use.
func startProgressReports(totalCount int, report func(*streamjson.UndoProgress)) (countStep, stopReports func()) {
	if report == nil {
		return func() {}, func() {}
	}
	var doneCount atomic.Int64
	var reporter sync.WaitGroup
	stopped := make(chan struct{})
	reporter.Go(func() {
		for delay := undoProgressDelay; ; delay = undoProgressInterval {
			select {
			case <-time.After(delay):
				report(&streamjson.UndoProgress{DoneCount: int(doneCount.Load()), TotalCount: totalCount})
			case <-stopped:
				if delay != undoProgressDelay {
					report(nil)
				}
				return
			}
		}
	})
	return func() { doneCount.Add(1) }, func() {
		close(stopped)
		reporter.Wait()
	}
}
