package vault

import (
	"os"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

// A subdirectory can be a mount point, so the root does not identify the file system to sync.
func TestBatchSyncsThroughTheDirectoryOfTheStagedFile(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	testenv.Must(t, err)
	defer root.Close()
	batch := NewWriteBatch(minDeferredSyncFileCount)
	_, err = batch.StageFile(root, "Mounted/a.md", strings.NewReader("a"), 0)
	testenv.Must(t, err)
	expected, err := root.Stat("Mounted")
	testenv.Must(t, err)
	testenv.AssertEqual(t, "device count", len(batch.directories), 1)
	for _, handle := range batch.directories {
		if handle == nil { // each file is synced by itself
			continue
		}
		if actual, err := handle.Stat(); err != nil || !os.SameFile(actual, expected) {
			t.Errorf("the batch syncs through %s, expected Mounted (%v)", handle.Name(), err)
		}
	}
	testenv.Must(t, batch.Sync())
}
