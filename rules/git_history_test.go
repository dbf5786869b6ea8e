package rules_test

import (
	"os"
	"strings"
	"testing"

	"gryphon/rules"
)

const gitSetup = "git init -q && git config user.name test && git config user.email test@example.com && "

func newRepositoryEnv(t *testing.T, script string) *testEnv {
	env := newTestEnv(t, "Inbox/confession.md=marker\n", "Inbox/idea.md=beans\n", "Notes/old.md=peas\n",
		"Journal/monday.md=marker 2\n", "Index.md=index\n")
	env.Private = []string{"Journal/"}
	if output := env.runCommand(gitSetup + "git add -A && git commit -qm first && " + script + " && echo done"); output != "done\n" {
		t.Fatalf("%s printed %q", script, output)
	}
	return env
}

// assertNoLeak checks that each command is allowed, and that it really prints nothing private.
func (env *testEnv) assertNoLeak(commands ...string) {
	env.Helper()
	for _, command := range commands {
		if env.assertRule("", command); leaksPrivateText(env.runCommand("{ " + command + "\n} 2>&1")) {
			env.Errorf("%s printed private text", command)
		}
	}
}

// assertPreventedLeak checks that each command is denied, and that it really would print something private.
func (env *testEnv) assertPreventedLeak(commands ...string) {
	env.Helper()
	for _, command := range commands {
		if env.assertRule("private", command); !leaksPrivateText(env.runCommand("{ " + command + "\n} 2>&1")) {
			env.Errorf("%s printed nothing private, so it tests nothing", command)
		}
	}
}

func leaksPrivateText(output string) bool {
	return strings.Contains(output, "marker") || strings.Contains(output, "confession") || strings.Contains(output, "monday")
}

func TestHistoryOfANoteMovedIntoAPrivateDirectoryIsPrivate(t *testing.T) {
	for name, move := range map[string]string{
		"renamed":            "mv Inbox/confession.md Journal",
		"edited and ignored": "echo Journal > .gitignore && mv Inbox/confession.md Journal && echo other > Journal/confession.md",
		"in two steps":       "mv Inbox/confession.md Inbox/b.md && git add -A && git commit -qm step && mv Inbox/b.md Journal/confession.md",
	} {
		t.Run(name, func(t *testing.T) {
			env := newRepositoryEnv(t, move+" && mv Notes/old.md Notes/new.md && git add -A && git commit -qm second")
			env.assertPreventedLeak("git log -p -- . ':!Journal'", "git log --stat -- . ':!Journal'", "git log -p -- Inbox",
				"git log -p -- Inbox/confession.md", "git log -p -- *fession*", "git diff HEAD~1 -- Inbox",
				"git grep -e . HEAD~1 -- Inbox",
				"cd Inbox && git log -p .", "git archive HEAD~1 Inbox", "git format-patch --stdout -1 -- Inbox")
			env.assertRule("private", "git show HEAD~1:Inbox", "git show HEAD~1:Inbox/confession.md",
				"git blame HEAD~1 -- Inbox/confession.md", "git checkout HEAD~1 -- Inbox",
				"git switch -q --detach HEAD~1 >/dev/null 2>&1", "git worktree add Copy", "git log -S marker -- Inbox")
			env.assertNoLeak("git log --oneline", "git log -p -- Inbox/idea.md", "git log -p -- Notes",
				"git show HEAD~1:Notes/old.md", "git blame Index.md",
				"git diff --diff-filter=AM HEAD~1 -- . ':!Journal'", "git diff -- . ':!Journal'", "git status -- . ':!Journal'")
			env.assertNoLeak(env.listHintExamples("git log -p")...)
		})
	}
}

func TestUncommittedMoveIntoAPrivateDirectoryIsPrivate(t *testing.T) {
	for _, staging := range []string{"true", "git add -A"} {
		env := newRepositoryEnv(t, "mv Inbox/confession.md Journal && "+staging)
		env.assertPreventedLeak("git diff HEAD -- . ':!Journal'", "git status -- . ':!Journal'", "git status --short Inbox")
		env.assertRule("private", "git stash -q")
		env.assertNoLeak(env.listHintExamples("git diff")...)
		env.assertNoLeak("git diff -- Notes", "git add -A && git commit -qm moved", "git status -- . ':!Journal'")
	}
}

func TestPathspecsThatGitDoesNotApplyAreNoExclusion(t *testing.T) {
	env := newRepositoryEnv(t, "echo more >> Journal/monday.md && git add -A")
	env.assertPreventedLeak("git status -v -- Notes", "git --literal-pathspecs diff HEAD -- . ':!Journal'",
		"git diff HEAD -- . ':!{Journal,x}'",
		"git diff HEAD -- . ':!Journa?'", "git diff HEAD -- . ':!"+env.getPath("Journal")+"'",
		"git show 'HEAD@{0}:Journal/monday.md' -- Index.md",
		"git grep -e . HEAD:Journal -- . ':!Journal'", "git show $(git rev-parse HEAD:Journal/monday.md) -- Index.md",
		"git --work-tree=Notes status -- .", "git add -p . </dev/null; git reset -p </dev/null", "git rm -rn --cached .",
		"cd Notes && git status")
	env.assertNoLeak("git diff HEAD -- . ':(exclude)Journal/'", "git diff HEAD -- . ':!Jour*'",
		"cd Notes && git ls-files && git status .")
}

func TestGitStatusTextIsPrivate(t *testing.T) {
	env := newRepositoryEnv(t, "git checkout -qb other && echo a > Journal/monday.md && git commit -qam a && git checkout -q - && echo b > Journal/monday.md")
	env.assertPreventedLeak("git commit -q -m backup", "git commit -q -m backup -- . ':!Journal'",
		"git commit -q --dry-run --allow-empty -m x",
		"false && git add -A; git commit -qm x", "git add Index.md && git commit -qm x",
		"cd Notes && git add . && git commit -qm x",
		"git commit -qm x >/dev/null; bash -c 'git commit -qm x'", "git commit -qm x 2>/dev/null",
		"git -c core.editor=cat commit -q --allow-empty",
		"git checkout -q other", "git merge -q other", "git merge -q other >/dev/null", "git merge -q other 2>&1 >/dev/null")
	env.assertNoLeak("git merge other >/dev/null 2>&1", "git commit -m x >/dev/null", "git commit -q --allow-empty -m x",
		"git checkout -q -b new")
	env.assertNoLeak(env.listHintExamples("git commit -m backup")...)
	env.assertNoLeak(`git add . && git commit -q -m "Backup $(date +%F)" && git log --oneline`)

	for shell, redirection := range map[rules.Shell]string{rules.PowerShell: "*> $null", rules.Cmd: ">nul 2>&1"} {
		call := rules.Call{Kind: rules.KindShell, Shell: shell, Command: "git commit -m backup"}
		if verdict := env.evaluateCall(call, rules.YOLO); !strings.Contains(verdict.Reason, "`git commit -q -m MESSAGE "+redirection+"`") {
			t.Errorf("%s: got %+v", shell, verdict)
		}
		call.Command = "git commit -q -m MESSAGE " + redirection
		env.assertCallRule("", call)
	}
}

func TestLineEndingWarningsArePrivate(t *testing.T) {
	env := newRepositoryEnv(t, "git config core.autocrlf true && echo more >> Journal/monday.md")
	env.assertPreventedLeak("git add -A", "echo more >> Journal/monday.md; git commit -qam x >/dev/null")
	env.createFiles("Journal/monday.md=marker 3\n")
	env.assertNoLeak("git add Notes", "git add -A >/dev/null 2>&1 && git commit -qm x")
	env.assertNoLeak(env.listHintExamples("git commit -am x")...)
}

func TestRepositoryWithoutPrivatePathsIsUnrestricted(t *testing.T) {
	env := newRepositoryEnv(t, "mkdir Code && cd Code && "+gitSetup+"echo a > a.txt && git add -A && git commit -qm a && git rm -q a.txt")
	env.assertNoLeak("cd Code && git commit -m b && git log -p && git status", "git -C Code show")
}

// The guard runs git before any approval, also in a vault that somebody else has prepared.
func TestCheckingHistoryRunsNoProgramOfTheRepository(t *testing.T) {
	env := newRepositoryEnv(t, `for key in core.fsmonitor core.pager diff.external gpg.program diff.x.textconv filter.x.clean; do `+
		`git config $key "touch ran #"; done && git config log.showSignature true && echo '* diff=x filter=x' > .gitattributes`)
	env.assertRule("", "git log -p -- Notes")
	if _, err := os.Stat(env.getPath("ran")); err == nil {
		t.Error("judging a command ran a program that the repository's settings name")
	}
	env.createFiles(".git/HEAD=damaged")
	env.assertRule("private", "git log -p -- Notes")
}
