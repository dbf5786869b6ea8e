package vault

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// copyIdentity makes temporary file look like old, and reports whether renaming it over old loses nothing.
func copyIdentity(old *os.File, _ fs.FileInfo, tempFile *os.File) bool {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(old.Fd()), &info); err != nil || info.NumberOfLinks > 1 {
		return false
	}
	// Obsidian sorts by creation time. A drive that cannot set it has none to lose.
	_ = windows.SetFileTime(windows.Handle(tempFile.Fd()), &info.CreationTime, nil, nil)
	return true
}

// replace waits out a virus scanner or sync client that has the file open.
func replace(root *os.Root, tempFile, name string) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := root.Rename(tempFile, name)
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !inUse || pause > time.Second {
			return err
		}
		time.Sleep(pause)
	}
}
