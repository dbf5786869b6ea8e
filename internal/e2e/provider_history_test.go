//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// transcriptHeader starts the transcript that a CLI receives when it cannot resume its own session.
const transcriptHeader = "Our conversation so far, one message a line"

func TestContinueResumesCLISessionOrSendsTranscript(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Plan.md")))
		env.Model.EnqueueSteps(fakemodel.Step{Text: "In May."})
		first := env.runTurn("-p", "When do I sow?").assertCompleted()
		second := env.runTurn("--continue", "-p", "And then?").assertCompleted()
		if first.getLastEvent().ChatID == "" || second.getLastEvent().ChatID != first.getLastEvent().ChatID {
			t.Errorf(
				"chat ids = %q and %q, expected the same non-empty id",
				first.getLastEvent().ChatID,
				second.getLastEvent().ChatID,
			)
		}
		if usage := second.getLastUsage(); usage.Output != fakemodel.OutputTokens ||
			usage.Context != fakemodel.DefaultPromptTokens+fakemodel.OutputTokens {
			t.Errorf("usage of the second turn = %+v, expected that of one request", usage)
		}
		if slices.Contains(apis, env.provider) {
			env.assertLastRequest([]string{"When do I sow?", "Plan.md", "In May.", "And then?"}, "Sow beans")
			return
		}
		env.assertLastRequest([]string{"When do I sow?", "Sow beans in May.", "And then?"}, transcriptHeader)

		// Delete the CLI's sessions, to simulate another device.
		stores, _ := filepath.Glob(filepath.Join(env.Home, "gryphon", "state", "*", "*", "clis"))
		stores = append(stores, filepath.Join(env.Home, ".claude", "projects"), filepath.Join(env.Home, ".codex", "sessions"))
		for _, directory := range stores {
			testenv.Must(t, os.RemoveAll(directory))
		}
		env.runTurn("--resume", first.getLastEvent().ChatID, "-p", "Once more?").assertCompleted()
		env.assertLastRequest([]string{transcriptHeader, "When do I sow?", "In May.", "And then?", "Once more?"})
	})
}

// route contains each of the 30 ordered pairs of providers once.
func TestHistorySurvivesSwitchBetweenAnyTwoProviders(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, providers[0], "vault")
	route := []int{0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 1, 2, 1, 3, 1, 4, 1, 5, 2, 3, 2, 4, 2, 5, 3, 4, 3, 5, 4, 5, 0}
	s := env.startPlainChat()
	var transcript []string
	for i, providerIndex := range route {
		question, answer := "Question "+strings.Repeat("q", i+1)+".", "Answer "+strings.Repeat("a", i+1)+"."
		env.Model.EnqueueSteps(fakemodel.Step{Text: answer})
		s.sendLine("/provider " + providers[providerIndex])
		s.waitForPrompt()
		s.sendLine(question)
		testenv.AssertContains(t, s.waitForPrompt(), answer)
		env.assertLastRequest(append(transcript, question))
		wire := map[string]string{
			"claude":    "/messages",
			"anthropic": "/messages",
			"codex":     "/responses",
			"openai":    "/responses",
			"gemini":    "GenerateContent",
			"google":    "GenerateContent",
		}
		testenv.AssertContains(t, env.getLastRequest().Path, wire[providers[providerIndex]])
		transcript = append(transcript, question, answer)
	}
}

func TestKilledBrokerKeepsPartialReplyAndReleasesChatLock(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "Parsnips first. " + generateCountingText(2000), Delay: 50 * time.Millisecond},
		)
		s := env.startPlainChat()
		s.sendLine("Tell me at length.")
		s.waitForText("step 2.")

		busy := env.runCommand(env.prepareRunCommand("--continue", "-p", "Me too."))
		if testenv.AssertContains(t, busy.stderr, "middle of a turn"); busy.exitCode != 1 {
			t.Errorf("exit code of a concurrent turn = %d, expected 1", busy.exitCode)
		}

		testenv.Must(t, s.cmd.Process.Kill())
		s.waitForExit()
		env.runCommand(env.prepareRunCommand("--continue", "-p", "Go on."))
		env.assertLastRequest([]string{"Tell me at length.", "Parsnips first.", "Go on."}, "Me too.")
	})
}

func TestInterruptedReplyIsInNextRequest(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "Parsnips first. " + generateCountingText(2000), Delay: 50 * time.Millisecond},
		)
		s := env.startPlainChat()
		s.sendLine("Tell me at length.")
		s.waitForText("step 2.")
		s.sendKeys(ctrlC)
		s.waitForPrompt()
		s.submitLine("Go on.")
		env.assertLastRequest([]string{"Tell me at length.", "Parsnips first.", "Go on."})
	})
}

func TestGeminiKeepsTurnAfterLoopDetection(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(fakemodel.Step{Text: strings.Repeat("slowly ", 200)})
		s := env.startPlainChat()
		testenv.AssertContains(t, s.submitLine("Tell me at length."), "Loop detected")
		s.submitLine("Go on.")
		env.assertLastRequest([]string{"Tell me at length.", "Go on."})
	})
}

// generateCountingText returns a long text that triggers no CLI's loop detection.
func generateCountingText(steps int) string {
	var text strings.Builder
	for step := range steps {
		fmt.Fprintf(&text, "step %d. ", step)
	}
	return text.String()
}

func TestOpenChatLoadsTurnFromAnotherProcess(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Answer one."}, fakemodel.Step{Text: "Answer two."})
		s := env.startPlainChat()
		s.sendLine("From the first.")
		s.waitForPrompt()
		env.runTurn("--continue", "-p", "From the second.").assertCompleted()
		s.sendLine("The first again.")
		testenv.AssertContains(t, s.waitForText("done"), "You: From the second.", "Answer two.")
		env.assertLastRequest([]string{"From the first.", "Answer one.", "From the second.", "Answer two.", "The first again."})
	})
}

func TestUsageReportsLastRequestContextWindowAndCost(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		model := map[string]string{"claude": "claude-sonnet-5", "anthropic": "claude-sonnet-5", "codex": "gpt-5.5", "openai": "gpt-5.5",
			"gemini": "gemini-3.8-flash", "google": "gemini-3.8-flash"}[env.provider]
		env.Model.EnqueueSteps(
			fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewReadCall(env.getVaultPath("Plan.md"))}, PromptTokens: 150_000},
			fakemodel.Step{Text: "Read.", PromptTokens: 160_000},
		)
		got := env.runTurn("--model", model).assertCompleted()
		usage := got.getLastUsage()
		// Codex reports a smaller context window than the model's.
		if usage.Context != 160_000+fakemodel.OutputTokens ||
			usage.Window != cmp.Or(map[string]int64{"openai": 922_000}[env.provider], 1_000_000) &&
				(env.provider != "codex" || usage.Window == 0) {
			t.Errorf("usage = %+v, expected the last request's context size and the model's window", usage)
		}
		prices := map[string][3]float64{"claude-sonnet-5": {2, 0.2, 10}, "gpt-5.5": {5, 0.5, 30},
			"gemini-3.8-flash": {1.5, 0.15, 7.5}}[model]
		expected := (float64(usage.Input)*prices[0] + float64(usage.CacheRead)*prices[1] +
			float64(usage.Output)*prices[2] + float64(usage.CacheWrite)*2.5) / 1e6
		if usage.CostUSD == nil || math.Abs(*usage.CostUSD-expected) > 1e-6 {
			t.Errorf("expected cost %f in: %s", expected, got.stdout)
		}
		if notices := got.joinText(streamjson.Notice); strings.Contains(notices, "full") {
			t.Errorf("unexpected context warning: %s", notices)
		}
	})
}

// summaryText is the scripted model's reply to a request without tools.
const summaryText = "side answer"

// enqueueSummary enqueues summaryText for the providers whose summary request consumes a step.
func (env *testEnv) enqueueSummary() {
	if !slices.Contains([]string{"claude", "anthropic", "openai"}, env.provider) {
		env.Model.EnqueueSteps(fakemodel.Step{Text: summaryText})
	}
}

func TestAPICompactsNearContextLimit(t *testing.T) {
	runForEachProvider(t, apis, func(t *testing.T, env *testEnv) {
		model := map[string]string{"anthropic": "claude-sonnet-5", "openai": "gpt-4.1", "google": "gemini-3.5-flash"}[env.provider]
		env.Model.EnqueueSteps(fakemodel.Step{Text: "A long answer.", PromptTokens: 960_000})
		testenv.AssertContains(
			t,
			env.runTurn("--model", model, "-p", "A long question.").assertCompleted().joinText(streamjson.Notice),
			"96% full",
		)
		env.enqueueSummary()
		got := env.runTurn("--model", model, "--continue", "-p", "Next question.").assertCompleted()
		env.assertLastRequest([]string{summaryText, "Next question."}, "A long answer.")
		testenv.AssertContains(
			t,
			env.runCommand(env.prepareBrokerCommand("history", "show", got.getLastEvent().ChatID)).stdout,
			"A long question.",
			"A long answer.",
			"Next question.",
		)
	})
}

func TestAPICompactsAndRetriesOnContextOverflow(t *testing.T) {
	runForEachProvider(t, apis, func(t *testing.T, env *testEnv) {
		body := map[string]string{
			"anthropic": `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 1000001 tokens > 1000000 maximum"}}`,
			"openai":    `{"error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"Your input exceeds the context window of this model."}}`,
			"google":    `{"error":{"code":400,"status":"INVALID_ARGUMENT","message":"The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."}}`,
		}[env.provider]
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "A long answer."},
			fakemodel.Step{Status: http.StatusBadRequest, ErrorBody: body},
		)
		env.enqueueSummary()
		env.runTurn("-p", "A long question.").assertCompleted()
		testenv.AssertContains(
			t,
			env.runTurn("--continue", "-p", "One too many.").assertCompleted().joinText(streamjson.Notice),
			"no longer fits",
		)
		env.assertLastRequest([]string{summaryText, "One too many."}, "A long answer.")
	})
}

func TestFallbackProviderIsUsedAndAudited(t *testing.T) {
	runForEachProvider(t, []string{"claude", "anthropic"}, func(t *testing.T, env *testEnv) {
		env.setConfig("fallback_provider", "openai")
		testenv.Must(t, os.Remove(filepath.Join(env.Path, "claude")))
		env.Env = append(env.Env, "PATH="+env.Path, "ANTHROPIC_API_KEY="+fakemodel.BadKey)
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Plan.md")))
		got := env.runTurn().assertCompleted()
		testenv.AssertContains(
			t,
			got.joinText(streamjson.Notice),
			"openai answers this message, because "+env.provider+" is unavailable",
		)

		var records []struct{ Chat, Provider string }
		testenv.Must(t, json.Unmarshal([]byte(env.runCommand(env.prepareBrokerCommand("audit", "--json")).stdout), &records))
		if len(records) != 1 || records[0].Chat != got.getLastEvent().ChatID || records[0].Provider != "openai" {
			t.Errorf("audit records = %+v, expected one of this chat with provider openai", records)
		}
	})
}
