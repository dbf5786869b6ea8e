//go:build unix

package cli

import (
	"io/fs"
	"os"
)

func createLink(target, path string, _ fs.FileInfo) error { return os.Symlink(target, path) }
