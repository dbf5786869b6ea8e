package history

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestExport(t *testing.T) {
	store := newStore(t)
	chat := store.New()
	recordTurn(chat, "京都: a \"trip\"\n---", "See [[Kyoto]] and `a := b`.\n\n```html\n<b>x</b>\n```")
	path := mustGet(chat.Export(""))
	if !regexp.MustCompile(`^Gryphon/Exports/[-0-9]{18}京都-a-trip\.md$`).MatchString(path) {
		t.Errorf("path %q", path)
	}
	head, body, _ := strings.Cut(string(mustGet(os.ReadFile(filepath.Join(store.vault, path)))), "\n---\n")
	var front frontMatter
	panicOnError(yaml.Unmarshal([]byte(head), &front))
	assertEqual(t, []any{front.Source, front.Title, front.Messages, *front.CostUSD}, []any{"gryphon-chat", `京都: a "trip" ---`, 2, 0.25})
	assertEqual(t, body, "\n## User\n\n京都: a \"trip\"\n---\n\n## Assistant\n\nSee [[Kyoto]] and `a := b`.\n\n```html\n<b>x</b>\n```\n")

	for _, c := range [][2]string{{"../../Mine.md", "mine"}, {"mine", "mine-1"}, {"MINE", "mine-2"}, {"nul", "nul-chat"}, {"हिन्दी", "हिन्दी"}} {
		assertEqual(t, mustGet(chat.Export(c[0])), "Gryphon/Exports/"+c[1]+".md")
	}
}

func TestExportStaysInTheVault(t *testing.T) {
	store, outside := newStore(t), t.TempDir()
	chat := store.New()
	recordTurn(chat, "x")
	panicOnError(os.Symlink(outside, filepath.Join(store.vault, "Gryphon")))
	if _, err := chat.Export(""); err == nil || len(mustGet(os.ReadDir(outside))) > 0 {
		t.Errorf("exported through a link: %v", err)
	}
}
