package vault

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"path/filepath"
)

// GetTempFilePrefix returns the prefix of the temporary files for file. Its leading dot hides them from Obsidian and
// its sync.
func GetTempFilePrefix(file string) string {
	return fmt.Sprintf(".gryphon-%08x", crc32.ChecksumIEEE([]byte(filepath.Base(file))))
}

// NewTempFileName returns a random path in the directory of file, at which to stage its new content.
func NewTempFileName(file string) string {
	return filepath.Join(filepath.Dir(file), GetTempFilePrefix(file)+rand.Text()[:8]+".tmp")
}
