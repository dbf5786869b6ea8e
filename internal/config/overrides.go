package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/remedy"
	"gryphon/rules"
)

// Overrides replace settings for one run. A zero value overrides nothing; AddDirs and PrivatePaths are appended.
type Overrides struct {
	Provider, Mode, Effort, Cwd  string
	AddDirs, PrivatePaths, Tools []string
	MaxTurns                     int
}

// CwdOutsideVaultError means that the working directory is neither in the vault nor in an added directory.
type CwdOutsideVaultError struct{ Cwd, Vault string }

func (e CwdOutsideVaultError) Error() string {
	return fmt.Sprintf("the working directory %s is outside the vault %s; %s", e.Cwd, e.Vault, remedy.AddDirectory.Format())
}

// LoadSettings returns the vault's settings with the overrides applied, and with Cwd and AddDirs resolved.
func (o Overrides) LoadSettings(vaultPaths VaultPaths) (Settings, error) {
	settings, err := vaultPaths.Load()
	if err != nil {
		return settings, err
	}
	settings.Provider = cmp.Or(o.Provider, settings.Provider)
	settings.Mode = cmp.Or(rules.Mode(o.Mode), settings.Mode)
	settings.Effort = cmp.Or(o.Effort, settings.Effort)
	settings.MaxTurns = cmp.Or(o.MaxTurns, settings.MaxTurns)
	settings.PrivatePaths = append(settings.PrivatePaths, o.PrivatePaths...)
	if len(o.Tools) > 0 {
		settings.Tools = nil
		for _, tool := range o.Tools {
			settings.Tools = append(settings.Tools, strings.TrimSpace(tool))
		}
	}
	settings.AddDirs = slices.Concat(settings.AddDirs, o.AddDirs)
	for index, directory := range settings.AddDirs {
		if settings.AddDirs[index], err = resolveDirectory(directory); err != nil {
			return settings, fmt.Errorf("cannot add a directory: %w", err)
		}
	}
	if settings.Cwd, err = resolveDirectory(fspath.GetAbsolutePath(settings.Vault, cmp.Or(o.Cwd, settings.Cwd))); err != nil {
		return settings, fmt.Errorf("cannot use the working directory: %w", err)
	}
	containsCwd := func(root string) bool {
		_, isInside := fspath.GetRelativePath(root, settings.Cwd)
		return isInside
	}
	if !containsCwd(settings.Vault) && !slices.ContainsFunc(settings.AddDirs, containsCwd) {
		return settings, CwdOutsideVaultError{settings.Cwd, settings.Vault}
	}
	return settings, nil
}
