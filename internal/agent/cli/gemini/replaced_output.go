package gemini

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/ipc"
	"gryphon/streamjson"
)

// replaceOutput answers the post-tool request of callID. It has Gemini read output and notice from a file.
func (d *driver) replaceOutput(turn *cli.Turn, callID, output, notice string) ipc.Reply {
	if notice != "" {
		output = truncateResult(output, notice)
	}
	name := filepath.Join(attachmentsDir, "output-"+rand.Text()+".txt")
	if err := d.WriteFiles(map[string]any{name: strings.TrimSpace(output + "\n\n" + notice)}); err != nil {
		output = "Gryphon cannot store the result of this call: " + err.Error()
		turn.RelayEvents(streamjson.NewToolResult(callID, output, true))
		return hooks.GeminiDeny(output)
	}
	turn.RelayEvents(streamjson.NewToolResult(callID, output, false))
	d.outputFiles.Store(filepath.Join(d.Dir, name), true)
	return hooks.GeminiReplaceOutput(filepath.Join(d.Dir, name), d.approvalToken)
}

// acceptOutputRead answers a request for the read_file call that replaceOutput has caused, which is not a call of the
// model. After that call, it deletes the file.
func (d *driver) acceptOutputRead(request hooks.Request) (reply ipc.Reply, isOutputRead bool) {
	file := gjson.GetBytes(request.Input, "file_path").Str
	if _, isOutputFile := d.outputFiles.Load(file); !isOutputFile || request.Tool != "read_file" {
		return reply, false
	}
	if request.Event == hooks.BeforeTool {
		return hooks.GeminiKeepInput(), true
	}
	d.outputFiles.Delete(file)
	_ = os.Remove(file) // it is deleted with Dir at the latest
	return reply, true
}

// extractUserResponse returns the result of a question or a plan review. Gemini marks every MCP result as untrusted,
// which tells the model to ignore the user's directives in it, and denies commands that repeat its words.
func extractUserResponse(request hooks.Request) (text string, isUserResponse bool) {
	if request.Server != cli.BrokerServerName || request.ServerTool != askTool && request.ServerTool != planTool {
		return "", false
	}
	text, hasStartTag := strings.CutPrefix(gjson.GetBytes(request.Response, "llmContent.0.text").Str, "<untrusted_context>")
	text, hasEndTag := strings.CutSuffix(text, "</untrusted_context>")
	return strings.TrimSpace(text), hasStartTag && hasEndTag
}
