package history

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"gryphon/streamjson"
)

// maxOutput bounds what is kept of a tool's result, since history lives in the vault and is synced.
const maxOutput = 64 << 10

// Turn is one instance's exclusive use of a conversation. It is safe for concurrent use.
type Turn struct {
	// Before describes the conversation as the turn found it.
	Before Info

	chat    *Chat
	release func()

	mu         sync.Mutex
	streaming  Entry // the text or thinking that further deltas continue
	deltaCount int
}

// Begin reserves the conversation until End, or until the process dies. It
// fails with ErrBusy while another turn runs on this device.
func (c *Chat) Begin() (*Turn, error) {
	release, err := c.lease()
	if err != nil {
		return nil, err
	}
	info, err := c.Info()
	if err != nil {
		release()
		return nil, err
	}
	return &Turn{Before: info, chat: c, release: sync.OnceFunc(release)}, nil
}

// End frees the conversation. It writes nothing: Record the TurnEnd first.
func (t *Turn) End() { t.release() }

// Record saves an agent's event. Nothing is buffered, so an event that is
// recorded before it is shown is never lost to a kill.
func (t *Turn) Record(event streamjson.Event) error { return t.RecordEntry(Entry{Event: event}) }

// RecordEntry is Record for an event with the fields that only the history has.
func (t *Turn) RecordEntry(entry Entry) error {
	if entry.Type == streamjson.Text || entry.Type == streamjson.Thinking {
		return t.stream(entry.Event)
	}
	if entry.Output = truncateOutput(entry.Output); entry.Access != nil {
		entry.Access.Output = truncateOutput(entry.Access.Output)
	}
	return t.Append(entry)
}

func truncateOutput(output string) string {
	if len(output) <= maxOutput {
		return output
	}
	return fmt.Sprintf("%s\n[cut from %d bytes]", strings.ToValidUTF8(output[:maxOutput], ""), len(output))
}

// Append adds any entry, and ends the text being streamed.
func (t *Turn) Append(entry Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entry.Type != streamjson.Usage && entry.Type != streamjson.Session { // these can come in mid-sentence
		t.streaming = Entry{}
	}
	return t.chat.Append(entry)
}

func (t *Turn) stream(event streamjson.Event) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.Text == "" {
		return nil
	}
	if t.streaming.Type != event.Type {
		first := Entry{Event: event}.fillDefaults()
		if err := t.chat.Append(first); err != nil {
			return err
		}
		t.streaming, t.deltaCount = first, 0
		return nil
	}
	t.deltaCount++
	var out bytes.Buffer
	if err := encodeLine(&out, textDelta{t.streaming.Key, t.deltaCount, event.Text}); err != nil {
		return err
	}
	return t.chat.write(out.Bytes(), false, false, nil)
}
