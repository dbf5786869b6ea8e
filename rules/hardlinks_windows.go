package rules

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

// countHardLinks opens the file without access rights, which does not download a cloud placeholder.
// After an error it returns 2, so that the caller compares the files.
func countHardLinks(path string, _ fs.FileInfo) int {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 2
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, 0, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return 2
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var information windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(handle, &information) != nil {
		return 2
	}
	return int(information.NumberOfLinks)
}
