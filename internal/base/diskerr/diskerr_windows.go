package diskerr

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

var (
	diskFullErrors = []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL}
	errReadOnly    = windows.ERROR_WRITE_PROTECT
)

func getFreeSpace(path string) (free uint64, known bool) {
	var total uint64
	directory, err := windows.UTF16PtrFromString(filepath.Dir(path) + `\`)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(directory, &free, &total, nil)
	}
	return free, err == nil && total > 0
}
