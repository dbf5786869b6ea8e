package session

import "gryphon/streamjson"

// SetUndoProgress shows progress in the session's state, or removes it if progress is nil. Any goroutine may call it.
func (w *Worker) SetUndoProgress(progress *streamjson.UndoProgress) {
	w.state.update(func(s *snapshot) { s.undoProgress = progress })
}
