package session_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/prompt"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestIdleSessionLoadsNothingButDetectsEachChange(t *testing.T) {
	env := newTestEnv(t)
	env.writeFile("Gryphon/Skills/Deep/greet.md", "---\nname: greet\ndescription: one\n---\nbody")
	env.setSetting("mode", "safe")
	// Settings kept with other dotfiles, behind a link.
	settings := filepath.Join(t.TempDir(), "settings.json")
	testenv.Must(t, os.Rename(env.vaultPaths.File(config.Global), settings))
	testenv.Must(t, os.Symlink(settings, env.vaultPaths.File(config.Global)))
	var loads atomic.Int64
	client := env.openClient(withFastPolling, func(c *testConfig) {
		c.LoadSettings = func() (config.Settings, error) {
			loads.Add(1)
			return env.vaultPaths.Load()
		}
	})
	client.runLines("first")
	waitUntilIdle := func() {
		testenv.WaitUntil(t, "the reloads to stop", func() bool {
			before := loads.Load()
			time.Sleep(200 * time.Millisecond)
			return loads.Load() == before
		})
	}

	waitUntilIdle()
	changes := len(client.filterEvents(streamjson.Commands))
	env.writeFile("Gryphon/Skills/Deep/greet.md", "---\nname: greet\ndescription: two\n---\nbody")
	testenv.WaitUntil(t, "the edited skill", func() bool { return len(client.filterEvents(streamjson.Commands)) > changes })

	waitUntilIdle()
	text, err := os.ReadFile(settings)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(settings, []byte(strings.Replace(string(text), "safe", "plan", 1)), 0o600))
	testenv.WaitUntil(t, "the stricter mode", func() bool { return client.GetState().Mode == "plan" })

	waitUntilIdle()
	copyOfChat := filepath.Join(".gryphon", "chats", client.GetState().ChatID+" (conflict).jsonl")
	env.writeFile(copyOfChat, `{"type":"prompt","text":"elsewhere","key":"a","time":"2099-01-01T00:00:00Z"}
{"type":"turn_end","stop":"completed","key":"b","time":"2099-01-01T00:00:01Z"}
`)
	testenv.WaitUntil(t, "the other device's turn", func() bool { return strings.Contains(client.joinText(streamjson.Prompt), "elsewhere") })
}

// Ctrl-C clears the draft only if there is nothing to stop, and typing the draft starts the CLI.
func TestStopDoesNotCountAPrestart(t *testing.T) {
	client := newTestEnv(t).openClient(func(c *testConfig) {
		c.Providers[0].Launch = func(ctx context.Context, _ config.Settings, _ agent.Spec) (agent.Agent, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
	})
	prestartAgent := func() {
		testenv.WaitUntil(t, "the end of the last start", func() bool { return client.GetState().Activity == streamjson.Idle })
		client.PrestartIfIdle()
		testenv.WaitUntil(t, "the start", func() bool { return client.GetState().Activity == streamjson.Starting })
	}
	prestartAgent()
	testenv.AssertEqual(t, "something to stop", client.Stop(), false)

	prestartAgent()
	handle := client.submitContent(prompt.Content{Text: "hello"})
	testenv.AssertEqual(t, "something to stop once a prompt waits", client.Stop(), true)
	testenv.AssertEqual(t, "the prompt's end", client.awaitOutcome(handle).Stop, streamjson.Interrupted)
}
