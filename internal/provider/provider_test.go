package provider

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/base/providerinfo"
	"gryphon/internal/config"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/spawn"
)

func TestAutoPicksOnlyAnAPIThatIsSetUp(t *testing.T) {
	for _, name := range spawn.KeyVariables {
		t.Setenv(name, "")
	}
	settings := config.Settings{VaultPaths: config.VaultPaths{Device: config.UserDirectories{Keys: t.TempDir()}}}
	assertAvailable := func(expected string) {
		t.Helper()
		var actual []string
		for _, p := range GetTable() {
			if p.Kind == API && p.IsAvailable(settings) {
				actual = append(actual, p.Name)
			}
		}
		if fmt.Sprint(actual) != expected {
			t.Errorf("actual %v, expected %s", actual, expected)
		}
	}
	assertAvailable("[]")
	settings.Vertex, settings.VertexProject = true, "notes"
	assertAvailable("[google]")
	settings.BaseURLs = map[string]string{"openai": "http://localhost:11434/v1", "anthropic": "http://localhost:1"}
	assertAvailable("[openai google]")
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	assertAvailable("[anthropic openai google]")
}

// A model that could write an instruction file without approval could instruct every later chat.
func TestInstructionFilesOfAllProvidersAreProtected(t *testing.T) {
	vault, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	device := config.UserDirectories{Home: t.TempDir(), Config: t.TempDir(), Keys: t.TempDir(), State: t.TempDir()}
	settings := config.Settings{VaultPaths: config.VaultPaths{Vault: vault, Device: device, Undo: t.TempDir()}}
	compiledRules, err := rules.New(settings.Policy())
	testenv.Must(t, err)
	isAllowed := func(name string) bool {
		change := rules.Change{Op: rules.OpWrite, Path: filepath.Join(vault, name), Content: "text"}
		call := rules.Call{Kind: rules.KindEdit, Dir: vault, Changes: []rules.Change{change}}
		return compiledRules.EvaluateCall(call, rules.YOLO).Decision == rules.Allow
	}
	testenv.AssertEqual(t, "writing a note is allowed", isAllowed("Note.md"), true)
	for _, pattern := range providerinfo.InstructionFiles {
		testenv.AssertEqual(t, "writing "+pattern+" is allowed", isAllowed(strings.ReplaceAll(pattern, "*", "a")), false)
	}
}
