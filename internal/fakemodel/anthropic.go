package fakemodel

import (
	"cmp"
	"net/http"
	"strings"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) isMain(x *exchange) bool {
	// Claude Code's compaction request includes its tools, so only the prompt text identifies it.
	prompts := x.body.Get(`messages.#(role=="user")#`).Array()
	compacting := len(prompts) > 0 &&
		strings.Contains(prompts[len(prompts)-1].Raw, "create a detailed summary of the conversation")
	return x.body.Get("tools.#").Int() > 0 && !compacting
}

func (anthropic) buildErrorBody(status int, message string) object {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}
}

func (a anthropic) sendResponse(x *exchange, step Step) {
	usage := object{
		"input_tokens": step.getPromptTokens() - CachedTokens, "output_tokens": OutputTokens,
		"cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": 0,
	}
	message := object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": x.body.Get("model").Str,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage,
	}
	blocks := a.buildBlocks(step)
	if !x.body.Get("stream").Bool() {
		message["content"], message["stop_reason"] = blocks, a.getStopReason(step)
		x.sendJSON(http.StatusOK, encodeJSON(message))
		return
	}

	x.sendEvent(object{"type": "message_start", "message": message})
	for index := range blocks {
		a.streamBlock(x, step, blocks, index)
	}
	switch step.Ending {
	case Disconnect, DisconnectInText:
	case Overload:
		x.sendEvent(a.buildErrorBody(529, "Overloaded"))
	default:
		x.sendEvent(
			object{
				"type":  "message_delta",
				"delta": object{"stop_reason": a.getStopReason(step), "stop_sequence": nil},
				"usage": usage,
			},
		)
		x.sendEvent(object{"type": "message_stop"})
	}
}

func (anthropic) buildBlocks(step Step) []object {
	blocks := []object{}
	if step.Thinking != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": step.Thinking, "signature": signText(step.Thinking)})
	}
	if step.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": step.Text})
	}
	for _, call := range step.Calls {
		name, input := call.translate(claudeTools)
		blocks = append(blocks, object{"type": "tool_use", "id": newID("toolu"), "name": name, "input": input})
	}
	return blocks
}

func (anthropic) streamBlock(x *exchange, step Step, blocks []object, index int) {
	start := func(empty object) {
		x.sendEvent(object{"type": "content_block_start", "index": index, "content_block": empty})
	}
	delta := func(kind, field string) func(string) object {
		return func(piece string) object {
			return object{"type": "content_block_delta", "index": index, "delta": object{"type": kind, field: piece}}
		}
	}
	switch block := blocks[index]; block["type"] {
	case "thinking":
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		x.sendDeltas(step.Thinking, step.Delay, delta("thinking_delta", "thinking"))
		x.sendEvent(delta("signature_delta", "signature")(signText(step.Thinking)))
	case "text":
		start(object{"type": "text", "text": ""})
		x.sendDeltas(step.Text, step.Delay, delta("text_delta", "text"))
		if step.Ending == DisconnectInText {
			return
		}
	default:
		start(object{"type": "tool_use", "id": block["id"], "name": block["name"], "input": object{}})
		call := index - (len(blocks) - len(step.Calls))
		x.sendDeltas(formatArguments(step, call, block["input"]), step.Delay, delta("input_json_delta", "partial_json"))
	}
	x.sendEvent(object{"type": "content_block_stop", "index": index})
}

func (anthropic) getStopReason(step Step) string {
	switch {
	case step.Ending == Truncated:
		return "max_tokens"
	case step.Ending == Refused:
		return "refusal"
	case len(step.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}
