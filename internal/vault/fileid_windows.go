package vault

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// GetFileID returns the ID of the file at path. It follows symbolic links.
func GetFileID(path string) (FileID, error) {
	file, err := os.Open(path)
	if err != nil {
		return FileID{}, err
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info); err != nil {
		return FileID{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return FileID{
		Device:    uint64(info.VolumeSerialNumber),
		Inode:     uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		BirthTime: info.CreationTime.Nanoseconds(),
	}, nil
}
