package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/internal/vault"
	"gryphon/rules"
)

// createLoosenedVault returns a vault with a loosened and a protective device setting.
func createLoosenedVault(t *testing.T) VaultPaths {
	t.Helper()
	t.Setenv("GRYPHON_HOME", t.TempDir())
	root := filepath.Join(t.TempDir(), "Notes")
	writeFile(t, filepath.Join(root, "Journal", "Day.md"), "private")
	vaultPaths := mustLocate(t, root)
	testenv.Must(t, vaultPaths.Set(ThisVault, "mode", "yolo"))
	testenv.Must(t, vaultPaths.Add(ThisVault, PrivatePaths, "Journal/"))
	return vaultPaths
}

func mustLocate(t *testing.T, root string) VaultPaths {
	t.Helper()
	vaultPaths, err := Locate(root)
	testenv.Must(t, err)
	return vaultPaths
}

func copyDirectory(t *testing.T, source, destination string) {
	t.Helper()
	testenv.Must(t, os.CopyFS(destination, os.DirFS(source)))
}

func assertSameVault(t *testing.T, root string, original VaultPaths) {
	t.Helper()
	settings := loadSettings(t, mustLocate(t, root))
	testenv.AssertEqual[any](t, "value", []any{settings.State, settings.Mode, settings.Warnings}, []any{original.State, rules.YOLO, []string(nil)})
}

func assertOtherVault(t *testing.T, root string, original VaultPaths) Settings {
	t.Helper()
	settings := loadSettings(t, mustLocate(t, root))
	if settings.State == original.State || settings.Mode != rules.Prompt {
		t.Errorf("%s inherited the state directory %s or the mode %s", root, settings.State, settings.Mode)
	}
	return settings
}

func TestDataFollowsARenamedVault(t *testing.T) {
	original := createLoosenedVault(t)
	renamed := original.Vault + " 2027"
	testenv.Must(t, os.Rename(original.Vault, renamed))
	testenv.Must(t, os.Mkdir(original.Vault, 0o700))

	replacement := assertOtherVault(t, original.Vault, original)
	testenv.AssertEqual[any](t, "value", len(replacement.PrivatePaths), 0)
	testenv.Must(t, replacement.Set(ThisVault, "mode", "plan"))
	assertSameVault(t, renamed, original)
	testenv.AssertEqual[any](t, "value", loadSettings(t, mustLocate(t, original.Vault)).Mode, rules.Plan)
	if _, err := original.Load(); err == nil || !strings.Contains(err.Error(), "was moved, replaced or deleted") {
		t.Errorf("a process that had the vault open got %v", err)
	}
}

func TestDataSurvivesTheLossOfTheSharedDirectory(t *testing.T) {
	original := createLoosenedVault(t)
	testenv.Must(t, os.RemoveAll(original.Shared))
	assertSameVault(t, original.Vault, original)
}

func TestCopyInheritsOnlyProtection(t *testing.T) {
	for name, moveOriginal := range map[string]func(original string) (copyPath string, err error){
		"beside the original": func(original string) (string, error) { return original + " copy", nil },
		"of a renamed vault":  func(original string) (string, error) { return original + " copy", os.Rename(original, original+"2") },
		"at the old path":     func(original string) (string, error) { return original, os.Rename(original, original+"2") },
	} {
		t.Run(name, func(t *testing.T) {
			original, staged := createLoosenedVault(t), filepath.Join(t.TempDir(), "copy")
			copyDirectory(t, original.Vault, staged)
			copyPath, err := moveOriginal(original.Vault)
			testenv.Must(t, err)
			testenv.Must(t, os.Rename(staged, copyPath))

			copied := assertOtherVault(t, copyPath, original)
			testenv.AssertEqual[any](t, "value", copied.PrivatePaths, []string{"Journal/"})
			testenv.Must(t, copied.Register())
			testenv.AssertEqual[any](t, "value", assertOtherVault(t, copyPath, original).PrivatePaths, []string{"Journal/"})
			if name != "beside the original" {
				assertSameVault(t, original.Vault+"2", original)
			}
		})
	}
}

func TestRestoredCopyAdoptsTheData(t *testing.T) {
	original := createLoosenedVault(t)
	backup := original.Vault + " backup"
	copyDirectory(t, original.Vault, backup)
	if err := mustLocate(t, backup).Adopt(original.getKey()); err == nil || !strings.Contains(err.Error(), "still exists") {
		t.Errorf("adopting an existing vault's data gave %v", err)
	}
	testenv.Must(t, os.RemoveAll(original.Vault))
	restored := assertOtherVault(t, backup, original)
	if warnings := strings.Join(restored.Warnings, "\n"); !strings.Contains(warnings, "vault adopt "+original.getKey()) {
		t.Errorf("the warnings are %q", warnings)
	}
	testenv.Must(t, restored.Add(ThisVault, PrivatePaths, "Health.md"))
	unrelated, err := original.Device.locateVault(t.TempDir())
	testenv.Must(t, err)
	if err := unrelated.AdoptRelated(original.getKey()); err == nil || !strings.Contains(err.Error(), "is not a copy") {
		t.Errorf("adopting an unrelated vault's data gave %v", err)
	}
	testenv.Must(t, restored.AdoptRelated(original.getKey()))
	assertSameVault(t, backup, original)
	testenv.AssertEqual[any](t, "value", loadSettings(t, mustLocate(t, backup)).PrivatePaths, []string{"Journal/", "Health.md"})
}

func TestDataSurvivesRestoringTheWholeDevice(t *testing.T) {
	original := createLoosenedVault(t)
	for _, directory := range []string{original.Vault, original.Device.State} {
		testenv.Must(t, os.Rename(directory, directory+" old"))
		copyDirectory(t, directory+" old", directory)
	}
	assertSameVault(t, original.Vault, original)
}

func TestLocateCreatesNothingForAnUnknownVault(t *testing.T) {
	vaultPaths := newVault(t)
	loadSettings(t, vaultPaths)
	for _, directory := range []string{vaultPaths.Vault, os.Getenv("GRYPHON_HOME")} {
		entries, err := os.ReadDir(directory)
		testenv.Must(t, err)
		testenv.AssertEqual[any](t, "value", len(entries), 0)
	}
}

func TestReusedInodeWithoutBirthTimeIsAnotherVault(t *testing.T) {
	directory := vault.FileID{Inode: 7}
	stored := registration{identity: identity{Path: "/missing/Notes", Directory: directory, Token: "A"}}
	testenv.AssertEqual[any](t, "value", stored.isSameDirectory(identity{Path: "/missing/Notes", Directory: directory}), false)
	testenv.AssertEqual[any](t, "value", stored.isSameDirectory(identity{Path: "/missing/Renamed", Directory: directory, Token: "A"}), true)
}

func TestDamagedRegistrationIsReportedAndKept(t *testing.T) {
	original := createLoosenedVault(t)
	path := filepath.Join(original.State, identityFile)
	writeFile(t, path, "{")
	if _, err := Locate(original.Vault); err == nil || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v", err)
	}
	testenv.Must(t, os.Remove(path))
	assertSameVault(t, original.Vault, original)
}
