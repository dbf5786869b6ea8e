package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gryphon/internal/testenv"
)

func createPrivateVault(t *testing.T) VaultPaths {
	t.Helper()
	vaultPaths := newVault(t)
	for _, name := range []string{"Journal/Health.md", "Salary.md", "Public/Plan.md"} {
		writeFile(t, filepath.Join(vaultPaths.Vault, name), name)
	}
	testenv.Must(t, vaultPaths.Add(Shared, PrivatePaths, "Journal/", "salary"))
	return vaultPaths
}

func renameInVault(t *testing.T, vaultPaths VaultPaths, from, to string) {
	t.Helper()
	destination := vaultPaths.Absolute(to)
	testenv.Must(t, os.MkdirAll(filepath.Dir(destination), 0o700))
	testenv.Must(t, os.Rename(vaultPaths.Absolute(from), destination))
}

func runCheck(t *testing.T, vaultPaths VaultPaths) PrivatePathCheck {
	t.Helper()
	check, err := loadSettings(t, vaultPaths).CheckPrivatePaths()
	testenv.Must(t, err)
	return check
}

func TestRuleFollowsAMovedPrivatePath(t *testing.T) {
	vaultPaths := createPrivateVault(t)
	before := runCheck(t, vaultPaths)
	testenv.AssertEqual[any](t, "value", before.IsOutdated(), false)
	renameInVault(t, vaultPaths, "Journal", "Public/Diary")
	renameInVault(t, vaultPaths, "Salary.md", "Pay.md")
	writeFile(t, vaultPaths.Absolute("Journal/Today.md"), "recreated by a plugin")
	testenv.AssertEqual[any](t, "value", before.IsOutdated(), true)

	check := runCheck(t, vaultPaths)
	testenv.AssertEqual[any](t, "value", []any{check.Err(), len(check.Notices), check.IsOutdated()}, []any{error(nil), 2, false})
	testenv.AssertEqual[any](t, "value", loadSettings(t, vaultPaths).PrivatePaths, []string{"Journal/", "salary", "Public/Diary/", "Pay.md"})
	testenv.AssertEqual[any](t, "value", len(runCheck(t, vaultPaths).Notices), 0)
	testenv.AssertEqual[any](t, "value", len(loadSettings(t, vaultPaths).FindUnconfirmed()), 0)
}

func TestMissingPrivatePathNeedsConfirmation(t *testing.T) {
	for name, change := range map[string]func(*testing.T, VaultPaths){
		"copied and deleted": func(t *testing.T, vaultPaths VaultPaths) {
			copyDirectory(t, vaultPaths.Absolute("Journal"), vaultPaths.Absolute("Diary"))
			testenv.Must(t, os.RemoveAll(vaultPaths.Absolute("Journal")))
		},
		"copied and trashed": func(t *testing.T, vaultPaths VaultPaths) {
			copyDirectory(t, vaultPaths.Absolute("Journal"), vaultPaths.Absolute("Diary"))
			renameInVault(t, vaultPaths, "Journal", ".trash/Journal")
		},
		"emptied": func(t *testing.T, vaultPaths VaultPaths) {
			renameInVault(t, vaultPaths, "Journal/Health.md", "Diary/Health.md")
			writeFile(t, vaultPaths.Absolute("Journal/.DS_Store"), "")
		},
		"moved out of the vault": func(t *testing.T, vaultPaths VaultPaths) {
			renameInVault(t, vaultPaths, "Journal", filepath.Join(t.TempDir(), "Journal"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			vaultPaths := createPrivateVault(t)
			change(t, vaultPaths)
			runCheck(t, vaultPaths)
			testenv.Must(t, vaultPaths.Add(Shared, PrivatePaths, "Journal/"))
			check := runCheck(t, vaultPaths)
			if check.Err() == nil {
				t.Fatal("the check passed")
			}
			entries, err := check.KeepMissing()
			testenv.Must(t, err)
			testenv.AssertEqual[any](t, "value", entries, []string{"Journal/"})
			testenv.Must(t, runCheck(t, vaultPaths).Err())
			testenv.AssertEqual[any](t, "value", slices.Contains(loadSettings(t, vaultPaths).PrivatePaths, "Journal/"), true)
		})
	}
}

func TestOrdinaryChangesNeedNoConfirmation(t *testing.T) {
	vaultPaths := createPrivateVault(t)
	testenv.Must(t, vaultPaths.Add(Global, PrivatePaths, "In another vault/"))
	renameInVault(t, vaultPaths, "Salary.md", ".stversions/Salary~1.md")
	writeFile(t, vaultPaths.Absolute("Salary.md"), "a newer version")
	writeFile(t, vaultPaths.Absolute("Journal/Today.md"), "new")
	testenv.Must(t, os.Remove(vaultPaths.Absolute("Journal/Health.md")))
	check := runCheck(t, vaultPaths)
	testenv.AssertEqual[any](t, "value", []any{check.Err(), len(check.Notices), len(loadSettings(t, vaultPaths).FindUnconfirmed())}, []any{error(nil), 0, 0})

	testenv.Must(t, os.RemoveAll(vaultPaths.Absolute("Journal")))
	testenv.Must(t, vaultPaths.Remove(Shared, PrivatePaths, "Journal/"))
	testenv.Must(t, vaultPaths.Add(Shared, PrivatePaths, "Journal/"))
	testenv.Must(t, runCheck(t, vaultPaths).Err())
}

func TestCheckCoversEnclosingAndNestedVaults(t *testing.T) {
	vaultPaths := createPrivateVault(t)
	testenv.Must(t, os.RemoveAll(vaultPaths.Absolute("Journal")))
	for _, start := range []string{vaultPaths.Absolute("Public"), filepath.Dir(vaultPaths.Vault)} {
		if runCheck(t, mustLocate(t, start)).Err() == nil {
			t.Errorf("the check passed from %s", start)
		}
	}
}

func TestUnmatchedEntriesGetSuggestions(t *testing.T) {
	vaultPaths := createPrivateVault(t)
	for entry, expected := range map[string][]string{
		"Health":                 {"Journal/Health.md"},
		"Jurnal/":                {"Journal/"},
		`Jurnal\Helth.md`:        {"Journal/Health.md"},
		"[[Health#Blood|tests]]": {"Journal/Health.md"},
		"Journal/*":              {"Journal/"},
		`"Salary.md"`:            {"Salary.md"},
		"Taxes/":                 {},
	} {
		testenv.AssertEqual[any](t, "value", vaultPaths.FindUnmatched(entry), []UnmatchedEntry{{entry, expected}})
	}
	testenv.AssertEqual[any](t, "value", len(vaultPaths.FindUnmatched("journal", "/Journal/health", `Public\Plan.md`, vaultPaths.Absolute("Salary.md"))), 0)
}
