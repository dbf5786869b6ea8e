package vault

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"gryphon/internal/base/filesystem"
	"gryphon/internal/testenv"
)

// mirror is a copy of a tree that is updated only through a Tracker.
type mirror struct {
	tracker *Tracker
	entries map[string]string
}

func describeEntry(root, relativePath string) string {
	file := filepath.Join(root, relativePath)
	info, err := os.Lstat(file)
	if err != nil {
		return err.Error()
	}
	content, _ := os.Readlink(file)
	if info.Mode().IsRegular() {
		data, _ := os.ReadFile(file)
		content = fmt.Sprint(string(data), info.ModTime())
	}
	return info.Mode().String() + " " + content
}

func newMirror(t *testing.T, root string) *mirror {
	m := &mirror{tracker: NewTracker(root), entries: map[string]string{}}
	t.Cleanup(m.tracker.Close)
	return m
}

func (m *mirror) updateEntries(t *testing.T) (visitedPaths []string, isWholeTree bool) {
	t.Helper()
	var mutex sync.Mutex
	visited := map[string]string{}
	changes, err := m.tracker.WalkChanges(t.Context(), func(e *Entry) error {
		_, _ = e.Stat()
		mutex.Lock()
		defer mutex.Unlock()
		if _, isRepeated := visited[e.Path]; isRepeated {
			t.Errorf("%s was visited twice", e.Path)
		}
		visited[e.Path] = describeEntry(m.tracker.root, e.Path)
		return nil
	})
	testenv.Must(t, err)
	maps.DeleteFunc(m.entries, func(relativePath, _ string) bool { return changes.Contains(relativePath) })
	maps.Copy(m.entries, visited)
	return slices.Sorted(maps.Keys(visited)), changes.IsWholeTree
}

func (m *mirror) assertEqualsFullScan(t *testing.T) {
	t.Helper()
	expected, root := map[string]string{}, m.tracker.root
	testenv.Must(t, filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
		if file != root {
			expected[file[len(root)+1:]] = describeEntry(root, file[len(root)+1:])
		}
		return err
	}))
	if !maps.Equal(m.entries, expected) {
		t.Fatalf("the change feed gives\n%v\na full scan gives\n%v", m.entries, expected)
	}
}

func applyRandomChange(random *rand.Rand, root, outside string) {
	pickPath := func() string {
		file := root
		for range 1 + random.IntN(3) {
			file = filepath.Join(file, []string{"a", "b", "A", "é.md", "e\u0301.md"}[random.IntN(5)])
		}
		return file
	}
	// Many of these fail because a path is missing or of another type, which is a valid step too.
	switch file := pickPath(); random.IntN(14) {
	case 0:
		_ = os.RemoveAll(file)
	case 1, 2:
		_ = os.Rename(file, pickPath())
	case 3:
		_ = os.MkdirAll(file, 0o755)
	case 4:
		_ = os.Chmod(file, fs.FileMode(0o700+random.IntN(0o100)))
	case 5:
		_ = os.Symlink(filepath.Join(outside, "absent", "target"), file)
	case 6:
		_ = os.Rename(file, filepath.Join(outside, fmt.Sprint(random.IntN(3))))
	case 7:
		_ = os.Rename(filepath.Join(outside, fmt.Sprint(random.IntN(3))), file)
	case 8:
		_ = os.Truncate(file, int64(random.IntN(3)))
	case 9:
		_ = os.Chtimes(file, time.Time{}, time.Unix(random.Int64N(1e9), 0))
	default: // the same size and time
		_ = os.MkdirAll(filepath.Dir(file), 0o755)
		_ = os.WriteFile(file, fmt.Appendf(nil, "%04d", random.IntN(1e4)), 0o644)
		_ = os.Chtimes(file, time.Time{}, time.Unix(1e9, 0))
	}
}

func requireChangeFeed(t *testing.T, directory string) {
	t.Helper()
	if hasExactNames, err := filesystem.HasExactNames(directory); !hasExactNames {
		t.Fatalf("the file system of %s has no change feed (%v); set TMPDIR to a directory on ext4, XFS, Btrfs or tmpfs", directory, err)
	}
}

func TestChangeFeedEqualsFullScan(t *testing.T) {
	for seed := range uint64(4) {
		root, outside := createTestDirectory(t, nil), t.TempDir()
		requireChangeFeed(t, root)
		random := rand.New(rand.NewPCG(seed, 18))
		// The mirrors share the kernel's watches, and read them at different times.
		mirrors := []*mirror{newMirror(t, root), newMirror(t, root), newMirror(t, root)}
		walkCount, wholeTreeCount := 0, 0
		for range 600 {
			applyRandomChange(random, root, outside)
			if random.IntN(100) == 0 {
				mirrors[2].tracker.Close()
				mirrors[2] = newMirror(t, root)
			}
			for i, m := range mirrors {
				if random.IntN(2+6*i) > 0 {
					continue
				}
				if _, isWholeTree := m.updateEntries(t); isWholeTree {
					wholeTreeCount++
				}
				walkCount++
				m.assertEqualsFullScan(t)
			}
		}
		if wholeTreeCount > walkCount/4 {
			t.Errorf("seed %d: %d of %d walks covered the whole tree", seed, wholeTreeCount, walkCount)
		}
	}
}

func TestTrackerVisitsOnlyChangedPaths(t *testing.T) {
	root := createTestDirectory(t, map[string]string{"x/y/a.md": "", "x/b.md": "", "c.md": ""})
	requireChangeFeed(t, root)
	m := newMirror(t, root)
	m.updateEntries(t)
	assertVisited := func(expected ...string) {
		t.Helper()
		if visited, _ := m.updateEntries(t); !slices.Equal(visited, expected) {
			t.Errorf("visited %q, expected %q", visited, expected)
		}
		m.assertEqualsFullScan(t)
	}
	assertVisited()
	writeTestFile(t, root, "x/y/a.md", "edited")
	assertVisited("x/y/a.md")
	testenv.Must(t, os.Rename(filepath.Join(root, "x/y"), filepath.Join(root, "z")))
	assertVisited("z", "z/a.md")
	writeTestFile(t, root, "z/a.md", "edited again")
	assertVisited("z/a.md")

	// A new hard link may be another name of any file. From then on, both names are visited each time.
	testenv.Must(t, os.Link(filepath.Join(root, "c.md"), filepath.Join(root, "z/link.md")))
	writeTestFile(t, root, "z/link.md", "through the link")
	assertVisited("c.md", "x", "x/b.md", "z", "z/a.md", "z/link.md")
	testenv.Must(t, os.Remove(filepath.Join(root, "z/link.md")))
	assertVisited("c.md")
	assertVisited()
}

func TestWalkEntriesDoesNotFollowAReplacedDirectory(t *testing.T) {
	root := createTestDirectory(t, map[string]string{"x/y/a.md": ""})
	outside := createTestDirectory(t, map[string]string{"y/a.md": "secret"})
	entries, err := lookUpEntries(root, []string{"x/y/a.md"})
	testenv.Must(t, err)
	testenv.Must(t, os.RemoveAll(filepath.Join(root, "x")))
	testenv.Must(t, os.Symlink(outside, filepath.Join(root, "x")))
	_, err = walkEntries(t.Context(), root, entries, func(e *Entry) error { return fmt.Errorf("visited %s", e.Path) })
	testenv.Must(t, err)
}
