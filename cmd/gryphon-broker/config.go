package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gryphon/internal/app"
	"gryphon/internal/config"
)

func newConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show and change settings",
		Long: `Show and change settings, which stay on this device.

A change holds for every vault, or with --vault for that vault alone.
get and list show what is in force for the vault.`,
		Example: `  gryphon-broker config set provider codex
  gryphon-broker config set --vault ~/Notes mode safe
  gryphon-broker config add add_dirs ~/Papers
  gryphon-broker config list --json`,
		Args: cobra.NoArgs,
		RunE: listSettings,
	}
	addSubcommand(cmd, "list", "List every setting", "list", cobra.NoArgs, listSettings)
	addSubcommand(cmd, "get KEY", "Print one setting", "get mode", cobra.ExactArgs(1), printSetting)
	addSubcommand(cmd, "set KEY VALUE...", "Change a setting, or replace a list", "set model.claude opus",
		cobra.MinimumNArgs(2), newSettingUpdater(app.SetValue))
	addSubcommand(cmd, "unset KEY", "Take a setting back", "unset model.claude",
		cobra.ExactArgs(1), newSettingUpdater(app.UnsetValue))
	addSubcommand(cmd, "add KEY ITEM...", "Add to a list", `add mcp_servers '{"papers": {"command": "papers-mcp"}}'`,
		cobra.MinimumNArgs(2), newSettingUpdater(app.AddItems))
	addSubcommand(cmd, "remove KEY ITEM...", "Remove from a list", "remove mcp_servers papers",
		cobra.MinimumNArgs(2), newSettingUpdater(app.RemoveItems))
	addVaultFlags(cmd).Flag("vault").Usage = "the vault's directory" // the default scope is global
	return cmd
}

func newSettingUpdater(operation app.Operation) runFunc {
	return withVault(func(cmd *cobra.Command, vaultPaths config.VaultPaths, args []string) error {
		update := app.SettingUpdate{VaultPaths: vaultPaths, Operation: operation, Key: args[0], Values: args[1:]}
		if cmd.Flag("vault").Changed {
			update.Scope = app.ScopeVault
		}
		result, err := app.UpdateSetting(update)
		printUnmatchedEntries(cmd, vaultPaths, result.Unmatched)
		if result.LoadError != nil {
			printNotice(cmd, "warning: %v", result.LoadError)
		}
		if result.IsOverridden {
			printNotice(cmd, "The vault in this directory has its own %s; add --vault . to change that.", args[0])
		}
		return wrapInvalidInput(err)
	})
}

func printUnmatchedEntries(cmd *cobra.Command, vaultPaths config.VaultPaths, entries []config.UnmatchedEntry) {
	for _, entry := range entries {
		printNotice(cmd, "warning: this path does not exist yet in %s: %s", vaultPaths.Vault, entry.Describe())
	}
}

// printSetting includes the secrets that listSettings omits.
func printSetting(cmd *cobra.Command, args []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	setting, err := settings.Get(args[0])
	if err != nil {
		return wrapInvalidInput(err)
	}
	rows := [][]string{{formatSettingValue(setting.Value)}}
	if items, isList := setting.Value.([]string); isList {
		printUnmatchedEntries(cmd, settings.VaultPaths, app.FindUnmatchedEntries(settings.VaultPaths, setting.Key, items...))
		rows = slices.Collect(slices.Chunk(slices.Clone(items), 1))
	}
	return printListing(cmd, setting.Value, rows)
}

func listSettings(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	values, rows := app.ListSettings(settings), [][]string{{"KEY", "SET IN", "VALUE"}}
	for _, setting := range values {
		items, _ := setting.Value.([]string)
		printUnmatchedEntries(cmd, settings.VaultPaths, app.FindUnmatchedEntries(settings.VaultPaths, setting.Key, items...))
		scopes := "default"
		if len(setting.SetIn) > 0 {
			scopes = strings.Trim(fmt.Sprint(setting.SetIn), "[]")
		}
		rows = append(rows, []string{setting.Key, scopes, formatSettingValue(setting.Value)})
	}
	return printListing(cmd, values, rows)
}

func formatSettingValue(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // every value was decoded from JSON
	return strings.TrimSpace(out.String())
}
