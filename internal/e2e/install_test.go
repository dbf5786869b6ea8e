//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func TestInstallFromCloneAndArchive(t *testing.T) {
	t.Parallel()
	const vaultName = "Ada's $notes 帳"
	fromClone, fromArchive := newTestEnv(t, "claude", vaultName), newTestEnv(t, "claude", vaultName)
	for _, env := range []*testEnv{fromClone, fromArchive} {
		if os.Getuid() == 0 {
			env.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		}
		env.Bin = filepath.Join(env.Home, ".local", "bin")
		env.writeFiles(env.Vault, files{".work/app.json": "{}", ".work/workspace.json": "{}"})
	}

	// Build as the user who runs the test, to use that user's build cache.
	clone := filepath.Join(fromClone.Root, "source")
	cloneWorkingTree(t, clone)
	build := exec.Command("make", "build", "dist", "TARGETS=host", "DIST_FLAGS=-trimpath=false")
	build.Dir = clone
	requireSuccess(t, build)
	downloads := filepath.Join(fromArchive.Root, "downloads")
	testenv.Must(t, os.Rename(filepath.Join(clone, "dist"), downloads))
	script, err := os.ReadFile(filepath.Join(clone, "plugin", "dist", "main.js"))
	testenv.Must(t, err)

	requireSuccess(
		t,
		fromClone.prepareUserCommand("make", "-C", clone, "-o", "build", "-o", "plugin", "install", "VAULT="+fromClone.Vault),
	)
	testenv.Must(t, os.RemoveAll(clone))

	archives, err := filepath.Glob(filepath.Join(downloads, "gryphon-*-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz"))
	if err != nil || len(archives) != 1 {
		t.Fatalf("archives = %q (%v), expected 1", archives, err)
	}
	var checksums string
	for _, name := range []string{filepath.Base(archives[0]), "main.js", "styles.css", "manifest.json"} {
		checksums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(fromArchive.readFile("../downloads/"+name))), name)
	}
	fromArchive.assertFileContent("../downloads/SHA256SUMS", checksums)
	fromArchive.assertFileContent("../downloads/main.js", string(script))
	requireSuccess(t, fromArchive.prepareUserCommand("tar", "-xzf", archives[0], "--strip-components=1", "-C", downloads))
	unpacked := filepath.Join(downloads, "gryphon-broker")
	requireSuccess(t, fromArchive.prepareUserCommand(unpacked, "install", "--vault", fromArchive.Vault))
	requireSuccess(t, fromArchive.prepareUserCommand(unpacked, "install", "--prefix", "~/.local"))

	for _, env := range []*testEnv{fromClone, fromArchive} {
		env.assertFileContent(".work/plugins/gryphon-broker/main.js", string(script))
		env.assertFileAbsent(".obsidian")
		env.enqueueToolCalls(fakemodel.NewShellCall("touch made"), fakemodel.NewShellCall("rm -rf Archive"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "deny by nobody")
		env.assertFileContent("made", "")
		env.assertFileContent("Archive/Old.md", archivedText)
		env.assertScriptIsConfined()

		env.writeFiles(env.Root, files{"second/Note.md": ""})
		requireSuccess(t, env.prepareBrokerCommand("install", "--vault", "../second"))
		env.assertFileContent("../second/.obsidian/plugins/gryphon-broker/main.js", string(script))
	}
	testUpgradeDuringTurn(fromArchive, downloads)
}

// assertScriptIsConfined runs a script that reads a file in the home directory and a private note, and writes in the
// home directory. Only the sandbox can stop these accesses, since the rules do not analyse a script.
func (env *testEnv) assertScriptIsConfined() {
	env.t.Helper()
	const hiddenText = "hidden-from-the-sandbox"
	env.writeFiles(env.Home, files{"Papers/Draft.txt": hiddenText})
	script := fmt.Sprintf("cat Diary.md %[1]q; echo text > %[1]q; cp Plan.md Copy.md\n", filepath.Join(env.Home, "Papers", "Draft.txt"))
	env.writeFiles(env.Vault, files{"Diary.md": hiddenText, "probe.sh": script})
	env.enqueueToolCalls(fakemodel.NewShellCall("sh probe.sh"))
	env.runTurn("--mode", "auto", "--private", "Diary.md").assertCompleted().assertVerdicts("allow")
	env.assertFileContent("Copy.md", planText)
	env.assertFileContent("../home/Papers/Draft.txt", hiddenText)
	env.assertModelNeverReceived(hiddenText)
	testenv.AssertContains(env.t, requireSuccess(env.t, env.prepareBrokerCommand("run", "-p", "/status")), "Sandbox: on (")
}

func testUpgradeDuringTurn(env *testEnv, release string) {
	t := env.t
	env.setConfig("mode", "yolo")
	env.writeFiles(env.Vault, files{".work/plugins/gryphon-broker/data.json": "the plugin's data"})
	env.enqueueToolCalls(
		fakemodel.NewShellCall("rm Plan.md"),
		fakemodel.NewShellCall("touch after"),
		fakemodel.NewShellCall("rm -rf Archive"),
	)
	s := env.startPlainChat()
	s.sendLine("Tidy up.")
	s.waitForApproval()

	// Use a shell: exec fails with ETXTBSY while a fork of this process has the file open for writing.
	requireSuccess(
		t,
		env.prepareUserCommand(
			"sh",
			"-c",
			`cd "$0" && for f in gryphon-broker gryphon-hook gryphon-sandbox plugin/main.js; do echo >> $f; done`,
			release,
		),
	)
	requireSuccess(
		t,
		env.prepareUserCommand(
			filepath.Join(release, "gryphon-broker"),
			"install",
			"--prefix",
			"~/.local",
			"--vault",
			env.Vault,
		),
	)
	pluginDirectory := env.getVaultPath(".work/plugins/gryphon-broker")
	for from, to := range (files{"gryphon-broker": env.Bin, "gryphon-hook": env.Bin, "gryphon-sandbox": env.Bin, "plugin/main.js": pluginDirectory}) {
		requireSuccess(t, env.prepareUserCommand("cmp", filepath.Join(release, from), filepath.Join(to, filepath.Base(from))))
	}
	testenv.Must(t, os.RemoveAll(release))

	s.sendLine("n")
	s.waitForApproval()
	s.sendLine("n")
	s.waitForPrompt()
	env.assertFileContent("after", "")
	env.assertFileContent("Plan.md", planText)
	env.assertFileContent("Archive/Old.md", archivedText)

	env.assertFileContent(".work/plugins/gryphon-broker/data.json", "the plugin's data")
	testenv.AssertContains(t, requireSuccess(t, env.prepareBrokerCommand("config", "get", "mode")), "yolo")
	testenv.AssertContains(t, requireSuccess(t, env.prepareBrokerCommand("audit")), "touch made", "rm Plan.md")
}

// cloneWorkingTree commits the working tree to a temporary repository and clones that by URL to clone.
func cloneWorkingTree(t *testing.T, clone string) {
	origin := filepath.Join(t.TempDir(), "origin.git")
	commit := []string{"--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	for _, args := range [][]string{
		{"init", "-q", "--bare", origin},
		append(commit[:len(commit):len(commit)], "add", "-A"),
		append(commit, "commit", "-q", "-m", "The working tree"),
		{"clone", "-q", "file://" + origin, clone},
	} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = "../..", []string{"PATH=" + os.Getenv("PATH")}
		requireSuccess(t, git)
	}
}

// prepareUserCommand returns a command that runs program as env.user.
func (env *testEnv) prepareUserCommand(program string, args ...string) *exec.Cmd {
	cmd := env.NewCommand(program, args...)
	cmd.SysProcAttr = env.prepareBrokerCommand().SysProcAttr
	return cmd
}
