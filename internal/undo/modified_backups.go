package undo

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
)

// modifiedExtension marks the last content of a file that was written in place, or only touched,
// and then removed. The name is that of the state before the write, which has no backup.
const modifiedExtension = ".modified"

func (s *Store) findModifiedBackup(key string, state State) (file string, isFound bool) {
	file = s.path("backups", getBackupID(key, state)+modifiedExtension)
	_, err := os.Stat(file)
	return file, err == nil
}

// retainModified handles a reference that a write in place has invalidated. It moves the reference to
// backupDirectory if the file has no other name left, and otherwise keeps it for the turn's later calls.
func (h *holds) retainModified(backupDirectory, id string) error {
	link, descriptor := filepath.Join(h.directory, id+linkExtension), h.descriptors[id]
	nameCount, err := countOtherNames(link, descriptor)
	if errors.Is(err, fs.ErrNotExist) { // the file had no hold
		return nil
	}
	if err != nil || nameCount > 0 {
		if h.pinnedIDs != nil { // nil during recovery, which has no later calls
			h.pinnedIDs[id] = true
		}
		return err
	}
	delete(h.pinnedIDs, id)
	if descriptor != nil {
		err = writeCopy(link, io.NewSectionReader(descriptor, 0, math.MaxInt64))
	}
	if err = errors.Join(err, os.MkdirAll(backupDirectory, 0o700)); err != nil {
		return err
	}
	return os.Rename(link, filepath.Join(backupDirectory, id+modifiedExtension))
}

// countOtherNames counts the names of a held file, apart from link. descriptor is nil for a hard link.
func countOtherNames(link string, descriptor *os.File) (int, error) {
	if descriptor != nil {
		return getLinkCount(descriptor)
	}
	file, err := os.Open(link)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	linkCount, err := getLinkCount(file)
	return linkCount - 1, err
}
