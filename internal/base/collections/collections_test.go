package collections

import (
	"maps"
	"slices"
	"strconv"
	"testing"
)

func TestMap(t *testing.T) {
	if actual, expected := Map([]int{2, 1}, strconv.Itoa), []string{"2", "1"}; !slices.Equal(actual, expected) {
		t.Errorf("Map returned %q, expected %q", actual, expected)
	}
	if actual := Map([]int{}, strconv.Itoa); actual != nil {
		t.Errorf("Map of an empty slice returned %#v, expected nil", actual)
	}
}

func TestSetEntryAllocatesOnlyNilMap(t *testing.T) {
	var entries map[string]int
	SetEntry(&entries, "a", 1)
	SetEntry(&entries, "b", 2)
	if expected := map[string]int{"a": 1, "b": 2}; !maps.Equal(entries, expected) {
		t.Errorf("entries is %v, expected %v", entries, expected)
	}
}
