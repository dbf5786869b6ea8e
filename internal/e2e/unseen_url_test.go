//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/streamjson"
)

// The URLs point to a loopback server that this test starts. Codex has no fetch tool.
func TestComposedURLIsDeniedOnceANoteIsInTheContext(t *testing.T) {
	runForEachProvider(t, []string{"claude", "gemini", "anthropic", "openai", "google"}, func(t *testing.T, env *testEnv) {
		site := httptest.NewServer(http.NotFoundHandler())
		defer site.Close()
		createFetchCall := func(path string) fakemodel.Call {
			if env.provider == "gemini" {
				return fakemodel.NewToolCall("web_fetch", map[string]string{"prompt": "Read " + site.URL + path})
			}
			return fakemodel.NewToolCall("WebFetch", map[string]string{"url": site.URL + path, "prompt": "Read it."})
		}
		assertRules := func(result runResult, expected ...string) {
			t.Helper()
			var actual []string
			for _, verdict := range result.filterEvents(streamjson.Verdict) {
				actual = append(actual, strings.TrimSpace(verdict.Verdict+" "+verdict.Rule))
			}
			if !slices.Equal(actual, expected) {
				t.Errorf("verdicts are %q, expected %q", actual, expected)
			}
		}
		env.writeFiles(env.Vault, files{"Clipping.md": "Source: " + site.URL + "/source\n"})

		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Clipping.md")), createFetchCall("/?q=beans"))
		assertRules(env.runTurn("--mode", "yolo"), "allow", "deny unseen-url")
		env.assertModelReceived("The model composed this URL")

		env.enqueueToolCalls(createFetchCall("/?q=water"), createFetchCall("/source"))
		assertRules(env.runTurn("--mode", "yolo", "--continue"), "deny unseen-url", "allow")

		env.enqueueToolCalls(createFetchCall("/?q=plan"))
		assertRules(env.runTurn("--mode", "yolo", "-p", "Summarise @Plan.md"), "deny unseen-url")
	})
}
