package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gryphon/internal/provider"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"gryphon-broker": main, "turn": runTurnProgram})
}

// Each script starts in an empty directory, with a home and device state of its own beside it.
func TestScripts(t *testing.T) {
	tools := linkToolsWithoutCLIs(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			home := t.TempDir()
			env.Setenv("HOME", home)
			env.Setenv("GRYPHON_HOME", filepath.Join(home, "gryphon"))
			env.Setenv("GRYPHON_SYSTEM_ROOT", filepath.Join(home, "system"))
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0]+string(os.PathListSeparator)+tools)
			env.Setenv("TMPDIR", filepath.Join(home, "tmp"))
			return os.Mkdir(filepath.Join(home, "tmp"), 0o700)
		},
	})
}

// linkToolsWithoutCLIs returns a directory with the system's programs, so that no script finds this machine's own CLIs.
func linkToolsWithoutCLIs(t *testing.T) string {
	directory := t.TempDir()
	for _, pattern := range []string{"/usr/bin/*", "/bin/*"} {
		programs, _ := filepath.Glob(pattern)
		for _, program := range programs {
			if name := filepath.Base(program); !slices.Contains(provider.GetTable().ListNames(provider.CLI), name) {
				_ = os.Symlink(program, filepath.Join(directory, name)) // /bin may repeat /usr/bin
			}
		}
	}
	return directory
}
