package history

import (
	"os"
	"slices"
	"sync"
	"time"

	"gryphon/internal/vault"
)

const (
	// maxTimestampGranularity is the longest interval in which two changes to a directory can get the same timestamp.
	maxTimestampGranularity = 2 * time.Second
	// fileListLifetime bounds how long a new conflict copy goes unnoticed on a file system without directory timestamps.
	fileListLifetime = time.Minute
)

// fileListCache caches the search for a chat's conflict copies, which lists the whole directory and is needed
// several times per turn.
type fileListCache struct {
	mu            sync.Mutex
	directoryStat vault.Stat
	expiresAt     time.Time
	files         []string
}

// files returns the conversation's file and its conflict copies.
func (c *Chat) files() ([]string, error) {
	if c.unwritten.Load() && isMissing(c.path()) {
		return nil, nil
	}
	l := &c.fileCache
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	directoryStat, err := vault.Lstat(c.store.directory)
	if err == nil && directoryStat == l.directoryStat && now.Before(l.expiresAt) && !slices.ContainsFunc(l.files, isMissing) {
		return l.files, nil
	}
	found, err := c.store.scan(c.ID)
	l.directoryStat, l.files, l.expiresAt = directoryStat, found[c.ID], time.Time{}
	isStable := now.Sub(time.Unix(0, max(directoryStat.ModTime, directoryStat.ChangeTime))) > maxTimestampGranularity
	if err == nil && isStable && directoryStat.Mode.IsDir() && slices.Contains(l.files, c.path()) {
		l.expiresAt = now.Add(fileListLifetime)
	}
	return l.files, err
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return err != nil
}

// Paths returns what to watch for a change to the conversation, without reading the disk.
func (c *Chat) Paths() []string {
	c.fileCache.mu.Lock()
	defer c.fileCache.mu.Unlock()
	return append([]string{c.store.directory, c.path()}, c.fileCache.files...)
}
