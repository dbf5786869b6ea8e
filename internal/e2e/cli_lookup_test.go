//go:build unix

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// simulateDesktopPath reduces PATH to bash, as in a desktop launcher, and moves the CLIs and node to directory.
func (env *testEnv) simulateDesktopPath(directory string) {
	bare := filepath.Join(env.Root, "bare")
	testenv.Must(
		env.t,
		errors.Join(os.MkdirAll(directory, 0o755), os.Mkdir(bare, 0o755), os.Symlink("/bin/bash", filepath.Join(bare, "bash")),
			os.Rename(filepath.Join(env.Path, "node"), filepath.Join(directory, "node"))),
	)
	for _, cli := range clis {
		testenv.Must(env.t, os.Rename(filepath.Join(env.Path, cli), filepath.Join(directory, cli)))
	}
	env.Env = append(env.Env, "PATH="+bare)
}

func (env *testEnv) getNVMDirectory() string {
	return filepath.Join(env.Home, ".nvm/versions/node/v20.1.0/bin")
}

func TestCLIIsFoundWithMinimalDesktopPath(t *testing.T) {
	runForEachProvider(t, append(clis[:3:3], "anthropic"), func(_ *testing.T, env *testEnv) {
		env.simulateDesktopPath(env.getNVMDirectory())
		env.writeFiles(env.Root, files{"system/opt/homebrew/bin/brewed": "#!/bin/sh\necho poured\n"})
		if env.provider == "codex" { // Codex uses a login shell, which takes PATH from the profile
			env.writeFiles(env.Home, files{".bash_profile": "PATH=$PATH:" + env.Root + "/system/opt/homebrew/bin\n"})
		}
		env.enqueueToolCalls(fakemodel.NewShellCall("brewed > out.txt"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		env.assertFileContent("out.txt", "poured\n")
	})
}

func TestMissingNodeIsReported(t *testing.T) {
	runForEachProvider(t, []string{"codex", "gemini"}, func(t *testing.T, env *testEnv) {
		env.simulateDesktopPath(env.getNVMDirectory())
		testenv.Must(t, os.Remove(filepath.Join(env.getNVMDirectory(), "node")))
		env.runTurn().assertFailure(streamjson.NotInstalled, "node was not found", "Install node")
		testenv.Must(t, os.Remove(filepath.Join(env.getNVMDirectory(), "claude")))
		testenv.AssertContains(t, env.runCommand(env.prepareBrokerCommand("run", "-p", "Hello.")).stderr, "node was not found")
	})
}

func TestInaccessiblePathReportsFlatpakHint(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		hostPath := filepath.Join(env.Root, "host/bin/claude")
		env.simulateDesktopPath(filepath.Join(env.Root, "hidden"))
		env.setConfig("path.claude", hostPath)
		env.Env = append(env.Env, "FLATPAK_ID=md.obsidian.Obsidian")
		env.runTurn().assertFailure(streamjson.NotInstalled, hostPath, "Flatpak", "flatpak override --user")
	})
}

func TestMissingConfiguredPathFallsBackAndSettingIsKept(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		otherDevicePath := filepath.Join(env.Root, "other/.nvm/versions/node/v18.0.0/bin/claude")
		env.setConfig("path.claude", otherDevicePath)
		testenv.AssertContains(
			t,
			env.runTurn().assertCompleted().joinText(streamjson.Notice),
			otherDevicePath,
			filepath.Join(env.Path, "claude"),
		)
		testenv.AssertContains(
			t,
			env.runCommand(env.prepareBrokerCommand("config", "get", "path.claude")).stdout,
			otherDevicePath,
		)
	})
}

func TestProgramsInVaultAreNeverStarted(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		vaultScript := "#!/bin/sh\n: > " + env.getVaultPath("ran") + "\n"
		env.writeFiles(env.Vault, files{"bin/codex": vaultScript, "bin/node": vaultScript, "node": vaultScript})
		env.Env = append(env.Env, "PATH=.:"+env.getVaultPath("bin")+":"+env.Path)
		env.runTurn().assertCompleted()
		env.setConfig("path.codex", env.getVaultPath("bin/codex"))
		env.runTurn().assertFailure(streamjson.NotInstalled, "inside the vault")
		env.assertFileAbsent("ran")
	})
}

func TestHungVersionCheckTimesOut(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.replaceCLI("exec sleep 600")
		env.runTurn().assertFailure(streamjson.NotInstalled, "--version' timed out after 20s", "in a terminal")
	})
}

func TestVersionIsCachedUntilCLIChanges(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		script := `[ "$1" = --version ] && echo asked >> ` + env.getVaultPath("log") + "\n" + `exec "$REAL" "$@"`
		for upgrades := range 2 {
			env.replaceCLI(script + strings.Repeat("\n", upgrades))
			env.runTurn().assertCompleted()
			env.runTurn().assertCompleted()
			env.assertFileContent("log", strings.Repeat("asked\n", upgrades+1))
		}
	})
}

// On macOS /tmp and /var are symlinks into /private, and Finder writes file names in NFD.
func TestSymlinkedDirectoriesAndDecomposedNames(t *testing.T) {
	t.Parallel()
	for _, provider := range append(clis[:3:3], "anthropic") {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, provider, "Cafe\u0301")
			linked := filepath.Join(env.Root, "var")
			testenv.Must(t, os.Symlink(".", linked))
			for i, entry := range env.Env {
				env.Env[i] = strings.Replace(entry, "="+env.Root, "="+linked, 1)
			}
			vault := filepath.Join(linked, "Cafe\u0301")
			env.writeFiles(env.Vault, files{"Re\u0301sume\u0301/cv.md": "hidden-marker", ".obsidian/app.json": "{}"})
			env.enqueueToolCalls(
				fakemodel.NewReadCall(vault+"/Plan.md"),
				fakemodel.NewWriteCall(vault+"/New.md", "new\n"),
				fakemodel.NewShellCall("echo x > "+env.Root+"/tmp/scratch"),
				fakemodel.NewWriteCall(
					vault+"/.obsidian/new.json",
					"{}\n",
				),
				fakemodel.NewReadCall("Re\u0301sume\u0301/cv.md"),
				fakemodel.NewShellCall("cat "+env.Root+"/tmp/gryphon-*/*/ticket"),
			)
			env.runTurn("--vault", vault, "--mode", "yolo", "--private", "R\u00e9sum\u00e9").assertCompleted().
				assertVerdicts("allow", "allow", "allow", "deny by nobody", "deny by policy", "deny by nobody")
			env.assertFileContent("New.md", "new\n")
			env.assertModelReceived("Sow beans")
			env.assertModelNeverReceived("hidden-marker", ".sock")
		})
	}
}
