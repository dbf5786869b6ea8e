package importer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/testenv"
)

const (
	pluginDirectory = ".obsidian/plugins/gryphon/"
	dataJSON        = pluginDirectory + "data.json"
	chatJSON        = pluginDirectory + "chat-history.json"
)

type files = map[string]string

// testEnv is a vault as one computer sees it.
type testEnv struct {
	*testing.T
	config.VaultPaths
}

func newVault(t *testing.T, content files) testEnv {
	d := newTestEnv(t, filepath.Join(t.TempDir(), "My notes.2 帳😀"))
	d.write(content)
	return d
}

func newTestEnv(t *testing.T, vault string) testEnv {
	home := t.TempDir()
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "GRYPHON_HOME": filepath.Join(home, "gryphon"), "CLAUDE_CONFIG_DIR": "",
		"ANTHROPIC_API_KEY": "", "OPENAI_API_KEY": "", "GOOGLE_API_KEY": "", "GEMINI_API_KEY": "", "BRAVE_API_KEY": "", "BRAVE_SEARCH_API_KEY": ""} {
		t.Setenv(name, value)
	}
	testenv.Must(t, os.MkdirAll(vault, 0o755))
	vaultPaths, err := config.Locate(vault)
	testenv.Must(t, err)
	return testEnv{t, vaultPaths}
}

func (d testEnv) write(content files) {
	d.Helper()
	testenv.Must(d, testenv.WriteFiles(d.Vault, content))
}

func (d testEnv) plan() *Plan {
	d.Helper()
	plan, err := Prepare(d.VaultPaths, []string{"undo"})
	testenv.Must(d, err)
	return plan
}

// run imports with a yes to the given questions and no answer to the rest.
func (d testEnv) run(yes ...string) Report {
	d.Helper()
	answers := map[string]bool{}
	for _, id := range yes {
		answers[id] = true
	}
	return d.plan().Apply(answers)
}

func (d testEnv) settings() config.Settings {
	d.Helper()
	settings, err := d.Load()
	testenv.Must(d, err)
	return settings
}

func (d testEnv) key(service string) string {
	d.Helper()
	key, _, err := keys.Open(d.Device).Get(service)
	testenv.Must(d, err)
	return key
}

func (d testEnv) snapshot() files {
	all := files{}
	testenv.Must(d, fs.WalkDir(os.DirFS(d.Vault), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(d.Vault, name))
			all[name] = string(data)
		}
		return err
	}))
	return all
}

// testdata/imported-v1.json was written by the first version, and must open for ever.
func TestVersion1OfTheRecordOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/imported-v1.json")
	testenv.Must(t, err)
	d := newVault(t, files{dataJSON: `{"permissionMode": "bypassPermissions"}`})
	assertList(t, ids(d.plan().Changes), "mode=yolo")
	testenv.Must(t, testenv.WriteFiles(d.State, files{"imported.json": string(data)}))
	assertList(t, ids(d.plan().Changes))

	testenv.Must(t, testenv.WriteFiles(d.State, files{"imported.json": `{"version": 2}`}))
	if _, err := Prepare(d.VaultPaths, nil); err == nil || !strings.Contains(err.Error(), "newer Gryphon") {
		t.Errorf("a newer record: %v", err)
	}
}

func ids(changes []Change) (all []string) {
	for _, change := range changes {
		all = append(all, change.ID)
	}
	return all
}

func assertList(t testing.TB, got []string, expected ...string) {
	t.Helper()
	if !slices.Equal(got, expected) {
		t.Errorf("got  %q\nexpected %q", got, expected)
	}
}

// assertLeftovers expects one leftover for each text in expected, in order.
func assertLeftovers(t testing.TB, got []Leftover, expected ...string) {
	t.Helper()
	if !slices.EqualFunc(got, expected, func(left Leftover, part string) bool { return strings.Contains(left.What+": "+left.Why, part) }) {
		t.Errorf("got  %q\nexpected %q", got, expected)
	}
}
