package locks

import (
	"os"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

// Windows refuses to replace a file that a reader, such as a virus scanner, has open.
func TestUpdateRetriesWhileFileIsOpen(t *testing.T) {
	dir, path := newTestLocks(t)
	testenv.Must(t, dir.Update(path, replaceWith("old")))
	reader, err := os.Open(path)
	testenv.Must(t, err)
	if err := dir.Update(path, replaceWith("refused")); err == nil {
		t.Error("a file that stayed open was replaced, so this test shows nothing")
	}
	assertContent(t, path, "old")
	time.AfterFunc(50*time.Millisecond, func() { _ = reader.Close() })
	testenv.Must(t, dir.Update(path, replaceWith("new")))
	assertContent(t, path, "new")
}
