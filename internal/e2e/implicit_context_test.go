//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// privateMarker is in every private name and text of these tests.
const privateMarker = "Zq7private"

var instructionFiles = []string{"CLAUDE.md", "AGENTS.md", "GEMINI.md"}

func (env *testEnv) markPrivate(paths ...string) {
	env.t.Helper()
	for _, path := range paths {
		if output, err := env.prepareBrokerCommand("rules", "add", "private", path).CombinedOutput(); err != nil {
			env.t.Fatalf("rules add private %s: %v: %s", path, err, output)
		}
	}
}

// assertMarkerNotSent also checks the headers, in which Codex describes the repository.
func (env *testEnv) assertMarkerNotSent() {
	env.t.Helper()
	if len(env.getMainRequests()) == 0 {
		env.t.Fatal("the model received no request")
	}
	for _, request := range env.Model.GetRequests() {
		if before, after, found := strings.Cut(fmt.Sprint(request.Header)+string(request.Body), privateMarker); found {
			env.t.Errorf("%s contains the marker: %s[marker]%.100s", request.Path, before[max(0, len(before)-200):], after)
		}
	}
}

// writeImplicitContext puts privateMarker wherever a bare CLI collects context by itself.
func (env *testEnv) writeImplicitContext() {
	const skill = "---\nname: diary\ndescription: " + privateMarker + "\n---\n" + privateMarker
	content := files{
		".obsidian/app.json": "{}", "Work/Open.md": "An open note.", "Work/Review.md": privateMarker,
		"Work/HR/" + privateMarker + ".md": privateMarker, "Journal/Day.md": privateMarker,
		".agents/skills/diary/SKILL.md": skill, ".claude/skills/diary/SKILL.md": skill,
		".gemini/skills/diary/SKILL.md": skill, ".claude/agents/diary.md": skill,
	}
	for _, name := range instructionFiles {
		content["Work/HR/"+name], content["Journal/"+name], content["Work/"+name] = privateMarker, privateMarker, "Work rules."
		if name != "GEMINI.md" { // with such an import, Gemini CLI is not started
			content[name], content["Work/"+name] = "@./Journal/Day.md", "Work rules. @./Review.md @../Journal/Day.md"
		}
	}
	env.writeFiles(env.Vault, content)
	env.markPrivate("Journal/", "Work/HR/", "Work/Review.md", ".agents/", ".claude/", ".gemini/")
	script := "git init -q && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm " + privateMarker +
		" && echo changed >Work/HR/" + privateMarker + ".md"
	if output, err := env.NewCommand("/bin/sh", "-c", script).CombinedOutput(); err != nil {
		env.t.Fatalf("%v: %s", err, output)
	}
}

func TestImplicitContextExcludesPrivateContent(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.writeImplicitContext()
		const prompt = "Use $diary on @Review.md and @HR/ now."
		for _, args := range [][]string{{"--vault", env.Vault, "--cwd", env.getVaultPath("Work")}, nil} {
			env.Model.ResetScript("")
			env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Work/Open.md")))
			cmd := env.prepareRunCommand(append(args, "-p", prompt)...)
			cmd.Dir = env.getVaultPath("Work")
			if result := env.runCommand(cmd); result.exitCode != 0 {
				t.Fatalf("with %q, the exit code is %d", args, result.exitCode)
			}
			env.assertModelReceived("Work rules.", "An open note.")
			env.assertMarkerNotSent()
		}
	})
}

func TestNativeImplicitContextExcludesPrivateContent(t *testing.T) {
	runForEachProvider(t, clis, func(_ *testing.T, env *testEnv) {
		env.writeImplicitContext()
		env.startNativeUntilReady().completeTurn("Hello")
		env.assertMarkerNotSent()
	})
}

func TestGeminiIsNotStartedInASubdirectoryThatImportsAPrivateNote(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(
			env.Vault,
			files{".obsidian/app.json": "{}", "Work/GEMINI.md": "@./Review.md", "Work/Review.md": privateMarker},
		)
		env.markPrivate("Work/Review.md")
		cmd := env.prepareRunCommand("-p", "Go ahead.")
		cmd.Dir = env.getVaultPath("Work")
		testenv.AssertContains(t, env.runCommand(cmd).stderr, "remove the import")
		env.assertModelNeverReceived(privateMarker)
	})
}

func TestUserInstructionsThatLinkToAPrivateNoteAreNotSent(t *testing.T) {
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Journal/Me.md": privateMarker,
			"Journal/diary/SKILL.md": "---\nname: diary\ndescription: " + privateMarker + "\n---\nText."})
		env.markPrivate("Journal/")
		userDirectory := filepath.Join(env.Home, "."+env.provider)
		testenv.Must(t, os.MkdirAll(filepath.Join(userDirectory, "skills"), 0o700))
		testenv.Must(t, os.Symlink(env.getVaultPath("Journal/diary"), filepath.Join(userDirectory, "skills", "diary")))
		for _, name := range instructionFiles {
			testenv.Must(t, os.Symlink(env.getVaultPath("Journal/Me.md"), filepath.Join(userDirectory, name)))
		}
		if env.provider == "codex" { // Codex reads the file itself, so it must not be started
			env.runTurn().assertFailure(streamjson.Other, "AGENTS.md, which is private")
			testenv.Must(t, os.Remove(filepath.Join(userDirectory, "AGENTS.md")))
		}
		env.runTurn().assertCompleted()
		env.assertMarkerNotSent()
	})
}

func TestCodexAttachesNoSkillThatAppearsAboveTheStartDirectory(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(t *testing.T, env *testEnv) {
		testenv.Must(t, env.NewCommand("git", "init", "-q").Run())
		chat := env.startPlainChat("--vault", env.getVaultPath("Archive"))
		chat.submitLine("Hello.")
		env.writeFiles(env.Vault, privateSkill)
		chat.submitLine("Use $diary now.")
		env.assertModelReceived("Use $diary now.")
		env.assertModelNeverReceived("private summary", "private words")
	})
}

func TestInstructionsMarkedPrivateAreRemovedFromContext(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		name := map[string]string{"claude": "CLAUDE.md", "gemini": "GEMINI.md"}[env.provider]
		if name == "" {
			name = "AGENTS.md"
		}
		env.writeFiles(env.Vault, files{name: "@./Me.md", "Me.md": privateMarker})
		chat := env.startPlainChat()
		chat.submitLine("First prompt.")
		env.assertModelReceived(privateMarker)
		if env.provider == "gemini" {
			env.writeFiles(env.Vault, files{name: "No import."})
		}
		chat.submitLine("/private add Me.md")
		env.Model.ResetScript("")
		chat.submitLine("Second prompt.")
		env.assertModelReceived("First prompt.")
		env.assertMarkerNotSent()
	})
}

func TestResumedSessionDropsInstructionsThatBecamePrivate(t *testing.T) {
	// Codex stores its instructions in the session, and Gemini CLI appends a nested GEMINI.md to a tool's result.
	runForEachProvider(t, []string{"codex", "gemini"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(
			env.Vault,
			files{"AGENTS.md": "@./Archive/Me.md", "Archive/GEMINI.md": "@./Me.md", "Archive/Me.md": privateMarker},
		)
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Archive/Old.md")))
		env.runTurn("-p", "First prompt.").assertCompleted()
		env.assertModelReceived(privateMarker)
		env.markPrivate("Archive/Me.md")

		native := env.startNative("--continue")
		native.waitForText("leave out --native")
		env.Model.ResetScript("")
		testenv.AssertContains(t, env.runTurn("--continue").assertCompleted().joinText(streamjson.Notice), "now private")
		env.assertModelReceived("First prompt.")
		env.assertMarkerNotSent()
	})
}

func TestCLIChatContinuesAfterTheVaultIsRenamed(t *testing.T) {
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Home, files{".codex/rules/default.rules": ""}) // puts Codex's sessions in the state directory
		env.Model.EnqueueSteps(fakemodel.Step{Text: "An earlier answer."})
		env.runTurn().assertCompleted()
		renamed := filepath.Join(env.Root, "renamed")
		testenv.Must(t, os.Rename(env.Vault, renamed))
		env.Vault = renamed

		env.Model.ResetScript("")
		env.enqueueToolCalls(fakemodel.NewShellCall("cat Plan.md >Copy.md"))
		env.runTurn("--continue", "--mode", "yolo").assertCompleted().assertVerdicts("allow")
		env.assertModelReceived("An earlier answer.", renamed)
		env.assertFileContent("Copy.md", planText)
	})
}
