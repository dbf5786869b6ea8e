package app_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"gryphon/internal/app"
	"gryphon/internal/config"
	"gryphon/internal/testenv"
)

func assertPrivatePaths(t *testing.T, vaultPaths config.VaultPaths, queried, expected []string) {
	t.Helper()
	statuses, _, err := app.GetPrivateStatuses(vaultPaths, queried)
	testenv.Must(t, err)
	if actual := slices.Sorted(maps.Keys(statuses)); !slices.Equal(actual, expected) {
		t.Errorf("private paths are %q; expected %q", actual, expected)
	}
}

func TestUnusualNamesCanBeMadePrivateAndReadable(t *testing.T) {
	// Obsidian reports a name in NFC and with plain spaces.
	for onDisk, reported := range map[string]string{
		" a.md": " a.md", "~/a.md": "~/a.md", "[[a]]": "[[a]]", "Cafe\u0301.md": "Café.md", "1\u202fPM.png": "1 PM.png", "שלום 🙂.md": "שלום 🙂.md",
	} {
		vaultPaths, paths := newVault(t), []string{reported}
		testenv.Must(t, testenv.WriteFiles(vaultPaths.Vault, map[string]string{onDisk: "secret", "a.md": "public"}))
		testenv.Must(t, app.AddPrivatePaths(vaultPaths, paths))
		assertPrivatePaths(t, vaultPaths, []string{reported, "a.md"}, paths)
		testenv.Must(t, app.ClearPrivatePaths(vaultPaths, paths))
		assertPrivatePaths(t, vaultPaths, paths, nil)
	}
}

func TestClearingADirectoryKeepsTheNoteOfTheSameEntryPrivate(t *testing.T) {
	vaultPaths, paths := newVault(t), []string{"Work", "Work.md", "Work/a.md"}
	testenv.Must(t, testenv.WriteFiles(vaultPaths.Vault, map[string]string{"Work/a.md": "a", "Work.md": "b"}))
	testenv.Must(t, vaultPaths.Add(config.Shared, config.PrivatePaths, "Work"))
	testenv.Must(t, vaultPaths.Add(config.ThisVault, config.PrivatePaths, "Work/"))
	assertPrivatePaths(t, vaultPaths, paths, paths)
	testenv.Must(t, app.ClearPrivatePaths(vaultPaths, []string{"Work"}))
	assertPrivatePaths(t, vaultPaths, paths, []string{"Work.md"})
}

func TestInvalidPathsAreNotMadePrivate(t *testing.T) {
	vaultPaths := newVault(t)
	testenv.Must(t, testenv.WriteFiles(vaultPaths.Vault, map[string]string{"a.md": "a"}))
	for _, path := range []string{"", ".", "../a.md", "missing.md", "*.md"} {
		if app.AddPrivatePaths(vaultPaths, []string{"a.md", path}) == nil {
			t.Errorf("%q was accepted", path)
		}
	}
	if vaultPaths.Add(config.Shared, config.PrivatePaths, "./*.md") == nil {
		t.Error("a wildcard was accepted")
	}
	assertPrivatePaths(t, vaultPaths, []string{"a.md"}, nil)
}

// BenchmarkGetPrivateStatuses queries 100 rows of the file explorer, half of them private.
func BenchmarkGetPrivateStatuses(b *testing.B) {
	for _, noteCount := range []int{100, 50_000} {
		b.Run(fmt.Sprint(noteCount), func(b *testing.B) {
			b.Setenv("GRYPHON_HOME", b.TempDir())
			vaultPaths, err := config.Locate(b.TempDir())
			testenv.Must(b, err)
			files, paths := map[string]string{}, []string{}
			for index := range noteCount {
				paths = append(paths, fmt.Sprintf("%s/%d/Note %d.md", []string{"Journal", "Notes"}[index%2], index/1000, index))
				files[paths[index]] = paths[index]
			}
			testenv.Must(b, testenv.WriteFiles(vaultPaths.Vault, files))
			testenv.Must(b, app.AddPrivatePaths(vaultPaths, []string{"Journal"}))
			for b.Loop() {
				_, _, err := app.GetPrivateStatuses(vaultPaths, paths[:100])
				testenv.Must(b, err)
			}
		})
	}
}
