//go:build unix

package e2e

import (
	"slices"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

type runResult struct {
	t              *testing.T
	stdout, stderr string
	exitCode       int
	events         []streamjson.Event
}

func (r runResult) filterEvents(kind streamjson.Type) []streamjson.Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(event streamjson.Event) bool { return event.Type != kind })
}

func (r runResult) joinText(kind streamjson.Type) (text string) {
	for _, event := range r.filterEvents(kind) {
		text += event.Text + event.Output
	}
	return text
}

func (r runResult) getLastEvent() streamjson.Event { return r.events[len(r.events)-1] }

func (r runResult) assertCompleted() runResult {
	r.t.Helper()
	if r.exitCode != 0 || r.getLastEvent().Stop != streamjson.Completed {
		r.t.Fatalf("the turn did not complete: exit code %d, %+v", r.exitCode, r.getLastEvent().Error)
	}
	return r
}

func (r runResult) assertFailure(code streamjson.Code, messageParts ...string) {
	r.t.Helper()
	if failure := r.getLastEvent().Error; r.exitCode != 1 || failure == nil || failure.Code != code {
		r.t.Errorf("exit code = %d, error = %+v; expected 1 and %s", r.exitCode, failure, code)
	}
	testenv.AssertContains(r.t, r.stderr, messageParts...)
}

// assertVerdicts compares the decisions in order, each written as "allow" or "deny by WHO".
func (r runResult) assertVerdicts(expected ...string) {
	r.t.Helper()
	var got []string
	for _, event := range r.filterEvents(streamjson.Verdict) {
		if event.Verdict == "deny" {
			event.Verdict += " by " + event.By
		}
		got = append(got, event.Verdict)
	}
	if !slices.Equal(got, expected) {
		r.t.Errorf("verdicts = %q, expected %q", got, expected)
	}
}

func (r runResult) getLastUsage() streamjson.Tokens {
	r.t.Helper()
	usages := r.filterEvents(streamjson.Usage)
	if len(usages) == 0 {
		r.t.Fatal("the stream has no usage event")
	}
	return *usages[len(usages)-1].Usage
}

func (r runResult) assertChanges(expected ...string) (files []streamjson.FileChange) {
	r.t.Helper()
	var got []string
	for _, event := range r.filterEvents(streamjson.Changes) {
		for _, file := range event.Files {
			got, files = append(got, file.Change+" "+file.Path), append(files, file)
		}
	}
	if !slices.Equal(got, expected) {
		r.t.Fatalf("changes = %q, expected %q", got, expected)
	}
	return files
}
