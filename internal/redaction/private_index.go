package redaction

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/limitio"
	"gryphon/internal/history"
	"gryphon/internal/vault"
	"gryphon/rules"
)

// Size limits in bytes for the files whose lines are compared.
const (
	maxIndexedNoteSize  = 4 << 20
	maxIndexedOtherSize = 256 << 10
)

// fileTimeResolution is how far a file time may lag behind the clock. FAT has the coarsest.
const fileTimeResolution = 2 * time.Second

// privateIndex recognises the private files by identity, by name and by content.
type privateIndex struct {
	rules     *rules.Rules
	vaultRoot string

	filesByName  map[string][]history.FileRecord // by folded base name
	identities   map[history.FileRecord]bool     // see getIdentityKeys
	names, lines rules.QuoteIndex
	nodes        map[string]*privateNode // the files and the directories above them, by absolute path; see loadNode
	filePaths    []string
	fileHash     hash.Hash // of the record and the text of each file
	// publicPaths has the arguments for which isPrivatePath returned false. That result also depends on other vaults'
	// rules, links and copies, which hashScanInputs does not cover.
	publicPaths map[string]bool
}

func newPrivateIndex(policy *rules.Rules, vaultRoot string, files map[string]fs.FileInfo) *privateIndex {
	index := &privateIndex{rules: policy, vaultRoot: vaultRoot, nodes: map[string]*privateNode{}, fileHash: sha256.New(),
		filesByName: map[string][]history.FileRecord{}, identities: map[history.FileRecord]bool{}, publicPaths: map[string]bool{}}
	index.filePaths = slices.Sorted(maps.Keys(files))
	for _, filePath := range index.filePaths {
		record := newFileRecord(vaultRoot, filePath)
		inodeKey, contentKey := getIdentityKeys(record)
		index.identities[inodeKey], index.identities[contentKey] = record.Inode != 0, record.Size > 0
		name := fspath.FoldName(path.Base(record.Path))
		index.filesByName[name] = append(index.filesByName[name], record)
		index.names.Add(path.Base(record.Path) + "\n" + record.Path)
		text := readIndexedText(filePath)
		index.lines.Add(text)
		fmt.Fprintln(index.fileHash, record, text)
	}
	return index
}

// getIdentityKeys returns the fields that a rename preserves, and those that a sync service does.
func getIdentityKeys(record history.FileRecord) (inodeKey, contentKey history.FileRecord) {
	return history.FileRecord{Inode: record.Inode, BirthTime: record.BirthTime},
		history.FileRecord{Size: record.Size, ModTime: record.ModTime}
}

// readIndexedText returns "" for a file that is binary, too large or unreadable.
func readIndexedText(filePath string) string {
	limit := int64(maxIndexedOtherSize)
	if strings.HasSuffix(filePath, ".md") {
		limit = maxIndexedNoteSize
	}
	data, err := limitio.ReadFile(limitio.Disk, filePath, limit)
	if err != nil {
		return ""
	}
	text, err := vault.DecodeText(data)
	if err != nil {
		return ""
	}
	return text.Body
}

func (index *privateIndex) isPrivatePath(name string) bool {
	isPrivate := index.rules.IsPrivate(fspath.GetAbsolutePath(index.vaultRoot, name)) ||
		index.rules.IsPrivate(index.rules.Resolve(index.vaultRoot, name))
	if !isPrivate {
		index.publicPaths[name] = true
	}
	return isPrivate
}

// containsFile reports whether the recorded file is now private, at its old path or another.
// The record was made after recordedAfter, which is zero if the record has only a path.
func (index *privateIndex) containsFile(record history.FileRecord, recordedAfter time.Time) bool {
	if index.isPrivatePath(record.Path) {
		return true
	}
	if !index.mayHaveMoved(record, recordedAfter) {
		return false
	}
	// Another file may have taken the path. Only a birth time tells that from a reused inode number.
	inodeKey, _ := getIdentityKeys(record)
	return !fspath.PathExists(fspath.GetAbsolutePath(index.vaultRoot, record.Path)) || record.BirthTime != 0 && index.identities[inodeKey]
}

// mayHaveMoved reports whether a private file may be the recorded file, if that has left its path.
func (index *privateIndex) mayHaveMoved(record history.FileRecord, recordedAfter time.Time) bool {
	inodeKey, contentKey := getIdentityKeys(record)
	return index.identities[inodeKey] || index.identities[contentKey] || index.hasMovedNamesake(record, recordedAfter)
}

// executableRecord identifies this program. It is read at the start, since an upgrade replaces the file of a running broker.
var executableRecord = readExecutableRecord()

func readExecutableRecord() history.FileRecord {
	executablePath, _ := os.Executable() // without it, the record is empty
	return newFileRecord(filepath.Dir(executablePath), executablePath)
}

// hashScanInputs returns a hash of what a scan depends on apart from the entries: the private paths, the private files
// with the directories above them, and this program, since another release may find more.
func (index *privateIndex) hashScanInputs(privateListHash string) string {
	digest := sha256.New()
	fmt.Fprintln(digest, privateListHash, executableRecord, string(index.fileHash.Sum(nil)))
	for _, filePath := range index.filePaths {
		for node := index.loadNode(filePath); node != nil; node = node.parent {
			fmt.Fprintln(digest, node.id.Inode, node.id.BirthTime, node.moveTime)
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// hasMovedNamesake reports whether a private file with the record's base name may be the recorded file.
// One that already existed with another size, and has not changed since, is a different note, such as a second README.md.
func (index *privateIndex) hasMovedNamesake(record history.FileRecord, recordedAfter time.Time) bool {
	return slices.ContainsFunc(index.filesByName[fspath.FoldName(path.Base(record.Path))], func(file history.FileRecord) bool {
		changeTime := time.Unix(0, max(file.BirthTime, file.ModTime))
		return record.Size > 0 && file.Size == record.Size || changeTime.After(recordedAfter.Add(-fileTimeResolution))
	})
}

// findPublicQuotes returns those of candidates that occur in the path, and in the text, of a file that is not private.
func (index *privateIndex) findPublicQuotes(candidates *rules.QuoteIndex) (inPaths, inTexts map[string]bool) {
	inPaths, inTexts = map[string]bool{}, map[string]bool{}
	// A quote from a file that cannot be read still counts as private.
	_ = fs.WalkDir(os.DirFS(index.vaultRoot), ".", func(name string, entry fs.DirEntry, err error) error {
		filePath := filepath.Join(index.vaultRoot, name)
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && entry.Name()[0] == '.':
			return fs.SkipDir
		case entry.Type().IsRegular() && !index.rules.IsHidden(filePath):
			for offset, quote := range candidates.FindAll(name) {
				inPaths[quote] = inPaths[quote] || offset == 0 || name[offset-1] == '/'
			}
			for _, quote := range candidates.FindAll(readIndexedText(filePath)) {
				inTexts[quote] = true
			}
		}
		return nil //nolint:nilerr // the walk continues with the next entry
	})
	return inPaths, inTexts
}
