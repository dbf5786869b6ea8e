//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// readTranscripts returns the latest conversation as each reader of the history displays it.
func (env *testEnv) readTranscripts() map[string]string {
	env.t.Helper()
	client, err := startACP(env.prepareBrokerCommand("acp", "--trust-client"))
	testenv.Must(env.t, err)
	chatID := strings.Fields(strings.Split(env.runCommand(env.prepareBrokerCommand("history", "list")).stdout, "\n")[1])[0]
	var replayed strings.Builder
	_, err = client.callMethod("session/load", object{"sessionId": chatID, "cwd": env.Vault, "mcpServers": []any{}},
		func(event streamjson.Event) { replayed.WriteString(event.Text) })
	testenv.Must(env.t, err)
	testenv.Must(env.t, client.close())
	return map[string]string{
		"history show":   env.runCommand(env.prepareBrokerCommand("history", "show")).stdout,
		"history export": env.runCommand(env.prepareBrokerCommand("history", "export", "--stdout")).stdout,
		"session/load":   replayed.String(),
	}
}

// applyDiscards returns the reply as a client that honours Event.Discarded displays it.
func applyDiscards(events []streamjson.Event) (reply string) {
	for _, event := range events {
		if reply = strings.TrimSuffix(reply, event.Discarded); event.Type == streamjson.Text {
			reply += event.Text
		}
	}
	return reply
}

func TestRetryReplacesThePartialReply(t *testing.T) {
	const partial, complete = "The total is 12", "3 items were found."
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: partial, Ending: fakemodel.DisconnectInText},
			fakemodel.Step{
				Text:  complete,
				Calls: []fakemodel.Call{fakemodel.NewReadCall(env.getVaultPath("Plan.md"))},
			},
			fakemodel.Step{Text: "Read."},
			fakemodel.Step{Text: partial, Ending: fakemodel.DisconnectInText},
			fakemodel.Step{Text: "Finished."},
		)
		events := slices.Concat(env.runTurn().assertCompleted().events, env.runTurn("--continue").assertCompleted().events)
		if reply := applyDiscards(events); reply != complete+"Read.Finished." {
			t.Errorf("displayed reply = %q", reply)
		}
		for reader, text := range env.readTranscripts() {
			if strings.Contains(text, partial) || strings.Count(text, complete) != 1 || strings.Count(text, "Finished.") != 1 {
				t.Errorf("%s does not contain the reply exactly once: %q", reader, text)
			}
		}
		env.provider = "openai"
		env.runTurn("--continue").assertCompleted()
		env.assertLastRequest([]string{complete, "Finished."}, partial)
	})
}

// Claude Code and Codex keep a text block that was completed before the stream broke.
func TestRetryIsNotJoinedToACompletedBlock(t *testing.T) {
	runForEachProvider(t, []string{"claude", "codex"}, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "The total is 12", Ending: fakemodel.Disconnect},
			fakemodel.Step{Text: "3 items were found."},
		)
		if retries := env.runTurn().
			assertCompleted().
			filterEvents(streamjson.Retry); len(retries) != 1 ||
			retries[0].Discarded != "" {
			t.Errorf("retries = %+v, expected one that discards nothing", retries)
		}
		for reader, text := range env.readTranscripts() {
			if strings.Contains(text, "123 items") || !strings.Contains(text, "The total is 12") {
				t.Errorf("%s = %q", reader, text)
			}
		}
		env.provider = "openai"
		env.runTurn("--continue").assertCompleted()
		env.assertLastRequest([]string{"The total is 12", "3 items were found."}, "123 items")
	})
}

func TestKilledReplyIsMarkedIncompleteAndARunningOneIsNot(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		assertMarkCount := func(expected int) {
			t.Helper()
			for reader, text := range env.readTranscripts() {
				if count := strings.Count(
					text,
					"reply is incomplete",
				); count != expected ||
					!strings.Contains(text, "Parsnips first.") {
					t.Errorf("%s has %d marks, expected %d: %.300q", reader, count, expected, text)
				}
			}
		}
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "Parsnips first. " + generateCountingText(2000), Delay: 50 * time.Millisecond},
		)
		chat := env.startPlainChat()
		chat.sendLine("Tell me at length.")
		chat.waitForText("step 2.")
		assertMarkCount(0)

		testenv.Must(t, chat.cmd.Process.Kill())
		chat.waitForExit()
		assertMarkCount(1)
		if slices.Contains(apis, env.provider) {
			env.runTurn("--continue").assertCompleted()
			assertMarkCount(1)
		}
	})
}
