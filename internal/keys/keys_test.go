package keys

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/zalando/go-keyring"

	"gryphon/internal/config"
)

// newStore has the library's in-memory keyring in place of the user's.
func newStore(t *testing.T, gryphonHome string) Store {
	keyring.MockInit()
	t.Setenv("GRYPHON_HOME", gryphonHome)
	for _, service := range Names {
		for _, name := range listVariables(service) {
			t.Setenv(name, "")
		}
	}
	return Open(config.UserDirectories{Keys: filepath.Join(t.TempDir(), "keys"), State: t.TempDir()})
}

func set(t *testing.T, store Store, name, key, expectedSource string) {
	t.Helper()
	if where, err := store.Set(name, key); err != nil || where != expectedSource {
		t.Errorf("stored in %q (%v), expected %q", where, err, expectedSource)
	}
}

func expected(t *testing.T, store Store, name, assertKey, expectedSource string) {
	t.Helper()
	if key, where, err := store.Get(name); err != nil || key != assertKey || where != expectedSource {
		t.Errorf("got %q from %q (%v), expected %q from %q", key, where, err, assertKey, expectedSource)
	}
}

func TestKeyringThenEnvironment(t *testing.T) {
	store := newStore(t, "")
	expected(t, store, "google", "", "")
	t.Setenv("GEMINI_API_KEY", "second\r")
	expected(t, store, "google", "second", "GEMINI_API_KEY")
	t.Setenv("GOOGLE_API_KEY", "first")
	set(t, store, "google", "stored-secret", InKeyring)
	expected(t, store, "google", "stored-secret", InKeyring)
	if data, _ := os.ReadFile(store.Path); strings.Contains(string(data), "stored-secret") {
		t.Error("the key is also in the file")
	}

	if removed, err := store.Remove("google"); !removed || err != nil {
		t.Fatal(removed, err)
	}
	expected(t, store, "google", "first", "GOOGLE_API_KEY")
	if _, err := keyring.Get(service, "google"); !errors.Is(err, keyring.ErrNotFound) {
		t.Error("the key is still in the keyring")
	}
}

func TestWithoutAKeyring(t *testing.T) {
	store := newStore(t, "")
	set(t, store, "openai", "locked-away", InKeyring)
	keyring.MockInitWithError(errors.New("no session bus"))

	// Another account's key must not quietly take its place.
	t.Setenv("OPENAI_API_KEY", "other")
	if key, _, err := store.Get("openai"); err == nil || key != "" {
		t.Errorf("got %q, %v", key, err)
	}

	set(t, store, "openai", "filed", InFile)
	expected(t, store, "openai", "filed", InFile)
	for path, mode := range map[string]os.FileMode{store.Path: 0o600, filepath.Dir(store.Path): 0o700} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != mode {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestGryphonHomeKeepsEveryKeyOfConcurrentWriters(t *testing.T) {
	store := newStore(t, t.TempDir())
	var writers sync.WaitGroup
	for _, name := range Names {
		writers.Go(func() { set(t, store, name, name+"-key", InFile) })
	}
	writers.Wait()
	for _, name := range Names {
		expected(t, store, name, name+"-key", InFile)
	}
}

func TestKeysAsPeoplePasteThem(t *testing.T) {
	store := newStore(t, t.TempDir())
	for _, pasted := range []string{"sk-a_b=\r\n", "  sk-a_b=\t", `"sk-a_b="`, "“sk-a_b=”", "\ufeffsk-a_b=\u200b\u00a0"} {
		set(t, store, "openai", pasted, InFile)
		expected(t, store, "openai", "sk-a_b=", InFile)
	}
	for _, bad := range []string{"", " \n", "sk-SECRET\nsk-two", "Bearer sk-SECRET", "sk-SECRET…", "OPENAI_API_KEY=sk-SECRET", strings.Repeat("SECRET", 400)} {
		if _, err := store.Set("openai", bad); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", bad, err)
		}
		expected(t, store, "openai", "sk-a_b=", InFile)
	}
}

func TestDamagedFileIsKeptAndNotQuoted(t *testing.T) {
	store := newStore(t, t.TempDir())
	set(t, store, "openai", "x", InFile)
	for _, content := range []string{`{"version":1,"keys":{"openai":{"key":"SECRET`, `{"version":2,"keys":{}}`} {
		if err := os.WriteFile(store.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, getErr := store.Get("openai")
		_, setErr := store.Set("google", "y")
		kept, _ := os.ReadFile(store.Path)
		if getErr == nil || setErr == nil || string(kept) != content || strings.Contains(getErr.Error(), "SECRET") {
			t.Errorf("%v, %v, %s", getErr, setErr, kept)
		}
	}
}

func TestVersion1StillOpens(t *testing.T) {
	store := newStore(t, "")
	set(t, store, "anthropic", "dummy-in-the-keyring", InKeyring)
	store.Path = filepath.Join("testdata", "keys-v1.json")
	expected(t, store, "anthropic", "dummy-in-the-keyring", InKeyring)
	expected(t, store, "openai", "dummy-in-the-file", InFile)
}
