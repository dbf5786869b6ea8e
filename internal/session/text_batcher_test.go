package session_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/prompt"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestDeltasAreStoredBeforeDeliveryAndInOrder(t *testing.T) {
	env := newTestEnv(t)
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []streamjson.Type{streamjson.Text, streamjson.Thinking, streamjson.Notice}
	var sent []streamjson.Event
	for len(sent) < 5000 {
		kind := kinds[random.IntN(len(kinds))]
		for range 1 + random.IntN(1+900*random.IntN(2)) {
			if sent = append(sent, streamjson.Event{Type: kind, Text: fmt.Sprintf("%s %d;", kind, len(sent))}); kind == streamjson.Notice {
				break
			}
		}
	}
	joinDeltas := func(events []streamjson.Event) string {
		var text strings.Builder
		for _, event := range events {
			if strings.HasPrefix(event.Text, string(event.Type)) {
				text.WriteString(event.Text)
			}
		}
		return text.String()
	}
	var client *testClient
	stored := func() string {
		page, err := client.ReadPage("", 10_000)
		testenv.Must(t, err)
		return joinDeltas(page.Events)
	}
	var shown atomic.Int64
	client = env.openClient(func(c *testConfig) {
		show := c.Emit
		c.Emit = func(sequence uint64, event streamjson.Event) {
			if show(sequence, event); joinDeltas([]streamjson.Event{event}) == "" || shown.Add(1)%700 != 1 {
				return
			}
			time.Sleep(5 * time.Millisecond) // a slow client, so that batches form
			if !strings.Contains(stored(), event.Text) {
				t.Errorf("%q was shown before it was stored", event.Text)
			}
		}
	})
	env.enqueueReplies(func(_ context.Context, spec agent.Spec) error {
		for _, event := range sent {
			spec.Emit(event)
		}
		return nil
	})
	client.runLines("go")
	testenv.AssertEqual(t, "pieces shown", len(client.filterEvents(kinds...)), len(sent))
	testenv.AssertEqual(t, "shown", joinDeltas(client.filterEvents(kinds...)), joinDeltas(sent))
	testenv.AssertEqual(t, "stored", stored(), joinDeltas(sent))
}

func TestStalledClientBlocksTheAgent(t *testing.T) {
	env := newTestEnv(t)
	resume := make(chan struct{})
	client := env.openClient(func(c *testConfig) {
		c.Emit = func(sequence uint64, event streamjson.Event) {
			if event.Type == streamjson.Text {
				<-resume
			}
		}
	})
	var taken atomic.Int64
	env.enqueueReplies(func(_ context.Context, spec agent.Spec) error {
		for range 5000 {
			spec.Emit(streamjson.Event{Type: streamjson.Text, Text: "piece"})
			taken.Add(1)
		}
		return nil
	})
	handle := client.submitContent(prompt.Content{Text: "go"})
	testenv.WaitUntil(t, "the waiting pieces", func() bool { return taken.Load() >= 512 })
	time.Sleep(50 * time.Millisecond)
	ahead := taken.Load()
	close(resume)
	if ahead > 1024 {
		t.Errorf("the agent got %d pieces ahead", ahead)
	}
	testenv.AssertEqual(t, "stop", client.awaitOutcome(handle).Stop, streamjson.Completed)
}
