//go:build !linux && !darwin

package rules

import "io/fs"

// getFileVersion always fails, since on Windows a program can set every timestamp of a file.
func getFileVersion(fs.FileInfo) (fileVersion, bool) { return fileVersion{}, false }
