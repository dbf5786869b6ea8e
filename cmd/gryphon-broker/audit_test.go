package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/audit"
	"gryphon/internal/config"
)

// Not a script, because only the guard writes the log.
func TestAuditSearch(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	settings, err := config.Load(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []audit.Record{
		{Subject: "git push", Verdict: "allow", By: "user", Time: time.Now().AddDate(0, 0, -10)},
		{Subject: "git clean\x1b[2J\n", Verdict: "deny", By: "nobody"},
		{Subject: "ls", Verdict: "allow", By: "policy"},
	} {
		if err := audit.Open(settings).Append(r); err != nil {
			t.Fatal(err)
		}
	}
	const clean = "git clean<U+001B>[2J<U+000A>"
	for args, expected := range map[string][]string{
		"": {"git push", clean, "ls"}, "GIT": {"git push", clean}, "git user": {"git push"}, "--verdict deny": {clean},
		"--by policy": {"ls"}, "--since 7d": {clean, "ls"}, "--since 2999-01-01": {}, "git --limit 1": {clean},
	} {
		var out strings.Builder
		cmd := newAuditCommand()
		cmd.SetOut(&out)
		cmd.SetArgs(append(strings.Fields(args), "--vault", settings.Vault))
		err := cmd.Execute()
		rows := strings.Split(strings.TrimSpace(out.String()), "\n")[1:]
		if err != nil || !slices.EqualFunc(rows, expected, strings.HasSuffix) {
			t.Errorf("audit %s: got %q, %v; expected %q", args, rows, err, expected)
		}
	}
}
