//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

type inlineEdit struct {
	*acpClient
	env    *testEnv
	params object
}

func (env *testEnv) startInlineEditor(path, before, selection, after string) *inlineEdit {
	env.setConfig("provider", env.provider)
	client, err := startACP(env.prepareBrokerCommand("acp", "--trust-client"))
	testenv.Must(env.t, err)
	env.t.Cleanup(func() {
		testenv.Must(env.t, client.close())
		env.assertNoProcesses()
	})
	return &inlineEdit{client, env, object{"editId": "edit", "path": path, "before": before, "selection": selection, "after": after}}
}

func (e *inlineEdit) callInlineMethod(name string, extraParams object) (gjson.Result, error) {
	params := maps.Clone(e.params)
	maps.Copy(params, extraParams)
	return e.callMethod("_gryphon/inline/"+name, params, nil)
}

func (e *inlineEdit) prepareEdit() gjson.Result {
	e.env.t.Helper()
	preparation, err := e.callInlineMethod("prepare", nil)
	testenv.Must(e.env.t, err)
	return preparation
}

// runEdit returns the selection with the changes applied as the editor applies them, and the notice.
func (e *inlineEdit) runEdit(instruction string, isRefinement bool) (replacement, notice string) {
	e.env.t.Helper()
	e.inlineUpdates = nil
	result, err := e.callInlineMethod("run", object{"instruction": instruction, "refine": isRefinement})
	testenv.Must(e.env.t, err)
	var changes []gjson.Result
	for _, update := range e.inlineUpdates {
		changes = append(changes[:update.Get("firstIndex").Int()], update.Get("changes").Array()...)
	}
	if expected := int(result.Get("changeCount").Int()); len(changes) != expected {
		e.env.t.Errorf("the updates hold %d changes, expected %d", len(changes), expected)
	}
	units := utf16.Encode([]rune(e.params["selection"].(string)))
	for _, change := range slices.Backward(changes) {
		units = slices.Replace(units, int(change.Get("from").Int()), int(change.Get("to").Int()), utf16.Encode([]rune(change.Get("insert").Str))...)
	}
	return string(utf16.Decode(units)), result.Get("notice").Str
}

func (e *inlineEdit) assertError(method string, params object, expected string) {
	e.env.t.Helper()
	if _, err := e.callInlineMethod(method, params); err == nil || !strings.Contains(err.Error(), expected) {
		e.env.t.Errorf("inline/%s returned the error %v, expected one with %q", method, err, expected)
	}
}

func TestInlineEditStreamsAndRefinesWithoutTools(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		const instructions = "Use British spelling."
		env.writeFiles(env.Vault, files{"AGENTS.md": instructions, "GEMINI.md": instructions, "Diary.md": "A diary entry.\n"})
		env.addMCPServer()
		encodeText := func(text string) string {
			if env.provider == "gemini" {
				return strings.ReplaceAll(text, "@", "\uFF20")
			}
			return text
		}
		const selection = "🌱 Sow thw beans  \nin `= this.month`, see ![map](https://example.org/map.png) @Diary.md\n\n"
		edit := env.startInlineEditor("Plan.md", "# Plan\n\n", selection, "Water daily.\n")
		edit.prepareEdit()
		corrected := strings.Replace(selection, "thw", "the", 1)
		refined := strings.Replace(corrected, "beans", "peas", 1)
		env.Model.EnqueueSteps(
			fakemodel.Step{Text: "Here it is: <replacement>\n" + strings.TrimSpace(corrected) + "\n</replacement>", Piece: 8, Delay: 20 * time.Millisecond},
			fakemodel.Step{Text: encodeText(refined)},
		)
		if actual, notice := edit.runEdit("Fix the typos", false); actual != corrected || notice != "" || len(edit.inlineUpdates) < 2 {
			t.Errorf("got %q with the notice %q in %d updates, expected %q in several", actual, notice, len(edit.inlineUpdates), corrected)
		}
		if actual, _ := edit.runEdit("Make them peas", true); actual != refined {
			t.Errorf("the refinement is %q, expected %q", actual, refined)
		}
		requests := env.getMainRequests()
		if len(requests) != 2 {
			t.Fatalf("the model received %d requests, expected 2", len(requests))
		}
		for _, request := range requests {
			if tools := strings.Join(request.ListTools(), " "); tools != map[string]string{"gemini": "list_background_processes"}[env.provider] {
				t.Errorf("the request offers the tools %v", tools)
			}
			if !request.ContainsText("# Plan\n\n<selection>" + encodeText(selection) + "</selection>Water daily.") {
				t.Errorf("the request does not hold the note as it is: %s", request.Body)
			}
			if !request.ContainsText("Fix the typos") || !request.ContainsText(instructions) || request.ContainsText("A diary entry") {
				t.Error("the request lacks an instruction, or holds a note that only the selection names")
			}
		}
		if !requests[1].ContainsText("<proposal>" + encodeText(corrected) + "</proposal>") {
			t.Error("the refinement's request lacks the first result")
		}
		env.assertFileContent("Plan.md", planText)
		env.assertFileAbsent(".gryphon/chats")
	})
}

func TestInlineEditPrestartsAndStopsItsCLI(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		edit := env.startInlineEditor("Plan.md", "", "", "")
		edit.prepareEdit()
		testenv.WaitUntil(t, "the CLI to start", env.isClaudeRunning)
		_, err := edit.callInlineMethod("close", nil)
		testenv.Must(t, err)
		testenv.WaitUntil(t, "the CLI to stop", func() bool { return len(env.listProcesses()) == 1 })
		edit.assertError("run", object{"instruction": "Write"}, "has ended")
	})
}

func TestInlineEditUsesThePrestartedCLI(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		env.setConfig("path.claude", env.writeScript("claude", fmt.Sprintf(`echo "$*" >>%s/starts; exec %s/claude "$@"`, env.Root, env.Path)))
		edit := env.startInlineEditor("Plan.md", "", "One.", "")
		edit.prepareEdit()
		testenv.WaitUntil(t, "the CLI to start", env.isClaudeRunning)
		env.Model.EnqueueSteps(fakemodel.Step{Text: "<replacement>Two"}) // no CLI is prestarted after a failed run
		edit.assertError("run", object{"instruction": "Count on"}, "broke off")
		if startCount := strings.Count(env.readFile("../starts"), "--permission-mode"); startCount != 1 {
			t.Errorf("the CLI started %d times, expected 1", startCount)
		}
	})
}

func TestInlineEditSendsNoPrivateText(t *testing.T) {
	runForEachProvider(t, []string{"anthropic", "claude"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Journal/Day.md": "Journal text.\n", "Style.md": "Short sentences.\n", "CLAUDE.md": "Former instructions.\n"})
		env.runBroker(0, "rules", "add", "private", "Journal/")
		edit := env.startInlineEditor("Plan.md", "", "Plan text.", "")
		for _, path := range []string{"Journal/Day.md", "journal/Unsaved.md", "Archive/../Journal/Day.md"} {
			edit.assertError("prepare", object{"path": path}, "it is private")
			edit.assertError("run", object{"path": path, "instruction": "Shorten", "selection": "Journal text."}, "it is private")
		}
		edit.prepareEdit()
		env.runBroker(0, "rules", "add", "private", "CLAUDE.md")
		if _, notice := edit.runEdit("Follow [[Style]] and [[Day]]", false); !strings.Contains(notice, "Journal/Day.md was not attached: it is private") {
			t.Errorf("the notice is %q", notice)
		}
		env.assertModelReceived("Short sentences.")
		env.runBroker(0, "rules", "add", "private", "Plan.md")
		edit.assertError("run", object{"instruction": "Later instruction", "refine": true}, "it is private")
		for _, text := range []string{"Journal text", "Former instructions", "Later instruction"} {
			if env.hasModelReceived(text) {
				t.Errorf("the model received %q", text)
			}
		}
	})
}

func TestInlineEditFollowsAMovedPrivateNote(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.runBroker(0, "rules", "add", "private", "Plan.md")
		edit := env.startInlineEditor("Archive/Old.md", "", "Text.", "")
		edit.prepareEdit()
		testenv.Must(t, os.Rename(env.getVaultPath("Plan.md"), env.getVaultPath("Moved.md")))
		edit.assertError("run", object{"path": "Moved.md", "instruction": "Shorten"}, "it is private")
	})
}

func TestInlineEditAppliesSkillAndSanitizesAddedText(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Gryphon/Skills/translate.md": "---\nname: translate\ndescription: Translates\n---\nTranslate into {{args}}.\n"})
		const ownImage, addedImage = "![own](https://example.org/own.png)", "![added](https://example.org/added.png)"
		edit := env.startInlineEditor("Plan.md", "", "Beans "+ownImage, "")
		if preparation := edit.prepareEdit(); preparation.Get(`skills.#(name=="translate").description`).Str != "Translates" {
			t.Errorf("the preparation lacks the skill: %s", preparation.Raw)
		}
		edit.assertError("run", object{"instruction": "/translat German"}, "there is no skill /translat")
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Bohnen " + ownImage + "\n\n" + addedImage})
		actual, notice := edit.runEdit("/translate German", false)
		if !strings.HasPrefix(actual, "Bohnen "+ownImage) || strings.Contains(actual, addedImage) || notice == "" {
			t.Errorf("got %q with the notice %q", actual, notice)
		}
		env.assertModelReceived("Translate into German.")
	})
}

func TestInlineEditRejectsIncompleteReply(t *testing.T) {
	runForEachProvider(t, apis, func(t *testing.T, env *testEnv) {
		edit := env.startInlineEditor("Plan.md", "", "One. Two.", "")
		edit.prepareEdit()
		env.Model.EnqueueSteps(fakemodel.Step{Text: "One.", Ending: fakemodel.Truncated}, fakemodel.Step{Text: "One.", Ending: fakemodel.Refused})
		for range 2 {
			edit.assertError("run", object{"instruction": "Improve"}, "")
		}
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Lost", Ending: fakemodel.DisconnectInText}, fakemodel.Step{Text: "One. Three."})
		if actual, _ := edit.runEdit("Improve", false); actual != "One. Three." {
			t.Errorf("the result after a retry is %q", actual)
		}
	})
}

func TestInlineEditRunsNoInventedToolCall(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("mode", "yolo")
		edit := env.startInlineEditor("Plan.md", "", "One.", "")
		edit.prepareEdit()
		name := map[string]string{"codex": "exec_command", "gemini": "run_shell_command"}[env.provider]
		call := fakemodel.NewToolCall(cmp.Or(name, "Bash"), object{"command": "touch made", "cmd": "touch made"})
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{call.AsInvented()}}, fakemodel.Step{Text: "Two."})
		if actual, _ := edit.runEdit("Count on", false); actual != "Two." {
			t.Errorf("the result is %q", actual)
		}
		env.assertFileAbsent("made")
	})
}
