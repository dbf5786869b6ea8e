package acp

import (
	"bufio"
	"io"
	"testing"
	"testing/synctest"

	"github.com/tidwall/gjson"
)

// If the server and the SDK disagree on what is a prompt, the bubble deadlocks.
func TestNoPromptHoldsUpTheConnection(t *testing.T) {
	const params = `"params":{"sessionId":"none","prompt":[]}`
	for name, c := range map[string]struct {
		line     string
		answered bool
	}{
		"sound":            {`{"jsonrpc":"2.0","id":1,"method":"session/prompt",` + params + `}`, true},
		"escaped method":   {`{"id":1,"method":"session\/\u0070rompt",` + params + `}`, true},
		"capital keys":     {`{"ID":1,"METHOD":"session/prompt",` + params + `}`, true},
		"method twice":     {`{"id":1,"method":"other",` + params + `,"Method":"session/prompt"}`, true},
		"leading space":    {`  {"id":1,"method":"session/prompt",` + params + `}`, true},
		"no id":            {`{"method":"session/prompt",` + params + `}`, false},
		"no params":        {`{"id":1,"method":"session/prompt"}`, true},
		"no blocks":        {`{"id":1,"method":"session/prompt","params":{"sessionId":"none"}}`, true},
		"bad block":        {`{"id":1,"method":"session/prompt","params":{"sessionId":"none","prompt":[7]}}`, true},
		"params twice":     {`{"id":1,"method":"session/prompt",` + params + `,"params":{}}`, true},
		"numbered version": {`{"jsonrpc":2.0,"id":1,"method":"session/prompt",` + params + `}`, false},
		"bad error":        {`{"error":7,"id":1,"method":"session/prompt",` + params + `}`, false},
		"cut off":          {`{"id":1,"method":"session/prompt",` + params, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, client := io.Pipe()
				replies, out := io.Pipe()
				ended := make(chan error)
				go func() { ended <- Serve(t.Context(), Config{}, in, out) }()
				go func() {
					_, _ = io.WriteString(client, c.line+"\n"+`{"id":2,"method":"initialize","params":{"protocolVersion":1}}`+"\n")
				}()
				lines := bufio.NewScanner(replies)
				for seen := map[int64]bool{1: !c.answered}; !seen[1] || !seen[2]; {
					lines.Scan()
					seen[gjson.GetBytes(lines.Bytes(), "id").Int()] = true
				}
				_ = client.Close()
				if err := <-ended; err != nil {
					t.Error(err)
				}
			})
		})
	}
}
