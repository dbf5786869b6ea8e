//go:build unix

package fspath

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolveSymlinks(t *testing.T) {
	root := createFiles(t, "Notes/a.md")
	for link, target := range map[string]string{"link": "Notes", "dangling": "link/new.md", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, expected := range map[string]string{
		"link/a.md":         "Notes/a.md",
		"link/missing/b.md": "Notes/missing/b.md",
		"dangling":          "Notes/new.md",
	} {
		if actual, err := ResolveSymlinks(filepath.Join(root, path)); err != nil || actual != filepath.Join(root, expected) {
			t.Errorf("ResolveSymlinks(%q): got %q, %v, expected %q", path, actual, err, expected)
		}
	}
	if actual, err := ResolveSymlinks(filepath.Join(root, "loop")); err == nil {
		t.Errorf("a link to itself resolved to %q, expected an error", actual)
	}
}
