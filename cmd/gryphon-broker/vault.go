package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"gryphon/internal/config"
)

func newVaultCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vault",
		Short: "List the vaults that this device knows, or attach one's data to a copy",
		Long: `List the vaults that this device knows, or attach one's data to a copy.

A vault's undo history, audit log and vault settings follow a rename or a move.
A copy, such as one restored from a backup, starts without them until it adopts them.`,
		Example: `  gryphon-broker vault list
  gryphon-broker vault adopt --vault ~/Notes 5d41402abc4b2a76b9719d91`,
		Args: cobra.NoArgs,
		RunE: withVault(listVaults),
	}
	addSubcommand(cmd, "list", "List the known vaults with their keys", "list --json", cobra.NoArgs, cmd.RunE)
	addSubcommand(cmd, "adopt KEY", "Give this vault the data of one that no longer exists",
		"adopt 5d41402abc4b2a76b9719d91", cobra.ExactArgs(1), withVault(adoptVault))
	return addVaultFlags(cmd)
}

func listVaults(cmd *cobra.Command, vaultPaths config.VaultPaths, _ []string) error {
	vaults := vaultPaths.Device.ListVaults()
	rows := [][]string{{"KEY", "STATE", "PATH"}}
	for _, vault := range vaults {
		state := "not found"
		if vault.IsPresent {
			state = "present"
		}
		rows = append(rows, []string{vault.Key, state, cmp.Or(vault.Path, "(unknown)")})
	}
	return printListing(cmd, vaults, rows)
}

func adoptVault(cmd *cobra.Command, vaultPaths config.VaultPaths, args []string) error {
	if err := vaultPaths.Adopt(args[0]); err != nil {
		return wrapInvalidInput(err)
	}
	printNotice(cmd, "%s now has the undo history, audit log and vault settings stored under %s.", vaultPaths.Vault, args[0])
	return nil
}
