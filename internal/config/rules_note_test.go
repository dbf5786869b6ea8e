package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

// createTwoDevices returns one Obsidian vault as two devices see it, and a function that syncs the rules note.
func createTwoDevices(t *testing.T) (first, second VaultPaths, syncNote func(from, to VaultPaths)) {
	t.Helper()
	first, second = newVault(t), newVault(t)
	testenv.Must(t, os.Mkdir(first.Absolute(".obsidian"), 0o700))
	return first, second, func(from, to VaultPaths) {
		content, err := os.ReadFile(from.getRulesNotePath())
		testenv.Must(t, err)
		writeFile(t, to.getRulesNotePath(), string(content))
		testenv.Must(t, to.MirrorRules())
	}
}

func TestRulesReachASecondDeviceThroughTheNote(t *testing.T) {
	first, second, syncNote := createTwoDevices(t)
	private := []string{"Journal/", "2024", "null", "a: b #c", "- x", "Café/"}
	testenv.Must(t, first.Add(Shared, PrivatePaths, private...))
	testenv.Must(t, first.Add(Shared, CustomCommands, `\bpublish\b`))
	syncNote(first, second)
	settings := loadSettings(t, second)
	testenv.AssertEqual[any](t, "value", []any{settings.PrivatePaths, settings.CustomCommands}, []any{private, []string{`\bpublish\b`}})

	testenv.Must(t, second.Add(Shared, CustomPaths, "Thesis/"))
	syncNote(second, first)
	testenv.AssertEqual[any](t, "value", loadSettings(t, first).CustomPaths, []string{"Thesis/"})

	testenv.Must(t, first.Remove(Shared, PrivatePaths, private[1:]...))
	syncNote(first, second)
	testenv.AssertEqual[any](t, "value", loadSettings(t, second).PrivatePaths, []string{"Journal/"})
	testenv.Must(t, second.Remove(Shared, CustomCommands, `\bpublish\b`))
	testenv.AssertEqual[any](t, "value", len(loadSettings(t, second).CustomCommands), 0)
}

func TestDeletedOrOutdatedNoteLiftsNoRule(t *testing.T) {
	first, second, syncNote := createTwoDevices(t)
	testenv.Must(t, first.Add(Shared, PrivatePaths, "Journal/"))
	syncNote(first, second)
	testenv.Must(t, first.Add(Shared, PrivatePaths, "Health.md"))
	syncNote(second, first)
	syncNote(first, second)

	testenv.Must(t, os.RemoveAll(filepath.Dir(second.getRulesNotePath())))
	testenv.AssertEqual[any](t, "value", loadSettings(t, second).PrivatePaths, []string{"Journal/", "Health.md"})
	testenv.Must(t, second.MirrorRules())
	note, err := readRulesNote(second.getRulesNotePath())
	testenv.Must(t, err)
	testenv.AssertEqual[any](t, "value", note.lists[PrivatePaths], []string{"Journal/", "Health.md"})
}

func TestNoteFollowsAHandEditedRulesFile(t *testing.T) {
	first, _, _ := createTwoDevices(t)
	writeFile(t, first.getRulesNotePath(), "---\ntags: [meta]\n---\nMy remark.\n")
	writeFile(t, first.File(Shared), `{"private_paths": ["A/", "B/"]}`)
	testenv.Must(t, first.MirrorRules())
	writeFile(t, first.File(Shared), `{"private_paths": ["B/"]}`)
	testenv.Must(t, first.MirrorRules())
	testenv.AssertEqual[any](t, "value", loadSettings(t, first).PrivatePaths, []string{"B/"})
	content, err := os.ReadFile(first.getRulesNotePath())
	testenv.Must(t, err)
	testenv.AssertEqual[any](t, "value", string(content), "---\ncustom_commands: []\ncustom_paths: []\nprivate_paths:\n    - B/\ntags: [meta]\nversion: 1\n---\nMy remark.\n")
}

func TestNoteIsWrittenOnlyForObsidianVaultsWithRules(t *testing.T) {
	obsidianVault, plainDirectory, _ := createTwoDevices(t)
	testenv.Must(t, obsidianVault.MirrorRules())
	testenv.Must(t, plainDirectory.Add(Shared, PrivatePaths, "Journal/"))
	for _, vaultPaths := range []VaultPaths{obsidianVault, plainDirectory} {
		if _, err := os.Stat(vaultPaths.Absolute("Gryphon")); !os.IsNotExist(err) {
			t.Errorf("%s has a Gryphon directory: %v", vaultPaths.Vault, err)
		}
	}
}

var rulesNoteSamples = map[string]string{
	"CRLF and BOM":       "\ufeff---\r\nprivate_paths:\r\n  - Journal/\r\n---\r\n",
	"text property":      "---\nprivate_paths: Journal/\ncustom_paths:\n---",
	"empty list item":    "\n---\nversion: \"1\"\nprivate_paths:\n  -\n  - Journal/\n---\n",
	"loosening property": "---\nprivate_paths: [Journal/]\nmode: yolo\nprotect_paths: false\n---\n",
}

func TestNoteEncodingsAreAccepted(t *testing.T) {
	for name, content := range rulesNoteSamples {
		t.Run(name, func(t *testing.T) {
			vaultPaths := newVault(t)
			writeFile(t, vaultPaths.getRulesNotePath(), content)
			settings := loadSettings(t, vaultPaths)
			testenv.AssertEqual[any](t, "value", []any{settings.PrivatePaths, string(settings.Mode), settings.PathRulesOff}, []any{[]string{"Journal/"}, "prompt", false})
		})
	}
}

func TestConflictCopyOfTheNoteIsInForce(t *testing.T) {
	vaultPaths := newVault(t)
	writeFile(t, vaultPaths.Absolute("Gryphon/Guard rules (Conflicted copy 2027).md"), rulesNoteSamples["text property"])
	writeFile(t, vaultPaths.Absolute("Gryphon/Guard rules explained.md"), "Not a copy.")
	settings := loadSettings(t, vaultPaths)
	testenv.AssertEqual[any](t, "value", []any{settings.PrivatePaths, len(settings.Warnings)}, []any{[]string{"Journal/"}, 1})
}

func TestUnreadableNoteIsAnError(t *testing.T) {
	for _, content := range []string{
		"", "private_paths: [A]", "---\nprivate_paths: [A\n---\n", "---\nversion: 2\n---\n",
		"---\nprivate_paths: [A]\nprivate_paths: [B]\n---\n", "---\nprivate_paths:\n  - [[Health]]\n---\n",
	} {
		vaultPaths := newVault(t)
		writeFile(t, vaultPaths.getRulesNotePath(), content)
		if _, err := vaultPaths.Load(); err == nil || !strings.Contains(err.Error(), "Guard rules.md") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func FuzzParseRulesNote(f *testing.F) {
	for _, content := range rulesNoteSamples {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		note, err := parseRulesNote(data)
		if err != nil {
			return
		}
		encoded, err := note.encode(note.lists)
		if err != nil {
			return
		}
		if reparsed, err := parseRulesNote(encoded); err != nil || !reparsed.lists.isEqual(note.lists) {
			t.Errorf("%q was written as %q, which gives %q and %v", data, encoded, reparsed.lists, err)
		}
	})
}
