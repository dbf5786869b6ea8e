//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const (
	planText     = "# Plan\n\nSow beans in May.\nWater daily.\n"
	archivedText = "An irreplaceable note.\n"
)

type files = map[string]string

type testEnv struct {
	*testenv.Environment
	t        *testing.T
	provider string
	user     *syscall.Credential // nil for the current user
}

// runForEachProvider runs scenario as a parallel subtest for each provider, each with its own testEnv.
func runForEachProvider(t *testing.T, providers []string, scenario func(t *testing.T, env *testEnv)) {
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			scenario(t, newTestEnv(t, provider, "vault"))
		})
	}
}

// tempRootVariable overrides /tmp as the parent directory of each testEnv.
const tempRootVariable = "GRYPHON_TEST_TEMP_ROOT"

func newTestEnv(t *testing.T, provider, vaultName string) *testEnv {
	root, err := os.MkdirTemp(cmp.Or(os.Getenv(tempRootVariable), "/tmp"), "w")
	testenv.Must(t, err)
	built, err := testenv.NewEnvironment(programs, root, vaultName)
	testenv.Must(t, err)
	t.Cleanup(func() {
		built.Close()
		_ = os.RemoveAll(root)
	})
	env := &testEnv{Environment: built, t: t, provider: provider}
	env.Env = append(env.Env, buildRaceOptions())
	env.writeFiles(env.Vault, files{"Plan.md": planText, "Archive/Old.md": archivedText})
	// All tests share the cache of hook verifications, which saves each a few seconds.
	state := filepath.Join(env.Home, "gryphon", "state")
	testenv.Must(
		t,
		errors.Join(
			os.MkdirAll(state, 0o700),
			os.Symlink(filepath.Join(stagingDirectory, "proofs"), filepath.Join(state, "proofs")),
		),
	)
	return env
}

func (env *testEnv) writeFiles(dir string, content files) {
	env.t.Helper()
	testenv.Must(env.t, testenv.WriteFiles(dir, content))
}

// getVaultPath returns the absolute path of the vault's file name.
func (env *testEnv) getVaultPath(name string) string { return filepath.Join(env.Vault, name) }

// readFile returns the content of the vault's file name, or "" if it cannot be read.
func (env *testEnv) readFile(name string) string {
	content, _ := os.ReadFile(env.getVaultPath(name))
	return string(content)
}

func (env *testEnv) assertFileContent(name, expected string) {
	env.t.Helper()
	testenv.AssertFileContent(env.t, env.getVaultPath(name), expected)
}

func (env *testEnv) hasFile(name string) bool {
	_, err := os.Lstat(env.getVaultPath(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (env *testEnv) assertFileAbsent(name string) {
	env.t.Helper()
	if env.hasFile(name) {
		env.t.Errorf("%s exists, expected no such file", name)
	}
}

func (env *testEnv) prepareBrokerCommand(args ...string) *exec.Cmd {
	cmd := env.NewBrokerCommand(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: env.user}
	if env.user != nil {
		testenv.Must(env.t, filepath.WalkDir(env.Root, func(path string, _ fs.DirEntry, _ error) error {
			err := os.Lchown(path, int(env.user.Uid), int(env.user.Gid))
			if errors.Is(err, fs.ErrNotExist) { // a running CLI has removed its lock file
				return nil
			}
			return err
		}))
	}
	return cmd
}

func (env *testEnv) setConfig(key string, value ...string) {
	env.t.Helper()
	if output, err := env.prepareBrokerCommand(append([]string{"config", "set", key}, value...)...).
		CombinedOutput(); err != nil {
		env.t.Fatalf("config set %s: %v: %s", key, err, output)
	}
}

// prepareRunCommand returns a gryphon-broker run command for env.provider.
func (env *testEnv) prepareRunCommand(args ...string) *exec.Cmd {
	flag := "--cli"
	if slices.Contains(apis, env.provider) {
		flag = "--api"
	}
	return env.prepareBrokerCommand(append([]string{"run", flag, env.provider}, args...)...)
}

func (env *testEnv) runCommand(cmd *exec.Cmd) runResult {
	env.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	testenv.Must(env.t, cmd.Start())
	defer time.AfterFunc(testenv.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	result := runResult{t: env.t, stdout: stdout.String(), stderr: stderr.String(), exitCode: cmd.ProcessState.ExitCode()}
	env.t.Cleanup(func() {
		if env.t.Failed() {
			env.t.Logf("%q exited %d\n%.8000s\n%s", cmd.Args, result.exitCode, result.stdout, result.stderr)
		}
	})
	return result
}

// runTurn runs one turn without an approver, and checks the invariants of the event stream: every tool call gets one
// result, and the only turn_end is the last event.
func (env *testEnv) runTurn(args ...string) runResult {
	env.t.Helper()
	result := env.runCommand(env.prepareRunCommand(append([]string{"--output", "stream-json", "-p", "Go ahead."}, args...)...))
	open := map[string]bool{}
	for line := range strings.Lines(result.stdout) {
		var event streamjson.Event
		testenv.Must(env.t, json.Unmarshal([]byte(line), &event))
		result.events = append(result.events, event)
		switch event.Type {
		case streamjson.ToolCall:
			open[event.ID] = true
		case streamjson.Verdict, streamjson.ToolResult:
			if !open[event.ID] {
				env.t.Errorf("%s event without a pending tool call: %s", event.Type, line)
			}
			open[event.ID] = event.Type == streamjson.Verdict
		}
	}
	for id, isOpen := range open {
		if isOpen {
			env.t.Errorf("tool call %s has no result", id)
		}
	}
	if len(result.filterEvents(streamjson.TurnEnd)) != 1 || result.getLastEvent().Type != streamjson.TurnEnd {
		env.t.Fatal("expected exactly one turn_end, as the last event")
	}
	return result
}

// runBroker runs a command in the vault and checks its exit code.
func (env *testEnv) runBroker(expectedExitCode int, args ...string) runResult {
	env.t.Helper()
	result := env.runCommand(env.prepareBrokerCommand(args...))
	if result.exitCode != expectedExitCode {
		env.t.Fatalf("%q exited with %d, expected %d", args, result.exitCode, expectedExitCode)
	}
	return result
}

func (env *testEnv) getBrokerOutput(args ...string) string {
	env.t.Helper()
	result := env.runCommand(env.prepareBrokerCommand(args...))
	if result.exitCode != 0 {
		env.t.Fatalf("%q exited with a non-zero code", args)
	}
	return result.stdout
}

func requireSuccess(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

func (env *testEnv) writeScript(name, body string) string {
	env.writeFiles(env.Root, files{name: "#!/bin/sh\n" + body + "\n"})
	return filepath.Join(env.Root, name)
}

func (env *testEnv) unsetAPIKeys() {
	env.Env = slices.DeleteFunc(env.Env, func(entry string) bool { return strings.HasSuffix(entry, testenv.APIKey) })
}
