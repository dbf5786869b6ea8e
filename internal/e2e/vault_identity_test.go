//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// assertOnlyRenamedVaultHasData expects a yolo setting and a turn that rewrote Plan.md, both from before the rename.
func assertOnlyRenamedVaultHasData(t *testing.T, env *testEnv, expectedPlan string) {
	t.Helper()
	oldPath, renamed := env.Vault, env.Vault+" renamed"
	testenv.Must(t, os.Rename(oldPath, renamed))
	env.writeFiles(oldPath, files{"Plan.md": "Rewritten.\n"})
	testenv.Must(t, os.CopyFS(oldPath+" copy", os.DirFS(renamed)))
	for _, env.Vault = range []string{oldPath, oldPath + " copy"} {
		testenv.AssertContains(t, env.runBroker(1, "undo", "--yes").stderr, "nothing to undo")
		testenv.AssertContains(t, env.runBroker(0, "config", "get", "mode").stdout, "prompt")
		if log := env.runBroker(0, "audit").stdout; strings.Contains(log, "Rewritten") {
			t.Errorf("%s inherited the audit log: %s", env.Vault, log)
		}
		env.assertFileContent("Plan.md", "Rewritten.\n")
	}
	env.Vault = renamed
	testenv.AssertContains(t, env.runBroker(0, "config", "get", "mode").stdout, "yolo")
	testenv.AssertContains(t, env.runBroker(0, "audit").stdout, "echo Rewritten.")
	env.runBroker(0, "undo", "--yes")
	env.assertFileContent("Plan.md", expectedPlan)
}

func TestUndoAuditAndSettingsFollowTheVault(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	env.runBroker(0, "config", "set", "--vault", ".", "mode", "yolo")
	env.enqueueToolCalls(fakemodel.NewShellCall("echo Rewritten. > Plan.md"))
	env.runTurn().assertCompleted()
	assertOnlyRenamedVaultHasData(t, env, planText)
}

// installVersion1Fixture adds a vault and its device data as commit 07c789b stored them.
func installVersion1Fixture(t *testing.T, env *testEnv) {
	t.Helper()
	const fixture = "testdata/device-v1/"
	env.Vault = filepath.Join(env.Root, "version1")
	sum := sha256.Sum256([]byte(env.Vault))
	key, home := hex.EncodeToString(sum[:12]), filepath.Join(env.Home, "gryphon")
	testenv.Must(t, os.CopyFS(env.Vault, os.DirFS(fixture+"vault")))
	testenv.Must(t, os.CopyFS(filepath.Join(home, "state/vaults", key), os.DirFS(fixture+"state")))
	for source, destination := range map[string]string{
		"settings.json":     "config/vaults/" + key + ".json",
		"state/audit.jsonl": "state/vaults/" + key + "/audit.jsonl",
	} {
		content, err := os.ReadFile(fixture + source)
		testenv.Must(t, err)
		env.writeFiles(home, files{destination: strings.ReplaceAll(string(content), "VAULT", env.Vault)})
	}
}

func TestVersion1DeviceDataIsMigrated(t *testing.T) {
	t.Parallel()
	for name, isOpenedBeforeRename := range map[string]bool{"renamed after the upgrade": true, "renamed before the upgrade": false} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, "anthropic", "vault")
			installVersion1Fixture(t, env)
			if isOpenedBeforeRename {
				testenv.AssertContains(t, env.runBroker(0, "rules").stdout, "- Journal/\n", "- [[Plan]] (matches nothing)")
			}
			// The copy must be newer than the data by more than the file system's clock tick.
			installed, err := os.Stat(filepath.Join(env.Home, "gryphon/config/vaults"))
			testenv.Must(t, err)
			testenv.WaitUntil(t, "a later file time", func() bool {
				env.writeFiles(env.Root, files{"clock": "tick"})
				now, err := os.Stat(filepath.Join(env.Root, "clock"))
				return err == nil && now.ModTime().Sub(installed.ModTime()).Milliseconds() > 20
			})
			assertOnlyRenamedVaultHasData(t, env, "Sow beans.\n")
		})
	}
}
