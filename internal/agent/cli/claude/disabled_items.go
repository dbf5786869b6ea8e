package claude

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gryphon/internal/agent/cli"
	"gryphon/internal/base/remedy"
	"gryphon/internal/config"
	"gryphon/internal/instructions"
)

const vaultProgramReason = "A vault's settings cannot start a program or grant a right. Move it to your own settings.json."

// disabledSettings gives the reason for each key that is ignored in every settings file.
var disabledSettings = map[string]string{
	"sandbox":        "Gryphon confines commands with its own sandbox; see the setting 'sandbox'.",
	"plansDirectory": "Plan files are written without approval, so they stay outside the vault.",
}

// disabledPermissions is disabledSettings for the members of "permissions".
var disabledPermissions = map[string]string{
	"allow":                 "An allow rule would skip an approval. Use Gryphon's allow rules.",
	"ask":                   "Every call already goes to Gryphon, which cannot tell these apart. Use " + remedy.AddCommandRule.Format() + ".",
	"defaultMode":           "Gryphon's mode decides every call.",
	"additionalDirectories": "It would grant access outside the vault. Use --add-dir or /add-dir.",
}

// userOnlySettings are ignored in a vault's settings.
var userOnlySettings = append([]string{"env", "extraKnownMarketplaces", "autoMemoryDirectory"}, commandSettings...)

// listDisabledItems implements cli.Vendor.ListDisabledItems.
func listDisabledItems(settings config.Settings) ([]cli.DisabledItem, error) {
	programs, err := cli.NewProgramChecker(settings)
	if err != nil {
		return nil, err
	}
	user, err := readUserConfig(programs)
	if err != nil {
		return nil, err
	}
	for index, file := range user.files {
		user.addDisabledSettings(file, index > 0)
	}
	user.readUserHooks()
	user.readSubagentFiles()
	user.addDisabledPluginComponents()
	user.addInstructionsAboveVault()
	return user.disabledItems, nil
}

func (u *userConfig) addDisabledSettings(file settingsFile, isFromVault bool) {
	if file.err != nil {
		u.addDisabledItem("all settings", file.path, "The file is not a JSON object. Correct it.")
	}
	if isFromVault {
		for _, event := range slices.Sorted(maps.Keys(getObject(file.values, "hooks"))) {
			u.addDisabledItem("the "+event+" hooks", file.path, vaultHookReason)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(file.values)) {
		if reason := disabledSettings[key]; reason != "" {
			u.addDisabledItem("the setting "+key, file.path, reason)
		} else if isFromVault && slices.Contains(userOnlySettings, key) {
			u.addDisabledItem("the setting "+key, file.path, vaultProgramReason)
		}
	}
	permissions := getObject(file.values, "permissions")
	for _, key := range slices.Sorted(maps.Keys(permissions)) {
		if reason := disabledPermissions[key]; reason != "" && (getArray[string](permissions, key) != nil || getString(permissions, key) != "") {
			u.addDisabledItem("the setting permissions."+key, file.path, reason)
		}
	}
}

func (u *userConfig) addDisabledPluginComponents() {
	for _, plugin := range u.plugins {
		for _, component := range []struct{ title, manifestKey, defaultName, reason string }{
			{"language servers", "lspServers", ".lsp.json", "A language server reads the vault, and can run its code, without a verdict."},
			{"monitors", "monitors", "monitors/monitors.json", "A monitor starts turns of its own."},
		} {
			name, path := "the "+component.title+" of the plugin "+plugin.Name, filepath.Join(plugin.Directory, component.defaultName)
			if _, err := os.Stat(path); err == nil {
				u.addDisabledItem(name, path, component.reason)
			} else if plugin.Manifest.Get(component.manifestKey).Exists() {
				u.addDisabledItem(name, getManifestPath(plugin), component.reason)
			}
		}
	}
}

func (u *userConfig) addInstructionsAboveVault() {
	for directory := u.projects[0]; directory != filepath.Dir(directory); {
		directory = filepath.Dir(directory)
		for _, name := range instructions.ClaudeFiles {
			path := filepath.Join(directory, name)
			if _, err := os.Stat(path); err == nil && filepath.Dir(path) != u.dir {
				u.addDisabledItem("the instructions above the vault", path,
					"No file outside the vault reaches the model unless you name it. Import it in "+filepath.Join(u.dir, "CLAUDE.md")+".")
			}
		}
	}
}
