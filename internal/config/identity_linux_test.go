package config

import (
	"os"
	"path/filepath"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/internal/vault"
)

// copyToOtherFileSystem returns the path of a copy on the tmpfs at /dev/shm.
func copyToOtherFileSystem(t *testing.T, source string) string {
	t.Helper()
	parent, err := os.MkdirTemp("/dev/shm", "vault")
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(parent)) })
	sourceID, err := vault.GetFileID(source)
	testenv.Must(t, err)
	if parentID, _ := vault.GetFileID(parent); parentID.Device == sourceID.Device {
		t.Fatalf("%s and %s are on one file system; set TMPDIR to another", source, parent)
	}
	destination := filepath.Join(parent, "Notes")
	copyDirectory(t, source, destination)
	return destination
}

func TestDataFollowsAMoveToAnotherFileSystem(t *testing.T) {
	original := createLoosenedVault(t)
	destination := copyToOtherFileSystem(t, original.Vault)
	assertOtherVault(t, destination, original)

	testenv.Must(t, os.Rename(original.Vault, original.Vault+"2"))
	assertOtherVault(t, destination, original)

	testenv.Must(t, os.RemoveAll(original.Vault+"2"))
	assertSameVault(t, destination, original)
}

func TestCopyOfAVaultOnAnUnmountedDriveIsAnotherVault(t *testing.T) {
	original := createLoosenedVault(t)
	destination := copyToOtherFileSystem(t, original.Vault)
	testenv.Must(t, os.Rename(filepath.Dir(original.Vault), filepath.Dir(original.Vault)+" unmounted"))
	assertOtherVault(t, destination, original)
}
