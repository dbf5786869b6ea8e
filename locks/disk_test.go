package locks

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/testenv"
)

// getDiskFullError returns this platform's error for a full disk, without a hint.
func getDiskFullError() error {
	return errors.Unwrap(diskerr.CheckFreeSpace(os.Args[0], math.MaxInt64))
}

func TestFailedAppendLeavesTheFileAsItWas(t *testing.T) {
	dir, path := newTestLocks(t)
	fail := func() {
		err := dir.WithLog(path, func(log *Log) error { return errors.Join(log.Append([]byte("half\n")), getDiskFullError()) })
		if !errors.Is(err, getDiskFullError()) || !strings.Contains(err.Error(), "free some space on that disk and try again") {
			t.Fatalf("got %v", err)
		}
	}
	fail()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the new file is left: %v", err)
	}
	testenv.Must(t, appendLines(dir, path, []byte("one\n")))
	fail()
	assertContent(t, path, "one\n")
}

func TestFailedAppendPreservesReplacedFile(t *testing.T) {
	dir, path := newTestLocks(t)
	const synced = "one\nfrom another device\n"
	testenv.Must(t, appendLines(dir, path, []byte("one\n")))
	err := dir.WithLog(path, func(log *Log) error {
		testenv.Must(t, log.Append([]byte("half\n")))
		testenv.Must(t, log.file.Close()) // Windows replaces no open file
		testenv.Must(t, os.WriteFile(path+".new", []byte(synced), 0o600))
		testenv.Must(t, os.Rename(path+".new", path))
		return getDiskFullError()
	})
	if !errors.Is(err, getDiskFullError()) {
		t.Fatalf("got %v", err)
	}
	assertContent(t, path, synced)
}
