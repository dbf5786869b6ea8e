package vault

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/internal/testenv"
)

func describe(t *testing.T, index *Index) string {
	t.Helper()
	var out strings.Builder
	testenv.Must(t, index.View(t.Context(), func(g *Graph) error {
		for _, file := range g.Files() {
			fmt.Fprintf(&out, "%s: %s <-", file.Path, destinations(file.Note))
			for _, linker := range g.Linkers(file) {
				out.WriteString(" " + linker.Path)
			}
			out.WriteString("\n")
		}
		return nil
	}))
	return out.String()
}

func openIndex(t *testing.T, dir string) *Index {
	index := NewIndex(dir)
	t.Cleanup(index.Close)
	return index
}

func assertIndex(t *testing.T, index *Index, expected string) {
	t.Helper()
	if got := describe(t, index); got != expected {
		t.Fatalf("the index has\n%sexpected\n%s", got, expected)
	}
}

func TestIndexIsNeverStale(t *testing.T) {
	dir := createTestDirectory(t, nil)
	watching, comparing, fresh := openIndex(t, dir), openIndex(t, dir), openIndex(t, dir)
	random := rand.New(rand.NewPCG(7, 8))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	directory := func() string { return filepath.Join(dir, pick("x", "y", ".hidden"), pick("", "z")) }
	note := func() string { return filepath.Join(pick(dir, directory()), pick("a.md", "b.md", "c.md", ".draft")) }
	for range 600 {
		// Many of these fail because the file is missing, which is a valid step too.
		switch name := note(); random.IntN(10) {
		case 0:
			_ = os.Remove(name)
		case 1:
			_ = os.Rename(name, note())
		case 2:
			_ = os.Rename(directory(), directory())
		case 3:
			_ = os.RemoveAll(directory())
		case 4:
			if other := note(); !Ignored(filepath.ToSlash(other[len(dir)+1:])) && !Ignored(filepath.ToSlash(name[len(dir)+1:])) {
				_ = os.Link(name, other)
			}
		default: // same size, same time
			writeTestFile(t, "", name, pick("[[a]]", "[[b]]", "[[c]]"))
			testenv.Must(t, os.Chtimes(name, time.Time{}, time.Now().Truncate(time.Second)))
		}
		if random.IntN(3) > 0 {
			fresh.graph = newGraph()
			fresh.InvalidateCache()
			comparing.InvalidateCache()
			expected := describe(t, fresh)
			assertIndex(t, watching, expected)
			assertIndex(t, comparing, expected)
		}
	}
}

func TestIndexSeesIndirectChanges(t *testing.T) {
	top := createTestDirectory(t, map[string]string{"above/vault/a.md": "[[x]]"})
	dir := filepath.Join(top, "above/vault")
	testenv.Must(t, os.Link(filepath.Join(dir, "a.md"), filepath.Join(top, "twin.md")))
	index := openIndex(t, dir)
	assertIndex(t, index, "a.md: x <-\n")

	writeTestFile(t, top, "twin.md", "[[y]]")
	assertIndex(t, index, "a.md: y <-\n")

	testenv.Must(t, os.Rename(filepath.Join(top, "above"), filepath.Join(top, "gone")))
	writeTestFile(t, dir, "b.md", "[[b]]")
	assertIndex(t, index, "b.md: b <- b.md\n")

	// Enough events to overflow inotify's default queue come before the one that matters.
	for i := range 17_000 {
		if i < 2 {
			writeTestFile(t, dir, fmt.Sprint(".noise", i), "")
		}
		testenv.Must(t, os.Chmod(filepath.Join(dir, fmt.Sprint(".noise", i%2)), 0o600))
	}
	writeTestFile(t, dir, "b.md", "[[z]]")
	assertIndex(t, index, "b.md: z <-\n")
}
