package limitio

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReadFileEnforcesExactLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadFile(Disk, path, 5); string(got) != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if got, err := ReadFile(Disk, path, 4); got != nil || !errors.Is(err, TooLargeError(4)) {
		t.Errorf("past the limit: %q, %v", got, err)
	}
	if got, err := ReadHead(Disk, path, 4); string(got) != "1234" || err != nil {
		t.Errorf("its head: %q, %v", got, err)
	}
	if _, err := ReadFile(Disk, filepath.Dir(path), 1<<20); !errors.Is(err, ErrNotFile) {
		t.Errorf("a folder: %v", err)
	}
	if _, err := ReadSized(strings.NewReader("it has grown"), 2, 5); !IsTooLarge(err) {
		t.Errorf("a file that grew: %v", err)
	}
}

func TestSkipLineResumesAfterLongLine(t *testing.T) {
	const limit = 40
	for length := range 3 * limit {
		line := strings.Repeat("x", length) + "\n"
		r := bufio.NewReaderSize(strings.NewReader(line+"next\nlast"), 16)
		var got []string
		for err := error(nil); !errors.Is(err, io.EOF); {
			var data []byte
			if data, err = ReadLine(r, limit); IsTooLarge(err) {
				data, err = []byte("too large"), SkipLine(r)
			}
			got = append(got, string(data))
		}
		if len(line) > limit {
			line = "too large"
		}
		if !slices.Equal(got, []string{line, "next\n", "last"}) {
			t.Fatalf("after %d bytes: %q", length, got)
		}
	}
}

// replacingOpener replaces a file between Stat and OpenFile.
type replacingOpener struct {
	FileOpener
	replaceFile func() error
}

func (s replacingOpener) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	if err := s.replaceFile(); err != nil {
		return nil, err
	}
	return s.FileOpener.OpenFile(name, flag, perm)
}

func TestOpenReportsTheOpenedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("one\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, size, err := Open(replacingOpener{Disk, func() error { return os.WriteFile(path, []byte("one\ntwo\n"), 0o600) }}, path)
	if err = errors.Join(err, file.Close()); size != 8 || err != nil {
		t.Errorf("a longer file: %d bytes, %v", size, err)
	}
	_, _, err = Open(replacingOpener{Disk, func() error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }}, path)
	if !errors.Is(err, ErrNotFile) {
		t.Errorf("a folder: %v", err)
	}
}

func TestReadLinesBackward(t *testing.T) {
	long := strings.Repeat("a", 300_000) + "\n"
	text := "one\n" + long + "two\ntorn"
	read := func(limit int64) (lines []string, err error) {
		err = ReadLinesBackward(strings.NewReader(text), int64(len(text)), limit, func(line []byte, offset int64) (bool, error) {
			if !strings.HasPrefix(text[offset:], string(line)) {
				t.Errorf("%.10q is not at %d", line, offset)
			}
			lines = append(lines, string(line))
			return true, nil
		})
		return lines, err
	}
	if lines, err := read(1 << 20); err != nil || !slices.Equal(lines, []string{"torn", "two\n", long, "one\n"}) {
		t.Errorf("got %.10q, %v", lines, err)
	}
	if lines, err := read(100_000); !IsTooLarge(err) || len(lines) != 2 {
		t.Errorf("got %.10q, %v", lines, err)
	}
}
