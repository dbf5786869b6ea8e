package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/base/remedy"
	"gryphon/internal/skills"
)

var (
	gateHookReason = "Hooks for this event could change or approve a call that Gryphon has evaluated. " +
		"To block calls, use " + remedy.AddCommandRule.Format() + "."
	vaultHookReason = "A vault cannot start a program. Move the hook to your own settings.json."
)

// permittedHookEvents can neither approve a call nor change its input.
var permittedHookEvents = strings.Fields(`SessionStart SessionEnd UserPromptSubmit PostToolUse PostToolUseFailure
	PreCompact PostCompact SubagentStart SubagentStop Stop StopFailure Notification TaskCreated TaskCompleted`)

// commandSettings hold a shell command, as a string or in the member "command".
var commandSettings = strings.Fields(`statusLine subagentStatusLine fileSuggestion
	apiKeyHelper customHeadersHelper proxyAuthHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper`)

// removeVaultCommands removes those of the user's commandSettings that name a program of the vault.
func (u *userConfig) removeVaultCommands() {
	for _, key := range commandSettings {
		command := cmp.Or(getString(u.settings, key), getString(getObject(u.settings, key), "command"))
		if command != "" && u.programs.IsVaultCommand(command) {
			delete(u.settings, key)
			u.addDisabledItem("the setting "+key, u.files[0].path, cli.VaultCommandReason)
		}
	}
}

// isVaultHook reports whether entry, from buildCommandHook, names a program of the vault.
func (u *userConfig) isVaultHook(entry hooks.Object) bool {
	command := getString(entry, "command")
	if arguments, hasArguments := entry["args"].([]string); hasArguments {
		return u.programs.IsVaultArgv(append([]string{command}, arguments...))
	}
	return u.programs.IsVaultCommand(command)
}

// hookGroups maps an event to its matchers, as the setting "hooks" does.
type hookGroups map[string][]hooks.Object

// readUserHooks returns the permitted command hooks of the user and of the user's plugins.
func (u *userConfig) readUserHooks() hookGroups {
	groups := hookGroups{}
	if u.settings["disableAllHooks"] == true {
		return groups
	}
	u.addHooks(groups, u.files[0].path, getObject(u.files[0].values, "hooks"), nil)
	for _, plugin := range u.plugins {
		for _, path := range listComponentPaths(plugin, "hooks", "hooks/hooks.json") {
			var content hooks.Object
			if err := cli.ReadUserJSON(path, &content); err != nil {
				u.addDisabledItem("the hooks of the plugin "+plugin.Name, path, "The file is not a JSON object.")
			}
			u.addHooks(groups, path, getObject(content, "hooks"), &plugin)
		}
		inline, _ := plugin.Manifest.Get("[hooks.hooks,hooks].0").Value().(hooks.Object)
		u.addHooks(groups, getManifestPath(plugin), inline, &plugin)
	}
	return groups
}

func (u *userConfig) addHooks(groups hookGroups, path string, events hooks.Object, plugin *skills.Plugin) {
	for _, event := range slices.Sorted(maps.Keys(events)) {
		switch {
		case !slices.Contains(permittedHookEvents, event):
			u.addDisabledItem("the "+event+" hooks", path, gateHookReason)
			continue
		case plugin != nil && u.programs.IsVaultFile(u.dir, plugin.Directory):
			u.addDisabledItem("the "+event+" hooks", path, cli.VaultFileReason)
			continue
		}
		for _, group := range getArray[hooks.Object](events, event) {
			for _, handler := range getArray[hooks.Object](group, "hooks") {
				switch entry, isCommand := u.buildCommandHook(handler, plugin); {
				case isCommand && u.isVaultHook(entry):
					u.addDisabledItem("a "+event+" hook", path, cli.VaultCommandReason)
				case isCommand:
					groups[event] = append(groups[event], hooks.Object{"matcher": getString(group, "matcher"), "hooks": []hooks.Object{entry}})
				default:
					u.addDisabledItem("a "+event+" hook of the type "+getString(handler, "type"), path,
						"Only a complete command hook runs. The other types call tools or servers without a verdict.")
				}
			}
		}
	}
}

// buildCommandHook copies only valid values, since an invalid one would make Claude Code drop all its settings.
// It omits asyncRewake, which starts a turn.
func (u *userConfig) buildCommandHook(handler hooks.Object, plugin *skills.Plugin) (entry hooks.Object, isCommand bool) {
	words := append([]string{getString(handler, "command")}, getArray[string](handler, "args")...)
	isCommand, hasArguments := handler["type"] == "command" && words[0] != "", handler["args"] != nil
	if plugin != nil {
		for index := range words {
			var missingNames []string
			// Claude Code supplies this variable itself. As text in a command, a directory's name would be shell code.
			words[index], missingNames = u.expandPluginVariables(*plugin, words[index], func(value string) string { return value }, "CLAUDE_PROJECT_DIR")
			isCommand = isCommand && missingNames == nil
		}
		if !hasArguments && handler["shell"] != "powershell" {
			words[0] = "export CLAUDE_PLUGIN_ROOT=" + hooks.Quote(plugin.Directory) +
				" CLAUDE_PLUGIN_DATA=" + hooks.Quote(u.getPluginDataDirectory(*plugin)) + "; " + words[0]
		}
	}
	entry = hooks.Object{"type": "command", "command": words[0], "async": handler["async"] == true || handler["asyncRewake"] == true}
	if hasArguments {
		entry["args"] = words[1:]
	}
	if timeout, _ := handler["timeout"].(float64); timeout > 0 {
		entry["timeout"] = timeout
	}
	if condition := getString(handler, "if"); condition != "" {
		entry["if"] = condition
	}
	if handler["shell"] == "powershell" {
		entry["shell"] = "powershell"
	}
	return entry, isCommand
}

// addToSettings appends the groups to Gryphon's own hooks.
func (g hookGroups) addToSettings(settings hooks.Object) {
	events := getObject(settings, "hooks")
	for event, groups := range g {
		own, _ := events[event].([]hooks.Object)
		events[event] = slices.Concat(own, groups)
	}
}
