//go:build unix

package vault

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyIdentity makes temporary file look like old, and reports whether renaming it over old loses nothing.
func copyIdentity(old *os.File, info fs.FileInfo, tempFile *os.File) bool {
	st := info.Sys().(*syscall.Stat_t)
	if st.Nlink > 1 {
		return false
	}
	var own unix.Stat_t
	if err := unix.Fstat(int(tempFile.Fd()), &own); err != nil {
		return false
	}
	if (own.Uid != st.Uid || own.Gid != st.Gid) && tempFile.Chown(int(st.Uid), int(st.Gid)) != nil {
		return false
	}
	keepCreationTime(st, tempFile)
	copyAttributes(int(old.Fd()), int(tempFile.Fd()))
	return true
}

// copyAttributes carries over Finder tags, Linux ACLs and the like. Those that
// only the system may set are left to it.
func copyAttributes(from, to int) {
	size, err := unix.Flistxattr(from, nil)
	if err != nil || size == 0 {
		return
	}
	names := make([]byte, size)
	if size, err = unix.Flistxattr(from, names); err != nil {
		return
	}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		length, err := unix.Fgetxattr(from, name, nil)
		if err != nil {
			continue
		}
		value := make([]byte, length)
		if length, err = unix.Fgetxattr(from, name, value); err == nil && length <= len(value) {
			_ = unix.Fsetxattr(to, name, value[:length], 0)
		}
	}
}

func replace(root *os.Root, tempFile, name string) error { return root.Rename(tempFile, name) }
