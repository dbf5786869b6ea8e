package rules_test

import (
	"testing"

	"gryphon/rules"
)

func (env *testEnv) assertBounded(expected bool, commands ...string) {
	env.Helper()
	for _, command := range commands {
		verdict := env.evaluateCall(newBashCall(command), rules.YOLO)
		if verdict.Bounded != expected || verdict.ReadOnly || expected && len(verdict.Writes)+len(verdict.Deletes) > 0 {
			env.Errorf("%s: expected Bounded = %v, not ReadOnly and no named change, got %+v", command, expected, verdict)
		}
	}
}

func TestGitCommandsThatWriteOnlyTheRepositoryAreBounded(t *testing.T) {
	env := newTestEnv(t, "Notes/a.md", ".git/HEAD", ".git/hooks/pre-commit.sample")
	reading := []string{"git status; sleep 1", "git log -p", "git -C Notes diff HEAD", "git show HEAD:Notes/a.md",
		"git stash list"}
	runningHooks := []string{"git add -A && git commit -m x", "cd Notes && git commit -am x", "git tag v1",
		"git branch b", "git fetch", "git push"}
	env.assertBounded(true, append(reading, runningHooks...)...)
	env.assertBounded(false, "git pull", "git checkout main", "git stash", "git merge b", "git reset --hard",
		"git status; gzip Notes/a.md",
		"git -c core.hooksPath=Notes commit -m x", "git log --ext-diff")
	if verdict := env.evaluateCall(newBashCall("git diff --output=Notes/a.md"), rules.YOLO); len(verdict.Writes) != 1 {
		t.Errorf("expected the output file in Writes, got %+v", verdict)
	}

	for _, hook := range []string{".git/hooks/pre-commit", ".git/config=[core]\nhooksPath = .husky\n"} {
		env = newTestEnv(t, "Notes/a.md", ".git/HEAD", hook)
		env.assertBounded(true, reading...)
		env.assertBounded(false, runningHooks...)
	}
}
