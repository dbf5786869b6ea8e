//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// resendClient makes the plugin's requests for editing, regenerating and forking.
type resendClient struct {
	*acpClient
	env       *testEnv
	shownText string // of the last prompt's updates
}

func (env *testEnv) startResendClient(chatID string) *resendClient {
	client, err := startACP(env.prepareBrokerCommand("acp", "--trust-client"))
	testenv.Must(env.t, err)
	env.t.Cleanup(func() { _ = client.close() }) // a test may have closed it
	testenv.Must(env.t, client.openSession(chatID))
	return &resendClient{acpClient: client, env: env}
}

func (c *resendClient) callSessionMethod(method string, params object) gjson.Result {
	c.env.t.Helper()
	request := object{"sessionId": c.sessionID}
	maps.Copy(request, params)
	result, err := c.callMethod(method, request, func(event streamjson.Event) { c.shownText += event.Text })
	testenv.Must(c.env.t, err)
	return result
}

func (c *resendClient) runPrompt(text string, meta object, blocks ...object) {
	c.env.t.Helper()
	c.shownText = ""
	result := c.callSessionMethod("session/prompt",
		object{"prompt": append([]object{{"type": "text", "text": text}}, blocks...), "_meta": object{"gryphon": meta}})
	if result.Get("_meta.gryphon.failed").Bool() {
		c.env.t.Fatalf("prompt %q failed: %s", text, c.shownText)
	}
}

// runExchanges sends "Question NAME." and receives "Answer NAME." for each name.
func (c *resendClient) runExchanges(names ...string) {
	for _, name := range names {
		c.env.Model.EnqueueSteps(fakemodel.Step{Text: "Answer " + name + "."})
		c.runPrompt("Question "+name+".", nil)
	}
}

// findPromptKey reads pages backward until a prompt starts with prefix.
func (c *resendClient) findPromptKey(prefix string) string {
	c.env.t.Helper()
	for cursor := ""; ; {
		page := c.callSessionMethod("_gryphon/chat/page", object{"cursor": cursor})
		for _, update := range page.Get("updates").Array() {
			if key := update.Get("_meta.gryphon.promptKey").Str; key != "" && strings.HasPrefix(update.Get("content.text").Str, prefix) {
				return key
			}
		}
		if cursor = page.Get("cursor").Str; cursor == "" {
			c.env.t.Fatalf("no prompt starts with %q", prefix)
		}
	}
}

func (c *resendClient) moveToChat(chatID string) {
	previousID := c.sessionID
	c.sessionID = chatID
	c.callSessionMethod("session/resume",
		object{"cwd": c.env.Vault, "mcpServers": []any{}, "_meta": object{"gryphon": object{"predecessor": previousID}}})
	c.callSessionMethod("session/close", object{"sessionId": previousID})
}

func (c *resendClient) resendPrompt(oldPrefix, newText string, omittedIndexes ...int) {
	c.env.t.Helper()
	source := object{"chat": c.sessionID, "promptKey": c.findPromptKey(oldPrefix), "text": newText, "omittedIndexes": omittedIndexes}
	c.callSessionMethod("_gryphon/chat/check_resend", source)
	c.moveToChat(c.callSessionMethod("_gryphon/chat/fork_for_resend", source).Get("chat").Str)
	c.runPrompt(newText, object{"source": source})
}

func TestResendKeepsEarlierTurnsAndDropsLaterOnes(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("provider", env.provider)
		client := env.startResendClient("")
		originalID := client.sessionID
		client.runExchanges("alpha", "beta", "gamma")
		env.setConfig("provider", map[bool]string{true: "google", false: "anthropic"}[env.provider == "anthropic" || env.provider == "claude"])
		modelPath := env.getLastRequest().Path

		env.Model.EnqueueSteps(fakemodel.Step{Text: "Answer delta."})
		client.resendPrompt("Question beta.", "Question delta.")
		env.assertLastRequest([]string{"Question alpha.", "Answer alpha.", "Question delta."}, "Question beta.", "Answer beta.", "gamma.")

		editedID := client.sessionID
		testenv.Must(t, client.close())
		client = env.startResendClient(editedID)
		client.resendPrompt("Question delta.", "Question delta.")
		env.assertLastRequest([]string{"Answer alpha.", "Question delta."}, "Answer delta.", "Answer beta.", "gamma.")
		testenv.AssertEqual(t, "prompt count", bytes.Count(env.getLastRequest().Body, []byte("Question delta.")), 1)
		groups := client.callSessionMethod("_gryphon/history/versions", object{"promptKeys": []string{client.findPromptKey("Question delta.")}})
		testenv.AssertEqual(t, "versions", groups.Get("groups.0.versions.#.chat").Raw, fmt.Sprintf("[%q,%q,%q]", originalID, editedID, client.sessionID))

		client.resendPrompt("Question alpha.", "Question omega.")
		env.assertLastRequest([]string{"Question omega."}, "Question alpha.", "Answer alpha.", "Question delta.", transcriptHeader)
		testenv.AssertEqual(t, "path of the request for a new first prompt", env.getLastRequest().Path, modelPath)

		client.moveToChat(originalID)
		client.runExchanges("epsilon")
		env.assertLastRequest([]string{"Answer alpha.", "Answer beta.", "Answer gamma."}, "Question delta.", "Question omega.")

		client.moveToChat(client.callSessionMethod("_gryphon/chat/fork", object{"promptKey": client.findPromptKey("Question beta.")}).Get("chat").Str)
		client.runExchanges("zeta")
		env.assertLastRequest([]string{"Answer alpha.", "Answer beta.", "Question zeta."}, "gamma.", "epsilon.")
	})
}

func TestResendAcrossACompactionAndFromAnOlderPage(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("provider", "anthropic") // it fills the chat faster than a CLI
		client := env.startResendClient("")
		client.runExchanges("alpha", "beta")
		for index := range 20 {
			client.runExchanges(fmt.Sprint("filler ", index))
		}
		lastPage := client.callSessionMethod("_gryphon/chat/page", object{"cursor": ""})
		testenv.AssertNotContains(t, lastPage.Raw, "Question beta.")
		client.runPrompt("/provider "+env.provider, nil)
		client.runPrompt("/compact", nil)
		client.runPrompt("/compact accept The user grows leeks.", nil)
		client.runExchanges("gamma", "delta")

		client.resendPrompt("Question delta.", "Question epsilon.")
		env.assertLastRequest([]string{"The user grows leeks.", "Answer gamma.", "Question epsilon."}, "Answer alpha.", "Question delta.", "Answer delta.")
		client.resendPrompt("Question beta.", "Question zeta.")
		env.assertLastRequest([]string{"Question alpha.", "Answer alpha.", "Question zeta."}, "leeks", "Answer beta.", "filler 0", "gamma.")
	})
}

func TestResendRestoresAttachmentsExceptPrivateOnes(t *testing.T) {
	var picture bytes.Buffer
	testenv.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("provider", env.provider)
		env.writeFiles(env.Vault, files{
			"Gryphon/Skills/critique.md": "Find the flaws in {{args}}.\n", "Open.md": "", "Journal/Monday.md": "Rain.\n",
			"Salary.md": salaryMarker + "\n", "Diary.md": "WOMBAT-55\n", "Linked.md": "NUMBAT-77\n",
		})
		client := env.startResendClient("")
		client.runPrompt("/critique [[Linked]]", object{"activeNote": "Open.md", "selection": object{"path": "Diary.md", "text": "WOMBAT-55"}},
			object{"type": "resource_link", "name": "Salary", "uri": "Salary.md"}, object{"type": "resource_link", "name": "Plan", "uri": "Plan.md"},
			object{"type": "image", "mimeType": "image/png", "data": picture.Bytes()})
		chatID := client.sessionID
		testenv.Must(t, client.close())

		client = env.startResendClient(chatID)
		client.resendPrompt("/critique", "/critique [[Linked]]")
		expectedImage := base64.StdEncoding.EncodeToString(picture.Bytes())
		if env.provider == "gemini" { // it receives a file for read_file
			expectedImage = "An image is attached"
		}
		env.assertLastRequest([]string{"Find the flaws in [[Linked]].", "Open.md", "WOMBAT-55", salaryMarker, "Sow beans", "NUMBAT-77", expectedImage})

		env.runBroker(0, "rules", "add", "private", "Journal/")
		env.runBroker(0, "rules", "add", "private", "Salary.md")
		testenv.Must(t, os.Rename(env.getVaultPath("Diary.md"), env.getVaultPath("Journal/Diary.md")))
		client.resendPrompt("/critique", "/critique my style", 0) // 0 is the active note
		env.assertLastRequest([]string{"Find the flaws in my style.", "Sow beans", expectedImage},
			"Open.md", "WOMBAT-55", "Diary.md", salaryMarker, "NUMBAT-77")
		testenv.AssertContains(t, client.shownText, "The selection was not attached", "Salary.md was not attached")
	})
}

func TestResendKeepsTheUntrustedContentMark(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "Frost in April.") }))
		defer site.Close()
		env.setConfig("provider", env.provider)
		env.setConfig("mode", "yolo")
		env.setConfig("disabled_rules", "network")
		client := env.startResendClient("")
		env.enqueueToolCalls(fakemodel.NewShellCall("curl -s -o Frost.md " + site.URL))
		client.runExchanges("alpha", "beta")

		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("After.md"), "Written after the download.\n"))
		client.resendPrompt("Question beta.", "Question gamma.")
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("Clean.md"), "Written without the download.\n"))
		client.resendPrompt("Question alpha.", "Question delta.")
		env.assertFileContent("Clean.md", "Written without the download.\n")
		tags := env.getBrokerOutput("provenance", "list")
		testenv.AssertContains(t, tags, "After.md")
		testenv.AssertNotContains(t, tags, "Clean.md")
	})
}

func TestCallsThatHaveACardAreMarked(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("provider", env.provider)
		env.setConfig("mode", "plan")
		client := env.startResendClient("")
		client.answerRequest = func(gjson.Result) object { return object{"action": "cancel"} }
		env.enqueueQuestions(newCropQuestion(false))
		client.runPrompt("Choose.", nil)
		env.enqueueTask("Dig the bed")
		env.enqueuePlan()
		client.runPrompt("Plan.", nil)
		callCount, isCardExpected := 0, false
		for _, update := range client.callSessionMethod("_gryphon/chat/page", object{"cursor": ""}).Get("updates").Array() {
			isCardTool := !slices.ContainsFunc([]string{"ToolSearch", "Write ", "Create "}, func(prefix string) bool {
				return strings.HasPrefix(update.Get("title").Str, prefix)
			})
			if update.Get("sessionUpdate").Str == "tool_call" {
				testenv.AssertEqual(t, "hasCard of "+update.Get("title").Str, update.Get("_meta.gryphon.hasCard").Bool(), isCardTool)
				callCount++
			}
			if aside := update.Get("_meta.gryphon.aside").Str; (aside == "answers" || aside == "plan") && !isCardExpected {
				t.Errorf("the %s card does not follow its call", aside)
			}
			isCardExpected = update.Get("_meta.gryphon.hasCard").Bool() || isCardExpected && !update.Get("_meta.gryphon.aside").Exists()
		}
		if callCount < 3 {
			t.Errorf("the chat has %d tool calls, expected at least 3", callCount)
		}
	})
}
