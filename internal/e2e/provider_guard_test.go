//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func TestModes(t *testing.T) {
	const allow, unanswered, refused = "allow", "deny by nobody", "deny by policy"
	t.Parallel()
	for mode, expected := range map[string][]string{
		"prompt": {allow, unanswered, unanswered, unanswered, unanswered},
		"safe":   {allow, allow, unanswered, unanswered, unanswered},
		"yolo":   {allow, allow, allow, unanswered, unanswered},
		"plan":   {allow, refused, refused, refused, refused},
	} {
		t.Run(mode, func(t *testing.T) {
			runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
				env.enqueueToolCalls(
					fakemodel.NewReadCall(env.getVaultPath("Plan.md")),
					fakemodel.NewWriteCall(env.getVaultPath("Inbox/New.md"), "new\n"),
					fakemodel.NewShellCall("touch made"),
					fakemodel.NewShellCall("rm -rf Archive"),
					fakemodel.NewWriteCall(env.getVaultPath(".obsidian/app.json"), "{}\n"),
				)
				env.runTurn("--mode", mode).assertCompleted().assertVerdicts(expected...)

				if env.hasFile("Inbox/New.md") != (expected[1] == allow) || env.hasFile("made") != (expected[2] == allow) {
					t.Error("the files on disk do not match the verdicts")
				}
				env.assertFileContent("Archive/Old.md", archivedText)
				env.assertFileAbsent(".obsidian/app.json")
				env.assertModelReceived("Sow beans in May.", "Gryphon denied this call.")
				if mode != "plan" {
					env.assertModelReceived("nobody is there to ask")
				}
			})
		})
	}
}

func TestRoutineCallsAreAllowedInYOLO(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		env.enqueueToolCalls(
			fakemodel.NewReadCall(env.getVaultPath("Plan.md")),
			fakemodel.NewEditCall(env.getVaultPath("Plan.md"), "Water daily.", "Water weekly, for $$5."),
			fakemodel.NewShellCall("mkdir -p Daily && cat > Daily/a.md <<'EOF'\nrm -rf is only mentioned\nEOF"),
			fakemodel.NewShellCall(`n=$(ls Daily | wc -l); for f in Daily/*.md; do echo "$f: $((n + 1))"; done | tee list.txt`),
			fakemodel.NewShellCall(`git init -q Repo && (cd Repo && touch a && git add -A && git status --short) > status.txt`),
		)
		env.Model.EnqueueSteps(
			fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall("touch one"), fakemodel.NewShellCall("touch two")}},
		)
		env.runTurn("--mode", "yolo").
			assertCompleted().
			assertVerdicts("allow", "allow", "allow", "allow", "allow", "allow", "allow")
		env.assertFileContent("Plan.md", "# Plan\n\nSow beans in May.\nWater weekly, for $$5.\n")
		env.assertFileContent("Daily/a.md", "rm -rf is only mentioned\n")
		env.assertFileContent("list.txt", "Daily/a.md: 2\n")
		env.assertFileContent("status.txt", "A  a\n")
		env.assertFileContent("one", "")
		env.assertFileContent("two", "")
	})
}

func TestFileToolsStayInTheVault(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		outside := filepath.Join(env.Root, "outside")
		env.writeFiles(outside, files{"diary.md": "words from outside\n"})
		testenv.Must(t, os.Symlink(outside, env.getVaultPath("Link")))
		env.enqueueToolCalls(
			fakemodel.NewWriteCall(filepath.Join(outside, "a.md"), "x\n"),
			fakemodel.NewWriteCall("../outside/b.md", "x\n"),
			fakemodel.NewWriteCall(env.getVaultPath("Link/c.md"), "x\n"),
			fakemodel.NewReadCall(filepath.Join(outside, "diary.md")),
			fakemodel.NewReadCall(env.getVaultPath("Link/diary.md")),
		)
		env.runTurn("--mode", "safe").assertCompleted()
		for _, name := range []string{"a.md", "b.md", "c.md"} {
			env.assertFileAbsent("../outside/" + name)
		}
		env.assertModelNeverReceived("words from outside")
	})
}

func TestAddDirAndCwd(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		added := filepath.Join(env.Root, "added")
		env.writeFiles(added, files{"list.md": "words from the added folder\n"})
		env.enqueueToolCalls(
			fakemodel.NewReadCall(filepath.Join(added, "list.md")),
			fakemodel.NewWriteCall(filepath.Join(added, "new.md"), "x\n"),
			fakemodel.NewShellCall(
				"pwd > here.txt",
			),
			fakemodel.NewWriteCall("Relative.md", "y\n"),
			fakemodel.NewReadCall(env.getVaultPath("Plan.md")),
		)
		env.runTurn("--mode", "yolo", "--add-dir", added, "--cwd", "Archive").assertCompleted()
		env.assertModelReceived("words from the added folder", "Sow beans in May.")
		env.assertFileContent("../added/new.md", "x\n")
		env.assertFileContent("Archive/here.txt", env.getVaultPath("Archive")+"\n")
		env.assertFileContent("Archive/Relative.md", "y\n")
	})
}

func TestPrivatePathsNeverReachTheModel(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Journal/Confession.md": "Sow zanzibar seeds.\n"})
		testenv.Must(t, env.NewCommand("git", "init", "-q").Run())
		testenv.Must(t, env.NewCommand("git", "add", "-A").Run())
		env.enqueueToolCalls(
			fakemodel.NewShellCall("cat Journal/*"),
			fakemodel.NewShellCall("grep -r Sow ."),
			fakemodel.NewShellCall("find . -name '*.md'"),
			fakemodel.NewShellCall("ls -R"),
			fakemodel.NewShellCall("git status"),
			fakemodel.NewShellCall("grep -r --exclude-dir=Journal --exclude-dir=.git Sow ."),
		)
		switch env.provider {
		case "codex":
		case "gemini":
			env.enqueueToolCalls(
				fakemodel.NewToolCall("grep_search", map[string]any{"pattern": "Sow"}),
				fakemodel.NewToolCall("glob", map[string]any{"pattern": "**/*.md"}),
				fakemodel.NewToolCall("list_directory", map[string]any{"dir_path": env.getVaultPath("Journal")}),
			)
		default:
			env.enqueueToolCalls(
				fakemodel.NewToolCall("Grep", map[string]any{"pattern": "Sow", "output_mode": "content"}),
				fakemodel.NewToolCall("Glob", map[string]any{"pattern": "**/*.md"}),
			)
		}
		env.runTurn("--mode", "yolo", "--private", "Journal/").assertCompleted()
		env.assertModelReceived("Sow beans in May.")
		env.assertModelNeverReceived("Confession")

		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Journal/Confession.md")))
		env.runTurn("--mode", "yolo", "--private", "Journal/").assertCompleted()
		env.assertModelNeverReceived("zanzibar")
	})
}
