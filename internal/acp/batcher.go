package acp

import (
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

const (
	batchInterval = 16 * time.Millisecond
	maxBatchBytes = 32 << 10
)

// updateBatcher sends a chat's updates in order. It joins the text deltas that arrive
// within batchInterval, because a client's cost is per message.
type updateBatcher struct {
	// deliver gets the sequence number of the last event in update, or zero if it results from no event.
	deliver func(sequence uint64, update sdk.SessionUpdate)

	mutex        sync.Mutex
	text         strings.Builder
	textSequence uint64
	isThought    bool
	isTimerSet   bool
}

// sendUpdates first sends the pending text.
func (b *updateBatcher) sendUpdates(sequence uint64, updates ...sdk.SessionUpdate) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.flushLocked()
	for _, update := range updates {
		b.deliver(sequence, update)
	}
}

func (b *updateBatcher) flushText() { b.sendUpdates(0) }

func (b *updateBatcher) addDelta(sequence uint64, delta string, isThought bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if isThought != b.isThought || b.text.Len() > maxBatchBytes {
		b.flushLocked()
	}
	b.isThought, b.textSequence = isThought, sequence
	b.text.WriteString(delta)
	if !b.isTimerSet {
		b.startIntervalLocked()
	}
}

// startIntervalLocked sends the pending text, if there is any, and repeats after batchInterval.
func (b *updateBatcher) startIntervalLocked() {
	b.isTimerSet = b.text.Len() > 0
	if !b.isTimerSet {
		return
	}
	b.flushLocked()
	time.AfterFunc(batchInterval, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.startIntervalLocked()
	})
}

func (b *updateBatcher) flushLocked() {
	if b.text.Len() > 0 {
		b.deliver(b.textSequence, newTextUpdate(b.text.String(), b.isThought))
		b.text.Reset()
	}
}

func newTextUpdate(text string, isThought bool) sdk.SessionUpdate {
	if isThought {
		return sdk.UpdateAgentThoughtText(text)
	}
	return sdk.UpdateAgentMessageText(text)
}
