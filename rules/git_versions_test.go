package rules_test

import "testing"

func TestEarlierVersionAtAReusedPathIsPrivate(t *testing.T) {
	const move = "mv Inbox/confession.md Journal/tuesday.md && echo new > Inbox/confession.md"
	const commit = " && git add -A && git commit -qm next"
	for name, script := range map[string]string{
		"uncommitted":          move,
		"committed":            move + commit,
		"ignored":              "echo Journal > .gitignore && " + move + commit,
		"committed and edited": move + commit + " && echo more >> Journal/tuesday.md",
		"SHA-256":              "rm -rf .git && git init -q --object-format=sha256 && " + gitSetup + "true" + commit + " && " + move,
	} {
		t.Run(name, func(t *testing.T) {
			env := newRepositoryEnv(t, script)
			env.assertPreventedLeak("git log -p -- Inbox")
			if name == "uncommitted" {
				env.assertPreventedLeak("git diff -- Inbox", "git diff --diff-filter=AM HEAD -- Inbox")
			}
			env.assertNoLeak("git log -p -- Inbox/idea.md")
		})
	}
}

func TestVersionSharedThroughATemplateIsPublic(t *testing.T) {
	env := newRepositoryEnv(t, "echo '# Day' | tee Template.md Journal/day.md > Notes/day.md && "+
		"touch Journal/empty.md Notes/empty.md && git add -A && git commit -qm second && "+
		"echo text | tee Notes/empty.md >> Notes/day.md")
	env.assertNoLeak("git diff -- Notes", "git log -p -- Notes Template.md")
}

func TestEvaluationStartsNoProgramThatTheRepositoryNames(t *testing.T) {
	script := "echo '* diff=probe filter=probe' > .gitattributes && echo edit >> Index.md && " +
		`printf '#!/bin/sh\ntouch "%s/started"\n' "$PWD" > .git/probe && chmod +x .git/probe && ` +
		"cp .git/probe .git/hooks/post-index-change && git config log.showSignature true && " +
		"for key in core.fsmonitor core.pager pager.log diff.external diff.probe.command diff.probe.textconv " +
		`filter.probe.clean filter.probe.smudge gpg.program remote.origin.uploadpack; do git config $key "$PWD/.git/probe"; done`
	// A missing tree makes a partial clone fetch it.
	const removeTree = " && git config remote.origin.url . && git config remote.origin.promisor true && " +
		"rm -f .git/objects/$(git rev-parse HEAD:Notes | sed 's|..|&/|')"
	for expectedRule, setup := range map[string]string{"": script, "private": script + removeTree} {
		env := newRepositoryEnv(t, setup)
		env.assertRule(expectedRule, "git log -p -- Index.md", "git diff -- Index.md")
		if output := env.runCommand("ls started 2>/dev/null; git diff >/dev/null 2>&1; echo then; ls started"); output != "then\nstarted\n" {
			t.Errorf("expected the program to start only with git diff, got %q", output)
		}
	}
}
