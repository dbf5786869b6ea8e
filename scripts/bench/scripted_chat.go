package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// scriptedChat is an open conversation. Its client immediately allows each call once, selects the first option of each
// question and approves each plan.
type scriptedChat struct {
	lineProcess
	env          *testenv.Environment
	encodePrompt func(text string) object
	// handleLine returns the response to a request, or reports the end of the turn.
	handleLine func(line gjson.Result) (response object, isTurnEnd bool)
	// enterPlanMode applies to the next turn.
	enterPlanMode func() error
}

type chatOpener func(env *testenv.Environment, flags ...string) (scriptedChat, error)

// newTestEnvBelow creates an environment in a new subdirectory of scratch.
func newTestEnvBelow(scratch string) (*testenv.Environment, error) {
	root, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	return newTestEnv(root)
}

// scriptCalls discards the recorded requests, and enqueues one step for each call.
func scriptCalls(env *testenv.Environment, calls ...fakemodel.Call) {
	env.Model.ResetScript("")
	for _, call := range calls {
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{call}})
	}
}

// listAcceptedRequests returns the conversation's requests since scriptCalls.
func listAcceptedRequests(env *testenv.Environment) ([]fakemodel.Request, error) {
	requests := slices.DeleteFunc(env.Model.GetRequests(), func(request fakemodel.Request) bool { return !request.Main })
	for _, request := range requests {
		if request.Rejected != "" {
			return nil, fmt.Errorf("the scripted model rejected a request: %s", request.Rejected)
		}
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("the scripted model at %s received no request", env.Model.URL)
	}
	return requests, nil
}

func formatLastMessages(requests []fakemodel.Request) string {
	body := requests[len(requests)-1].Body
	return fmt.Sprintf("%.1500s", gjson.GetBytes(body, "[messages,input,contents].@flatten.@reverse").Raw)
}

func getMedian(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

func (c scriptedChat) sendMessage(message object) error { return json.NewEncoder(c.in).Encode(message) }

// runTurn submits text, and has the model make calls one after another.
func (c scriptedChat) runTurn(text string, calls ...fakemodel.Call) (responseCount count, err error) {
	scriptCalls(c.env, calls...)
	return c.submitPrompt(text)
}

// submitPrompt runs a turn with the steps that the model has queued.
func (c scriptedChat) submitPrompt(text string) (responseCount count, err error) {
	for message := c.encodePrompt(text); ; responseCount++ {
		if err := c.sendMessage(message); err != nil {
			return 0, err
		}
		for message = nil; message == nil; {
			line, err := c.waitForLine("")
			if err != nil {
				return 0, err
			}
			var isTurnEnd bool
			if message, isTurnEnd = c.handleLine(gjson.Parse(line)); isTurnEnd {
				return responseCount, nil
			}
		}
	}
}

func openBareClaudeChat(env *testenv.Environment, flags ...string) (scriptedChat, error) {
	process, err := startLineProcess(newBareCommand(env, "claude",
		slices.Concat(claudeStream, []string{"--input-format=stream-json", "--permission-prompt-tool=stdio"}, flags)...))
	return scriptedChat{
		lineProcess: process, env: env, handleLine: handleClaudeLine,
		encodePrompt: func(text string) object {
			return object{"type": "user", "message": object{"role": "user", "content": text}}
		},
		enterPlanMode: func() error {
			fmt.Fprintln(process.in, `{"type":"control_request","request_id":"mode","request":{"subtype":"set_permission_mode","mode":"plan"}}`)
			_, err := process.waitForLine(`"control_response"`)
			return err
		},
	}, err
}

func handleClaudeLine(line gjson.Result) (response object, isTurnEnd bool) {
	if line.Get("type").Str != "control_request" {
		return nil, line.Get("type").Str == "result"
	}
	input, _ := line.Get("request.input").Value().(object)
	if questions := line.Get("request.input.questions"); questions.Exists() {
		answers := object{}
		for _, question := range questions.Array() {
			answers[question.Get("question").Str] = question.Get("options.0.label").Str
		}
		input["answers"] = answers
	}
	return object{"type": "control_response", "response": object{
		"subtype": "success", "request_id": line.Get("request_id").Str, "response": object{"behavior": "allow", "updatedInput": input},
	}}, false
}

// openGuardedChat opens a chat over ACP, as an editor that supports forms.
func openGuardedChat(env *testenv.Environment, flags ...string) (scriptedChat, error) {
	process, err := startLineProcess(env.NewBrokerCommand(append([]string{"acp", "--trust-client"}, flags...)...))
	client := editor{process, env}
	if err == nil {
		_, err = client.call("initialize", object{"protocolVersion": 1, "clientCapabilities": object{"elicitation": object{"form": object{}}}})
	}
	if err != nil {
		return scriptedChat{}, err
	}
	sessionID, err := client.open("session/new", "")
	return client.newScriptedChat(sessionID), err
}

func (e editor) newScriptedChat(sessionID string) scriptedChat {
	return scriptedChat{
		lineProcess: e.lineProcess, env: e.env, handleLine: handleACPLine,
		encodePrompt: func(text string) object {
			params := object{"sessionId": sessionID, "prompt": []object{{"type": "text", "text": text}}}
			return object{"jsonrpc": "2.0", "id": "ours", "method": "session/prompt", "params": params}
		},
		enterPlanMode: func() error {
			_, err := e.call("session/set_mode", object{"sessionId": sessionID, "modeId": "plan"})
			return err
		},
	}
}

func handleACPLine(line gjson.Result) (response object, isTurnEnd bool) {
	var result object
	switch line.Get("method").Str {
	case "session/request_permission":
		result = object{"outcome": object{"outcome": "selected", "optionId": line.Get(`params.options.#(kind=="allow_once").optionId`).Str}}
	case "elicitation/create":
		content := object{}
		for name, field := range line.Get("params.requestedSchema.properties").Map() {
			if option := field.Get("oneOf.0.const"); strings.HasPrefix(name, "question_") && option.Exists() {
				content[name] = option.Str
			} else if name == "decision" {
				content[name] = "safe"
			}
		}
		result = object{"action": "accept", "content": content}
	default:
		return nil, line.Get("method").Str == "" && line.Get("id").Str == "ours"
	}
	return object{"jsonrpc": "2.0", "id": line.Get("id").Value(), "result": result}, false
}
