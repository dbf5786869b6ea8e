//go:build !linux

package changefeed

import "errors"

// eventQueue watches nothing: macOS and Windows report a change some time after it has happened.
type eventQueue struct{ maxWatchCount int }

func (*eventQueue) addWatch(string) (watchID, error) { return 0, errors.ErrUnsupported }
func (*eventQueue) removeWatch(watchID)              {}
func (*eventQueue) readEvents(func(event)) bool      { return true }
