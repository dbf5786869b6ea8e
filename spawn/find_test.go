package spawn

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// device gives this process an empty home and system and a bare PATH, below the directory that it returns.
func device(t *testing.T) string {
	root := resolve(t.TempDir())
	for _, name := range strings.Fields(`NPM_CONFIG_PREFIX npm_config_prefix XDG_DATA_HOME PNPM_HOME NVM_DIR NVM_HOME NVM_SYMLINK
		FNM_DIR VOLTA_HOME MISE_DATA_DIR ASDF_DATA_DIR FLATPAK_ID SNAP_NAME`) {
		t.Setenv(name, "")
	}
	for name, directory := range map[string]string{"HOME": "home [1]", "USERPROFILE": "home [1]", "PATH": "bare", "GRYPHON_SYSTEM_ROOT": "system",
		"APPDATA": "home [1]/AppData/Roaming", "LOCALAPPDATA": "home [1]/AppData/Local"} {
		t.Setenv(name, filepath.Join(root, directory))
	}
	return root
}

// at returns a path below root, where "~" is the home.
func at(root, path string) string {
	return filepath.Join(root, strings.Replace(path, "~", "home [1]", 1))
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, expected an error with %q", err, part)
		}
	}
}

func TestConfinementHint(t *testing.T) {
	device(t)
	if advice := GetConfinementHint(); advice != "" {
		t.Errorf("outside a sandbox: %s", advice)
	}
	t.Setenv("SNAP_NAME", "obsidian")
	assertErrorContains(t, errors.New(GetConfinementHint()), "Snap (obsidian)", "AppImage")
	t.Setenv("FLATPAK_ID", "md.obsidian.Obsidian")
	assertErrorContains(t, errors.New(GetConfinementHint()), "flatpak override --user --filesystem=FOLDER md.obsidian.Obsidian")
}

func TestIsolatedSetupIgnoresSystemDirectories(t *testing.T) {
	root := device(t)
	t.Setenv("GRYPHON_HOME", root)
	for _, systemRoot := range []string{at(root, "system"), ""} {
		t.Setenv("GRYPHON_SYSTEM_ROOT", systemRoot)
		for _, location := range listInstallLocations() {
			if location.base != "" && !strings.HasPrefix(location.base, root) {
				t.Errorf("with the root %q, %s is searched", systemRoot, location.base)
			}
		}
	}
}
