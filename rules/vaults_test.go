package rules_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

// rulesFiles reads each vault's rules from a JSON file in it.
type rulesFiles struct{}

func (rulesFiles) LoadVaultRules(directory string) (loaded rules.VaultRules, err error) {
	data, err := os.ReadFile(filepath.Join(directory, ".gryphon", "rules.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return loaded, nil
	}
	return loaded, errors.Join(err, json.Unmarshal(data, &loaded))
}

// newOtherVault makes a vault with rules, and a machine whose Policy.Vault is start, relative to that vault.
// In the texts that expand returns, "@" is the path of the vault with rules.
func newOtherVault(t *testing.T, start string) (env *testEnv, expand func(string) string) {
	env = newTestEnv(t, "Work/HR/review.md=marker\n", "Work/Plan.md", "Work/Thesis.md", "Salary.md=marker\n",
		".trash/old.md=marker\n",
		"Diary->../diary", "../diary/may.md=marker\n", "../link->vault/Work", "../unrelated/a.md", "../unrelated/script.sh",
		`.gryphon/rules.json={"Private":["Work/HR/","Salary","Diary/"],"CustomPaths":["Work/Thesis.md"],"CustomCommands":["^tac "]}`)
	root := filepath.ToSlash(env.Vault)
	env.Vault, env.Vaults = env.getPath(start), rulesFiles{}
	return env, func(text string) string { return strings.ReplaceAll(text, "@", root) }
}

func TestRulesBelongToTheVaultThatContainsTheFile(t *testing.T) {
	for _, start := range []string{"Work", "..", "../link", "../unrelated"} {
		t.Run(start, func(t *testing.T) {
			env, expand := newOtherVault(t, start)
			for _, command := range []string{"cat @/Work/HR/review.md", "cat @/Salary.md", "cat @/Diary/may.md",
				"cat @/W*/H*/*", "cat @/../v*/Sal*",
				"grep -r marker @/..", "ls -R @/..", "cd @/Work && ls HR", "cp -r @/.. /tmp/x", "cat @/.trash/old.md", "mytool @/..",
				"cat @/../link/HR/review.md", "ln -s @/.. up && cat up/vault/Salary.md", "cd @ && python3 -c 'print(1)'",
				"cat @/Work/$NAME"} {
				env.assertRule("private", expand(command))
			}
			env.assertRule("", expand("cat @/Work/Plan.md"), expand("grep -r --exclude-dir=HR text @/Work"))
			env.assertRule("custom-command", expand("tac @/Work/Plan.md"))
			env.assertCallRule("private", rules.Call{Kind: rules.KindMCP, Input: []byte(expand(`{"path":"@/Salary.md"}`))})

			env.AddDirs = []string{expand("@")}
			env.assertRule("custom-path", expand("echo more >> @/Work/Thesis.md"))
			env.assertRule("write-gryphon", expand("echo more >> '@/Gryphon/Guard rules.md'"))
			env.assertCallRule("private", newReadCall(expand("@/Work/HR/review.md")), newSearchCall("marker", "", expand("@")))
			r := env.compileRules()
			for name, expected := range map[string]bool{"@/Work/HR/review.md": true, "@/.trash/old.md": true,
				"@/Work/Plan.md": false} {
				if name = filepath.FromSlash(expand(name)); r.IsPrivate(name) != expected || r.IsHidden(name) != expected {
					t.Errorf("%s: Private = %v, Hidden = %v, expected %v", name, r.IsPrivate(name), r.IsHidden(name), expected)
				}
			}
		})
	}
}

// crowdedDisk lists one directory's entries so often that a search gives up there.
type crowdedDisk struct {
	scratchDisk
	directory string
}

func (d crowdedDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	entries, err := d.scratchDisk.ReadDir(path)
	if path == d.directory {
		entries = slices.Repeat(entries, 60_000/len(entries))
	}
	return entries, err
}

type registeredVaults struct {
	rulesFiles
	directories []string
}

func (v registeredVaults) ListVaultDirectories() []string { return v.directories }

func TestKnownVaultsAreFoundInATreeTooLargeToSearch(t *testing.T) {
	env, expand := newOtherVault(t, "../unrelated")
	env.Files = crowdedDisk{env.Files.(*rules.DirectoryCache).CtimeChecker.(scratchDisk), env.Home}
	env.assertRule("", "find ~ -name '*.pdf'")
	env.Vaults = registeredVaults{directories: []string{expand("@")}}
	env.assertRule("private", "find ~ -name '*.md'")

	env.Vaults = rulesFiles{}
	env.createFiles(expand(`../.config/obsidian/obsidian.json={"vaults":{"a1":{"path":"@"}}}`))
	env.assertRule("private", "find ~ -name '*.md'")
}

func TestListPrivateFilesIncludesTheEnclosingVault(t *testing.T) {
	env, _ := newOtherVault(t, "Work")
	if files := env.compileRules().ListPrivateFiles(); files[env.getPath("HR/review.md")] == nil || files[env.getPath("Plan.md")] != nil {
		t.Errorf("expected HR/review.md and not Plan.md, got %v", files)
	}
}

func TestDeviceWideEntriesHoldBelowARootWithoutMarker(t *testing.T) {
	env := newTestEnv(t, "Work/Review.md", "Work/Plan.md", "Salary.md")
	env.Vault, env.Private = env.getPath("Work"), []string{"Work/Review.md", "Salary"}
	env.assertRule("private", "cat Review.md", "cat ../Salary.md")
	env.assertRule("", "cat Plan.md")
	env.createFiles(".obsidian/")
	env.assertRule("", "cat Review.md")
}

func TestOnlyRelatedVaultsDenyHiddenCode(t *testing.T) {
	for start, expectedRule := range map[string]string{"Work": "private", "..": "private", "../link": "private",
		"../unrelated": "script"} {
		env, expand := newOtherVault(t, start)
		env.assertRule(expectedRule, "./script.sh")
		env.AddDirs = []string{expand("@/Work")}
		env.assertRule("private", "./script.sh")
	}
}

func TestChangesToAnotherVaultApplyToTheNextCall(t *testing.T) {
	env, expand := newOtherVault(t, "Work")
	r, call := env.compileRules(), newReadCall(expand("@/Work/Plan.md"))
	for _, step := range []struct{ rulesFile, expectedRule, expectedReason string }{
		{`{}`, "", ""},
		{`{"Private":["Work/Plan.md"]}`, "private", "Plan.md"},
		{`{"Private":`, "private", "repairs its settings"},
		{`{"CustomCommands":["("]}`, "private", "not a valid regular expression"},
		{`{}`, "", ""},
	} {
		env.createFiles("../.gryphon/rules.json=" + step.rulesFile)
		verdict := r.EvaluateCall(call, rules.YOLO)
		if isHidden := r.IsHidden(env.getPath("Plan.md")); verdict.Rule != step.expectedRule || isHidden != (step.expectedRule != "") ||
			!strings.Contains(verdict.Reason, step.expectedReason) {
			t.Errorf("with %s: Hidden = %v and %+v, expected rule %q", step.rulesFile, isHidden, verdict, step.expectedRule)
		}
	}
}

func TestObsidianCommandsAreEvaluatedByTheVaultThatTheyActOn(t *testing.T) {
	env, _ := newOtherVault(t, "Work")
	env.assertRule("private", "obsidian read path=Salary.md")

	env, expand := newOtherVault(t, "../unrelated")
	env.createFiles(expand(`../.config/obsidian/obsidian.json={"vaults":{"a1":{"path":"@"}}}`))
	env.assertRule("private", "obsidian search query=marker")
	env.createFiles(expand(`../.config/obsidian/obsidian.json={"vaults":{"a1":{"path":"@"},"b2":{"path":"@/../unrelated"}}}`))
	env.assertRule("", "obsidian search query=marker", "obsidian vault=unrelated search query=marker")
	env.assertRule("private", "obsidian vault=Vault read path=Salary.md", "obsidian vault=a1 search query=marker",
		expand("cd @ && obsidian files"))
}

func TestRulesNoteIsReadableAndProtected(t *testing.T) {
	env := newTestEnv(t, "Journal/a.md=marker\n", "Gryphon/Guard rules.md=private_paths: [Journal/]\n",
		".gryphon/rules.json=[\"Journal/\"]")
	env.Private = []string{"Journal/"}
	env.assertRule("", "cat Gryphon/Guard*", "cat .gryphon/rules.json", "grep -r --exclude-dir=Journal Journal .")
	env.assertRule("write-gryphon", "echo x > 'Gryphon/Guard rules.md'", "sed -i s/J/K/ Gryphon/*.md", "mv Gryphon Other")
	env.assertCallRule("write-gryphon", newWriteCall("gryphon/guard rules.md", "x"))
}
