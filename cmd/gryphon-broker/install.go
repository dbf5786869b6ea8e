package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"gryphon/internal/app"
	"gryphon/internal/install"
)

func newInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the Obsidian plugin in a vault, and with --prefix the programs",
		Example: `  gryphon-broker install --vault ~/Notes
  ./gryphon-broker install --prefix ~/.local --vault ~/Notes`,
		Args: cobra.NoArgs,
		RunE: runInstall,
	}
	cmd.Flags().String("vault", "", "the vault (default without --prefix: the current directory)")
	cmd.Flags().String("prefix", "", "also copy the programs to `DIR`/bin")
	cmd.Flags().String("config-dir", "", "the vault's configuration directory, by `NAME` (default: every one it has)")
	return cmd
}

func runInstall(cmd *cobra.Command, _ []string) error {
	name := getStringFlag(cmd, "config-dir")
	if name != "" && (name[0] != '.' || strings.ContainsAny(name, `/\`) || strings.Trim(name, ".") == "") {
		return newUsageError("--config-dir takes the name that Obsidian shows under Files and links, such as .obsidian-work")
	}
	result, err := app.InstallRelease(app.InstallRequest{
		Vault: getPathFlag(cmd, "vault"), ConfigDirectory: name, Prefix: getPathFlag(cmd, "prefix"),
	})
	if result.CopiedTo != "" {
		printLine(cmd, "Installed gryphon-broker, gryphon-hook and gryphon-sandbox %s in %s.", app.Version, result.CopiedTo)
	}
	for _, plugin := range result.Plugins {
		printLine(cmd, "Installed the plugin %s in %s.", plugin.Version, plugin.Directory)
	}
	if len(result.Plugins) > 0 && result.Plugins[0].Enabled {
		printLine(cmd, "Restart Obsidian to load it.")
	} else if len(result.Plugins) > 0 {
		printLine(cmd, "Restart Obsidian, then enable "+install.PluginName+" under Settings, Community plugins.")
	}
	if result.IsImportable {
		printLine(cmd, "To bring over the original plugin's settings and chats, run 'gryphon-broker import' in the vault.")
	}
	if result.MissingPath != "" {
		printLine(cmd, "%s is not on your PATH. Add it; if the plugin does not find the broker, "+
			"give it that folder's gryphon-broker.", result.MissingPath)
	}
	return err
}

// getPathFlag expands a leading ~. Most shells do not in "make install VAULT=~/Notes", and PowerShell never does.
func getPathFlag(cmd *cobra.Command, name string) string {
	path := getStringFlag(cmd, name)
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return home + path[1:]
	}
	return path
}
