package hooks

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"gryphon/rules"
)

func FuzzDecodeAcceptsOnlyJSON(f *testing.F) {
	f.Add(`{"hook_event_name":"PreToolUse","cwd":"/v","tool_name":"Bash","tool_input":{"command":"ls"}}`)
	f.Add(`{"hook_event_name":"BeforeTool","cwd":"/v","tool_name":"replace","tool_input":{"file_path":"a","old_string":1}}`)
	f.Add(`{"hook_event_name":"PreToolUse","cwd":"/v","tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch"}} x`)
	translateGemini := func(request Request) (rules.Call, error) { return GeminiCall(request, nil) }
	f.Fuzz(func(t *testing.T, payload string) {
		request, err := Decode([]byte(payload))
		if err != nil {
			return
		}
		if !json.Valid([]byte(payload)) {
			t.Errorf("Decode accepted the invalid JSON %q", payload)
		}
		for _, translate := range []func(Request) (rules.Call, error){ClaudeCall, CodexCall, translateGemini} {
			_, _ = translate(request) // it must not panic
		}
	})
}

func FuzzSplitWordsReversesQuoting(f *testing.F) {
	f.Add("it's $HOME `a` \"b\"\n")
	f.Add("")
	f.Fuzz(func(t *testing.T, word string) {
		splitWords(word)                                                    // it must not panic
		if !utf8.ValidString(word) || strings.ContainsAny(word, "\x00\r") { // the shell parser rejects or drops these
			return
		}
		if words := splitWords("sh '" + strings.ReplaceAll(word, "'", `'\''`) + "'"); words != nil && (len(words) != 2 || words[1] != word) {
			t.Errorf("words = %q, expected sh and %q", words, word)
		}
	})
}
