package importer

import (
	"regexp"
	"slices"
	"strings"

	"gryphon/internal/config"
	"gryphon/rules"
)

// The original names a disabled rule by its regular expression, so we tell what
// it was for by trying it on these commands. Its rules are narrower than ours:
// one of ours is offered only if all of its commands had been let through.
var ruleSamples = map[string][]string{
	"delete":          {"rm a.md", "unlink a.md", "find . -delete"},
	"empty-file":      {"truncate -s 0 a.md"},
	"privilege":       {"sudo ls"},
	"disk":            {"dd if=a.img of=/dev/sda"},
	"pipe-to-shell":   {"cat a.txt | bash"},
	"inline-code":     {"python3 -c 'print(1)'"},
	"script":          {"source a.sh", "./a.sh"},
	"unknown-command": {`eval "$(cat a.txt)"`},
	"schedule":        {"crontab a.txt"},
	"git-config":      {"git config core.pager less"},
	"network":         {"curl https://example.com", "wget https://example.com", "ssh example.com ls"},
}

// ruleIDByDirectory maps a directory to the rule that protects it. The original lists individual files in these
// directories.
var ruleIDByDirectory = map[string]string{
	".obsidian": "write-obsidian", ".git": "write-git", ".claude": "write-agent-config", ".vscode": "write-editor-config",
}

func (f form) list(key string) []string {
	items, _ := take[[]string](f, key, "a list of texts")
	return items
}

func (f form) planCustomRules() {
	for _, names := range [][2]string{{"protectedPaths", config.CustomPaths}, {"protectedCommands", config.CustomCommands}} {
		items := f.list(names[0] + "Custom")
		for line := range strings.Lines(f.text(names[0])) { // the older spelling
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
				items = append(items, line)
			}
		}
		for _, item := range items {
			f.planCustomRule(names[1], item)
		}
	}
}

func (f form) planCustomRule(key, item string) {
	noun, have := "command", f.current.CustomCommands
	if key == config.CustomPaths {
		noun, have = "path", f.current.CustomPaths
		if item = strings.ReplaceAll(strings.TrimSpace(item), `\`, "/"); strings.HasPrefix(item, "#") {
			return
		}
	}
	if strings.TrimSpace(item) == "" || slices.Contains(have, item) {
		return
	}
	if f.hideKeys.Replace(item) != item {
		f.leave("The custom "+noun+" "+item, "it holds a key, and custom rules are kept in the vault")
		return
	}
	if err := config.Check(key, item); err != nil {
		f.leave("The custom "+noun+" "+item, "%v", err)
		return
	}
	f.offer(Change{ID: key + "=" + item, Text: "Protect the " + noun + " " + item,
		apply: func() error { return f.vaultPaths.Add(config.Shared, key, item) }})
}

func (f form) planSwitches() {
	protected, hasProtected := f.toggle("protectedMode")
	for _, group := range []struct{ old, key, why string }{
		{"protectedPathsEnabled", "protect_paths", "Obsidian's settings, plugins and files that hold keys would be treated like any note."},
		{"protectedCommandsEnabled", "protect_commands", "Deleting, sudo, downloads and scripts would be treated like any command."},
	} {
		if on, ok := f.toggle(group.old); ok && !on || hasProtected && !protected {
			f.set(group.key, "false", Loosens, group.why)
		}
	}

	refuse, hasRefuse := f.toggle("autoDenyProtected")
	if hooked, ok := f.toggle("hookInstrumentation"); ok && !hooked && !hasProtected && !hasRefuse {
		refuse = true
	}
	if refuse {
		f.set("refuse_protected", "true", "", "")
	}

	if on, ok := f.toggle("blockPackageInstall"); ok && !on {
		f.disable("install")
	}
	for _, entry := range f.list("protectedPathsDisabled") {
		directory, _, _ := strings.Cut(entry, "/")
		f.keepOn(entry, ruleIDByDirectory[directory])
	}
	f.planDisabledCommands(f.list("protectedCommandsDisabled"))
}

func (f form) planDisabledCommands(patterns []string) {
	letThrough := map[string]bool{}
	belongsTo := make([][]string, len(patterns))
	for i, pattern := range patterns {
		// Not the rules' own engine: this one takes linear time, and what it rejects stays on.
		re, err := regexp.Compile("(?i)" + pattern)
		if err != nil || re.MatchString("") {
			continue
		}
		for _, rule := range rules.Catalog() {
			for _, sample := range ruleSamples[rule.ID] {
				if re.MatchString(sample) {
					letThrough[sample], belongsTo[i] = true, append(belongsTo[i], rule.ID)
				}
			}
		}
	}
	for i, pattern := range patterns {
		if belongsTo[i] == nil {
			f.keepOn(pattern, "")
		}
		for _, id := range belongsTo[i] {
			if slices.ContainsFunc(ruleSamples[id], func(sample string) bool { return !letThrough[sample] }) {
				f.keepOn(pattern, id)
			} else {
				f.disable(id)
			}
		}
	}
}

func (f form) keepOn(entry, id string) {
	if id == "" {
		f.leave("The disabled rule "+entry, "no rule corresponds to it, so all stay on")
	} else if !slices.Contains(f.current.DisabledRules, id) {
		f.leave("The disabled rule "+entry, "%s covers more than that, so it stays on", id)
	}
}

func (f form) disable(id string) {
	for _, rule := range rules.Catalog() {
		if rule.ID == id && !slices.Contains(f.current.DisabledRules, id) {
			f.offer(Change{ID: config.DisabledRules + "=" + id, Text: "Switch off the rule " + id,
				Concern: Loosens, Why: "This would no longer be protected: " + rule.Covers + ".",
				apply: func() error { return f.vaultPaths.Add(config.ThisVault, config.DisabledRules, id) }})
		}
	}
}
