// Package diskerr appends a remedy to disk-full, read-only and permission errors.
package diskerr

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	diskFullHint   = "free some space on that disk and try again"
	readOnlyHint   = "make that disk writable, or work on a copy"
	permissionHint = "check the permissions of that file and its folder"
)

// GetHint returns the hint for a message that contains the text of a disk-full or read-only error, or "". It matches
// text, because child processes report these errors only as text.
func GetHint(message string) string {
	mentionsCause := func(cause error) bool {
		return strings.Contains(strings.ToLower(message), strings.ToLower(cause.Error()))
	}
	switch {
	case slices.ContainsFunc(diskFullErrors, mentionsCause):
		return diskFullHint
	case mentionsCause(errReadOnly):
		return readOnlyHint
	}
	return ""
}

// AddHint appends a hint to a disk-full, read-only or permission error. It returns other errors unchanged.
func AddHint(err error) error {
	if err == nil {
		return nil
	}
	hint := GetHint(err.Error())
	if hint == "" && errors.Is(err, fs.ErrPermission) {
		hint = permissionHint
	}
	if hint == "" || strings.Contains(strings.ToLower(err.Error()), hint) {
		return err
	}
	return hintedError{err, hint}
}

type hintedError struct {
	error
	hint string
}

// Error keeps only the first line of joined errors if that line has the hint's cause, since the others share it.
func (e hintedError) Error() string {
	first, _, _ := strings.Cut(e.error.Error(), "\n")
	if GetHint(first) != e.hint {
		first = e.error.Error()
	}
	return fmt.Sprintf("%s; %s", first, e.hint)
}

func (e hintedError) Unwrap() error { return e.error }

// CheckFreeSpace fails if the file system of path, which must exist, reports fewer than size free bytes.
func CheckFreeSpace(path string, size int64) error {
	if free, known := getFreeSpace(path); known && free < uint64(size) {
		return AddHint(diskFullErrors[0])
	}
	return nil
}

// StripPath returns the cause of the *fs.PathError in err, for a message that names the file itself. It returns other
// errors unchanged.
func StripPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
