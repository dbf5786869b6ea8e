package history

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gryphon/locks"
	"gryphon/streamjson"
)

// Pasted images are kept on this device, outside the synced vault, so that their prompt can be sent again.

const maxImageStoreBytes = 256 << 20

// IsPastedImage reports whether attachment is an image that has no file in the vault.
func IsPastedImage(attachment streamjson.Attachment) bool {
	return attachment.Kind == "image" && attachment.Path == ""
}

// getImagePath hashes promptKey, which may come from another person's vault.
func (s *Store) getImagePath(promptKey string, attachmentIndex int) string {
	hash := sha256.Sum256([]byte(promptKey))
	return filepath.Join(s.imageDirectory, fmt.Sprintf("%x-%d", hash[:12], attachmentIndex))
}

// SaveImage stores a pasted image of a prompt, and removes the oldest images beyond maxImageStoreBytes.
func (s *Store) SaveImage(promptKey string, attachmentIndex int, data []byte) error {
	if err := os.MkdirAll(s.imageDirectory, 0o700); err != nil {
		return err
	}
	if err := s.locks.Update(s.getImagePath(promptKey, attachmentIndex), func([]byte) ([]byte, error) { return data, nil }); err != nil {
		return err
	}
	return s.pruneImages(maxImageStoreBytes)
}

// ReadImage returns what SaveImage has stored.
func (s *Store) ReadImage(promptKey string, attachmentIndex int) ([]byte, error) {
	data, err := locks.Read(s.getImagePath(promptKey, attachmentIndex))
	if err == nil && len(data) == 0 {
		return nil, errors.New("this device has no copy of it; paste it again")
	}
	return data, err
}

func (s *Store) pruneImages(maxBytes int64) error {
	entries, err := os.ReadDir(s.imageDirectory)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, statErr := entry.Info(); statErr == nil { // otherwise another process has removed it
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if maxBytes -= file.Size(); maxBytes < 0 {
			err = errors.Join(err, removeIfExists(filepath.Join(s.imageDirectory, file.Name())))
		}
	}
	return err
}

func (s *Store) listImagePaths(entries []Entry) map[string]bool {
	paths := map[string]bool{}
	for _, entry := range entries {
		for index, attachment := range entry.Attachments {
			if IsPastedImage(attachment) {
				paths[s.getImagePath(entry.Key, index)] = true
			}
		}
	}
	return paths
}

func isAttachmentLine(data []byte) bool { return bytes.Contains(data, []byte(`"attachments"`)) }

// readImageEntries returns at least the entries whose images this device stores.
func (c *Chat) readImageEntries() []Entry {
	if isMissing(c.store.imageDirectory) {
		return nil
	}
	entries, _ := c.readFiltered(isAttachmentLine) // an unreadable conversation can be deleted too
	return entries
}

// removeUnusedImages removes the images of deletedEntries, except those that a fork still refers to.
func (s *Store) removeUnusedImages(deletedEntries []Entry) error {
	unusedPaths := s.listImagePaths(deletedEntries)
	if len(unusedPaths) == 0 {
		return nil
	}
	pathsByChat, err := mapChats(s, func(_ string, files []string) map[string]bool {
		entries, _ := readAll(files, isAttachmentLine) // an unreadable chat cannot be resent
		return s.listImagePaths(entries)
	})
	for _, usedPaths := range pathsByChat {
		maps.DeleteFunc(unusedPaths, func(path string, _ bool) bool { return usedPaths[path] })
	}
	for path := range unusedPaths {
		err = errors.Join(err, removeIfExists(path))
	}
	return err
}

func removeIfExists(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
