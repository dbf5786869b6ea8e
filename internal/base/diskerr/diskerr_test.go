package diskerr

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestHintIsAddedOnceAndWrapsTheCause(t *testing.T) {
	for cause, hint := range map[error]string{diskFullErrors[0]: diskFullHint, diskFullErrors[1]: diskFullHint, errReadOnly: readOnlyHint, fs.ErrPermission: permissionHint} {
		failure := &fs.PathError{Op: "write", Path: "Plan.md", Err: cause}
		err := AddHint(fmt.Errorf("cannot save: %w", AddHint(failure)))
		if expected := "cannot save: " + failure.Error() + "; " + hint; err.Error() != expected || !errors.Is(err, cause) {
			t.Errorf("got %q, expected %q", err, expected)
		}
	}
	if err := AddHint(fs.ErrNotExist); err.Error() != fs.ErrNotExist.Error() {
		t.Errorf("got %q", err)
	}
}

func TestCheckFreeSpace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), CheckFreeSpace(path, 1)); err != nil {
		t.Fatal(err)
	}
	if err := CheckFreeSpace(path, math.MaxInt64); !errors.Is(err, diskFullErrors[0]) {
		t.Errorf("got %v", err)
	}
}
