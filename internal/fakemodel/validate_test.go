package fakemodel

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestInvalidConversationsAreRejected(t *testing.T) {
	const (
		messages  = "/v1/messages"
		responses = "/v1/responses"
		gemini    = "/v1beta/models/gemini-3.8-flash:streamGenerateContent"

		hi      = `{"role":"user","content":"hi"}`
		use     = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"Read","input":{}}]}`
		result  = `{"type":"tool_result","tool_use_id":"a","content":"x"}`
		call    = `{"type":"function_call","call_id":"a"}`
		output  = `{"type":"function_call_output","call_id":"a"}`
		hello   = `{"role":"user","parts":[{"text":"hi"}]}`
		answers = `{"role":"user","parts":[{"functionResponse":{"name":"Read"}}]}`
	)
	thought := func(signature string) string {
		return `{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"` + signature + `"},{"type":"text","text":"ok"}]}`
	}
	reasoning := func(encrypted string) string {
		return `{"type":"reasoning","summary":[{"text":"hm"}],"encrypted_content":"` + encrypted + `"}`
	}
	signedCall := func(signature string) string {
		return `{"role":"model","parts":[{"functionCall":{"name":"Read"},"thoughtSignature":"` + signature + `"}]}`
	}
	for _, c := range []struct {
		route         string
		items         []string
		expectedError string // empty if the request is valid
	}{
		{messages, []string{hi, use, `{"role":"user","content":[` + result + `,{"type":"text","text":"go"}]}`}, ""},
		{messages, []string{hi, use, `{"role":"user","content":[{"type":"text","text":"go"},` + result + `]}`}, "without tool_result"},
		{messages, []string{hi, use, hi}, "without tool_result"},
		{messages, []string{`{"role":"user","content":[` + result + `]}`}, "has no tool_use"},
		{messages, []string{hi, thought(signText("hm")), hi}, ""},
		{messages, []string{hi, thought(signText("other")), hi}, "signature"},
		{messages, []string{hi, thought(""), hi}, "signature"},
		{messages, []string{hi, thought(signText("hm"))}, "must end with a user"},
		{messages, []string{hi, `{"role":"assistant","content":[]}`, hi}, "must not be empty"},
		{messages, []string{`{"role":"user","content":[{"type":"text","text":" "}]}`}, "non-whitespace"},
		{messages, []string{hi, use, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"x"},{"type":"image"}]}]}`}, "must be type `text`"},
		{responses, []string{hi, reasoning(signText("hm")), call, output}, ""},
		{responses, []string{hi, reasoning(""), call, output}, "could not be verified"},
		{responses, []string{hi, call, hi}, "No tool output"},
		{responses, []string{hi, output}, "No tool call"},
		{responses, nil, "input is required"},
		{gemini, []string{hello, signedCall(signText("Read")), answers}, ""},
		{gemini, []string{hello, signedCall(""), answers}, "missing a thought_signature"},
		{gemini, []string{hello, signedCall(""), answers, hello}, ""},
		{gemini, []string{hello, signedCall("AAAA"), answers}, "Corrupted"},
		{gemini, []string{hello, signedCall(signText("Read")), hello}, "must equal"},
		{gemini, []string{hello, `{"role":"model","parts":[]}`, hello}, "must not be empty"},
		{gemini, []string{hello, `{"role":"model","parts":[{}]}`, hello}, "must have data"},
		{gemini, []string{hello, `{"role":"model","parts":[{"thoughtSignature":"` + signText("") + `"}]}`, hello}, "must have data"},
		{gemini, []string{hello, `{"role":"model","parts":[{"text":"","thoughtSignature":"` + signText("") + `"}]}`, hello}, ""},
	} {
		s := StartServer()
		s.EnqueueSteps(Step{Text: "played"})
		field := map[string]string{messages: "messages", responses: "input", gemini: "contents"}[c.route]
		body := `{"tools":[{"name":"Read"}],"` + field + `":[` + strings.Join(c.items, ",") + `]}`
		response, err := http.Post(s.URL+c.route, "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		response.Body.Close()
		s.Close()

		status, text, stepsLeft := http.StatusBadRequest, c.expectedError, 1
		if c.expectedError == "" {
			status, text, stepsLeft = http.StatusOK, "played", 0
		}
		if response.StatusCode != status || !strings.Contains(string(answer), text) || len(s.steps) != stepsLeft {
			t.Errorf(
				"%s\ngot %d %s with %d steps left, expected %d %q",
				body,
				response.StatusCode,
				answer,
				len(s.steps),
				status,
				text,
			)
		}
	}
}
