package session_test

import (
	"context"
	"fmt"
	"testing"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestChatKeepsItsProviderWhenTheDefaultChanges(t *testing.T) {
	env := newTestEnv(t)
	env.setSetting("provider", "claude")
	client := env.openClient()
	client.runLines("First")
	env.setSetting("provider", "openai")
	client.runLines("Second")
	testenv.AssertEqual(t, "provider of the open chat", env.getLastRequest().Provider, "claude")
	reopened := env.openClient(withLatestChat)
	reopened.runLines("Third")
	testenv.AssertEqual(t, "provider of the reopened chat", env.getLastRequest().Provider, "claude")
	reopened.runLines("/clear", "Fourth")
	testenv.AssertEqual(t, "provider of a new chat", env.getLastRequest().Provider, "openai")
	reopened.runLines("/provider openai", "/resume "+client.GetState().ChatID, "Fifth")
	testenv.AssertEqual(t, "provider after /resume", env.getLastRequest().Provider, "claude")

	env.openClient(withLatestChat, func(c *testConfig) { c.Model = "small" }).runLines("Sixth")
	testenv.AssertEqual(t, "target with a model flag", env.getLastRequest().Provider+" "+env.getLastRequest().Model, "claude small")
	env.openClient(withLatestChat, func(c *testConfig) { c.Provider = "openai" }).runLines("Seventh")
	testenv.AssertEqual(t, "provider with a flag", env.getLastRequest().Provider, "openai")
}

func TestProviderChoiceSurvivesReopeningBeforeTheNextPrompt(t *testing.T) {
	env := newTestEnv(t)
	env.openClient().runLines("First")
	env.openClient(withLatestChat).runLines("/provider openai")
	env.openClient(withLatestChat).runLines("/model small")
	env.openClient(withLatestChat).runLines("Second")
	testenv.AssertEqual(t, "target", env.getLastRequest().Provider+" "+env.getLastRequest().Model, "openai small")

	env.openClient(withLatestChat).runLines("/provider claude")
	env.openClient(withLatestChat).runLines("Third")
	testenv.AssertEqual(t, "target after switching back", env.getLastRequest().Provider+" "+env.getLastRequest().Model, "claude ")
}

func TestFallbackDoesNotBecomeTheChatsProvider(t *testing.T) {
	env := newTestEnv(t)
	env.setSetting("fallback_provider", "openai")
	env.enqueueReplies(replyWithError(streamjson.Overloaded))
	env.openClient().runLines("First")
	testenv.AssertEqual(t, "fallback", env.getLastRequest().Provider, "openai")
	env.openClient(withLatestChat).runLines("Second")
	testenv.AssertEqual(t, "provider of the reopened chat", env.getLastRequest().Provider, "claude")
}

func TestChatWhoseProviderIsGoneGoesToNoOtherVendor(t *testing.T) {
	env := newTestEnv(t)
	env.openClient().runLines("First")
	client := env.openClient(withLatestChat, func(c *testConfig) {
		c.Providers[0].IsAvailable = func(config.Settings) bool { return false }
		c.Providers[0].Launch = func(context.Context, config.Settings, agent.Spec) (agent.Agent, error) {
			return nil, &streamjson.Error{Code: streamjson.NotInstalled, Message: "claude was not found"}
		}
	})
	testenv.AssertContains(t, fmt.Sprint(client.tryLine("Second").Error), "claude was not found", "/provider")
	testenv.AssertEqual(t, "request count", len(env.requests), 1)
}
