package gemini

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/base/collections"
)

// copiedSettings are the user's settings that cannot affect either gate or send a file without a verdict.
var copiedSettings = strings.Fields(`
	advanced.dnsResolutionOrder advanced.excludedEnvVars agents.overrides billing context.discoveryMaxDirs
	context.importFormat contextManagement experimental.contextManagement experimental.directWebFetch
	experimental.dynamicModelConfiguration experimental.enableAgents experimental.extensionConfig experimental.gemma
	experimental.generalistProfile experimental.powerUserProfile experimental.taskTracker experimental.topicUpdateNarration
	experimental.useOSC52Copy experimental.useOSC52Paste general.enableNotifications general.maxAttempts
	general.notificationMethod general.openEditorInNewWindow general.preferredEditor general.retryFetchErrors
	general.sessionRetention general.topicUpdateNarration general.vimMode mcp.serverCommand model modelConfigs privacy
	security.auth security.enableConseca security.environmentVariableRedaction.blocked skills telemetry tools.callCommand
	tools.core tools.discoveryCommand tools.exclude tools.shell.enableShellOutputEfficiency tools.shell.inactivityTimeout
	tools.shell.pager tools.shell.showColor tools.truncateToolOutputThreshold tools.useRipgrep ui useWriteTodos`)

func (u *userSetup) copySettings() (settings hooks.Object) {
	for _, name := range copiedSettings {
		keys := strings.Split(name, ".")
		value := getMember[any](u.settings, keys...)
		if value == nil {
			continue
		}
		for _, key := range slices.Backward(keys) {
			value = hooks.Object{key: value}
		}
		settings = mergeObjects(settings, getMember[hooks.Object](value))
	}
	return settings
}

// buildSettings returns the settings of Gemini's home, without hooks.
func (d *driver) buildSettings(user *userSetup) hooks.Object {
	// The CLI's default of ten attempts takes minutes.
	settings := mergeObjects(hooks.Object{"general": hooks.Object{"maxAttempts": 3}}, user.copySettings())
	modelOverrides := slices.Concat(getMember[[]any](settings, "modelConfigs", "customOverrides"), buildEffortOverrides(d.Spec.Effort))
	settings = mergeObjects(settings, d.buildMCPSettings(user))
	return mergeObjects(settings, hooks.Object{
		"general": hooks.Object{"enableAutoUpdate": false},
		"security": hooks.Object{
			"environmentVariableRedaction": hooks.Object{"enabled": true},
			// The TUI would ask about each tool directory.
			"folderTrust": hooks.Object{"enabled": false},
		},
		"model": hooks.Object{
			"maxSessionTurns": cmp.Or(d.Spec.MaxTurns, int(getMember[float64](settings, "model", "maxSessionTurns")), -1),
		},
		"agents": hooks.Object{"overrides": hooks.Object{"browser_agent": hooks.Object{"enabled": false}}},
		"context": hooks.Object{
			"fileName":              d.contextFileNames,
			"includeDirectories":    collections.Map(d.toolDirectories, d.escapeSetting),
			"memoryBoundaryMarkers": d.boundaryMarkers,
			"includeDirectoryTree":  false, // it would name private files
			// "@word" would attach any file with a similar name.
			"fileFiltering": hooks.Object{"enableRecursiveFileSearch": false},
		},
		"tools":        hooks.Object{"disableLLMCorrection": true}, // it rewrites an edit after the verdict
		"modelConfigs": hooks.Object{"customOverrides": append([]any{}, modelOverrides...)},
	})
}

// buildQuerySettings returns the settings that remove every tool but one, which has no effect and which the guard
// denies. Without any, Gemini sends an empty list of declarations, which the API rejects.
func buildQuerySettings() hooks.Object {
	return hooks.Object{
		"tools":  hooks.Object{"core": []string{"list_background_processes"}, "discoveryCommand": ""},
		"mcp":    hooks.Object{"allowed": []string{cli.BrokerServerName}}, // a query has no such server; an empty list would allow all
		"skills": hooks.Object{"enabled": false},
	}
}

// escapeSetting returns a setting that evaluates to text. Gemini expands "$NAME" in a setting once, and has no escape
// character, so such text is passed in a variable.
func (d *driver) escapeSetting(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	name := fmt.Sprint("GRYPHON_LITERAL_", len(d.settingVariables))
	d.settingVariables = append(d.settingVariables, name+"="+text)
	return "$" + name
}

// buildEffortOverrides sets the effort through model configuration, since Gemini has no flag for it.
func buildEffortOverrides(effort string) []any {
	if effort == "" {
		return nil
	}
	budgets := map[string]int{"low": 1024, "medium": 8192, "high": 24576}
	if budgets[effort] == 0 {
		effort = "high" // Gemini has no higher level
	}
	newOverride := func(family string, thinking hooks.Object) hooks.Object {
		return hooks.Object{"match": hooks.Object{"model": family},
			"modelConfig": hooks.Object{"generateContentConfig": hooks.Object{"thinkingConfig": thinking}}}
	}
	return []any{
		newOverride("chat-base-2.5", hooks.Object{"thinkingBudget": budgets[effort]}),
		newOverride("chat-base-3", hooks.Object{"thinkingLevel": strings.ToUpper(effort)}),
	}
}
