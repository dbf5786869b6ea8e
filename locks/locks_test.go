package locks

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

func newTestLocks(t *testing.T) (Dir, string) {
	return Dir(filepath.Join(t.TempDir(), "not", "yet")), filepath.Join(t.TempDir(), "new", "file")
}

func assertContent(t *testing.T, path, expected string) {
	t.Helper()
	if got, err := Read(path); err != nil || string(got) != expected {
		t.Fatalf("%s holds %q, %v; expected %q", path, got, err, expected)
	}
}

func replaceWith(content string) func([]byte) ([]byte, error) {
	return func([]byte) ([]byte, error) { return []byte(content), nil }
}

func TestUpdatesDoNotOverlap(t *testing.T) {
	dir, path := newTestLocks(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 10 {
				if err := dir.Update(path, func(old []byte) ([]byte, error) {
					n, _ := strconv.Atoi(string(old))
					return []byte(strconv.Itoa(n + 1)), nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	assertContent(t, path, "80")
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the file's folder holds %v; expected the file alone", entries)
	}
}

func TestFailedChangeKeepsTheFile(t *testing.T) {
	dir, path := newTestLocks(t)
	testenv.Must(t, dir.Update(path, replaceWith("kept")))
	refusal := errors.New("no")
	if err := dir.Update(path, func([]byte) ([]byte, error) { return []byte("lost"), refusal }); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	assertContent(t, path, "kept")
}

func TestEmptyFileIsNotAMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if data, err := Read(path); data != nil || err != nil {
		t.Fatalf("missing file: %q, %v", data, err)
	}
	testenv.Must(t, os.WriteFile(path, nil, 0o600))
	if data, err := Read(path); data == nil || err != nil {
		t.Fatalf("empty file: %#v, %v", data, err)
	}
}

func TestAppendTerminatesPartialLine(t *testing.T) {
	dir, path := newTestLocks(t)
	testenv.Must(t, appendLines(dir, path, []byte("one\n")))
	testenv.Must(t, os.WriteFile(path, []byte("one\ntw"), 0o600))
	testenv.Must(t, appendLines(dir, path, []byte("three\n")))
	if err := appendLines(dir, path, []byte("unfinished")); err == nil {
		t.Error("half a line was accepted")
	}
	assertContent(t, path, "one\ntw\nthree\n")
}

func TestLinksAreNotWrittenThrough(t *testing.T) {
	dir, _ := newTestLocks(t)
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	testenv.Must(t, os.WriteFile(target, []byte("mine\n"), 0o600))
	testenv.Must(t, os.Symlink(target, link))
	if err := appendLines(dir, link, []byte("theirs\n")); err == nil {
		t.Error("Append followed a link")
	}
	testenv.Must(t, dir.Update(link, replaceWith("theirs")))
	assertContent(t, target, "mine\n")
}

func TestLease(t *testing.T) {
	dir, _ := newTestLocks(t)
	release, err := dir.Lease("turn")
	testenv.Must(t, err)
	if _, err := dir.Lease("turn"); !errors.Is(err, ErrHeld) {
		t.Fatalf("second lease: %v", err)
	}
	release()
	release, err = dir.Lease("turn")
	testenv.Must(t, err)
	release()
}

func TestLockTimesOut(t *testing.T) {
	defer func(previous time.Duration) { lockTimeout = previous }(lockTimeout)
	dir, path := newTestLocks(t)
	testenv.Must(t, dir.With(path, func() error {
		lockTimeout = 10 * time.Millisecond
		if err := appendLines(dir, path, []byte("x\n")); err == nil || !strings.Contains(err.Error(), "another instance") {
			t.Errorf("got %v", err)
		}
		return nil
	}))
	lockTimeout = time.Minute
	testenv.Must(t, appendLines(dir, path, []byte("y\n")))
	assertContent(t, path, "y\n")
}

func appendLines(dir Dir, path string, lines []byte) error {
	return dir.WithLog(path, func(log *Log) error { return log.Append(lines) })
}
