package rules_test

import (
	"testing"

	"gryphon/rules"
)

func newChatsEnv(t *testing.T) *testEnv {
	return newTestEnv(t, "Journal/monday.md=I \"really\" dread the harvest\r\n", "Notes/a.md=harvest\n",
		`.gryphon/chats/read.jsonl={"output":"1\tI \"really\" dread the harvest\r\n"}`,
		`.gryphon/chats/named.jsonl={"title":"Read monday.md"}`+"\n"+`{"text":"You seem to fear reaping."}`,
		`.gryphon/chats/clean.jsonl={"command":"grep -r --exclude-dir=Journal beans ."}`,
		"Gryphon/Exports/old.md=> I really dread the harvest\n", "Gryphon/Exports/clean.md=beans\n",
		`../.claude/projects/vault/a.jsonl={"text":"dread the harvest"}`)
}

func newClaudeSearchCall(pattern, glob string, paths ...string) rules.Call {
	input := `{"output_mode":"content","pattern":"` + pattern + `","glob":"` + glob + `"}`
	return rules.Call{Kind: rules.KindSearch, Tool: "Grep", Paths: paths, Input: []byte(input)}
}

func TestChatsAreOrdinaryWhileNothingIsPrivate(t *testing.T) {
	env := newChatsEnv(t)
	env.assertRule("", "grep -r harvest .", "cat .gryphon/chats/*", "cat Gryphon/Exports/old.md")
	if env.compileRules().IsHidden(env.getPath("Gryphon/Exports/old.md")) {
		t.Error("an export is hidden")
	}
}

func TestChatsThatQuoteAPrivateNoteArePrivate(t *testing.T) {
	env := newChatsEnv(t)
	env.Private = []string{"Journal/"}
	env.assertRule("private", "cat .gryphon/chats/read.jsonl", "jq . .gryphon/chats/*", "grep -r --exclude-dir=Journal reaping .", "rg harvest Gryphon",
		"cp -r .gryphon /tmp/x", "mv Gryphon/Exports/old.md Notes/", "mytool Gryphon/Exports", "grep -r harvest ~/.claude", "grep -rl dread .gryphon")
	env.assertRule("", "grep -r --exclude-dir=Journal beans .", "cat Gryphon/Exports/clean.md", "ls .gryphon/chats",
		"grep -r --exclude-dir=Journal --exclude-dir=chats --exclude-dir=Exports harvest .")
	env.assertCallRule("private", newReadCall(".gryphon/chats/named.jsonl"), newReadCall("Gryphon/Exports/old.md"), newClaudeSearchCall("harvest", "!Journal/**"))
	env.assertCallRule("", newClaudeSearchCall("beans", "!Journal/**"))
	if !env.compileRules().IsHidden(env.getPath("Gryphon/Exports/old.md")) {
		t.Error("Gryphon's own search would show the export")
	}
}
