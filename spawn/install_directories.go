package spawn

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const onWindows = runtime.GOOS == "windows"

// installLocation describes where one installer puts programs. The PATH of a desktop application lacks these
// directories, because shell start-up files add them.
type installLocation struct {
	base     string   // ignored unless absolute
	patterns []string // of directories below base

	// shims is a version manager's directory of shims, below base. They run
	// what a file in the working directory names, and a vault can bring such a file.
	shims string
}

// listDirectories returns those that exist, the newest version first.
func (p installLocation) listDirectories() (found []string) {
	if !filepath.IsAbs(p.base) {
		return nil
	}
	for _, pattern := range p.patterns {
		matches, _ := fs.Glob(os.DirFS(p.base), pattern) // a bad pattern matches nothing
		slices.SortStableFunc(matches, func(a, b string) int { return semver.Compare(findVersion(b), findVersion(a)) })
		for _, match := range matches {
			found = append(found, filepath.Join(p.base, match))
		}
	}
	return found
}

func findVersion(path string) string {
	for name := range strings.SplitSeq(path, "/") {
		if version := "v" + strings.TrimPrefix(name, "v"); semver.IsValid(version) {
			return version
		}
	}
	return ""
}

func (p installLocation) getShimDirectory() string {
	if p.shims == "" || !filepath.IsAbs(p.base) {
		return ""
	}
	return filepath.Join(p.base, p.shims)
}

// listInstallLocations returns the per-user locations before the system-wide ones.
func listInstallLocations() (all []installLocation) {
	home, _ := os.UserHomeDir() // without one, no base below it is absolute
	under := func(base, path string) string {
		if base == "" {
			return ""
		}
		return filepath.Join(base, path)
	}
	add := func(shims string, bases []string, patterns ...string) {
		for _, base := range bases {
			all = append(all, installLocation{base, patterns, shims})
		}
	}
	env := os.Getenv
	prefixes := []string{env("NPM_CONFIG_PREFIX"), env("npm_config_prefix"), npmrcPrefix(home)}
	add("", []string{home}, ".local/bin")
	if onWindows {
		roaming, local := env("APPDATA"), env("LOCALAPPDATA")
		add("", append(prefixes, under(roaming, "npm"), env("PNPM_HOME"), under(local, "pnpm"), under(local, "Yarn/bin"),
			under(home, ".bun/bin"), under(home, "scoop/shims"), under(local, "Microsoft/WinGet/Links"), env("NVM_SYMLINK")), ".")
		add("", []string{env("NVM_HOME"), under(local, "nvm"), under(roaming, "nvm")}, "v*")
		add("", []string{env("FNM_DIR"), under(roaming, "fnm")}, "aliases/default", "node-versions/*/installation")
		add("bin", []string{env("VOLTA_HOME"), under(local, "Volta")}, "tools/image/packages/*", "tools/image/packages/@*/*", "tools/image/node/*")
		add("shims", []string{env("MISE_DATA_DIR"), under(local, "mise")}, "installs/*/*", "installs/*/*/bin")
		add("", []string{getSystemDirectory(env("ProgramFiles"))}, "nodejs")
		return all
	}
	// Flatpak points XDG_DATA_HOME into the sandbox, so its default counts too.
	data := func(name string) []string {
		return []string{under(env("XDG_DATA_HOME"), name), under(home, ".local/share/"+name)}
	}
	add("", append(prefixes, under(home, ".npm-global"), under(home, ".bun"), under(home, ".yarn"), under(home, ".nix-profile"), home), "bin")
	add("", append(data("pnpm"), env("PNPM_HOME"), under(home, "Library/pnpm"), under(home, ".claude/local")), ".")
	for _, nvm := range []string{env("NVM_DIR"), under(home, ".nvm"), under(home, ".config/nvm")} {
		add("", []string{nvm}, append(nvmDefault(nvm), "versions/node/*/bin")...)
	}
	add("", append(data("fnm"), env("FNM_DIR"), under(home, ".fnm"), under(home, "Library/Application Support/fnm")),
		"aliases/default/bin", "node-versions/*/installation/bin")
	add("bin", []string{env("VOLTA_HOME"), under(home, ".volta")}, "tools/image/packages/*/bin", "tools/image/packages/@*/*/bin", "tools/image/node/*/bin")
	add("shims", append(data("mise"), env("MISE_DATA_DIR"), env("ASDF_DATA_DIR"), under(home, ".asdf")), "installs/*/*/bin", "installs/*/*")
	for _, directory := range []string{"opt/homebrew/bin", "home/linuxbrew/.linuxbrew/bin", "usr/local/bin", "opt/local/bin", "usr/bin", "bin", "snap/bin",
		"opt/homebrew/opt/node@*/bin", "usr/local/opt/node@*/bin"} {
		add("", []string{getSystemDirectory("/")}, directory)
	}
	return all
}

// getSystemDirectory returns path below $GRYPHON_SYSTEM_ROOT if that is set. Otherwise it returns "" if
// $GRYPHON_HOME is set, so that an isolated setup, such as a test, does not find the machine's CLIs.
func getSystemDirectory(path string) string {
	switch root := os.Getenv("GRYPHON_SYSTEM_ROOT"); {
	case root != "":
		return filepath.Join(root, path[len(filepath.VolumeName(path)):])
	case os.Getenv("GRYPHON_HOME") != "":
		return ""
	}
	return path
}

// npmrcPrefix reads what 'npm config set prefix' wrote.
func npmrcPrefix(home string) (prefix string) {
	for line := range strings.Lines(readSetting(home, ".npmrc")) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "prefix" {
			prefix = os.ExpandEnv(strings.Trim(value, " \t\r\n\"'"))
		}
	}
	if rest, ok := strings.CutPrefix(prefix, "~"); ok {
		return home + rest
	}
	return prefix
}

// nvmDefault returns patterns for the version that a new terminal would get.
func nvmDefault(nvm string) []string {
	version := strings.TrimSpace(readSetting(nvm, "alias/default"))
	if strings.HasPrefix(version, "lts/") {
		version = strings.TrimSpace(readSetting(nvm, "alias/"+version))
	}
	if version == "" || !regexp.MustCompile(`^v?[\d.]+$`).MatchString(version) {
		return nil
	}
	directory := "versions/node/v" + strings.TrimPrefix(version, "v")
	return []string{directory + "/bin", directory + ".*/bin"}
}

// readSetting is empty for a file that cannot be read, which only narrows the search.
func readSetting(directory, name string) string {
	if !filepath.IsAbs(directory) {
		return ""
	}
	return strings.TrimPrefix(readHead(filepath.Join(directory, name), maxOutput), "\ufeff")
}
