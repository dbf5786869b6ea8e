package codex

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/base/collections"
)

// permittedHookEvents are those whose hooks can neither change a call's input nor answer its approval request.
// A PostToolUse hook could change a file after undo has recorded it.
var permittedHookEvents = strings.Fields(`sessionstart sessionend userpromptsubmit precompact postcompact
	subagentstart subagentstop stop interrupt`)

// isHookPermitted reports whether a hook of the user stays enabled. Other handler types than "command" call a model
// or an MCP tool without a verdict.
func isHookPermitted(eventName, handlerType string) bool {
	return handlerType == "command" && slices.Contains(permittedHookEvents, strings.ToLower(eventName))
}

// buildHooksConfig installs Gryphon's hooks, and disables those of the user that could bypass a gate or run a
// program of the vault.
func (d *driver) buildHooksConfig(ctx context.Context, user gjson.Result) (hooks.Object, error) {
	listing, err := d.callMethod(ctx, "hooks/list", hooks.Object{"cwds": []string{d.Dir}})
	states, userStates := hooks.Object{}, user.Get("hooks.state").Map()
	for _, hook := range listing.Get("data.0.hooks").Array() {
		key := hook.Get("key").Str
		suffix, isInHome := strings.CutPrefix(key, d.initReply.Get("codexHome").Str)
		if d.Spec.IsQuery || !isHookPermitted(hook.Get("eventName").Str, hook.Get("handlerType").Str) ||
			d.GetProgramChecker().IsVaultCommand(hook.Get("command").Str) {
			states[key] = hooks.Object{"enabled": false}
		} else if state, isStored := userStates[d.homes.Codex+suffix]; isInHome && isStored {
			// Trust is stored by path, which differs in an overlay home.
			states[key] = hooks.Object{"enabled": state.Get("enabled").Type != gjson.False, "trusted_hash": state.Get("trusted_hash").Str}
		}
	}
	config := hooks.CodexConfig(d.Hook, states)
	if d.Spec.IsQuery || isVaultNotifier(d.GetProgramChecker(), user) {
		config["notify"] = []string{}
	}
	return config, err
}

// isVaultNotifier reports whether the setting notify, which runs after each turn, names a program of the vault.
func isVaultNotifier(programs cli.ProgramChecker, user gjson.Result) bool {
	return programs.IsVaultArgv(collections.Map(user.Get("notify").Array(), gjson.Result.String))
}
