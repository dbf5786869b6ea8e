package devicesync

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/limitio"
	"gryphon/internal/vault"
)

// Fingerprint identifies the content of a file. It is the hexadecimal SHA-256 of a note's text without a byte order
// mark and with LF line endings, "size:BYTES" for any other file, and empty if there is no file.
// plugin/src/features/sync/fingerprint.ts computes the same value.
type Fingerprint string

const maxHashedBytes = 8 << 20

var noteExtensions = []string{".md", ".canvas", ".base"}

// ComputeFingerprint returns the fingerprint of a note with text.
func ComputeFingerprint(text string) Fingerprint {
	sum := sha256.Sum256([]byte(normalizeText(text)))
	return Fingerprint(hex.EncodeToString(sum[:]))
}

func normalizeText(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"), "\r", "\n")
}

// diskFile is a path on the computer. The zero value is a missing file or a directory.
type diskFile struct {
	fingerprint Fingerprint
	modifiedAt  int64 // Unix milliseconds
	rawHash     [sha256.Size]byte
}

// readDiskFile identifies a note that cannot be read by its size, which differs from every fingerprint of a text.
func readDiskFile(absolutePath string) (file diskFile) {
	info, err := os.Stat(absolutePath)
	if err != nil || info.IsDir() {
		return file
	}
	file.fingerprint, file.modifiedAt = Fingerprint(fmt.Sprintf("size:%d", info.Size())), info.ModTime().UnixMilli()
	if !slices.Contains(noteExtensions, strings.ToLower(filepath.Ext(absolutePath))) {
		return file
	}
	if data, err := limitio.ReadFile(limitio.Disk, absolutePath, maxHashedBytes); err == nil {
		body := string(data)
		if text, err := vault.DecodeText(data); err == nil {
			body = text.Body
		}
		if !utf8.ValidString(body) {
			body = string([]rune(body)) // replaces each invalid byte, as the device's decoder does
		}
		file.fingerprint, file.rawHash = ComputeFingerprint(body), sha256.Sum256(data)
	}
	return file
}

// CheckPath returns an error unless name is a path that Obsidian can report: clean, and relative to the vault.
func CheckPath(name string) error {
	if !fs.ValidPath(name) || strings.ContainsRune(name, 0) || name == "." || len(name) > maxPathBytes {
		return fmt.Errorf("path %.200q is not a clean path of at most %d bytes inside the vault", name, maxPathBytes)
	}
	return nil
}

// isIgnoredPath reports whether name is outside Obsidian's index, or is not a valid name on this operating system.
func isIgnoredPath(name string) bool {
	return strings.Contains("/"+filepath.ToSlash(name), "/.") || !filepath.IsLocal(name)
}

// ResolvePath returns the absolute on-disk path for name. Obsidian reports paths in NFC and with plain spaces.
func ResolvePath(vaultRoot, name string) string {
	resolved := fspath.GetAbsolutePath(vaultRoot, name)
	if !fspath.PathExists(resolved) {
		resolved = vaultRoot
		for part := range strings.SplitSeq(name, "/") {
			if !fspath.PathExists(filepath.Join(resolved, part)) {
				entries, _ := os.ReadDir(resolved) // a missing directory has no alternate names
				part = fspath.GetOnDiskName(entries, part, fspath.IsLookalike)
			}
			resolved = filepath.Join(resolved, part)
		}
	}
	if target, err := fspath.ResolveSymlinks(resolved); err == nil {
		return target
	}
	return resolved
}
