package install

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gryphon/internal/base/remedy"
	"gryphon/internal/vault"
)

// PluginID names the plugin's directory. The original plugin has the id "gryphon".
const PluginID = "gryphon-broker"

// PluginName is the name in Obsidian's list of plugins, where the original plugin is "Gryphon".
const PluginName = "Gryphon Guard"

// PluginFiles are what Obsidian loads. The manifest is last, so that an
// interrupted installation does not claim the new version.
var PluginFiles = []string{"main.js", "styles.css", "manifest.json"}

// Plugin is the state of the plugin in one of a vault's configuration directories.
type Plugin struct {
	Directory string `json:"folder"`  // absolute
	Version   string `json:"version"` // empty if it is absent or incomplete
	Enabled   bool   `json:"enabled"` // switched on in Obsidian
}

// Problem says what keeps the plugin from working with a broker of this version
// and what to do about it, or "" if nothing does.
func (p Plugin) Problem(brokerVersion string) string {
	switch {
	case p.Version == "":
		return "the plugin is not in " + p.Directory + "; " + remedy.InstallPlugin.Format()
	case p.Version != brokerVersion:
		return fmt.Sprintf("the plugin in %s has version %.20q and the broker %s; %s",
			p.Directory, p.Version, brokerVersion, remedy.InstallPlugin.Format())
	case !p.Enabled:
		return "the plugin is switched off; enable " + PluginName + " in Obsidian under Settings, Community plugins"
	}
	return ""
}

// Inspect describes the plugin in each configuration directory, the last used
// first. A directory that is no Obsidian vault has none.
func Inspect(vaultDirectory string) (plugins []Plugin) {
	for _, name := range vault.ConfigDirs(vaultDirectory) {
		plugins = append(plugins, inspect(filepath.Join(vaultDirectory, name)))
	}
	return plugins
}

func inspect(configDir string) Plugin {
	directory := filepath.Join(configDir, "plugins", PluginID)
	var enabled []string
	readJSON(filepath.Join(configDir, "community-plugins.json"), &enabled)
	return Plugin{Directory: directory, Version: pluginVersion(directory), Enabled: slices.Contains(enabled, PluginID)}
}

// readJSON leaves value alone if the file is missing or damaged, which Obsidian also takes for absent.
func readJSON(path string, value any) {
	text, _ := vault.ReadText(path)
	_ = json.Unmarshal([]byte(text), value)
}

func pluginVersion(directory string) string {
	for _, name := range PluginFiles {
		if _, err := os.Stat(filepath.Join(directory, name)); err != nil {
			return ""
		}
	}
	var manifest struct{ ID, Version string }
	if readJSON(filepath.Join(directory, "manifest.json"), &manifest); manifest.ID != PluginID {
		return ""
	}
	return manifest.Version
}

func pluginCopies(from, to string) (copies []fileCopy) {
	for _, name := range PluginFiles {
		copies = append(copies, fileCopy{filepath.Join(from, name), filepath.Join(to, name), 0o644})
	}
	return copies
}

// ToVault installs the plugin in the named configuration directories of a vault,
// making them if need be. Switching it on is left to the user.
func (r Release) ToVault(vaultDirectory string, configDirs []string) (plugins []Plugin, err error) {
	source, err := r.findPluginDirectory()
	if err != nil {
		return nil, err
	}
	var copies []fileCopy
	for _, name := range configDirs {
		plugin := inspect(filepath.Join(vaultDirectory, name))
		// People share a plugin between vaults by a link, but a stranger's link could lead anywhere.
		if _, err := os.Readlink(plugin.Directory); err == nil && plugin.Version == "" {
			return nil, fmt.Errorf("%s is a link to something other than this plugin; remove the link", plugin.Directory)
		}
		plugin.Version = r.Version
		plugins, copies = append(plugins, plugin), append(copies, pluginCopies(source, plugin.Directory)...)
	}
	if err := replaceAll(copies); err != nil {
		return nil, err
	}
	return plugins, nil
}
