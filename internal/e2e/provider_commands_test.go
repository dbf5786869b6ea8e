//go:build unix

package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func TestModeChangeAppliesToNextCall(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		s := env.startPlainChat("--mode", "yolo")
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("Inbox/Free.md"), "free\n"))
		s.submitLine("Write one.")
		env.assertFileContent("Inbox/Free.md", "free\n")

		testenv.AssertContains(t, s.submitLine("/perm prompt"), "now prompt")
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("Inbox/Test.md"), "asked\n"))
		s.sendLine("Write another.")
		testenv.AssertContains(t, s.waitForApproval(), "Inbox/Test.md")
		s.submitLine("n")
		env.assertFileAbsent("Inbox/Test.md")
	})
}

func TestReviewedSummaryReplacesTheContext(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Beans, then leeks."})
		s := env.startPlainChat()
		s.submitLine("What do I sow?")
		env.enqueueSummary()
		testenv.AssertContains(t, s.submitLine("/compact"), summaryText, "/compact accept")
		if !slices.ContainsFunc(env.Model.GetRequests(), func(r fakemodel.Request) bool {
			return r.ContainsText("Write a summary of our conversation") && r.ContainsText("Beans, then leeks.")
		}) {
			t.Error("no summary request contains the conversation")
		}
		s.submitLine("/compact accept We settled on turnips.")
		s.submitLine("Remind me.")
		env.assertLastRequest([]string{"We settled on turnips.", "Remind me."}, "Beans, then leeks.")

		s.submitLine("/new")
		s.submitLine("Who are you?")
		env.assertLastRequest([]string{"Who are you?"}, "turnips")
		s.submitLine("/export 畑の計画")
		note, err := os.ReadFile(env.getVaultPath("Gryphon/Exports/畑の計画.md"))
		testenv.Must(t, err)
		testenv.AssertContains(t, string(note), "What do I sow?", "Beans, then leeks.", "Who are you?")
	})
}

func TestModelEffortAndPrivatePathsChangeMidChat(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		model := map[string]string{"claude": "claude-opus-4-8", "anthropic": "claude-opus-4-8", "codex": "gpt-5.5", "openai": "gpt-5.5",
			"gemini": "gemini-3.1-pro-preview", "google": "gemini-3.1-pro-preview"}[env.provider]
		s := env.startPlainChat()
		s.submitLine("First question.")
		s.submitLine("/model " + model)
		s.submitLine("/effort low")
		env.setConfig("private_paths", "Archive/")
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Archive/Old.md")))
		testenv.AssertContains(t, s.submitLine("Second question."), "Denied")
		request := env.getLastRequest()
		if sent := request.Path + string(
			request.Body,
		); !strings.Contains(sent, model) ||
			!strings.Contains(sent, `"low"`) && !strings.Contains(sent, `"LOW"`) {
			t.Errorf("the request to %s lacks the model or the effort", request.Path)
		}
		env.assertLastRequest([]string{"First question.", "Second question."}, "An irreplaceable note")
	})
}

func TestSkillsQueueAndImages(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		var picture bytes.Buffer
		testenv.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		s := env.startPlainChat()
		env.writeFiles(env.Vault, files{
			"bed.png":             picture.String(),
			"Gryphon/Skills/x.md": "\ufeff---\r\nname: cost-of\r\ndescription: Price: anything\r\n---\r\n/clear Price {{args}} now.\r\n",
		})
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: generateCountingText(20), Delay: 20 * time.Millisecond},
			fakemodel.Step{Text: "Queued answer."},
		)
		s.sendLine("/cost-of $$x$$  \"two\"")
		s.waitForText("step 1.")
		testenv.AssertContains(t, s.submitLine("Describe @bed.png."), "Queued answer.")
		env.assertLastRequest([]string{"/clear Price $$x$$  \"two\" now.", "Describe ", "[gryphon-context]"})
		if env.provider != "gemini" { // Gemini CLI receives the image's path instead of its data
			testenv.AssertContains(t, string(env.getLastRequest().Body), base64.StdEncoding.EncodeToString(picture.Bytes()))
		}
	})
}
