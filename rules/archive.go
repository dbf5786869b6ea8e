package rules

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxArchiveMembers = 20_000
	maxInflatedBytes  = 32 << 20 // a compressed tar archive has no index, so listing it inflates all of it
	maxZipIndexBytes  = 8 << 20
)

var errUnlistedArchive = errors.New("the names that the archive extracts to are not certain")

// Archives is an optional interface of Files. With it, an extraction can replace only the
// files that the archive has members for; without it, anything in the destination.
type Archives interface {
	// ListArchive returns the relative paths of the members of a zip, tar or gzipped tar file.
	ListArchive(path string) ([]string, error)
}

// ListArchive implements Archives.
func (Disk) ListArchive(archivePath string) ([]string, error) {
	file, err := os.Open(archivePath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return listMembers(io.NewSectionReader(file, 0, info.Size()))
}

func listMembers(archive *io.SectionReader) (names []string, err error) {
	magic := make([]byte, 2)
	if _, err := archive.ReadAt(magic, 0); err != nil {
		return nil, err
	}
	switch string(magic) {
	case "PK":
		names, err = listZipMembers(archive)
	case "\x1f\x8b":
		names, err = listGzippedTarMembers(archive)
	default:
		names, err = listTarMembers(archive)
	}
	// Extractors differ in what they make of these names.
	isUncertain := func(name string) bool {
		return !filepath.IsLocal(name) || strings.Contains(name, `\`) || !utf8.ValidString(name)
	}
	if err == nil && (len(names) > maxArchiveMembers || slices.ContainsFunc(names, isUncertain)) {
		err = errUnlistedArchive
	}
	return names, err
}

// limitedReaderAt fails once remainingBytes have been read, which bounds the memory that a zip's index takes.
type limitedReaderAt struct {
	io.ReaderAt
	remainingBytes int
}

func (r *limitedReaderAt) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.remainingBytes -= len(buffer); r.remainingBytes < 0 {
		return 0, errUnlistedArchive
	}
	return r.ReaderAt.ReadAt(buffer, offset)
}

func listZipMembers(archive *io.SectionReader) (names []string, err error) {
	reader, err := zip.NewReader(&limitedReaderAt{archive, maxZipIndexBytes}, archive.Size())
	if err != nil {
		return nil, err
	}
	for _, member := range reader.File {
		if !strings.HasSuffix(member.Name, "/") {
			names = append(names, path.Clean(member.Name))
		}
	}
	return names, nil
}

func listGzippedTarMembers(archive io.Reader) ([]string, error) {
	inflated, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: inflated, N: maxInflatedBytes}
	names, err := listTarMembers(limited)
	if limited.N == 0 { // a cut between two members looks like the end
		return nil, errUnlistedArchive
	}
	return names, err
}

// listTarMembers includes directories, since tar removes a file that is in the way of one.
func listTarMembers(archive io.Reader) (names []string, err error) {
	reader := tar.NewReader(archive)
	for len(names) <= maxArchiveMembers {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		names = append(names, path.Clean(header.Name))
	}
	return names, nil
}

// applyArchive records the existing files that extracting archivePath into directory replaces.
// It reports false if the archive's members are not known.
func (r *replay) applyArchive(archivePath string, directory target) bool {
	lister, canList := r.files.(Archives)
	if !canList || archivePath == "" || directory.rest != nil || r.hasMoves {
		return false
	}
	archivePath = r.resolve(archivePath, directory.windows)
	if !r.isDirectory(directory.base) || len(r.listNames(directory.base)) == 0 {
		return true
	}
	if !r.evaluation.hasContent(archivePath) || r.hasUnknownFiles || slices.Contains(r.writes, archivePath) {
		return false
	}
	names, err := lister.ListArchive(toNativePath(archivePath))
	if err != nil {
		return false
	}
	for _, name := range names {
		member := r.resolve(directory.base+"/"+name, directory.windows)
		if entry, exists := r.getEntry(member); exists && !entry.isDir {
			r.addWrite(member, true)
		}
	}
	return true
}
