//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const submittedPlan = "Sow the beans after the frost."

func newCropQuestion(isMultiSelect bool) object {
	return object{"question": "Which crop?", "header": "Crop", "multiSelect": isMultiSelect, "options": []object{
		{"label": "Beans", "description": "They climb."}, {"label": "Peas", "description": "They are early."},
	}}
}

// newInteractionCall returns a call to one of Gryphon's own three tools.
func (env *testEnv) newInteractionCall(name string, input object) fakemodel.Call {
	if slices.Contains(apis, env.provider) {
		return fakemodel.NewToolCall(name, input)
	}
	return env.newMCPCall("gryphon", name, input)
}

func (env *testEnv) enqueueQuestions(questions ...object) {
	switch input := (object{"questions": questions}); env.provider {
	case "claude":
		env.enqueueToolCalls(fakemodel.NewToolCall("AskUserQuestion", input))
	case "codex":
		env.enqueueToolCalls(codexQuestionCalls["async"])
	default:
		env.enqueueToolCalls(env.newInteractionCall("AskUserQuestion", input))
	}
}

func (env *testEnv) enqueuePlan() {
	if env.provider == "claude" {
		env.enqueueClaudePlan(submittedPlan)
	} else {
		env.enqueueToolCalls(env.newInteractionCall("ExitPlanMode", object{"plan": submittedPlan}))
	}
}

func (env *testEnv) enqueueTask(text string) {
	switch env.provider {
	case "claude":
		env.enqueueToolCalls(fakemodel.NewToolCall("ToolSearch", object{"query": "select:TaskCreate"}),
			fakemodel.NewToolCall("TaskCreate", object{"subject": text, "description": text}))
	case "codex":
		env.enqueueToolCalls(fakemodel.NewToolCall("update_plan", object{"plan": []object{{"step": text, "status": "pending"}}}))
	case "gemini":
		env.enqueueToolCalls(fakemodel.NewToolCall("write_todos", object{"todos": []object{{"description": text, "status": "pending"}}}))
	default:
		env.enqueueToolCalls(env.newInteractionCall("TodoWrite", object{"todos": []object{{"content": text, "status": "pending"}}}))
	}
}

// startEditor opens a chat in plan mode as a client without Gryphon's extensions.
func (env *testEnv) startEditor(capabilities object, answerRequest func(params gjson.Result) object) *acpClient {
	env.setConfig("provider", env.provider)
	env.setConfig("mode", "plan")
	client, err := startACP(env.prepareBrokerCommand("acp"))
	testenv.Must(env.t, err)
	env.t.Cleanup(func() { testenv.Must(env.t, client.close()) })
	client.answerRequest = answerRequest
	_, err = client.callMethod("initialize", object{"protocolVersion": 1, "clientCapabilities": capabilities}, nil)
	testenv.Must(env.t, err)
	testenv.Must(env.t, client.openSession(""))
	return client
}

func TestQuestionPlanAndTasksThroughElicitation(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		contents := []object{{"question_1": "Peas", "question_1_text": "in two rows"}, {"decision": "safe"}}
		var forms string
		client := env.startEditor(object{"elicitation": object{"form": object{}}}, func(params gjson.Result) object {
			if len(contents) == 0 || !params.Get("requestedSchema").Exists() {
				t.Errorf("unexpected request %s", params.Raw)
				return object{"action": "cancel"}
			}
			content := contents[0]
			forms, contents = forms+params.Get("requestedSchema").Raw, contents[1:]
			return object{"action": "accept", "content": content}
		})
		var events []streamjson.Event
		recordEvent := func(event streamjson.Event) { events = append(events, event) }
		env.enqueueQuestions(newCropQuestion(false))
		testenv.Must(t, client.sendPrompt("Choose.", recordEvent))
		env.assertLastRequest([]string{"the chat is in plan mode", "in two rows"})

		env.enqueuePlan()
		env.enqueueTask("Dig the bed")
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("New.md"), "new\n"))
		testenv.Must(t, client.sendPrompt("Plan.", recordEvent))
		env.assertFileContent("New.md", "new\n")
		testenv.AssertContains(t, forms, "Which crop?", `"const":"Peas"`, "Keep planning", `"const":"safe"`)
		result := runResult{t: t, events: events}
		testenv.AssertContains(t, result.joinText(streamjson.Notice), "Peas; in two rows", submittedPlan, "Continuing in safe mode")
		testenv.AssertEqual(t, "plan updates", result.filterEvents(streamjson.Tasks),
			[]streamjson.Event{streamjson.NewTasks([]streamjson.Task{{Text: "Dig the bed", Status: streamjson.TaskPending}})})
		testenv.AssertContains(t, env.getBrokerOutput("history", "show", client.sessionID),
			"Question: Which crop?", "Peas; in two rows", submittedPlan, "Plan approved.", "[ ] Dig the bed")
		env.runBroker(0, "undo", "--yes") // the turn began in plan mode
		env.assertFileAbsent("New.md")
	})
}

func TestQuestionAndPlanFallBackToPermissionRequests(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		choices := []string{"Peas", "Done: Peas", "Keep planning", "Approve, in Edit freely mode"}
		client := env.startEditor(object{}, func(params gjson.Result) object {
			// This client is not trusted, so none of the options may look like an approval to a program.
			testenv.AssertNotContains(t, params.Get("options.#.kind").Raw, "allow")
			optionID := params.Get(`options.#(name=="` + choices[0] + `").optionId`).Str
			choices = choices[1:]
			return object{"outcome": object{"outcome": "selected", "optionId": optionID}}
		})
		env.enqueueQuestions(newCropQuestion(true))
		for _, name := range []string{"Early.md", "Late.md"} {
			env.enqueuePlan()
			env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath(name), "new\n"))
		}
		testenv.Must(t, client.sendPrompt("Plan.", func(streamjson.Event) {}))
		env.assertModelReceived("Which crop?\n  Peas", "did not approve the plan", "now in safe mode")
		env.assertFileAbsent("Early.md")
		env.assertFileContent("Late.md", "new\n")
	})
}

func TestQuestionWithoutTerminalReturnsNoResponseMessage(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		env.enqueueQuestions(newCropQuestion(false))
		env.enqueuePlan()
		env.enqueueTask("Dig \x1b[2Jthe bed")
		result := env.runCommand(env.prepareRunCommand("--mode", "plan", "-p", "Plan."))
		env.assertLastRequest([]string{"Nobody is available to answer", "Nobody is available to review"})
		testenv.AssertEqual(t, "stdout", strings.TrimSpace(result.stdout), "done")
		testenv.AssertContains(t, result.stderr, "│ Question: Which crop?", "│ "+submittedPlan, "Plan not approved: nobody", "│ [ ] Dig")
		testenv.AssertNotContains(t, result.stderr, "\x1b")
	})
}

func TestTerminalAnswersQuestionsAndReviewsPlan(t *testing.T) {
	t.Parallel()
	for name, startChat := range map[string]func(*testEnv, ...string) *screen{
		"plain": (*testEnv).startPlainChat, "rich": (*testEnv).startRichChat,
	} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, anthropicOnly, func(_ *testing.T, env *testEnv) {
				s := startChat(env, "--mode", "plan")
				env.enqueueQuestions(newCropQuestion(true), object{"question": "Which bed?"})
				env.enqueuePlan()
				env.enqueuePlan()
				env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("New.md"), "new\n"))
				env.enqueueTask("Dig the bed")
				s.sendLine("Plan.")
				for _, step := range [][2]string{
					{"An empty line skips.", "2, 1"}, {"Type an answer.", "the north one"}, {"number to approve", "add compost"}, {"number to approve", "2"},
				} {
					s.waitForText(step[0])
					if step[1] == "2" {
						time.Sleep(time.Second) // an earlier approval counts as typed ahead
					}
					s.sendLine(step[1])
				}
				s.waitForText("[ ] Dig the bed")
				env.assertModelReceived("Peas; Beans", "the north one", "comment: add compost", "now in safe mode")
				env.assertFileContent("New.md", "new\n")
			})
		})
	}
}
