package gemini

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
)

const (
	// maxResultBytes is less than the 64 KB after which Gemini cuts a result, and with it the notice at its end.
	maxResultBytes = 63 << 10
	maxResultLines = 1900 // read_file returns at most 2000 lines
	// defaultSpillThreshold is the default of tools.truncateToolOutputThreshold, in characters.
	defaultSpillThreshold = 40_000

	truncationMarker = "[The result is truncated here. Request the rest in another call.]"
)

// listResultTexts returns the parts of a post-tool request's result, or nil if one of them is not text.
func listResultTexts(request hooks.Request) (texts []string) {
	for _, part := range gjson.GetBytes(request.Response, "llmContent").Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		if part.Type != gjson.String {
			return nil
		}
		texts = append(texts, part.Str)
	}
	return texts
}

// isSpilledMCPResult reports whether Gemini saves the result in a file, and gives the model its start and end. A notice
// would be a second part, and Gemini cuts a result with two parts instead, which takes minutes for 1 MB on Node 20.
func (d *driver) isSpilledMCPResult(request hooks.Request) bool {
	threshold, isSet := getMember[any](d.user.settings, "tools", "truncateToolOutputThreshold").(float64)
	if !isSet {
		threshold = defaultSpillThreshold
	}
	if request.Server == "" || threshold <= 0 {
		return false
	}
	texts := listResultTexts(request)
	return len(texts) == 1 && utf8.RuneCountInString(texts[0]) > int(threshold)
}

// findLargeFileResult returns the result of a file tool if it has no room for notice. Gemini marks the results of
// commands, the web and MCP servers as untrusted itself.
func findLargeFileResult(request hooks.Request, notice string) (text string, isFound bool) {
	if notice == "" || request.Tool != "read_file" && request.Tool != "grep_search" {
		return "", false
	}
	text = strings.Join(listResultTexts(request), "\n")
	return text, len(text)+len(notice) > maxResultBytes
}

// truncateResult leaves room for notice in the result of a read_file call.
func truncateResult(output, notice string) string {
	maxBytes, lineCount, end := maxResultBytes-len(notice), 0, 0
	for line := range strings.Lines(output) {
		// A search result has up to maxResultLines matches, and a few more lines.
		if lineCount++; end+len(line) > maxBytes || lineCount > maxResultLines+50 {
			return output[:end] + truncationMarker
		}
		end += len(line)
	}
	return output
}
