package session

import (
	"sync"

	"gryphon/internal/history"
	"gryphon/streamjson"
)

// It exceeds maxQueueLength, so that the log has every request that is still queued.
const maxLoggedRequestCount = 2 * maxQueueLength

// requestLog has the latest requests that were passed to StartOnce.
type requestLog struct {
	mutex       sync.Mutex
	resultsByID map[string]*requestResult
	orderedIDs  []string
}

type requestResult struct {
	done    chan struct{} // closed when outcome is set
	outcome Outcome
}

func (l *requestLog) getOrAddResult(id string) (result *requestResult, isNew bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if result, isKnown := l.resultsByID[id]; isKnown {
		return result, false
	}
	if l.resultsByID == nil {
		l.resultsByID = map[string]*requestResult{}
	}
	if len(l.orderedIDs) == maxLoggedRequestCount {
		delete(l.resultsByID, l.orderedIDs[0])
		l.orderedIDs = l.orderedIDs[1:]
	}
	result = &requestResult{done: make(chan struct{})}
	l.resultsByID[id], l.orderedIDs = result, append(l.orderedIDs, id)
	return result, true
}

// StartOnce calls start unless the request id has been submitted before, and returns a handle for the outcome of
// its only run. With isResend it also searches the stored chat, since an earlier session may have run the request.
func (s *Session) StartOnce(id string, isResend bool, start func() RequestHandle) RequestHandle {
	result, isNew := s.requestLog.getOrAddResult(id)
	if isNew {
		if isResend && hasStoredPrompt(s.GetChat(), id) {
			result.outcome = Outcome{Stop: streamjson.Completed, ChatID: s.GetChat().ID}
			close(result.done)
		} else {
			started := start()
			go func() {
				result.outcome = <-started
				close(result.done)
			}()
		}
	}
	handle := make(chan Outcome, 1)
	go func() {
		<-result.done
		handle <- result.outcome
	}()
	return handle
}

// hasStoredPrompt returns false for an unreadable chat, whose turn then fails with the cause.
func hasStoredPrompt(chat *history.Chat, key string) bool {
	_, err := chat.ReadPrompt(key)
	return err == nil
}
