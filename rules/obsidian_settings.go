package rules

import (
	"encoding/json"
	"strings"

	"gryphon/rules/effect"
)

// checkConfiguredWrites checks each write that Obsidian directs by a setting, such as the
// daily note's, in the directory that the setting names. It adds that write to the trace.
func (ev *evaluation) checkConfiguredWrites() {
	for _, e := range ev.trace.Effects {
		if e.Setting.File == "" {
			continue
		}
		for _, directory := range ev.readDirectorySettings(e.Setting) {
			note := e.Path.With(ev.vault + "/" + effect.Lit(directory).Text + strings.TrimPrefix(e.Path.Text, ev.vault))
			ev.checkWrite(ev.resolveTarget(note, false), effect.Write)
			ev.trace.Effects = append(ev.trace.Effects, effect.Effect{Kind: effect.Write, Path: note})
		}
	}
}

// readDirectorySettings returns the non-empty values of setting in the vault's config directories.
func (ev *evaluation) readDirectorySettings(setting effect.AppSetting) (directories []string) {
	for _, configDirectory := range ev.writeProtectedPaths {
		if configDirectory.rule != ruleWriteObsidian {
			continue
		}
		var values map[string]any
		content, _ := ev.readContent(configDirectory.path + "/" + setting.File)
		if json.Unmarshal([]byte(content), &values) != nil {
			continue // Obsidian uses its default too
		}
		if directory, _ := values[setting.Key].(string); directory != "" {
			directories = append(directories, directory)
		}
	}
	return directories
}
