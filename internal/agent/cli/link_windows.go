package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// createLink makes a junction or a hard link, which unlike a symbolic link need no privilege. A copy is not enough:
// refreshing a token in the copy revokes the one in the original.
func createLink(target, path string, info fs.FileInfo) error {
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil {
		return err
	}
	makeLink := os.Link
	if info.IsDir() {
		makeLink = createJunction
	}
	if err = makeLink(resolved, path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	_ = os.Symlink(target, path) // reaches other drives, but only in Developer Mode
	if linkInfo, statErr := os.Stat(path); statErr == nil && os.SameFile(linkInfo, info) {
		return nil
	}
	return fmt.Errorf("%w; keep it on the same NTFS drive as %s, or turn on Developer Mode in Windows' settings",
		err, filepath.Dir(path))
}

func createJunction(target, path string) (err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(path) // still empty
		}
	}()
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle)
	data := winio.EncodeReparsePoint(&winio.ReparsePoint{Target: target, IsMountPoint: true})
	var returned uint32
	return windows.DeviceIoControl(handle, windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)),
		nil, 0, &returned, nil)
}
