// Package collections has the generic operations that packages slices and maps lack.
package collections

import "slices"

// Map returns the result of convert for each of items, in order. It returns nil if items is empty.
func Map[T, R any](items []T, convert func(T) R) []R {
	results := slices.Grow([]R(nil), len(items))
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

// SetEntry sets (*entries)[key] to value, and allocates the map first if it is nil.
func SetEntry[M ~map[K]V, K comparable, V any](entries *M, key K, value V) {
	if *entries == nil {
		*entries = M{}
	}
	(*entries)[key] = value
}
