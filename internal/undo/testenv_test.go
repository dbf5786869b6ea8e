//go:build unix

package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/testenv"
	"gryphon/locks"
)

type testEnv struct {
	t        *testing.T
	settings config.Settings
	store    *Store
	turn     *Turn
}

func newSettings(root string) config.Settings {
	return config.Settings{
		VaultPaths:   config.VaultPaths{Vault: filepath.Join(root, "vault"), Undo: filepath.Join(root, "undo"), Locks: locks.Dir(filepath.Join(root, "locks"))},
		AddDirs:      []string{filepath.Join(root, "added")},
		UndoMaxBytes: 1 << 30, UndoMaxAge: time.Hour,
	}
}

// newTestEnv creates a vault and runs script in it.
func newTestEnv(t *testing.T, script string) *testEnv {
	root, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	env := &testEnv{t: t, settings: newSettings(root)}
	testenv.Must(t, os.Mkdir(env.settings.Vault, 0o755))
	testenv.Must(t, os.Mkdir(env.settings.AddDirs[0], 0o755))
	env.runShell(script)
	env.restart()
	return env
}

func (env *testEnv) restart() { env.store = Open(env.settings) }

func (env *testEnv) runShell(script string) {
	env.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = env.settings.Vault, []string{"PATH=/usr/bin:/bin"}
	if output, err := cmd.CombinedOutput(); err != nil {
		env.t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func (env *testEnv) getVaultPaths(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(env.settings.Vault, name))
	}
	return paths
}

var anywhere = Scope{Anywhere: true}

func (env *testEnv) newDestroyScope(names ...string) Scope {
	return Scope{Destroys: env.getVaultPaths(names...)}
}

func (env *testEnv) begin(scope Scope) *Call {
	env.t.Helper()
	if env.turn == nil {
		env.turn = env.store.NewTurn(Label{Chat: "chat", Prompt: "Tidy up"})
	}
	call, unsaved, err := env.turn.Begin(scope)
	if err != nil || len(unsaved) > 0 {
		env.t.Fatalf("not saved: %v, %v", unsaved, err)
	}
	return call
}

func (env *testEnv) end(call *Call) {
	env.t.Helper()
	_, err := call.End()
	testenv.Must(env.t, err)
}

// call runs a script as the agent.
func (env *testEnv) call(scope Scope, script string) {
	env.t.Helper()
	call := env.begin(scope)
	env.runShell(script)
	env.end(call)
}

func (env *testEnv) finish(expected ...string) Summary {
	env.t.Helper()
	summary, err := env.turn.Finish()
	testenv.Must(env.t, err)
	env.turn = nil
	var got []string
	for _, c := range summary.Changes {
		got = append(got, fmt.Sprint(c.Kind(), " ", c.Path))
	}
	if expected != nil && !slices.Equal(got, expected) {
		env.t.Errorf("the turn's changes are %q, expected %q", got, expected)
	}
	return summary
}

// undo returns the paths that were skipped, with the reasons.
func (env *testEnv) undo(request Request) map[string]error {
	env.t.Helper()
	plan, err := env.store.Plan(request)
	testenv.Must(env.t, err)
	_, failed, err := env.store.Restore(env.t.Context(), plan, func() {})
	testenv.Must(env.t, err)
	skipped := map[string]error{}
	for _, step := range append(plan.Steps, failed...) {
		if step.SkipReason != nil {
			skipped[step.Path] = step.SkipReason
		}
	}
	return skipped
}

func (env *testEnv) assertSkipped(got, expected map[string]error) {
	env.t.Helper()
	if !maps.EqualFunc(got, expected, errors.Is) {
		env.t.Errorf("skipped: %v, expected %v", got, expected)
	}
}

// snapshot describes the vault and the added directory without any of the package's own code.
func (env *testEnv) snapshot() map[string]string {
	all := map[string]string{}
	for _, root := range []string{env.settings.Vault, env.settings.AddDirs[0]} {
		testenv.Must(env.t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			content, _ := os.Readlink(path)
			if info.Mode().IsRegular() {
				data, err := os.ReadFile(path)
				testenv.Must(env.t, err)
				content = string(data)
			}
			name, _ := filepath.Rel(env.settings.Vault, path)
			all[name] = info.Mode().String() + " " + content
			return nil
		}))
	}
	return all
}

func (env *testEnv) assertSnapshot(expected map[string]string) {
	env.t.Helper()
	got := env.snapshot()
	for name := range maps.Keys(expected) {
		got[name] += ""
	}
	for name := range got {
		if got[name] != expected[name] {
			env.t.Errorf("%q is %.60q, expected %.60q", name, got[name], expected[name])
		}
	}
}

func (env *testEnv) assertFileContent(name, expected string) {
	env.t.Helper()
	testenv.AssertFileContent(env.t, env.getVaultPaths(name)[0], expected)
}

func (env *testEnv) storeSize() (size int64) {
	size, _ = env.store.packSizes()
	return size
}
