package rules

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// replaceEntries returns a copy of the readable listing of directory with some entries replaced. A nil value in
// entriesByName removes the entry. In a directory of many notes, that is far cheaper than a new listing and index.
func (l Listing) replaceEntries(directory string, entriesByName map[string]fs.DirEntry) Listing {
	previous := l.getIndex(directory)
	capacity := len(l.all) + len(entriesByName)
	updated := Listing{all: make([]fs.DirEntry, 0, capacity), index: &listingIndex{}}
	updated.index.buildOnce.Do(func() { updated.index.allocate(directory, capacity) })
	start := 0
	copyUpTo := func(end int) {
		updated.index.appendRange(previous, start, end)
		updated.all = append(updated.all, l.all[start:end]...)
	}
	for _, name := range slices.Sorted(maps.Keys(entriesByName)) {
		position, exists := slices.BinarySearchFunc(l.all, name, func(entry fs.DirEntry, name string) int {
			return strings.Compare(entry.Name(), name)
		})
		copyUpTo(position)
		if start = position; exists {
			start++
		}
		if entry := entriesByName[name]; entry != nil {
			updated.index.appendEntry(entry)
			updated.all = append(updated.all, entry)
			if !isNoteOrAttachment(entry) {
				updated.nonNotes = append(updated.nonNotes, entry)
			}
		}
	}
	copyUpTo(len(l.all))
	for _, entry := range l.nonNotes {
		if _, isReplaced := entriesByName[entry.Name()]; !isReplaced {
			updated.nonNotes = append(updated.nonNotes, entry)
		}
	}
	slices.SortFunc(updated.nonNotes, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	updated.index.hasVaultMarker = containsVaultMarker(updated.nonNotes)
	return updated
}

// appendRange appends the data of the entries of source from start to before end.
func (index *listingIndex) appendRange(source *listingIndex, start, end int) {
	offset := len(index.keys) - start
	appendShifted := func(positions, sourcePositions []int) []int {
		first, _ := slices.BinarySearch(sourcePositions, start)
		last, _ := slices.BinarySearch(sourcePositions, end)
		for _, position := range sourcePositions[first:last] {
			positions = append(positions, position+offset)
		}
		return positions
	}
	index.subdirectories = appendShifted(index.subdirectories, source.subdirectories)
	index.candidateFiles = appendShifted(index.candidateFiles, source.candidateFiles)
	index.keys, index.hashes = append(index.keys, source.keys[start:end]...), append(index.hashes, source.hashes[start:end]...)
}
