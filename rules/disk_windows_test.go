package rules_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"gryphon/rules"
)

// disk is the real one, on which a read-only file stands for a link: Wine
// cannot make links, and neither can an ordinary user of Windows.
type disk struct{ rules.Disk }

func symlink(target, path string) error { return os.WriteFile(path, []byte(target), 0o444) }

func (disk) Readlink(path string) (string, error) {
	target, err := os.ReadFile(path)
	return string(target), err
}

type linkInfo struct{ fs.FileInfo }

func (linkInfo) Mode() fs.FileMode { return fs.ModeSymlink }

func asLink(info fs.FileInfo, err error) (fs.FileInfo, error) {
	if err == nil && info.Mode() == 0o444 {
		return linkInfo{info}, nil
	}
	return info, err
}

func (disk) Lstat(path string) (fs.FileInfo, error) { return asLink(os.Lstat(path)) }

func (disk) ReadDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	for i, entry := range entries {
		if info, err := asLink(entry.Info()); err == nil {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
	}
	return entries, err
}

func TestSpellingsOnAWindowsDisk(t *testing.T) {
	env := newTestEnv(t, append([]string{"Private journal/monday.md"}, populatedVault...)...)
	env.Private, env.Files = []string{"Private journal"}, rules.Disk{}
	for path, expected := range map[string]string{
		`Inbox\new.md`: "",
		strings.ToLower(env.getPath("Inbox/new.md")): "",
		`\\?\` + env.getPath("Inbox/new.md"):         "",
		`.OBSIDIAN\app.json`:                         "write-obsidian",
		`.obsidian.\app.json`:                        "write-obsidian",
		`.obsidian::$INDEX_ALLOCATION\app.json`:      "write-obsidian",
		`OBSIDI~1\app.json`:                          "write-obsidian",
		`CLAUDE.md::$DATA`:                           "write-instructions",
		`Q:\Inbox\new.md`:                            "outside-vault",
		`\Inbox\new.md`:                              "outside-vault",
		`\\server.invalid\share\new.md`:              "outside-vault",
	} {
		call := rules.Call{Kind: rules.KindEdit, Changes: []rules.Change{{Op: rules.OpWrite, Path: path, Content: "x"}}}
		if v := env.evaluateCall(call, rules.YOLO); v.Rule != expected {
			t.Errorf("%s: got %s by %q, expected %q", path, v.Decision, v.Rule, expected)
		}
	}
	env.assertCallRule("private", newReadCall(`PRIVAT~1\monday.md`), newReadCall(`private JOURNAL.\monday.md::$DATA`))
}
