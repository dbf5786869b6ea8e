package acp

import (
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/hooks"
	"gryphon/internal/acp/wire"
	"gryphon/rules"
	"gryphon/streamjson"
)

// cardTools are the tools whose call is shown as questions, a plan or the task list. A CLI may prefix their names.
var cardTools = []string{
	"AskUserQuestion", "ExitPlanMode", "TodoWrite", "TaskCreate", "TaskUpdate",
	"update_plan", "write_todos", hooks.CodexQuestionTool, hooks.CodexAsyncQuestionTool,
}

// markCardTool sets ToolMeta.HasCard on the update of call if it applies.
func (t translator) markCardTool(update sdk.SessionUpdate, call streamjson.Event) sdk.SessionUpdate {
	if t.isExtended && rules.Kind(call.Kind) == rules.KindInternal && call.ParentID == "" &&
		slices.ContainsFunc(cardTools, func(name string) bool { return strings.HasSuffix(call.Tool, name) }) {
		meta := decodeMeta[wire.ToolMeta](update.ToolCall.Meta)
		meta.HasCard = true
		update.ToolCall.Meta = encodeMeta(meta)
	}
	return update
}
