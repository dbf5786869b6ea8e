package vault

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const defaultConfigDir = ".obsidian"

// ConfigDir returns the name of the Obsidian configuration directory that was last
// used with the vault at root, or ".obsidian" if it has none.
func ConfigDir(root string) string {
	if dirs := ConfigDirs(root); len(dirs) > 0 {
		return dirs[0]
	}
	return defaultConfigDir
}

// ConfigDirs names all of a vault's configuration directories, the last used first.
// People keep one per device, and Obsidian records its choice outside the vault,
// so they are recognised by what they hold.
func ConfigDirs(root string) []string {
	entries, _ := os.ReadDir(root) // an unreadable vault has none that we could use
	var dirs []string
	used := map[string]time.Time{}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, ".") {
			continue
		}
		signs := 0
		for _, file := range []string{"app.json", "appearance.json", "core-plugins.json", "community-plugins.json", "workspace.json", "workspace-mobile.json"} {
			info, err := os.Stat(filepath.Join(root, name, file))
			if err != nil {
				continue
			}
			signs++
			if file == "workspace.json" { // the desktop app saves it all the time
				used[name] = info.ModTime()
			}
		}
		if name == defaultConfigDir {
			dirs = slices.Insert(dirs, 0, name)
		} else if signs >= 2 {
			dirs = append(dirs, name)
		}
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return used[b].Compare(used[a]) })
	return dirs
}
