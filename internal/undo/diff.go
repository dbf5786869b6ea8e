package undo

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"gryphon/internal/base/limitio"
	"gryphon/internal/vault"
)

const (
	maxDiffSize = 1 << 20 // the largest file whose diff a turn computes
	maxTextSize = 4 << 20 // the largest file that is compared on the user's request
)

// Diff returns the hunks of a unified diff, or nothing unless both sides are saved text.
func (s *Store) Diff(c Change) string {
	if max(c.Before.Size, c.After.Size) > maxDiffSize {
		return ""
	}
	return s.diff(c, s.readCopy, s.readCopy)
}

// Preview is Diff for a step, which starts from the file on the disk.
func (s *Store) Preview(step Step) string {
	readAfter := s.readCopy
	if step.content != nil {
		readAfter = func(State) ([]byte, error) { return step.content, nil }
	}
	return s.diff(step.Change, s.newDiskReader(step.Path), readAfter)
}

// ReadRevision returns a value that changes when the content at step.Path does.
func (s *Store) ReadRevision(step Step) string {
	stat, err := vault.Lstat(s.File(step.Path))
	if err != nil {
		return "missing"
	}
	state := newState(stat)
	if state.IsFile() && state.Size <= maxTextSize {
		if content, err := s.newDiskReader(step.Path)(state); err == nil {
			return fmt.Sprintf("%x", sha256.Sum256(content))
		}
	}
	return fmt.Sprint(state.Mode, state.Size, state.ModTime)
}

type contentReader func(State) ([]byte, error)

func (s *Store) readCopy(state State) ([]byte, error) { return s.blobs.readAll(state.Hash) }

func (s *Store) newDiskReader(key string) contentReader {
	return func(State) ([]byte, error) { return limitio.ReadFile(limitio.Disk, s.File(key), maxTextSize) }
}

func (s *Store) diff(c Change, readBefore, readAfter contentReader) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.Before.sameContent(c.After) {
		return ""
	}
	before, hasBefore := readText(c.Before, readBefore)
	after, hasAfter := readText(c.After, readAfter)
	if !hasBefore || !hasAfter {
		return ""
	}
	return strings.TrimPrefix(udiff.Unified("a", "b", before.Body, after.Body), "--- a\n+++ b\n")
}

func readText(state State, read contentReader) (vault.Text, bool) {
	if !state.IsFile() || state.Size > maxTextSize {
		return vault.Text{}, !state.Exists
	}
	content, readErr := read(state)
	text, err := vault.DecodeText(content)
	return text, readErr == nil && err == nil
}
