package rules_test

import (
	"strings"
	"testing"

	"gryphon/rules"
)

func newPrivatePathsEnv(t *testing.T) *testEnv {
	env := newTestEnv(t, "Journal/monday.md=marker\n", "Journal/2026/may.md=marker\n", "People/Health.md=marker\n", "People/Sam.md", "Notes/a.md", "Notes/b.pdf",
		"Index.md", "Links/j->../Journal", "Links/h.md->../People/Health.md")
	env.Private = []string{"journal/", "People/Health.md"}
	return env
}

var reachPrivate = []string{
	"cat Journal/monday.md", "cat Journal/*", "cat J*/m*", "cat */*.md", "cd Journal && ls", "cat Notes/../Journal/monday.md", "cat < People/Health.md",
	"cat Links/j/monday.md", "cat Links/*.md", "ls Links/j/", "grep -R marker Links", "find -L Links", "find Links -name '*.md' -exec cat {} +",
	"ls Journal", "ls People", "ls -R", "ls *", "echo Journal/*", "for f in */*; do echo $f; done", "tree", "du -a", "find .", "find . -name '*.md'", "fd", "rg --files",
	"grep -r marker .", "grep -rl marker", "rg marker", "rg -g '*.md' marker", "wc -w Journal/*", "diff -r . /tmp/x", "echo **/*.md",
	"grep -r --exclude-dir=Journal marker .", "grep -r --exclude-dir=journal --exclude=Health.md marker .",
	"rg -g '!Journal/**' -g '!Health.md' -g '*.md' marker", "grep -r --exclude-dir=Journal --exclude=Health.md --include='*.md' marker .",
	"find . -name Journal -mtime +999 -prune -o ! -name Health.md -print", "find . -depth -name Journal -prune -o ! -name Health.md -print",
	"find . ! -name Journal ! -name Health.md", "find . -maxdepth 1 -type d -exec ls {} +", "find . -name Journal -exec grep -r marker {} +",
	"find . -mindepth 2 -name Journal -prune -o ! -name Health.md -print", "tar cf - . --exclude=Journal --exclude=People", "rm -rv Journal",
	"tar cf - --exclude=./Journal --exclude=./People ../vault", "rsync -a --exclude=/Journal --exclude=/People ../vault /tmp/x", "fd -E 'vault/**' . Notes ..",
	"tar cf /tmp/a.tar .", "zip -r /tmp/a.zip People", "cp -r Journal Notes/", "cp -r . /tmp/x", "mv Journal Open", "mv People Folks", "ln -s Journal x", "rsync -a ./ /tmp/x",
	"git status", "git diff", "git show", "git log -p", "git log --stat", "git grep marker", "git ls-files", "git show HEAD:Journal/monday.md", "git commit -am x",
	"git cat-file -p abc123", "strings .git/index", "git blame People/Health.md",
	`cat "$FILE"`, "cat list | xargs cat", "python3 -c 'print(1)'", "./script.sh", "mytool .", "obsidian search query=marker", "obsidian read file=monday",
}

var avoidPrivate = []string{
	"ls", "ls -la", "ls Notes", "cat Notes/*.md People/Sam.md", "grep -r marker Notes", "grep -r marker Links", "echo *", "du -sh *", "find . -maxdepth 1", "tree -L 1", "ls -I Health.md People",
	"find . -name '*.pdf'", "grep -r --include='*.pdf' x .",
	"grep -r --exclude-dir=Journal --exclude=Health.md marker .", "rg -g '!Journal' -g '!Health.md' marker", "rg -g '*.md' -g '!Journal/**' -g '!People/**' marker",
	"find . -name Journal -prune -o ! -name Health.md -print", `find . \( -path ./Journal -o -path ./People \) -prune -o -type f -exec cat {} +`,
	"find . -type f -not -path './Journal/*' -not -path '*/People/*'", "tree -I 'Journal|People'", "tar cf /tmp/a.tar --exclude=Journal --exclude=People .",
	"tar cf /tmp/a.tar --exclude=./Journal --exclude=./People .", "rsync -a --exclude=/Journal --exclude=/People --exclude=Links ./ /tmp/x",
	"git log --oneline", "git diff -- Notes", "git status -- . ':!Journal' ':!People/Health.md'", "git add -A && git commit -qm x", "git show HEAD:Index.md",
	"echo 'see Journal/monday.md' >> Index.md", "mv Index.md Journal/",
}

func TestPrivatePathsInCommands(t *testing.T) {
	env := newPrivatePathsEnv(t)
	env.assertRule("private", reachPrivate...)
	env.assertRule("", avoidPrivate...)

	env.PathRulesOff, env.CommandRulesOff = true, true
	env.assertRule("private", append(reachPrivate, "npx some-tool", "sudo cat Journal/monday.md")...)
}

// Whatever is allowed is run for real here, to check the exclusions against the programs themselves.
func TestAllowedCommandsDeliverNothingPrivate(t *testing.T) {
	env := newPrivatePathsEnv(t)
	ran := 0
	for _, command := range append(avoidPrivate[:len(avoidPrivate):len(avoidPrivate)], reachPrivate...) {
		if v := env.evaluateCall(newBashCall(command), rules.YOLO); v.Decision != rules.Allow || !v.ReadOnly {
			continue
		}
		out := env.runCommand(command)
		if out != "" {
			if testing.Short() && ran == 100 {
				break
			}
			ran++
		}
		for _, leak := range []string{"marker", "monday", "may.md", "Health"} {
			if strings.Contains(out, leak) {
				t.Errorf("%s printed %q", command, out)
			}
		}
	}
	if ran < 8 {
		t.Errorf("only %d commands printed anything", ran)
	}
}

func TestGitHintReallyExcludes(t *testing.T) {
	env := newPrivatePathsEnv(t)
	env.runCommand("git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm start")
	for _, command := range []string{"git show", "git log --stat", "git ls-files", "git grep -e ."} {
		hinted := command + " -- . ':!Journal' ':!People/Health.md' ':!Links'"
		env.assertRule("private", command)
		env.assertRule("", hinted)
		if out := env.runCommand(hinted); !strings.Contains(out, "Index.md") || strings.Contains(out, "monday") || strings.Contains(out, "Health") {
			t.Errorf("%s printed %q", hinted, out)
		}
	}
}

func TestPrivatePathsInTools(t *testing.T) {
	env := newPrivatePathsEnv(t)
	list := func(include string, paths ...string) rules.Call {
		return rules.Call{Kind: rules.KindList, Include: include, Paths: paths}
	}
	env.assertCallRule("private", newReadCall("Journal/monday.md"), newReadCall("JOURNAL/2026/may.md"), newReadCall("Links/h.md"), newReadCall("Journal"),
		newSearchCall("x", ""), newSearchCall("x", "*.md"), newSearchCall("x", "", "People"), newClaudeSearchCall("x", "!Journal"), newClaudeSearchCall("x", "!People/**", "People"),
		newClaudeSearchCall("x", "!Journal/** !People/** *.md"), newSearchCall("x", "!Journal !People"), list(""), list("**/*.md"), list("Journal/*"),
		rules.Call{Kind: rules.KindList, Paths: []string{"People"}, Shallow: true},
		rules.Call{Kind: rules.KindSearch, Paths: []string{"Journal"}, Filtered: true},
		newEditCall(rules.Change{Op: rules.OpReplace, Path: "Journal/monday.md", Old: "a", New: "b"}),
		newEditCall(rules.Change{Op: rules.OpPatch, Path: "Journal/monday.md", MoveTo: "monday.md"}),
		rules.Call{Kind: rules.KindMCP, Input: []byte(`{"files":[{"path":"Journal/monday.md"}]}`)})
	env.assertCallRule("", newReadCall("People/Sam.md"), newSearchCall("x", "", "Notes"), newClaudeSearchCall("x", "*.md !Journal !Health.md"), newClaudeSearchCall("x", "!Journal/**,!People/**"),
		newClaudeSearchCall("x", "!/Health.md", "People"), list("Notes/**"), list("**/*.pdf"),
		rules.Call{Kind: rules.KindList, Shallow: true}, rules.Call{Kind: rules.KindSearch, Filtered: true}, rules.Call{Kind: rules.KindList, Filtered: true})
}

func TestPrivateDenialGivesAHintAndNoNames(t *testing.T) {
	env := newPrivatePathsEnv(t)
	v := env.evaluateCall(newBashCall("cat Journal/*"), rules.YOLO)
	if v.Decision != rules.Deny || !strings.Contains(v.Reason, `--exclude-dir="Journal"`) || strings.Contains(v.Reason, "monday") {
		t.Errorf("got %+v", v)
	}
}

func TestHidden(t *testing.T) {
	env := newPrivatePathsEnv(t)
	env.Private = append(env.Private, "Cafe\u0301")
	r := env.compileRules()
	for name, expected := range map[string][2]bool{
		"Journal/a.md": {true, true}, "Journal": {true, true}, "CAFÉ/a.md": {true, true}, "Journals/a.md": {false, false}, "People/Sam.md": {false, false},
		"Code/.env.local": {true, false}, ".obsidian/plugins/a/data.json": {true, false}, "Survey/data.json": {false, false}, ".obsidian/app.json": {false, false},
	} {
		if got := [2]bool{r.IsHidden(env.getPath(name)), r.IsPrivate(env.getPath(name))}; got != expected {
			t.Errorf("%s: hidden and private are %v, expected %v", name, got, expected)
		}
	}
}

func TestNoteMayBeListedWithoutItsEnding(t *testing.T) {
	env := newTestEnv(t, "Health.md", "Thesis.md", "Work/Pay.md", "Work.md")
	env.Private, env.CustomPaths = []string{"Health", "Work"}, []string{"Thesis"}
	env.assertRule("private", "cat Health.md", "cat Work/Pay.md")
	env.assertRule("custom-path", "echo more >> Thesis.md")
	env.assertRule("private", "cat Work.md") // a folder note
}

func TestEntryWithASlashIsOnlyTheDirectory(t *testing.T) {
	env := newTestEnv(t, "Work/Pay.md", "Work.md")
	env.Private = []string{"Work/"}
	env.assertRule("", "cat Work.md")
}

func TestMissingInferredPathDoesNotBlockGlobs(t *testing.T) {
	env := newTestEnv(t, "Notes/Work/Pay.md", "Notes/Thesis/One.md", "Notes/Plan.md")
	env.Private, env.CustomPaths = []string{"Notes/Work"}, []string{"Notes/Thesis"}
	env.assertRule("", "grep -r --exclude-dir=Work pay Notes", "cat Notes/*.md", "sed -i s/a/b/ Notes/*.md")
}

// A chat keeps its rules for as long as the settings stay the same.
func TestWhatIsListedMayArriveLater(t *testing.T) {
	env := newTestEnv(t, "Work/Pay.md")
	env.Private, env.CustomPaths = []string{"Health", "/Journal", "/Debts", "work"}, []string{"Thesis"}
	r := env.compileRules()
	env.createFiles("Health.md", "Journal/May.md", "Debts.md", "Work.md", "Thesis.md")
	for rule, commands := range map[string][]string{
		"private":     {"cat Health.md", "cat Journal/May.md", "grep -r a Journal", "cat Debts.md", "cat D*", "cat Work.md", "cat W*.md", "ls W*.md"},
		"custom-path": {"echo more >> Thesis.md", "sed -i s/a/b/ T*.md"},
	} {
		for _, command := range commands {
			call := newBashCall(command)
			call.Dir = env.Vault
			if v := r.EvaluateCall(call, rules.YOLO); v.Rule != rule {
				t.Errorf("%s: got %s by %q, expected rule %q", command, v.Decision, v.Rule, rule)
			}
		}
	}
}
