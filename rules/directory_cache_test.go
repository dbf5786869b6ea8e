//go:build linux || darwin

package rules_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"gryphon/internal/testenv"
	"gryphon/rules"
)

// countingDisk counts the calls of ReadDir.
type countingDisk struct {
	rules.Disk
	readCount        int
	hasReliableCtime func(path string) bool
}

func (d *countingDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	d.readCount++
	return d.Disk.ReadDir(path)
}

func (d *countingDisk) HasReliableCtime(path string) bool { return d.hasReliableCtime(path) }

func TestDirectoryCacheNeverHidesAChange(t *testing.T) {
	for expectedReadCount, hasReliableCtime := range map[int]func(path string) bool{
		0: func(string) bool { return true },
		1: func(path string) bool { return filepath.Base(path) != "vault" }, // so the vault has no change feed
		3: func(string) bool { return false },
	} {
		env := newTestEnv(t, "Code/a.md", "Other/.env=A=1\n")
		disk := &countingDisk{hasReliableCtime: hasReliableCtime}
		env.Files = &rules.DirectoryCache{CtimeChecker: disk}
		r := env.compileRules()
		search := func(expectedRule string) (readCount int) {
			t.Helper()
			disk.readCount = 0
			if v := r.EvaluateCall(newBashCall("grep -r TOKEN ."), rules.YOLO); v.Rule != expectedRule {
				t.Errorf("got %+v, expected rule %q", v, expectedRule)
			}
			return disk.readCount
		}
		time.Sleep(60 * time.Millisecond) // the listing of a directory that has just changed is not cached
		search("")
		testenv.AssertEqual(t, "directories that were read again", search(""), expectedReadCount)

		env.createFiles("Other/.env=TOKEN=1\n") // does not change the directory
		search("read-env")
		env.createFiles("Other/.env=A=1\n")

		old, err := os.Stat(env.getPath("Code"))
		testenv.Must(t, err)
		env.createFiles("Code/.env=TOKEN=1\n")
		testenv.Must(t, os.Chtimes(env.getPath("Code"), old.ModTime(), old.ModTime())) // as rsync -a and tar do
		search("read-env")
	}
}

// A method that the cache hides would silently disable an optional interface of Files.
func TestDirectoryCacheExposesEveryMethodOfDisk(t *testing.T) {
	for method := range reflect.TypeFor[rules.Disk]().Methods() {
		if _, exists := reflect.TypeFor[*rules.DirectoryCache]().MethodByName(method.Name); !exists {
			t.Errorf("DirectoryCache has no method %s", method.Name)
		}
	}
}

func TestDefaultDirectoryCacheIsSharedByAllPolicies(t *testing.T) {
	env := newTestEnv(t, "Notes/a.md")
	getFilesPointer := func() uintptr {
		return reflect.ValueOf(env.compileRules()).Elem().FieldByName("files").Elem().Pointer()
	}
	env.Files = nil
	testenv.AssertEqual(t, "cache of a second Rules", getFilesPointer(), getFilesPointer())
}
