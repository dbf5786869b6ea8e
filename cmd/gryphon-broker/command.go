package main

import (
	"github.com/spf13/cobra"

	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
)

type runFunc = func(cmd *cobra.Command, args []string) error

// addSubcommand returns the new command. example holds the arguments that follow the parent's name.
func addSubcommand(
	parent *cobra.Command, use, short, example string, args cobra.PositionalArgs, run runFunc,
) *cobra.Command {
	example = "  gryphon-broker " + parent.Name() + " " + example
	child := &cobra.Command{Use: use, Short: short, Example: example, Args: args, RunE: run}
	parent.AddCommand(child)
	return child
}

// addVaultFlags adds --vault and --json to cmd and its subcommands, and returns cmd.
func addVaultFlags(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().String("vault", "", "the vault's directory (default: the current one)")
	cmd.PersistentFlags().Bool("json", false, "print JSON")
	return cmd
}

func getStringFlag(cmd *cobra.Command, name string) string { return cmd.Flag(name).Value.String() }

// getBoolFlag returns false if cmd has no such flag.
func getBoolFlag(cmd *cobra.Command, name string) bool {
	value, _ := cmd.Flags().GetBool(name)
	return value
}

// loadSettings loads the settings of the vault that --vault names, and prints their warnings.
func loadSettings(cmd *cobra.Command) (config.Settings, error) {
	settings, err := config.Load(getStringFlag(cmd, "vault"))
	for _, warning := range settings.Warnings {
		printNotice(cmd, "warning: %s", warning)
	}
	return settings, err
}

// withVault passes the paths of the vault that --vault names to run.
func withVault(run func(*cobra.Command, config.VaultPaths, []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		vaultPaths, err := config.Locate(getStringFlag(cmd, "vault"))
		if err != nil {
			return err
		}
		return run(cmd, vaultPaths, args)
	}
}

// getVaultKeys converts path arguments, which are absolute or relative to vault, to the stores' keys.
func getVaultKeys(vault string, paths []string) (keys []string) {
	for _, path := range paths {
		keys = append(keys, fspath.ParseTypedPath(vault, path))
	}
	return keys
}
