package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLinkedLoginFollowsTheUsersOwn(t *testing.T) {
	linkDir, sourceDir := t.TempDir(), t.TempDir()
	linkPath, sourcePath := filepath.Join(linkDir, "auth.json"), filepath.Join(sourceDir, "auth.json")
	write := func(path, content string) error { return os.WriteFile(path, []byte(content), 0o600) }
	assertAfterChange := func(change error, expected string) {
		t.Helper()
		if err := errors.Join(change, LinkFiles(linkDir, sourceDir, "auth.json")); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{linkPath, sourcePath} {
			if actual, _ := os.ReadFile(path); string(actual) != expected {
				t.Errorf("%s holds %q, expected %q", path, actual, expected)
			}
		}
	}
	assertAfterChange(write(sourcePath, "first"), "first")
	assertAfterChange(write(linkPath, "refreshed"), "refreshed")
	assertAfterChange(errors.Join(write(sourcePath+".new", "another account"), os.Rename(sourcePath+".new", sourcePath)), "another account")
	sourceDir = t.TempDir()
	sourcePath = filepath.Join(sourceDir, "auth.json")
	assertAfterChange(write(sourcePath, "another folder"), "another folder")
	assertAfterChange(os.Remove(sourcePath), "")
}

func TestRemovingTheLinkDirectoryKeepsTheSource(t *testing.T) {
	linkPath, sourcePath := filepath.Join(t.TempDir(), "home"), t.TempDir()
	err := errors.Join(os.Mkdir(filepath.Join(sourcePath, "tmp"), 0o700), LinkFiles(linkPath, sourcePath, "tmp"), LinkFiles(linkPath, sourcePath, "tmp"),
		os.WriteFile(filepath.Join(linkPath, "tmp", "chat"), []byte("kept"), 0o600), os.RemoveAll(linkPath))
	if actual, _ := os.ReadFile(filepath.Join(sourcePath, "tmp", "chat")); err != nil || string(actual) != "kept" {
		t.Errorf("got %q, %v", actual, err)
	}
}
