package fakemodel

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// exchange is a request and its response. A client may disconnect at any time, so write errors are ignored.
type exchange struct {
	deltaLength int // see Step.Piece
	w           http.ResponseWriter
	r           *http.Request
	body        gjson.Result
	closing     <-chan struct{}
}

func (x *exchange) sendJSON(status int, body []byte) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body)
}

// sendEvent writes and flushes one server-sent event, named after data's "type" field if it has one.
func (x *exchange) sendEvent(data object) {
	x.bufferEvent(data)
	_ = http.NewResponseController(x.w).Flush()
}

// bufferEvent writes a server-sent event without flushing it.
func (x *exchange) bufferEvent(data object) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := data["type"]; ok {
		_, _ = fmt.Fprintf(x.w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(x.w, "data: %s\n\n", encodeJSON(data))
}

// sendDeltas streams text as a series of events, pausing for delay after each.
func (x *exchange) sendDeltas(text string, delay time.Duration, event func(piece string) object) {
	// The default delta length grows with the text, which limits the stream to about 4,096 events.
	runes := []rune(text)
	for piece := range slices.Chunk(runes, cmp.Or(x.deltaLength, max(16, len(runes)/4096))) {
		if delay == 0 {
			x.bufferEvent(event(string(piece)))
			continue
		}
		x.sendEvent(event(string(piece)))
		select {
		case <-x.r.Context().Done():
			return
		case <-x.closing:
			return
		case <-time.After(delay):
		}
	}
}

func encodeJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("fakemodel: cannot encode a value of a step as JSON: %v", err))
	}
	return data
}

func newID(prefix string) string {
	return prefix + "_" + rand.Text()
}

// signText simulates a vendor's signature. It depends only on text, so a conversation can be resumed against another
// Server.
func signText(text string) string {
	sum := sha256.Sum256([]byte("scripted:" + text))
	return base64.StdEncoding.EncodeToString(sum[:24])
}

// formatArguments returns input as JSON. For the last call of a Truncated step it returns the first half.
func formatArguments(step Step, index int, input any) string {
	text := []rune(string(encodeJSON(input)))
	if step.Ending == Truncated && index == len(step.Calls)-1 {
		text = text[:len(text)/2]
	}
	return string(text)
}
