//go:build linux

package rules_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/rules"
)

// lookupCountingDisk counts the calls of Lstat for paths that contain a marker.
type lookupCountingDisk struct {
	scratchDisk
	lookupCount int
}

func (d *lookupCountingDisk) Lstat(path string) (fs.FileInfo, error) {
	if strings.Contains(path, "Unchanged") {
		d.lookupCount++
	}
	return d.scratchDisk.Lstat(path)
}

func TestRestrictedPathsFromTheChangeFeedEqualAFullSearch(t *testing.T) {
	env := newTestEnv(t, "Unchanged/Deep/a.md")
	scratch := env.Files.(*rules.DirectoryCache).CtimeChecker.(scratchDisk)
	disk := &lookupCountingDisk{scratchDisk: scratch}
	env.Files = &rules.DirectoryCache{CtimeChecker: disk}
	watching := env.compileRules()
	env.Files = scratch
	uncached := env.compileRules()

	random := rand.New(rand.NewPCG(1, 18))
	pickDirectory := func() string {
		directory := env.Vault
		for range 1 + random.IntN(3) {
			directory = filepath.Join(directory, []string{"a", "b", "c"}[random.IntN(3)])
		}
		return directory
	}
	const stepCount = 200
	restrictedCount := 0
	for range stepCount {
		// A step that fails because a path is missing is valid too.
		switch file := filepath.Join(pickDirectory(), []string{".env", "CLAUDE.md", "id_rsa", "a.md"}[random.IntN(4)]); random.IntN(8) {
		case 0:
			_ = os.RemoveAll(pickDirectory())
		case 1, 2:
			_ = os.Rename(pickDirectory(), pickDirectory())
		case 3:
			_ = os.Remove(file)
		default:
			testenv.Must(t, testenv.WriteFiles("/", map[string]string{file: "KEY=1\n"}))
		}
		expected, err := uncached.ListRestrictedPaths()
		testenv.Must(t, err)
		actual, err := watching.ListRestrictedPaths()
		testenv.Must(t, err)
		if !reflect.DeepEqual(actual, expected) {
			t.Fatalf("the change feed gives\n%+v\na full search gives\n%+v", actual, expected)
		}
		search := newBashCall("grep -r KEY a")
		if actual, expected := watching.EvaluateCall(search, rules.YOLO), uncached.EvaluateCall(search, rules.YOLO); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("the change feed gives\n%+v\na full search gives\n%+v", actual, expected)
		}
		restrictedCount += len(expected.Secret)
	}
	if restrictedCount < stepCount || disk.lookupCount > stepCount/4 {
		t.Errorf("found %d secret paths, and looked up the unchanged directories %d times", restrictedCount, disk.lookupCount)
	}
}
