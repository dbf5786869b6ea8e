package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// LinkFiles links each of names in sourceDir into linkDir, so that a credential file that the
// CLI rewrites in place, as Codex does, is updated in sourceDir. It skips missing files.
func LinkFiles(linkDir, sourceDir string, names ...string) error {
	if err := os.MkdirAll(linkDir, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		target, path := filepath.Join(sourceDir, name), filepath.Join(linkDir, name)
		targetInfo, statErr := os.Stat(target)
		if isStaleLink(path, target, targetInfo) {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if statErr != nil {
			continue
		}
		if err := createLink(target, path, targetInfo); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot share %s with the CLI: %w", target, err)
		}
	}
	return nil
}

// isStaleLink reports whether path exists and no longer refers to target. targetInfo is nil if target is missing.
func isStaleLink(path, target string, targetInfo fs.FileInfo) bool {
	// The user may have selected another source directory, with another account's login.
	if oldTarget, err := os.Readlink(path); err == nil {
		return oldTarget != target
	}
	// A hard link keeps the old content when target is replaced or removed.
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return targetInfo != nil && !os.SameFile(info, targetInfo) || targetInfo == nil && info.Size() > 0
}
