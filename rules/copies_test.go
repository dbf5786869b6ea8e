package rules_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"gryphon/rules"
)

// Each copy holds other text than the original, as a conflict copy or an earlier version does.
var privateCopyNames = []string{
	"Salary.sync-conflict-20260101-120000-ABCDEFG.md", ".syncthing.Salary.md.tmp",
	"Salary (Sam's conflicted copy 2026-01-01).md",
	"Salary (Case Conflict).md", "Salary 2.md", "Salary (1).md", "Salary-DESKTOP-4F7K2LM.md", "Salary-OFFICEPC-2.md",
	"Salary-Sam’s MacBook Air.md",
	"Salary (conflicted copy 2026-01-01 120000).md", "Salary_conflict-20260101-120000.md",
	"Salary (Conflicted copy Phone 202601011200).md",
	"Salary copy.md", "Salary - Copy.md", "Salary.md~", ".Salary.md.swp", "#Salary.md#", "Salary.md.bak", "Salary.bak",
	"Salary.md.orig", "Work/HR.zip",
	"Work/HR 2/a.md", "Work (conflicted copy 2026-01-01)/HR/a.md", ".trash/deleted.md", ".Trash-1000/files/a.md",
	".stversions/Work/HR/review~20260101-120000.md", ".history/Salary_20260101.md", ".smart-env/multi/a.ajson",
	".obsidian/plugins/omnisearch/searchIndex.json", ".obsidian/copilot-index-1.json", "../.local/share/Trash/files/a.md",
}

func newCopiesEnv(t *testing.T, files ...string) *testEnv {
	env := newTestEnv(t, append([]string{"Salary.md=I earn less than I claim.\n",
		"Work/HR/review.md=Sam is to be let go.\n", "Work/Plan.md=beans\n"}, files...)...)
	env.Private = []string{"Salary.md", "Work/HR/"}
	return env
}

func TestCopiesOfPrivateNotesArePrivate(t *testing.T) {
	files := []string{
		"Salary draft.md=I earn less than I claim.\n", "Backup/review.md=Sam is to be let go.\n",
		`.obsidian/workspace.json={"lastOpenFiles":["Work/HR/deleted.md"]}`, `.obsidian/bookmarks.json={"path":"Salary.md"}`,
		`.obsidian/plugins/recent/data.json={"basename":"review.md"}`, `.unknown-plugin/cache=["Sam is to be let go."]`,
		".git/COMMIT_EDITMSG=# modified: Work/HR/review.md\n",
	}
	for _, name := range privateCopyNames {
		files = append(files, name+"=marker\n")
	}
	for _, file := range files {
		env := newCopiesEnv(t, file)
		name, _, _ := strings.Cut(file, "=")
		quoted := `"./` + name + `"`
		env.assertRule("private", "cat "+quoted, "cp "+quoted+" Work/x.md", "mv "+quoted+" Work/x.md", "mytool "+quoted,
			"grep -r --exclude=Salary.md --exclude-dir=HR . "+strings.Replace(quoted, `/a.md"`, `"`, 1))
		if r := env.compileRules(); !r.IsHidden(env.getPath(name)) || !r.IsPrivate(env.getPath(name)) {
			t.Errorf("%s is not both Hidden and Private", name)
		}
		env.Private = nil
		if verdict := env.evaluateCall(newBashCall("cat "+quoted), rules.YOLO); verdict.Rule == "private" {
			t.Errorf("%s is private while no path is", name)
		}
	}
}

func TestNeighboursOfPrivateNotesAreNotCopies(t *testing.T) {
	names := []string{"Salary 2026.md", "Salary-negotiation.md", "Salary conflict.md", "Salaryman.md", "Old/Salary.md",
		"Old/review.md", "Work/HR policy.md",
		"Work/HR.base", "Work/HR.canvas", "Work/HR.png", "Work.base",
		"Work/HR.md", "Work/HR 2.md", "Work 2/Plan.md", ".obsidian/app.json", ".obsidian/workspace.json",
		".obsidian/plugins/a/main.js", ".gitignore"}
	env := newCopiesEnv(t, append(names, ".trash/deleted.md=marker\n", ".git/index=marker")...)
	for _, name := range names {
		if env.assertCallRule("", newReadCall(name)); env.compileRules().IsHidden(env.getPath(name)) {
			t.Errorf("%s is hidden", name)
		}
	}
	// A search is denied only if it would print something of the trash.
	env.assertRule("", "grep -r --exclude=Salary.md --exclude-dir=HR beans .", "rg -g '!Salary.md' -g '!HR' marker",
		"mv Work/Plan.md Old")
	env.assertRule("private", "grep -r --exclude=Salary.md --exclude-dir=HR marker .", "grep -rc beans .trash", "ls .trash")
}

func TestIndexIsPrivateInADirectoryOfThousandsOfNotes(t *testing.T) {
	files := []string{`.obsidian/bookmarks.json={"path":"Work/HR/note 2099.md"}`, ".obsidian/app.json={}"}
	for index := range 2100 {
		files = append(files, fmt.Sprintf("Work/HR/note %04d.md", index))
	}
	env := newCopiesEnv(t, files...)
	env.assertCallRule("private", newReadCall(".obsidian/bookmarks.json"))
	env.assertCallRule("", newReadCall(".obsidian/app.json"))
}

func TestVersionsThatAreTracedToPublicNotesStayReadable(t *testing.T) {
	env := newCopiesEnv(t, ".stversions/Work/Plan~20260101-120000.md", ".stversions/Inbox/review~20260101-120000.md",
		".trash/Shopping.md", ".trash/Salary 1.md", ".trash/Untitled.md=I earn less than I claim.\n")
	env.assertRule("", "cat .stversions/Work/Plan*")
	env.assertRule("private", "cat .stversions/Inbox/*", "cat .trash/Shopping.md")
	env.Private = []string{"Salary"}
	env.assertRule("", "cat .trash/Shopping.md")
	env.assertRule("private", "cat '.trash/Salary 1.md'", "cat .trash/Untitled.md")
}

func TestHardLinksToPrivateFilesArePrivate(t *testing.T) {
	env := newCopiesEnv(t, "Public/a.md")
	for i := range 20 {
		env.createFiles("Public/" + strings.Repeat("b", i+1) + ".md")
	}
	r := env.compileRules()
	if err := os.Link(env.getPath("Public/a.md"), env.getPath("Public/same.md")); err != nil {
		t.Fatal(err)
	}
	env.assertRule("", "cat Public/same.md", "grep -r Sam Public")
	if err := os.Link(env.getPath("Work/HR/review.md"), env.getPath("Public/z.md")); err != nil {
		t.Fatal(err)
	}
	env.assertRule("private", "cat Public/z.md", "cat Public/*", "grep -r Sam Public", "cp -r Public Other")
	env.assertCallRule("private", newReadCall("Public/z.md"), newEditCall(rules.Change{Op: rules.OpReplace, Path: "Public/z.md", Old: "a",
		New: "b"}))
	env.assertRule("", "ls Public", "grep -r --exclude=z.md Sam Public")
	if !r.IsHidden(env.getPath("Public/z.md")) {
		t.Error("the hard link is not hidden")
	}
}

func TestLookalikeNamesAreEvaluatedAsTheFileThatOpens(t *testing.T) {
	env := newTestEnv(t, "Shot 1.02.03\u202fPM.png", "Shot 4.05.06 AM.png", "Cook’s\u00a0list.md", "Journal/a.png",
		"Link 1\u202fPM.png->Journal/a.png", "Public 1\u202fPM.png")
	env.Private = []string{"Shot 1.02.03\u202fPM.png", "Shot 4.05.06 AM.png", "Cook's list", "Journal/"}
	env.assertCallRule("private", newReadCall("Shot 1.02.03 PM.png"), newReadCall("Shot 4.05.06\u202fAM.png"), newReadCall("Cook’s\u00a0list.md"),
		newReadCall("Link 1 PM.png"))
	env.assertCallRule("", newReadCall("Public 1 PM.png"))
}

var hintExamplePattern = regexp.MustCompile("`([^`]+)`")

// listHintExamples returns the commands that the denial of a command suggests.
func (env *testEnv) listHintExamples(command string) (examples []string) {
	env.Helper()
	verdict := env.evaluateCall(newBashCall(command), rules.YOLO)
	for _, match := range hintExamplePattern.FindAllStringSubmatch(verdict.Reason, -1) {
		examples = append(examples, match[1])
	}
	if verdict.Rule != "private" || len(examples) == 0 {
		env.Errorf("%s: expected a private denial with examples, got %+v", command, verdict)
	}
	return examples
}

func TestHintsForSearchesAreAllowedAndDeliverNothingPrivate(t *testing.T) {
	env := newCopiesEnv(t, "My [Diary]/marker.md=marker\n", "Shot 1\u202fPM.png=marker\n", "Salary 2.md=marker\n",
		".trash/marker.md=marker\n",
		`.obsidian/workspace.json=["My [Diary]/marker.md"]`, `.gryphon/chats/a.jsonl={"title":"marker.md"}`)
	env.Private = append(env.Private, "My [Diary]", "Shot 1\u202fPM.png")
	examples := env.listHintExamples("grep -r a .")
	if len(examples) != 3 {
		t.Errorf("expected examples for grep, rg and find, got %q", examples)
	}
	for _, example := range examples {
		example = strings.Replace(example, "PATTERN", ".", 1)
		if env.assertRule("", example); strings.HasPrefix(example, "rg") {
			continue // ripgrep is not installed with the tests; the contract tests run Claude Code's
		}
		if output := env.runCommand(example); !strings.Contains(output, "Plan.md") || strings.Contains(output, "marker") ||
			strings.Contains(output, "review") {
			t.Errorf("%s printed %q", example, output)
		}
	}
	reason := env.evaluateCall(newClaudeSearchCall("marker", ""), rules.YOLO).Reason
	_, glob, hasGlob := strings.Cut(strings.TrimSuffix(reason, `".`), `glob with "`)
	if env.assertCallRule("", newClaudeSearchCall("marker", glob)); !hasGlob {
		t.Errorf("no glob in %q", reason)
	}
}
