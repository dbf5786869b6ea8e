//go:build !linux && !darwin

package filesystem

func hasReliableCtime(string) bool { return false }

func hasExactNames(string) (bool, error) { return false, nil }
