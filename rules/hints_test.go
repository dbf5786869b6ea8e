package rules_test

import (
	"strings"
	"testing"
)

func TestHintExcludesNoPathBelowAnExcludedOne(t *testing.T) {
	env := newTestEnv(t, "Journal/monday.md=marker\n", ".gryphon/chats/1.jsonl=marker\n", ".gryphon/provenance.json={}\n",
		"chats/Ann.md=public\n")
	env.Private = []string{"Journal/"}
	command := strings.Replace(env.listHintExamples("grep -r --exclude-dir=Journal marker .")[0], "PATTERN", ".", 1)
	if env.assertRule("", command); env.runCommand(command) != "./chats/Ann.md:public\n" {
		t.Errorf("%s printed %q, expected only the public note", command, env.runCommand(command))
	}
}
