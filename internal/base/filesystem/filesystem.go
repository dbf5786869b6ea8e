// Package filesystem reports the guarantees of the file system that contains a path, on which caches depend.
package filesystem

import (
	"os"
	"sync"
)

// EmulationVariable names the environment variable with which a Linux process takes the slower code paths of "macos"
// or "windows". It exists for the benchmarks and tests.
const EmulationVariable = "GRYPHON_EMULATE_FILE_SYSTEM"

var getEmulatedSystem = sync.OnceValue(func() string { return os.Getenv(EmulationVariable) })

// HasReliableCtime reports whether the file system that contains path updates the ctime on every change. Network,
// cloud and FAT file systems do not, and on Windows a program can set every timestamp.
func HasReliableCtime(path string) bool {
	return getEmulatedSystem() != "windows" && hasReliableCtime(path)
}

// HasExactNames reports whether directory is local, and an entry of it can be reached only under its stored name, not
// in another letter case or Unicode form. It is always false outside Linux. On Linux it fails for a symbolic link and
// for a directory that cannot be listed.
func HasExactNames(directory string) (bool, error) {
	if getEmulatedSystem() != "" {
		return false, nil
	}
	return hasExactNames(directory)
}
