package hooks

import (
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/ipc"
)

// Output returns the text in a post-tool request from Claude Code or Codex. Each
// tool has a shape of its own, so that is every string in it.
func Output(request Request) string {
	var parts []string
	var collect func(value gjson.Result)
	collect = func(value gjson.Result) {
		switch value.Type {
		case gjson.String:
			parts = append(parts, value.Str)
		case gjson.JSON:
			value.ForEach(func(_, member gjson.Result) bool {
				collect(member)
				return true
			})
		}
	}
	collect(gjson.ParseBytes(request.Response))
	return strings.Join(parts, "\n")
}

// Annotate answers a post-tool request on any of the CLIs, or a pre-tool one on Codex, with a notice that
// the model gets after the result. Unlike a replaced result, that works for every
// tool, and also for a command that failed.
func Annotate(request Request, notice string) ipc.Reply {
	if notice == "" {
		return ipc.Reply{}
	}
	return newJSONReply(Object{"hookSpecificOutput": Object{"hookEventName": request.Name, "additionalContext": notice}})
}

// GeminiAnnotate is Annotate for Gemini, which gives its model only the error's
// message of a call that failed. That message can be replaced.
func GeminiAnnotate(request Request, notice string) ipc.Reply {
	message := gjson.GetBytes(request.Response, "error.message")
	if notice == "" || !message.Exists() {
		return Annotate(request, notice)
	}
	return GeminiDeny(message.Str + "\n\n" + notice)
}
