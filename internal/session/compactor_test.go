package session_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// openAPIClient opens a chat with a model whose window is a million tokens.
func openAPIClient(env *testEnv) *testClient {
	client := env.openClient()
	client.runLines("/provider openai gpt-4.1")
	return client
}

func TestUnknownWindowAndPriceAreNotEstimated(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	env.enqueueReplies(replyWithContextSize(250_000), replyWithContextSize(990_000))
	client.runLines("one")
	testenv.AssertContains(t, client.runCommand("/context").Text, "250,000 of 1,000,000 tokens (25%)")
	testenv.AssertContains(t, client.runCommand("/cost").Text, "$0.5000")
	client.runLines("/model home-made", "two", "three")
	testenv.AssertContains(t, client.runCommand("/usage").Text, "Prompts: 3", "990,000 tokens; the size", "$0.5000", "price is unknown")
	testenv.AssertNotContains(t, client.runCommand("/status").Text, "%")
	testenv.AssertEqual(t, "notices and summaries", client.joinText(streamjson.Notice, streamjson.Summary), "")
}

func TestEachRequestIsPricedByItsOwnSize(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	client.runLines("/model gpt-5.5")
	env.enqueueReplies(chainReplies(replyWithContextSize(200_000), replyWithContextSize(400_000))) // two of 200,000, each below the dearer tier
	client.runLines("one")
	if cost := *client.GetState().Usage.CostUSD; math.Abs(cost-2) > 1e-9 {
		t.Errorf("the cost is %f", cost)
	}
}

func TestContextWarningRepeatsOnlyAfterUsageDrops(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	var warnings []int
	for _, tokens := range []int64{790_000, 800_000, 850_000, 760_000, 810_000, 700_000, 820_000} {
		env.enqueueReplies(replyWithContextSize(tokens))
		client.runLines("more")
		warnings = append(warnings, len(client.filterEvents(streamjson.Notice)))
	}
	testenv.AssertEqual(t, "warnings", fmt.Sprint(warnings), "[0 1 1 1 1 1 2]")
}

func TestOnlyAnAPIIsCompactedUnasked(t *testing.T) {
	for _, c := range []struct {
		provider, setting string
		compacts          bool
	}{{"openai", "true", true}, {"openai", "false", false}, {"claude", "true", false}} {
		env := newTestEnv(t)
		env.setSetting("auto_compact", c.setting)
		client := env.openClient()
		env.enqueueReplies(replyWithContextSize(950_000), replyWithText("The gist."))
		client.runLines("/provider "+c.provider+" gpt-4.1", "old", "new")
		testenv.AssertEqual(t, fmt.Sprint(c), strings.Contains(env.getLastRequest().joinPriorMessages(), "The gist."), c.compacts)
		testenv.AssertEqual(t, "the prompt", env.getLastRequest().Text, "new")
		if c.compacts {
			testenv.AssertNotContains(t, env.getLastRequest().joinPriorMessages(), "old", "new")
			env.openClient(withLatestChat).runLines("later")
			testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "The gist.\nnew\nDone.")
		}
	}
}

func TestOverflowInMidTurnSummarisesEveryMessageInParts(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	for i := range 8 {
		client.runLines(fmt.Sprint("fact-", i, strings.Repeat(" ", 1000), "."))
	}
	// This model takes 3,000 bytes, and its summary lists what it was shown.
	summarise := func(ctx context.Context, spec agent.Spec) error {
		priorText := modelRequest{Spec: spec}.joinPriorMessages()
		if len(priorText) > 3000 {
			return replyWithError(streamjson.ContextOverflow)(ctx, spec)
		}
		return replyWithText(strings.Join(strings.Fields(priorText), " "))(ctx, spec)
	}
	env.enqueueReplies(chainReplies(callRead("A.md"), replyWithError(streamjson.ContextOverflow)))
	for range 20 {
		env.enqueueReplies(summarise)
	}
	client.runLines("the last straw")
	testenv.AssertContains(t, env.getLastRequest().Text, "the last straw", "do nothing twice")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "fact-0", "fact-3", "fact-7", "Read A.md")
}

func TestOversizePromptIsDroppedFromLaterContext(t *testing.T) {
	env := newTestEnv(t)
	client := env.openClient()
	env.enqueueReplies(replyWithText("Kept."), replyWithError(streamjson.ContextOverflow))
	client.runLines("/provider openai", "small")
	testenv.AssertEqual(t, "code", client.tryLine(strings.Repeat("huge ", 200_000)).Error.Code, streamjson.ContextOverflow)
	client.runLines("/provider claude", "next")
	testenv.AssertEqual(t, "seed", env.getLastRequest().joinPriorMessages(), "small\nKept.\n")
}

func TestSummaryCountsOnlyOnceAccepted(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	testenv.AssertContains(t, client.runCommand("/compact").Text, "nothing to summarise")
	env.enqueueReplies(replyWithContextSize(1000), chainReplies(callRead("A.md"), replyWithContextSize(500)))
	client.runLines("original")
	testenv.AssertEqual(t, "choices", len(client.runCommand("/compact the dates").Choices), 3)
	testenv.AssertContains(t, env.getLastRequest().Text, "the dates")
	testenv.AssertEqual(t, "context", client.GetState().Usage.Context, 1000)
	testenv.AssertEqual(t, "tokens paid for", client.GetState().Usage.Input, 1500)
	client.runLines("/compact edit")
	testenv.AssertEqual(t, "draft", client.joinText(streamjson.Draft), "/compact accept Filled.\n")

	client.runLines("a prompt in between")
	testenv.AssertContains(t, client.runCommand("/compact accept").Text, "no summary is waiting")
	client.runLines("/compact")
	env.openClient(withLatestChat).runLines("from elsewhere")
	testenv.AssertContains(t, client.tryLine("/compact accept").Error.Message, "has gone on")
	client.runLines("/compact", "/compact accept Line one.\nLine two.", "next")
	testenv.AssertContains(t, env.getLastRequest().joinPriorMessages(), "Line one.\nLine two.")
	testenv.AssertNotContains(t, env.getLastRequest().joinPriorMessages(), "original")
}

func TestEditedSummaryThatCameTooLateIsGivenBack(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	client.runLines("original")
	testenv.AssertContains(t, client.runCommand("/compact accept My own words.").Text, "no summary is waiting")
	testenv.AssertContains(t, client.joinText(streamjson.Draft), "My own words.")
}

func TestReplyTimeoutCoversTheSummary(t *testing.T) {
	env := newTestEnv(t)
	client := openAPIClient(env)
	client.runLines("original")
	env.setSetting("reply_timeout", "1s")
	slow := func(ctx context.Context, spec agent.Spec) error {
		_ = replyWithText("Begun in time.")(ctx, spec)
		time.Sleep(1200 * time.Millisecond)
		return ctx.Err()
	}
	env.enqueueReplies(blockUntilCancelled(), slow)
	testenv.AssertContains(t, client.tryLine("/compact").Error.Message, "reply_timeout")
	testenv.AssertContains(t, client.runCommand("/compact").Text, "Begun in time.")
}
