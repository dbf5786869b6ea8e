package config

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/remedy"
	"gryphon/internal/vault"
)

// trackingRecord maps each private entry to what it matched when this device last looked.
// An empty list means that the user knows that the entry matches nothing.
type trackingRecord struct {
	recordHeader
	Entries map[string][]trackedFile `json:"entries"`
}

type trackedFile struct {
	// Path is relative to the vault, with forward slashes, or absolute if it is outside.
	Path        string       `json:"path"`
	ID          vault.FileID `json:"id"`
	HasChildren bool         `json:"has_children,omitempty"`
}

// PrivatePathMove is a private file or directory that was found under another path.
type PrivatePathMove struct{ Entry, NewEntry string }

// MissingPrivatePathsError reports private paths that have disappeared. Their notes
// may now be elsewhere in the vault, so nothing may be sent to a model.
type MissingPrivatePathsError struct {
	Vault   VaultPaths
	Entries []string
}

func (e *MissingPrivatePathsError) Error() string {
	return fmt.Sprintf("the private path %q is missing or empty, and its notes may now be unprotected elsewhere in the vault. "+
		"Nothing is sent until you decide. If it was moved, make the new path private first. Then confirm with %s",
		e.Entries[0], remedy.KeepPrivatePaths.Format(fmt.Sprintf("%q", e.Vault.Vault)))
}

func (p VaultPaths) getTrackingRecordPath() string {
	return filepath.Join(p.State, "private-paths.json")
}

// describeMatches returns the files that an entry names now.
func (p VaultPaths) describeMatches(entry string) []trackedFile {
	files := []trackedFile{}
	for _, path := range p.resolveEntry(entry) {
		id, err := vault.GetFileID(path)
		if err != nil {
			continue
		}
		file := trackedFile{Path: path, ID: vault.FileID{Inode: id.Inode, BirthTime: id.BirthTime}, HasChildren: hasVisibleChildren(path)}
		if relative, isInside := fspath.GetRelativePath(p.Vault, path); isInside {
			file.Path = filepath.ToSlash(relative)
		}
		files = append(files, file)
	}
	return files
}

// hasVisibleChildren ignores dot files, since a file manager leaves them behind.
func hasVisibleChildren(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return false
	}
	directory, err := os.Open(path)
	if err != nil {
		return true
	}
	defer directory.Close()
	for {
		names, err := directory.Readdirnames(16)
		if slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, ".") }) {
			return true
		} else if err != nil {
			return false
		}
	}
}

// TrackPrivatePaths compares the entries with what they matched before. A file or directory
// that was moved within the vault gets a rule for its new path; reload the settings after
// a move. The error is a *MissingPrivatePathsError if one has disappeared without a trace.
func (p VaultPaths) TrackPrivatePaths(entries []string) (moves []PrivatePathMove, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	record, err := readRecord[trackingRecord](p.getTrackingRecordPath())
	if err != nil {
		return nil, err
	}
	findByID := sync.OnceValue(p.indexByInode)
	changed := map[string][]trackedFile{}
	missing := &MissingPrivatePathsError{Vault: p}
	for _, entry := range entries {
		previous, current := record.Entries[entry], p.describeMatches(entry)
		if slices.Equal(previous, current) {
			continue
		}
		isMissing := false
		for _, old := range previous {
			index := slices.IndexFunc(current, func(file trackedFile) bool { return file.ID == old.ID })
			if index < 0 {
				// The path may exist again, as when a plugin recreates its directory.
				newEntry := p.findMovedFile(old, findByID())
				// A sync service or the user may have put the old file into the trash or a version
				// directory, and its content elsewhere.
				isArchived := strings.Contains("/"+newEntry, "/.")
				if newEntry != "" && (!isArchived || strings.HasSuffix(newEntry, "/")) {
					moves = append(moves, PrivatePathMove{entry, p.FormatEntry(newEntry)})
				}
				if newEntry != "" && !isArchived {
					continue
				}
				index = slices.IndexFunc(current, func(file trackedFile) bool { return fspath.FoldName(file.Path) == fspath.FoldName(old.Path) })
			}
			isMissing = isMissing || index < 0 || old.HasChildren && !current[index].HasChildren
		}
		if isMissing {
			missing.Entries = append(missing.Entries, entry)
		} else {
			changed[entry] = current
		}
	}
	moves = slices.DeleteFunc(moves, func(move PrivatePathMove) bool { return slices.Contains(entries, move.NewEntry) })
	for _, move := range moves {
		if err := p.Add(p.getScopeOfEntry(move.Entry), PrivatePaths, move.NewEntry); err != nil {
			return nil, fmt.Errorf("the private path %q has moved, and its rule cannot be updated: %w", move.Entry, err)
		}
	}
	if err = p.saveTracking(changed); err == nil && len(missing.Entries) > 0 {
		err = missing
	}
	return moves, err
}

// getScopeOfEntry returns the scope for a rule that replaces entry. A move in one vault says nothing about others.
func (p VaultPaths) getScopeOfEntry(entry string) Scope {
	if shared, _ := p.Items(Shared, PrivatePaths); slices.Contains(shared, entry) {
		return Shared
	}
	return ThisVault
}

// indexByInode maps inode numbers to paths relative to the vault. Windows lists no
// inode numbers, so every path is under the key 0 there.
func (p VaultPaths) indexByInode() map[uint64][]string {
	var mu sync.Mutex
	index := map[uint64][]string{}
	// A file in an unreadable directory is reported as missing.
	_, _ = vault.Walk(context.Background(), p.Vault, func(entry *vault.Entry) error {
		if entry.Name == ".git" {
			return fs.SkipDir
		}
		if stat, err := entry.Stat(); err == nil && entry.Type&fs.ModeSymlink == 0 {
			mu.Lock()
			defer mu.Unlock()
			index[stat.Inode] = append(index[stat.Inode], entry.Path)
		}
		return nil
	})
	return index
}

// findMovedFile returns an entry for the file's new path, or "" unless its identity is certain.
func (p VaultPaths) findMovedFile(file trackedFile, index map[uint64][]string) string {
	if file.ID.BirthTime == 0 { // the inode number may have been reused
		return ""
	}
	for _, name := range slices.Concat(index[file.ID.Inode], index[0]) {
		path := filepath.Join(p.Vault, filepath.FromSlash(name))
		if id, err := vault.GetFileID(path); err != nil || !id.Matches(file.ID) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if file.HasChildren && !hasVisibleChildren(path) {
				return ""
			}
			name += "/"
		}
		if Check(PrivatePaths, name) == nil {
			return name
		}
	}
	return ""
}

// KeepPrivatePaths accepts the present state of the entries, whether or not they match anything.
func (p VaultPaths) KeepPrivatePaths(entries ...string) error {
	changed := map[string][]trackedFile{}
	for _, entry := range entries {
		changed[p.expandHome(entry)] = p.describeMatches(entry)
	}
	return p.saveTracking(changed)
}

// trackNewEntries starts to track entries that have just been added. It keeps the record of
// an entry that was tracked before, because adding it again decides nothing about a move.
func (p VaultPaths) trackNewEntries(entries []string) error {
	record, err := readRecord[trackingRecord](p.getTrackingRecordPath())
	if err != nil {
		return err
	}
	return p.KeepPrivatePaths(slices.DeleteFunc(slices.Clone(entries), func(entry string) bool {
		return len(record.Entries[p.expandHome(entry)]) > 0 || p.IsUnmatched(entry)
	})...)
}

// FindUnconfirmed returns the private entries that have never matched anything on this device and that
// the user has not kept. It omits global entries, which may be meant for another vault.
func (s Settings) FindUnconfirmed() []UnmatchedEntry {
	record, _ := readRecord[trackingRecord](s.getTrackingRecordPath()) // TrackPrivatePaths reports an error
	global, _ := s.Items(Global, PrivatePaths)
	return s.FindUnmatched(slices.DeleteFunc(slices.Clone(s.PrivatePaths), func(entry string) bool {
		return record.Entries[entry] != nil || slices.Contains(each(global, s.expandHome), entry)
	})...)
}

// WatchPrivatePaths returns a function that reports, with one stat call for each tracked file,
// whether TrackPrivatePaths needs to run again.
func (p VaultPaths) WatchPrivatePaths(entries []string) (hasChanged func() bool) {
	record, _ := readRecord[trackingRecord](p.getTrackingRecordPath()) // TrackPrivatePaths reports an error
	var files []trackedFile
	for _, entry := range entries {
		files = append(files, record.Entries[entry]...)
	}
	return func() bool {
		return slices.ContainsFunc(files, func(file trackedFile) bool {
			id, err := vault.GetFileID(p.Absolute(filepath.FromSlash(file.Path)))
			return err != nil || !id.Matches(file.ID)
		})
	}
}

// untrackEntries forgets removed entries, except those that another scope still holds.
func (p VaultPaths) untrackEntries(entries []string) error {
	record, err := readRecord[trackingRecord](p.getTrackingRecordPath())
	if err != nil {
		return err
	}
	removed := map[string][]trackedFile{}
	for _, entry := range entries {
		if record.Entries[p.expandHome(entry)] != nil && len(p.FindScopes(PrivatePaths, entry)) == 0 {
			removed[p.expandHome(entry)] = nil
		}
	}
	return p.saveTracking(removed)
}

func (p VaultPaths) saveTracking(changed map[string][]trackedFile) error {
	if len(changed) == 0 {
		return nil
	}
	if err := p.Register(); err != nil {
		return err
	}
	return updateRecord(p.Locks, p.getTrackingRecordPath(), func(record *trackingRecord) error {
		if record.Entries == nil {
			record.Entries = map[string][]trackedFile{}
		}
		maps.Copy(record.Entries, changed)
		maps.DeleteFunc(record.Entries, func(_ string, files []trackedFile) bool { return files == nil })
		return nil
	})
}
