package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/base/fspath"
	"gryphon/internal/base/textfmt"
	"gryphon/internal/guard"
	"gryphon/rules"
	"gryphon/streamjson"
)

var toolKinds = map[rules.Kind]sdk.ToolKind{
	rules.KindRead: sdk.ToolKindRead, rules.KindList: sdk.ToolKindSearch, rules.KindSearch: sdk.ToolKindSearch,
	rules.KindEdit: sdk.ToolKindEdit, rules.KindShell: sdk.ToolKindExecute,
	rules.KindFetch: sdk.ToolKindFetch, rules.KindWebSearch: sdk.ToolKindFetch, rules.KindInternal: sdk.ToolKindThink,
}

func getToolKind(call streamjson.Event) sdk.ToolKind {
	return cmp.Or(toolKinds[rules.Kind(call.Kind)], sdk.ToolKindOther)
}

// toolInput holds the arguments that are rendered, under the names that the providers share.
type toolInput struct {
	Path    string  `json:"file_path"`
	Old     string  `json:"old_string"`
	New     string  `json:"new_string"`
	Content *string `json:"content"`
	Command string  `json:"command"` // also Codex's patch
}

func (t translator) translateToolCall(event streamjson.Event) sdk.SessionUpdate {
	call := &sdk.SessionUpdateToolCall{ToolCallId: sdk.ToolCallId(event.ID), Title: event.Title, Kind: getToolKind(event), Status: sdk.ToolCallStatusPending}
	var input toolInput
	_ = json.Unmarshal(event.Input, &input) // arguments of any other shape are shown as JSON
	if input.Path != "" {
		call.Locations = []sdk.ToolCallLocation{{Path: fspath.GetAbsolutePath(t.cwd, input.Path)}}
	}
	edits, meta := t.listEdits(event, input), wire.ToolMeta{ParentID: event.ParentID}
	switch {
	case !t.isExtended:
		if len(event.Input) <= maxPreviewBytes {
			call.RawInput, call.Content = event.Input, newDiffContent(edits)
		}
	case len(edits) > 0 && len(event.Input) <= maxPreviewBytes:
		meta.Diff, meta.Words = formatDiff(formatUnifiedDiff(edits), maxDetailBytes)
	case input.Command != "" && call.Kind == sdk.ToolKindExecute:
		meta.Detail = formatDetail(input.Command)
	default:
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, event.Input, "", "  ") // a call without valid arguments has no detail
		meta.Detail = formatDetail(arguments.String())
	}
	if t.isExtended || meta.ParentID != "" {
		call.Meta = encodeMeta(meta)
	}
	return sdk.SessionUpdate{ToolCall: call}
}

// edit is the range of a file that a call replaces.
type edit struct{ path, before, after string }

func (t translator) listEdits(event streamjson.Event, input toolInput) (edits []edit) {
	switch {
	case rules.Kind(event.Kind) != rules.KindEdit:
		return nil
	case input.Content != nil:
		return []edit{{fspath.GetAbsolutePath(t.cwd, input.Path), "", *input.Content}}
	case input.Old != input.New:
		return []edit{{fspath.GetAbsolutePath(t.cwd, input.Path), input.Old, input.New}}
	}
	for line := range strings.Lines(input.Command) {
		if _, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(line, "*** ") {
			edits = append(edits, edit{path: fspath.GetAbsolutePath(t.cwd, strings.TrimSpace(path))})
		} else if len(edits) > 0 {
			last := &edits[len(edits)-1]
			if line[0] == ' ' || line[0] == '-' {
				last.before += line[1:]
			}
			if line[0] == ' ' || line[0] == '+' {
				last.after += line[1:]
			}
		}
	}
	return edits
}

func newDiffContent(edits []edit) (content []sdk.ToolCallContent) {
	for _, e := range edits {
		if e.before == "" {
			content = append(content, sdk.ToolDiffContent(e.path, e.after))
		} else {
			content = append(content, sdk.ToolDiffContent(e.path, e.after, e.before))
		}
	}
	return content
}

// formatUnifiedDiff omits the line numbers, which count from the start of the edit and not of the file.
func formatUnifiedDiff(edits []edit) string {
	addFinalNewline := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	var out strings.Builder
	for _, e := range edits {
		if len(edits) > 1 {
			out.WriteString("\\" + filepath.Base(e.path) + "\n")
		}
		_, hunks, _ := strings.Cut(udiff.Unified("a", "b", addFinalNewline(e.before), addFinalNewline(e.after)), " @@\n")
		for line := range strings.Lines(hunks) {
			if strings.HasPrefix(line, "@@") {
				line = "\\…\n"
			}
			out.WriteString(line)
		}
	}
	return out.String()
}

var verdictTexts = map[[2]string]string{
	{"allow", guard.ByUser}:       "You allowed this.",
	{"allow", guard.ByRemembered}: "You allowed edits of this file earlier.",
	{"deny", guard.ByUser}:        "You denied this.",
	{"deny", guard.ByNoResponse}:  "Denied, because the question went unanswered.",
	{"deny", guard.ByPolicy}:      "Denied by the guard.",
}

func formatDenialMessage(message string) string {
	if message == "" {
		return ""
	}
	return " Your message: " + textfmt.EscapeControlCharsInLine(message)
}

func translateVerdict(event streamjson.Event) sdk.SessionUpdate {
	text, isDenied := verdictTexts[[2]string{event.Verdict, event.By}], event.Verdict != "allow"
	update := &sdk.SessionToolCallUpdate{ToolCallId: sdk.ToolCallId(event.ID), Status: sdk.PatchSet(sdk.ToolCallStatusInProgress)}
	if event.By == guard.ByAllowRule {
		text = textfmt.EscapeControlCharsInLine(event.Reason)
	}
	if isDenied {
		if event.Rule != rules.RuleMode || event.By == guard.ByPolicy {
			text += " " + textfmt.EscapeControlCharsInLine(event.Reason)
		}
		text += formatDenialMessage(event.Text)
		update.Status, update.Content = sdk.PatchSet(sdk.ToolCallStatusFailed), newTextContent(fenceText("", text))
	}
	update.Meta = sdk.PatchSet(encodeMeta(wire.ToolMeta{IsDenied: &isDenied, Verdict: &text, IsAllowedByRule: event.By == guard.ByAllowRule}))
	return sdk.SessionUpdate{ToolCallUpdate: update}
}

func (t translator) translateToolResult(event streamjson.Event) sdk.SessionUpdate {
	update := &sdk.SessionToolCallUpdate{ToolCallId: sdk.ToolCallId(event.ID), Status: sdk.PatchSet(sdk.ToolCallStatusCompleted)}
	if event.IsError {
		update.Status = sdk.PatchSet(sdk.ToolCallStatusFailed)
	}
	switch output := formatDetail(event.Output); {
	case t.isExtended:
		update.Content = newTextContent(output)
	case event.IsError:
		update.Content = newTextContent(fenceText("", output))
	default: // content would replace the call's diff
		raw, _ := json.Marshal(output)
		update.RawOutput = sdk.PatchSet(json.RawMessage(raw))
	}
	return sdk.SessionUpdate{ToolCallUpdate: update}
}

func newTextContent(text string) sdk.Patch[[]sdk.ToolCallContent] {
	return sdk.PatchSet([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(text))})
}
