package app

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gryphon/internal/config"
	"gryphon/internal/importer"
	"gryphon/internal/install"
	"gryphon/internal/vault"
)

// InstallRequest holds the parameters of InstallRelease. With only Prefix set, no plugin is installed.
type InstallRequest struct {
	Vault           string // empty for the current directory
	ConfigDirectory string // empty for all of the vault's configuration directories
	Prefix          string // if set, the programs are copied to its bin directory
}

// InstallResult holds what was installed, also if a later step failed.
type InstallResult struct {
	CopiedTo     string // the directory that received the programs, if any
	Plugins      []install.Plugin
	IsImportable bool   // this is the first installation in a vault with data of the original plugin
	MissingPath  string // the programs' directory, if PATH does not contain it
}

// InstallRelease installs the release that this executable belongs to.
func InstallRelease(request InstallRequest) (result InstallResult, err error) {
	var vaultRoot string
	var configDirectories []string
	if request.Prefix == "" || request.Vault != "" || request.ConfigDirectory != "" {
		if vaultRoot, configDirectories, err = request.findTarget(); err != nil {
			return result, err
		}
	}
	release := install.Release{Version: Version, Programs: filepath.Dir(config.HookPath())}
	programDirectory := release.Programs
	if request.Prefix != "" {
		if programDirectory, err = release.ToPrefix(request.Prefix); err != nil {
			return result, err
		}
		result.CopiedTo = programDirectory
	}
	if configDirectories != nil {
		isUpgrade := slices.ContainsFunc(install.Inspect(vaultRoot), func(p install.Plugin) bool { return p.Version != "" })
		plugins, err := release.ToVault(vaultRoot, configDirectories)
		if err != nil {
			return result, err
		}
		result.Plugins, result.IsImportable = plugins, !isUpgrade && len(importer.Detect(vaultRoot)) > 0
	}
	if !isOnPath(programDirectory) {
		result.MissingPath = programDirectory
	}
	return result, nil
}

func (request InstallRequest) findTarget() (vaultRoot string, configDirectories []string, err error) {
	vaultPaths, err := config.Locate(request.Vault)
	if err != nil {
		return "", nil, err
	}
	// Obsidian stores the selected configuration directory outside the vault, so each one gets the plugin.
	vaultRoot, configDirectories = vaultPaths.Vault, vault.ConfigDirs(vaultPaths.Vault)
	switch {
	case request.ConfigDirectory != "":
		configDirectories = []string{request.ConfigDirectory}
	case configDirectories != nil:
	case request.Vault == "":
		err = errors.New("the current folder is not an Obsidian vault; name one with --vault")
	default:
		configDirectories = []string{vault.ConfigDir(vaultRoot)}
	}
	return vaultRoot, configDirectories, err
}

func isOnPath(directory string) bool {
	target, _ := os.Stat(directory) // os.SameFile is false for nil
	return slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool {
		info, err := os.Stat(entry)
		return err == nil && os.SameFile(info, target)
	})
}
