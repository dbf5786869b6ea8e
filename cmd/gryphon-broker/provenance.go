package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"gryphon/internal/app"
	"gryphon/internal/config"
	"gryphon/internal/provenance"
)

func newProvenanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "provenance",
		Short: "List and clear the tags on notes that may hold web content",
		Long: `List and clear the tags on notes that may hold web content.

A model that reads a tagged note is told its source, and then needs your approval
to fetch an address of its own making. Files and folders are relative to the vault.`,
		Example: `  gryphon-broker provenance list
  gryphon-broker provenance clear "Clippings/Frost dates.md"`,
		Args: cobra.NoArgs,
		RunE: withVault(listTags),
	}
	addSubcommand(cmd, "list [FILE...]", "List tagged files with their sources", "list Clippings --json", nil, cmd.RunE)
	addSubcommand(cmd, "clear FILE...", "Trust files, or all that folders hold",
		"clear Clippings\n  gryphon-broker provenance clear --all", nil, withVault(clearTags),
	).Flags().Bool("all", false, "clear every tag")
	addSubcommand(cmd, "prune", "Drop the tags of files that are gone", "prune", cobra.NoArgs, withVault(pruneTags))
	return addVaultFlags(cmd)
}

func listTags(cmd *cobra.Command, vaultPaths config.VaultPaths, paths []string) error {
	files, err := app.ListTaggedFiles(vaultPaths, getVaultKeys(vaultPaths.Vault, paths)...)
	if err != nil {
		return err
	}
	rows := [][]string{{"FILE", "TAGGED", "SOURCE"}}
	for _, file := range files {
		if file.IsMissing {
			file.Path += " (gone)"
		}
		rows = append(rows, []string{file.Path, formatLocalTime(file.TaggedAt), string(file.Kind) + ": " + file.Origin})
	}
	return printListing(cmd, files, rows)
}

func clearTags(cmd *cobra.Command, vaultPaths config.VaultPaths, paths []string) error {
	clearsAll, keys := getBoolFlag(cmd, "all"), getVaultKeys(vaultPaths.Vault, paths)
	if clearsAll == (len(keys) > 0) {
		return newUsageError("name the files to clear, or give --all")
	}
	if clearsAll {
		keys = []string{"."}
	}
	removedCount, err := provenance.Open(vaultPaths).Clear(keys...)
	if err == nil && removedCount == 0 && !clearsAll {
		return fmt.Errorf("nothing in %q is tagged; 'gryphon-broker provenance list' shows what is", keys)
	}
	return printRemovedCount(cmd, removedCount, err)
}

func pruneTags(cmd *cobra.Command, vaultPaths config.VaultPaths, _ []string) error {
	removedCount, err := provenance.Open(vaultPaths).Prune()
	return printRemovedCount(cmd, removedCount, err)
}

func printRemovedCount(cmd *cobra.Command, count int, err error) error {
	if err != nil {
		return err
	}
	return printListing(cmd, map[string]int{"removed": count}, [][]string{{fmt.Sprint("Tags removed: ", count)}})
}
