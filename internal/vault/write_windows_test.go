package vault

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

// Windows refuses to replace a file that a reader, such as a sync client, has open.
func TestWriteFileOutlastsAReader(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	write := func(content string) error {
		return WriteFile(root, `Note.md`, strings.NewReader(content), WriteOptions{})
	}
	expected := func(content string) {
		t.Helper()
		got, readErr := root.ReadFile("Note.md")
		entries, err := os.ReadDir(dir)
		if err := errors.Join(readErr, err); err != nil || string(got) != content || len(entries) != 1 {
			t.Errorf("got %q among %v (%v), expected only %q", got, entries, err, content)
		}
	}
	writeErr := write("old")
	reader, err := os.Open(dir + `\Note.md`)
	if err := errors.Join(writeErr, err); err != nil {
		t.Fatal(err)
	}
	if write("refused") == nil {
		t.Error("a file that stayed open was replaced, so this test shows nothing")
	}
	expected("old")
	time.AfterFunc(100*time.Millisecond, func() { _ = reader.Close() })
	if err := write("new"); err != nil {
		t.Error(err)
	}
	expected("new")
}
