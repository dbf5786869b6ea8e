package undo

import (
	"maps"
	"slices"
)

// treeIndex holds what a call needs to know of the whole tree, so that no call iterates over every entry.
type treeIndex struct {
	uncopiedKeys map[string]bool // the files without a copy
	sortedKeys   []string        // those of uncopiedKeys, or nil after a change
	noteCounts   map[string]int  // by directory: the saved notes at any depth below it
}

// getIndex builds the index on first use. setEntry keeps it current.
func (t *tree) getIndex() *treeIndex {
	if t.index == nil {
		t.index = &treeIndex{uncopiedKeys: map[string]bool{}, noteCounts: map[string]int{}}
		for key, e := range t.entries {
			t.index.replaceEntry(key, nil, e)
		}
	}
	return t.index
}

// listUncopiedKeys returns a sorted list that must not be modified.
func (index *treeIndex) listUncopiedKeys() []string {
	if index.sortedKeys == nil {
		index.sortedKeys = slices.Sorted(maps.Keys(index.uncopiedKeys))
	}
	return index.sortedKeys
}

// replaceEntry updates the index for a change of key. Either entry may be nil.
func (index *treeIndex) replaceEntry(key string, previous, current *entry) {
	if isUncopied := current != nil && current.IsFile() && !current.saved(); isUncopied && !index.uncopiedKeys[key] {
		index.uncopiedKeys[key], index.sortedKeys = true, nil
	} else if !isUncopied && previous != nil && index.uncopiedKeys[key] {
		delete(index.uncopiedKeys, key)
		index.sortedKeys = nil
	}
	countSaved := func(e *entry) int {
		if e != nil && e.saved() {
			return 1
		}
		return 0
	}
	if delta := countSaved(current) - countSaved(previous); delta != 0 && hasNoteExtension(key) {
		for directory := range ancestors(key) {
			index.noteCounts[directory] += delta
		}
	}
}
