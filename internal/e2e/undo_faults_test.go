//go:build unix

package e2e

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// largeFileSize exceeds the limit up to which undo backs up files that no call names.
const largeFileSize = 65 << 20

// writeLargeFile creates a sparse file that starts with "original".
func (env *testEnv) writeLargeFile(name string) (checksum [sha256.Size]byte) {
	env.writeFiles(env.Vault, files{name: "original"})
	testenv.Must(env.t, os.Truncate(env.getVaultPath(name), largeFileSize))
	testenv.Must(env.t, os.Chtimes(env.getVaultPath(name), time.Time{}, time.Now().Add(-time.Hour)))
	return sha256.Sum256([]byte(env.readFile(name)))
}

func (env *testEnv) assertChecksum(name string, expected [sha256.Size]byte) {
	env.t.Helper()
	if !env.hasFile(name) || sha256.Sum256([]byte(env.readFile(name))) != expected {
		env.t.Errorf("%s is missing or has other content", name)
	}
}

func TestUndoMovesTouchedLargeFileBack(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		checksum := env.writeLargeFile("Media/Film.mp4")
		env.enqueueToolCalls(fakemodel.NewShellCall("mv Media Archive/Media && find Archive/Media -type f -exec touch {} +"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		result := env.runCommand(env.prepareBrokerCommand("undo", "--yes"))
		env.assertChecksum("Media/Film.mp4", checksum)
		env.assertFileAbsent("Archive/Media")
		// Without a reflink, undo cannot verify the content: it prints "no backup" and exits 1.
		if isUnverified := strings.Contains(result.stdout, "no backup"); isUnverified != (result.exitCode == 1) {
			t.Errorf("exit code %d after %q", result.exitCode, result.stdout)
		}
	})
}

func TestUndoWithoutBackupFailsAndKeepsSoleCopy(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewShellCall("mv Plan.md Moved.md && echo more >> Moved.md && touch Empty.md"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		packs, err := filepath.Glob(filepath.Join(env.Root, "*/*/state/vaults/*/undo/packs/*"))
		if err != nil || len(packs) == 0 {
			t.Fatalf("pack files = %q (%v), expected at least 1", packs, err)
		}
		for _, pack := range packs {
			testenv.Must(t, os.Remove(pack))
		}
		for _, args := range [][]string{
			{"run", "--api", "anthropic", "--continue", "-p", "/undo yes"},
			{"undo", "--yes", "--force", "Plan.md"},
		} {
			result := env.runCommand(env.prepareBrokerCommand(args...))
			if output := result.stdout + result.stderr; result.exitCode != 1 || !strings.Contains(output, "no copy") {
				t.Errorf("%q exited with %d: %s", args, result.exitCode, output)
			}
		}
		env.assertFileContent("Moved.md", planText+"more\n")
	})
}

func TestCopyOverLargeFileIsUndone(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		checksum := env.writeLargeFile("Media/Film.mp4")
		env.writeFiles(env.Vault, files{"Inbox/Film.mp4": "trailer"})
		env.enqueueToolCalls(fakemodel.NewShellCall("cp -r Inbox/. Media/"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		env.assertFileContent("Media/Film.mp4", "trailer")
		env.getBrokerOutput("undo", "--yes")
		env.assertChecksum("Media/Film.mp4", checksum)
	})
}

func TestUndoKeepsExternalEditsMadeDuringCommand(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewShellCall("echo agent > Agent.md"),
			fakemodel.NewShellCall("git status; touch Started.md; until test -e Synced.md; do sleep 0.05; done"))
		broker := env.prepareRunCommand("--mode", "yolo", "-p", "Go ahead.")
		testenv.Must(t, broker.Start())
		testenv.WaitUntil(t, "the command to start", func() bool { return env.hasFile("Started.md") })
		env.writeFiles(env.Vault, files{"Plan.md": "Typed.\n", "Archive/Old.md": "From the phone.\n"})
		env.writeFiles(env.Vault, files{"Synced.md": "New.\n"})
		testenv.Must(t, broker.Wait())
		testenv.AssertContains(
			t,
			env.getBrokerOutput("undo", "--yes"),
			"leave    Plan.md",
			"leave    Archive/Old.md",
			"leave    Synced.md",
		)
		env.assertFileContent("Plan.md", "Typed.\n")
		env.assertFileContent("Archive/Old.md", "From the phone.\n")
		env.assertFileContent("Synced.md", "New.\n")
		env.assertFileAbsent("Agent.md")
	})
}

func TestUndoEvictionEmitsNotice(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.setConfig("undo_max_size", "4MB")
		env.writeFiles(env.Vault, files{"Film.mp4": strings.Repeat("x", 3_300_000)})
		env.enqueueToolCalls(fakemodel.NewShellCall("echo x > Film.mp4"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		env.enqueueToolCalls(fakemodel.NewShellCall("echo more >> Plan.md"))
		testenv.AssertContains(
			t,
			env.runTurn("--mode", "yolo").joinText(streamjson.Notice),
			"1 earlier turn can no longer be undone",
			"undo_max_size",
		)
	})
}

func TestMoveOfFileLargerThanStoreNeedsNoApproval(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		env.setConfig("undo_max_size", "4MB")
		checksum := env.writeLargeFile("Film.mp4")
		env.enqueueToolCalls(fakemodel.NewShellCall("echo x > Film.mp4 && mv Film.mp4 Archive/"),
			fakemodel.NewShellCall("mkdir -p Media && mv *.mp4 Media/"))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("deny by nobody", "allow")
		env.assertFileAbsent("Film.mp4")
		env.getBrokerOutput("undo", "--yes")
		env.assertChecksum("Film.mp4", checksum)
	})
}
