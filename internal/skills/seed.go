package skills

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gryphon/internal/config"
	"gryphon/internal/vault"
)

// Manual is the seeded manual's path, relative to the vault.
const Manual = "Gryphon/MANUAL.md"

//go:embed seed
var bundledFiles embed.FS

// GetManual returns this version's manual. The note at Manual may be older, edited, or the original plugin's.
func GetManual() (string, error) {
	content, err := bundledFiles.ReadFile("seed/MANUAL.md")
	return string(content), err
}

// InstallBundled gives an Obsidian vault the bundled skills and the manual, once ever. It
// overwrites nothing, and leaves a plain directory alone. Call it at every start.
func InstallBundled(vaultPaths config.VaultPaths) error {
	if len(vault.ConfigDirs(vaultPaths.Vault)) == 0 {
		return nil
	}
	err := vaultPaths.Locks.Update(filepath.Join(vaultPaths.Shared, "seeded.json"), func(marker []byte) ([]byte, error) {
		if marker != nil {
			return marker, nil
		}
		return []byte(`{"version": 1}` + "\n"), writeBundledFiles(Options{Vault: vaultPaths.Vault, Homes: FindHomes(vaultPaths.Device.Home)})
	})
	if err != nil {
		return fmt.Errorf("cannot add the bundled skills to the vault: %w", err)
	}
	return nil
}

func writeBundledFiles(options Options) error {
	root, err := os.OpenRoot(options.Vault)
	if err != nil {
		return err
	}
	defer root.Close()
	// Some sync services leave out dot directories, and with them the marker. These
	// two show that another device has seeded, since the manual is written last.
	_, noManual := root.Stat(Manual)
	_, noSkills := root.Stat(Directory)
	if noManual == nil && noSkills == nil {
		return nil
	}
	if err := root.MkdirAll(Directory, 0o777); err != nil {
		return err
	}
	existing := Load(options)
	bundled, err := bundledFiles.ReadDir("seed/Skills")
	if err != nil {
		return err
	}
	for _, file := range bundled {
		if _, taken := existing.Find(strings.TrimSuffix(file.Name(), ".md")); taken {
			continue
		}
		if err := copyBundledFile(root, path.Join(Directory, file.Name())); err != nil {
			return err
		}
	}
	return copyBundledFile(root, Manual)
}

func copyBundledFile(root *os.Root, target string) error {
	content, err := bundledFiles.ReadFile(strings.Replace(target, "Gryphon", "seed", 1))
	if err == nil {
		err = vault.CreateFile(root, target, content)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
