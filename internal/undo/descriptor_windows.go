package undo

import (
	"os"

	"golang.org/x/sys/windows"
)

func getLinkCount(file *os.File) (int, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info)
	return int(info.NumberOfLinks), err
}

// getMaxHeldDescriptors is zero, since an open file cannot be deleted, nor its directory renamed.
func getMaxHeldDescriptors() int { return 0 }
