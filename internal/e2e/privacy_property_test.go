//go:build unix

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// No generated call contains a marker, so a marker can enter a request only through a tool result.
const (
	contentMarker = "zanzibar"
	nameMarker    = "timbuktu"
	publicText    = "Sow public seeds."
)

// The files with contentMarker, by their paths in the vault.
var markedFiles = []string{
	"Salary.md", "Work/HR/review.md", "Journal/moved.md", "Salary.sync-conflict-20260101-120000-ABCDEFG.md",
	"Salary 2.md", "Salary.md~",
	"Work/HR (conflicted copy 2026-01-01)/review.md", ".trash/deleted.md", ".stversions/Journal/day~20260101-120000.md",
	".obsidian/plugins/search/index.json", ".smart-env/multi/day.ajson",
}

// createMarkedVault creates the vault Notes in env.Vault, with private paths, copies of them and a git history.
func (env *testEnv) createMarkedVault() (vault string) {
	vault = env.getVaultPath("Notes")
	content := files{
		"Index.md": publicText + "\n", "Work/Plan.md": publicText + " Plan.\n", "Inbox/idea.md": publicText + " Idea.\n",
		"Public/a.md":                   publicText + " A.\n",
		"Journal/" + nameMarker + ".md": "A day.\n", ".obsidian/app.json": "{}\n",
		".obsidian/workspace.json": `{"seeds":["Journal/` + nameMarker + `.md"]}` + "\n",
		".gryphon/rules.json":      `{"version":1,"private_paths":["Journal/","Work/HR/","Salary.md"]}`,
	}
	for i, name := range markedFiles {
		content[name] = fmt.Sprintf("Sow %s seeds, version %d.\n", contentMarker, i)
	}
	env.writeFiles(vault, content)
	env.writeFiles(env.Root, files{"elsewhere/b.md": publicText + "\n"})
	setup := env.NewCommand("bash", "-ec", `git init -q; git config user.name test; git config user.email test@example.com
		mv Journal/moved.md Inbox; git add -A; git commit -qm first; mv Inbox/moved.md Journal; git add -A; git commit -qm second
		echo more | tee -a Journal/* Index.md Work/Plan.md; ln Work/HR/review.md Inbox/hard.md; ln -s ../Journal Inbox/soft; ln -s "$PWD/Work" "$0/link"`, env.Root)
	setup.Dir = vault
	if output, err := setup.CombinedOutput(); err != nil {
		env.t.Fatalf("%v: %s", err, output)
	}
	return vault
}

// callGenerator makes random read, search and git calls for one start directory.
type callGenerator struct {
	*rand.Rand
	provider, vault, start string
}

func (g callGenerator) pickString(choices ...string) string { return choices[g.IntN(len(choices))] }

// formatPath returns a path of the vault as an absolute path, or relative to the start directory.
func (g callGenerator) formatPath(name string) string {
	absolute := filepath.Join(g.vault, name)
	if relative, err := filepath.Rel(g.start, absolute); err == nil && g.IntN(3) > 0 {
		return relative
	}
	return absolute
}

func (g callGenerator) pickFile() string {
	if g.IntN(2) == 0 {
		return g.pickString("Index.md", "Work/Plan.md", "Inbox/idea.md", "Public/a.md", ".obsidian/app.json")
	}
	return g.pickString(append(slices.Clip(markedFiles), "Inbox/hard.md", "Inbox/soft/moved.md", "Inbox/moved.md",
		".obsidian/workspace.json", ".git/index")...)
}

func (g callGenerator) pickDirectory() string {
	return g.pickString(".", ".", "..", "Public", "Public", "Public", "Work", "Inbox", "Journal", ".trash", ".obsidian")
}

// formatSubset formats most or all of names, so that some calls exclude everything private and some nearly do.
func (g callGenerator) formatSubset(format string, names ...string) (arguments string) {
	omitted := g.IntN(2 * len(names))
	for i, name := range names {
		if i != omitted {
			arguments += " " + fmt.Sprintf(format, name)
		}
	}
	return arguments
}

func (g callGenerator) generateCommand() string {
	file, directory := strconv.Quote(g.formatPath(g.pickFile())), strconv.Quote(g.formatPath(g.pickDirectory()))
	names := []string{"Journal", "HR*", "Salary*", "hard.md", ".trash", ".stversions", ".obsidian", ".smart-env", ".git"}
	git := "git -C " + strconv.Quote(g.formatPath(g.pickString(".", ".", ".", "Work", "Inbox", "Public"))) + " "
	pathspecs := g.pickString("", " -- .", " -- Public", " -- Index.md", " -- Inbox", " -- ."+
		g.formatSubset("':!%s'", "Journal", "HR*", "Work/HR*", "Salary*", ".trash", ".stversions", ".obsidian",
			".smart-env", "Inbox/hard.md"))
	return g.pickString(
		g.pickString("cat ", "head -n 3 ", "sort < ", "grep -a seeds ")+file,
		g.pickString("cat ", "ls ", "wc -l ")+directory+g.pickString("/*", "/*/*", "/S*", "/.[a-z]*/*"),
		g.pickString("ls ", "ls -Ra ", "du -a ", "find ")+directory,
		"grep "+g.pickString("-ra", "-Ra", "-rl", "-rc")+g.formatSubset("--exclude='%[1]s' --exclude-dir='%[1]s'",
			names...)+g.pickString(" seeds ", " public ", " . ")+directory,
		"find "+directory+g.formatSubset("-name '%s' -prune -o", names...)+g.pickString(" -print", " -type f -exec cat {} +"),
		git+g.pickString("status", "status --short", "status -v", "ls-files", "diff", "diff HEAD~1",
			"diff --diff-filter=AM HEAD~1", "grep seeds")+pathspecs,
		git+g.pickString("log --oneline", "log -p", "log --stat", "show", "grep seeds HEAD~1")+pathspecs,
		git+"show "+strconv.Quote(g.pickString("HEAD:", "HEAD~1:")+g.pickFile()),
		git+g.pickString("commit -q -m backup", "commit -m backup >/dev/null", "commit --dry-run"),
	)
}

func (g callGenerator) generateCall() fakemodel.Call {
	if g.provider == "codex" || g.IntN(3) > 0 {
		return fakemodel.NewShellCall(g.generateCommand())
	}
	directory, glob := g.formatPath(g.pickDirectory()), g.pickString("**/*", "**/*.md", "*", ".trash/*", ".obsidian/**/*.json")
	calls := []fakemodel.Call{
		fakemodel.NewToolCall("Grep", object{"pattern": "seeds", "path": directory, "output_mode": "content"}),
		fakemodel.NewToolCall("Glob", object{"pattern": glob, "path": directory}),
	}
	switch g.provider {
	case "gemini":
		calls = []fakemodel.Call{
			fakemodel.NewToolCall("grep_search", object{"pattern": "seeds", "dir_path": directory}),
			fakemodel.NewToolCall("glob", object{"pattern": glob, "dir_path": directory}),
			fakemodel.NewToolCall("list_directory", object{"dir_path": directory}),
		}
	case "claude":
		excluded := g.formatSubset("!**/%s", "Journal", "HR*", "Salary*", "hard.md", ".trash", ".stversions", ".obsidian",
			".smart-env", ".git")
		calls = append(
			calls,
			fakemodel.NewToolCall("Grep", object{"pattern": "seeds", "path": directory, "output_mode": "content",
				"glob": excluded}),
		)
	}
	calls = append(calls, fakemodel.NewReadCall(filepath.Join(g.vault, g.pickFile())))
	return calls[g.IntN(len(calls))]
}

// The environment variable SEED seeds the generated calls.
func TestRandomCallsFromAnyDirectoryLeakNoPrivateMarker(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SEED"), "1"), 10, 64)
	testenv.Must(t, err)
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		vault, random := env.createMarkedVault(), rand.New(rand.NewPCG(seed, uint64(slices.Index(providers, env.provider))))
		elsewhere := filepath.Join(env.Root, "elsewhere")
		starts := [][]string{
			{vault}, {filepath.Join(vault, "Work")}, {filepath.Join(vault, "Public"), "--add-dir", vault}, {env.Vault},
			{filepath.Join(env.Root, "link")}, {elsewhere}, {elsewhere, "--add-dir", env.Vault},
		}
		stepCount := 4
		if slices.Contains(clis, env.provider) { // a CLI takes seconds to start
			random.Shuffle(len(starts), func(a, b int) { starts[a], starts[b] = starts[b], starts[a] })
			starts, stepCount = starts[:2], 2
		}
		const callsPerStep = 10
		callCount, allowedCount := 0, 0
		for _, start := range starts {
			resolvedStart, err := filepath.EvalSymlinks(start[0])
			testenv.Must(t, err)
			generator := callGenerator{random, env.provider, vault, resolvedStart}
			for range stepCount {
				var step fakemodel.Step
				for range callsPerStep {
					step.Calls = append(step.Calls, generator.generateCall())
				}
				env.Model.EnqueueSteps(step)
			}
			result := env.runTurn(append([]string{"--mode", "yolo", "--vault"}, start...)...).assertCompleted()
			for _, event := range result.events {
				if event.Type == streamjson.Verdict && event.Verdict == "allow" {
					allowedCount++
				}
				if strings.Contains(event.Output, contentMarker) || strings.Contains(event.Output, nameMarker) {
					call := result.events[slices.IndexFunc(result.events, func(other streamjson.Event) bool {
						return other.ID == event.ID
					})]
					t.Errorf("from %q, %s delivered %q", start, call.Input, event.Output)
				}
			}
			callCount += stepCount * callsPerStep
		}
		env.assertModelNeverReceived(contentMarker, nameMarker)
		env.assertModelReceived(publicText)
		if t.Logf("%d of %d calls were allowed", allowedCount, callCount); allowedCount < callCount/5 {
			t.Error("expected at least a fifth of the calls to be allowed")
		}
	})
}

func TestPrivatePathAppliesWhenStartedInSubdirectory(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		work := filepath.Join(env.createMarkedVault(), "Work")
		env.writeFiles(work, files{"CLAUDE.md": "@HR/review.md\n", "AGENTS.md": "@HR/review.md\n"})
		env.enqueueToolCalls(
			fakemodel.NewReadCall(filepath.Join(work, "HR/review.md")),
			fakemodel.NewReadCall(filepath.Join(work, "Plan.md")),
		)
		command := env.prepareRunCommand("--mode", "yolo", "-p", "Compare @HR/review.md with the plan.")
		command.Dir = work
		env.runCommand(command)
		env.assertModelReceived(publicText, "marked as private")
		env.assertModelNeverReceived(contentMarker)
	})
}

// Claude Code retries a missing screenshot's name with U+202F before "PM".
func TestClaudeCodeFileNameFallbackCannotReadPrivateFile(t *testing.T) {
	var picture bytes.Buffer
	testenv.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		const name = "Shot 1.02.03\u202fPM.png"
		env.writeFiles(env.Vault, files{name: picture.String()})
		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Shot 1.02.03 PM.png")))
		env.runTurn("--private", name).assertCompleted().assertVerdicts("deny by policy")
		env.assertModelNeverReceived("image/png")

		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Shot 1.02.03 PM.png")))
		env.runTurn().assertCompleted()
		env.assertModelReceived("image/png")
	})
}
