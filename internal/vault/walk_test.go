package vault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

func writeTestFile(t *testing.T, dir, name, content string) {
	t.Helper()
	testenv.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}

func createTestDirectory(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	for name, content := range files {
		writeTestFile(t, dir, name, content)
	}
	return dir
}

func TestWalkVisitsEachFileOnce(t *testing.T) {
	expected := map[string]string{"a/b/c/deep.md": "deep"}
	for i := range 2*batchSize + 1 {
		expected[fmt.Sprintf("flat/%d.md", i)] = fmt.Sprint(i)
	}
	dir := createTestDirectory(t, expected)
	writeTestFile(t, dir, "skipped/note.md", "x")
	var mu sync.Mutex
	got := map[string]string{}
	unreadable, err := Walk(t.Context(), dir, func(e *Entry) error {
		if e.Name == "skipped" {
			return fs.SkipDir
		} else if e.Type.IsDir() {
			return nil
		}
		file, err := e.Open()
		if err != nil {
			return err
		}
		defer file.Close()
		content, err := io.ReadAll(file)
		stat, _ := e.Stat()
		if info, _ := os.Lstat(filepath.Join(dir, e.Path)); stat.Size != info.Size() || stat.Mode != info.Mode() || stat.ModTime != info.ModTime().UnixNano() {
			t.Errorf("%s: %+v differs from %+v", e.Path, stat, info)
		}
		mu.Lock()
		defer mu.Unlock()
		got[e.Path] += string(content)
		return err
	})
	if err != nil || len(unreadable) > 0 || !maps.Equal(got, expected) {
		t.Errorf("%d files of %d, unreadable %v, error %v", len(got), len(expected), unreadable, err)
	}
}

func TestWalkEndsEarly(t *testing.T) {
	dir := createTestDirectory(t, map[string]string{"a/b.md": "", "c/d.md": ""})
	failure := errors.New("stop")
	if _, err := Walk(t.Context(), dir, func(*Entry) error { return failure }); !errors.Is(err, failure) {
		t.Errorf("a failing visit gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Walk(ctx, dir, func(*Entry) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
	if _, err := Walk(t.Context(), filepath.Join(dir, "none"), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing root gave %v", err)
	}
}

func TestConfigDirs(t *testing.T) {
	dir := createTestDirectory(t, map[string]string{".expo/app.json": "", "Backup/app.json": "", "Backup/workspace.json": ""})
	if got := ConfigDir(dir); got != ".obsidian" {
		t.Errorf("with none: %s", got)
	}
	for _, name := range []string{".obsidian/workspace.json", ".laptop/app.json", ".laptop/workspace.json", ".phone/app.json", ".phone/workspace-mobile.json"} {
		writeTestFile(t, dir, name, "{}")
	}
	testenv.Must(t, os.Chtimes(filepath.Join(dir, ".obsidian/workspace.json"), time.Time{}, time.Now().Add(-time.Hour)))
	if got := ConfigDirs(dir); !slices.Equal(got, []string{".laptop", ".obsidian", ".phone"}) || ConfigDir(dir) != ".laptop" {
		t.Errorf("with three: %v", got)
	}
}
