package history

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"

	"gryphon/locks"
)

// CheckMarker records that a check of the entries before a prompt found nothing. It is stored on this device, because
// a vault's files may come from someone else, and it holds no text of the chat but paths.
type CheckMarker struct {
	Version   int    `json:"version"`
	InputHash string `json:"input_hash"` // of everything else that the check depends on
	// The marker is valid only while the entry with PromptKey is at Offset, which an edit or a merge changes.
	Offset    int64  `json:"offset"`
	PromptKey string `json:"prompt_key"`
	// PublicPaths are the files that the checked entries name. The marker is valid only while none is private.
	PublicPaths []string `json:"public_paths"`
}

func (c *Chat) getMarkerPath() string { return filepath.Join(c.store.markerDirectory, c.ID+".json") }

// withSingleFile does not call use if the chat has conflict copies.
func (c *Chat) withSingleFile(use func(file io.ReaderAt, size int64) error) error {
	files, err := c.files()
	if err != nil || len(files) != 1 {
		return err
	}
	return withFile(files[0], use)
}

// NewCheckMarker returns a marker at the last prompt. Call it before reading the entries to check.
func (c *Chat) NewCheckMarker(inputHash string) (marker CheckMarker, err error) {
	err = c.withSingleFile(func(file io.ReaderAt, size int64) error {
		lines, offset, err := readBack(file, size, func(l *line) bool { return l.Type == Prompt })
		if len(lines) > 0 && lines[0].Type == Prompt {
			marker = CheckMarker{Version: formatVersion, InputHash: inputHash, Offset: offset, PromptKey: lines[0].Key}
		}
		return err
	})
	return marker, err
}

// SaveCheckMarker replaces the chat's marker.
func (c *Chat) SaveCheckMarker(marker CheckMarker) error {
	if err := os.MkdirAll(c.store.markerDirectory, 0o700); err != nil {
		return err
	}
	return c.store.locks.Update(c.getMarkerPath(), func([]byte) ([]byte, error) { return json.Marshal(marker) })
}

// ReadUnchecked returns the entries from the marker, or from a later Reset, on. It returns nil if the chat has no valid
// marker for inputHash and isPrivatePath, or cannot be read.
func (c *Chat) ReadUnchecked(inputHash string, isPrivatePath func(path string) bool) (entries []Entry) {
	var marker CheckMarker
	data, _ := locks.Read(c.getMarkerPath())
	if json.Unmarshal(data, &marker) != nil || marker.Version != formatVersion || marker.InputHash != inputHash ||
		slices.ContainsFunc(marker.PublicPaths, isPrivatePath) {
		return nil
	}
	_ = c.withSingleFile(func(file io.ReaderAt, size int64) error { // the caller's full read reports the error
		lines, offset, err := readBack(file, size, func(l *line) bool { return l.Key == marker.PromptKey })
		if err == nil && offset == marker.Offset && slices.IndexFunc(lines, func(l *line) bool { return l.Key == marker.PromptKey }) == 0 {
			entries = cutBeforeLast(assembleEntries(lines), isReset)
		}
		return err
	})
	return entries
}
