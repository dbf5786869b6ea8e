package rules

import (
	"io/fs"
	"os"
	"path"

	"gryphon/internal/base/filesystem"
	"gryphon/internal/base/limitio"
)

// Files is the only access that evaluation has to the file system. Paths are absolute.
type Files interface {
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// Contents is an optional interface of Files. With it, a search that includes a secret
// file is stopped only if its output would contain a secret; without it, always.
type Contents interface {
	ReadFile(path string) ([]byte, error)
}

// Lister is an optional interface of Files. It replaces ReadDir in the vault and the added directories.
type Lister interface {
	// ListDirectory returns the current entries of path. info is the result of Lstat, or nil if that failed.
	ListDirectory(path string, info fs.FileInfo) Listing
}

// Listing holds the entries of a directory. Its slices are shared and must not be modified.
type Listing struct {
	all      []fs.DirEntry
	nonNotes []fs.DirEntry // without ordinary notes and attachments
	index    *listingIndex // nil if the directory could not be read
}

func readListing(files Files, directory string) (listing Listing, err error) {
	listing.all, err = files.ReadDir(directory)
	for _, entry := range listing.all {
		if !isNoteOrAttachment(entry) {
			listing.nonNotes = append(listing.nonNotes, entry)
		}
	}
	if err == nil {
		listing.index = &listingIndex{}
	}
	return listing, err
}

func isNoteOrAttachment(entry fs.DirEntry) bool {
	switch name := entry.Name(); path.Ext(name) {
	case ".md", ".canvas", ".base", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".mp3", ".m4a", ".mp4":
		return name[0] != '.' && entry.Type().IsRegular()
	}
	return false
}

// getFiles returns p.Files, or its default.
func (p Policy) getFiles() Files {
	if p.Files == nil {
		return sharedDirectoryCache
	}
	return p.Files
}

// Disk is the real file system.
type Disk struct{}

// Lstat implements Files.
func (Disk) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }

// Readlink implements Files.
func (Disk) Readlink(path string) (string, error) { return os.Readlink(path) }

// ReadDir implements Files.
func (Disk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// HasReliableCtime implements CtimeChecker.
func (Disk) HasReliableCtime(path string) bool { return filesystem.HasReliableCtime(path) }

// ReadFile implements Contents.
func (Disk) ReadFile(path string) ([]byte, error) {
	return limitio.ReadFile(limitio.Disk, path, maxSecretSize)
}
