//go:build unix

package vault

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"gryphon/internal/testenv"
)

func write(t *testing.T, dir, name string, content io.Reader, opts WriteOptions) error {
	t.Helper()
	root, err := os.OpenRoot(dir)
	testenv.Must(t, err)
	defer root.Close()
	err = WriteFile(root, name, content, opts)
	if drafts, _ := filepath.Glob(filepath.Join(dir, ".gryphon-*")); len(drafts) > 0 {
		t.Errorf("left behind %v", drafts)
	}
	return err
}

func assertFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	got, err := os.ReadFile(path)
	testenv.Must(t, err)
	info, err := os.Lstat(path)
	testenv.Must(t, err)
	if string(got) != content || info.Mode() != mode {
		t.Errorf("%s has %q and mode %v, expected %q and %v", filepath.Base(path), got, info.Mode(), content, mode)
	}
}

func TestWriteFileReplacesAtOnceAndKeepsMode(t *testing.T) {
	dir := createTestDirectory(t, map[string]string{"a.sh": "old"})
	path := filepath.Join(dir, "a.sh")
	testenv.Must(t, os.Chmod(path, 0o750))
	reader, err := os.Open(path)
	testenv.Must(t, err)
	defer reader.Close()
	testenv.Must(t, write(t, dir, "a.sh", strings.NewReader("new"), WriteOptions{}))
	assertFile(t, path, "new", 0o750)
	if seen, _ := io.ReadAll(reader); string(seen) != "old" {
		t.Errorf("a reader in mid-file saw %q", seen)
	}
	testenv.Must(t, write(t, dir, "x/y/b.md", strings.NewReader("b"), WriteOptions{Perm: 0o640}))
	assertFile(t, filepath.Join(dir, "x/y/b.md"), "b", 0o640)
}

func TestWriteFileKeepsExtendedAttributes(t *testing.T) {
	dir := createTestDirectory(t, map[string]string{"a.md": "old"})
	path, value := filepath.Join(dir, "a.md"), make([]byte, 3)
	testenv.Must(t, unix.Setxattr(path, "user.tag", []byte("red"), 0))
	testenv.Must(t, write(t, dir, "a.md", strings.NewReader("new"), WriteOptions{}))
	if _, err := unix.Getxattr(path, "user.tag", value); err != nil || string(value) != "red" {
		t.Errorf("the attribute is %q: %v", value, err)
	}
}

func TestWriteFileKeepsLinks(t *testing.T) {
	dir := createTestDirectory(t, map[string]string{"real.md": "a long old text"})
	real := filepath.Join(dir, "real.md")
	testenv.Must(t, os.Chmod(real, 0o644))
	testenv.Must(t, os.Link(real, filepath.Join(dir, "hard.md")))
	testenv.Must(t, os.Symlink("real.md", filepath.Join(dir, "relative.md")))
	testenv.Must(t, os.Symlink(real, filepath.Join(dir, "absolute.md")))
	for _, name := range []string{"hard.md", "relative.md", "absolute.md"} {
		testenv.Must(t, write(t, dir, name, strings.NewReader(name), WriteOptions{}))
		assertFile(t, real, name, 0o644)
		assertFile(t, filepath.Join(dir, "hard.md"), name, 0o644)
	}
	testenv.Must(t, os.Symlink("later/new.md", filepath.Join(dir, "dangling.md")))
	testenv.Must(t, write(t, dir, "dangling.md", strings.NewReader("n"), WriteOptions{Perm: 0o600}))
	assertFile(t, filepath.Join(dir, "later/new.md"), "n", 0o600)
}

func TestWriteFileLosesNothingWhenItFails(t *testing.T) {
	dir, outside := createTestDirectory(t, map[string]string{"a.md": "old"}), createTestDirectory(t, nil)
	testenv.Must(t, os.Chmod(filepath.Join(dir, "a.md"), 0o644))
	testenv.Must(t, os.Symlink(outside, filepath.Join(dir, "out")))
	testenv.Must(t, os.Symlink(filepath.Join(outside, "new.md"), filepath.Join(dir, "dangling.md")))
	testenv.Must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	failure := errors.New("failure")
	for name, ok := range map[string]bool{
		"failed check":   errors.Is(write(t, dir, "a.md", strings.NewReader("new"), WriteOptions{Check: func() error { return failure }}), failure),
		"failed content": errors.Is(write(t, dir, "a.md", iotest.ErrReader(failure), WriteOptions{}), failure),
		"linked folder":  errors.Is(write(t, dir, "out/a.md", strings.NewReader("new"), WriteOptions{}), ErrOutside),
		"dangling link":  errors.Is(write(t, dir, "dangling.md", strings.NewReader("new"), WriteOptions{}), ErrOutside),
		"dots":           errors.Is(write(t, dir, "../a.md", strings.NewReader("new"), WriteOptions{}), ErrOutside),
		"loop":           write(t, dir, "loop", strings.NewReader("new"), WriteOptions{}) != nil,
	} {
		if !ok {
			t.Errorf("%s: not the expected error", name)
		}
	}
	assertFile(t, filepath.Join(dir, "a.md"), "old", 0o644)
	if leaked, _ := os.ReadDir(outside); len(leaked) > 0 {
		t.Errorf("wrote outside: %v", leaked)
	}
}
