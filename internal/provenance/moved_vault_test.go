package provenance

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
	"gryphon/internal/testenv"
)

func TestTagsAreNotWrittenToTheFormerPathOfAVault(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	directory := filepath.Join(t.TempDir(), "vault")
	testenv.Must(t, os.Mkdir(directory, 0o755))
	vaultPaths, err := config.Locate(directory)
	testenv.Must(t, errors.Join(err, os.Rename(directory, directory+" renamed")))
	if err := Open(vaultPaths).Add(Tags{"Note.md": {}}); !errors.Is(err, config.ErrVaultMoved) || fspath.PathExists(directory) {
		t.Errorf("Add returned %v and the former path exists = %t; expected ErrVaultMoved and false", err, fspath.PathExists(directory))
	}
}
