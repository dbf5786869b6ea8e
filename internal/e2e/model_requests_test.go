//go:build unix

package e2e

import (
	"slices"

	"gryphon/internal/fakemodel"
)

// enqueueToolCalls enqueues one model step for each call.
func (env *testEnv) enqueueToolCalls(calls ...fakemodel.Call) {
	for _, call := range calls {
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{call}})
	}
}

func (env *testEnv) getMainRequests() []fakemodel.Request {
	return slices.DeleteFunc(env.Model.GetRequests(), func(r fakemodel.Request) bool { return !r.Main })
}

func (env *testEnv) hasModelReceived(text string) bool {
	return slices.ContainsFunc(env.Model.GetRequests(), func(r fakemodel.Request) bool { return r.ContainsText(text) })
}

func (env *testEnv) assertModelReceived(texts ...string) {
	env.t.Helper()
	for _, text := range texts {
		if !env.hasModelReceived(text) {
			env.t.Errorf("no model request contains %q", text)
		}
	}
}

func (env *testEnv) assertModelNeverReceived(texts ...string) {
	env.t.Helper()
	for _, text := range texts {
		if env.hasModelReceived(text) {
			env.t.Errorf("a model request contains %q", text)
		}
	}
}

func (env *testEnv) getLastRequest() fakemodel.Request {
	env.t.Helper()
	requests := env.getMainRequests()
	if len(requests) == 0 {
		env.t.Fatal("the model received no request")
	}
	return requests[len(requests)-1]
}

func (env *testEnv) assertLastRequest(expectedParts []string, unexpectedParts ...string) {
	env.t.Helper()
	request := env.getLastRequest()
	for _, text := range slices.Concat(expectedParts, unexpectedParts) {
		if expected := slices.Contains(expectedParts, text); request.ContainsText(text) != expected {
			env.t.Errorf("last request contains %q: got %t, expected the opposite", text, !expected)
		}
	}
}
