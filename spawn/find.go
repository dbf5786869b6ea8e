package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/base/limitio"
)

// ErrNotFound means that there is no such program, as opposed to one that cannot be used.
var ErrNotFound = errors.New("not found")

// Search finds programs on the PATH, and then where installers put them.
// It starts no process, so it cannot hang.
type Search struct {
	// Vault is a directory that no program is taken from. It may be empty.
	Vault string
}

// Program is one that can be started.
type Program struct {
	Path string // absolute
	// Files are what really runs, with links and shims followed, the interpreter included.
	Files []string
	// SearchPath is the PATH to start it with, on which it finds its interpreter.
	SearchPath string
}

// Find takes a program's name or a path to it. If none can be used, the error is that of the first.
func (s Search) Find(program string) (found Program, err error) {
	directories := getSearchOrder()
	candidates := findExecutables(directories, program)
	if filepath.Base(program) != program {
		if program, err = filepath.Abs(program); err != nil {
			return Program{}, err
		}
		if candidates = findExecutables([]string{filepath.Dir(program)}, filepath.Base(program)); len(candidates) == 0 && exists(program) {
			return Program{}, fmt.Errorf("%s is not a program that you may run", program)
		}
	}
	var firstErr error
	for _, candidate := range candidates {
		if found, err = s.prepare(candidate, directories); err == nil {
			return found, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return Program{}, cmp.Or(firstErr, fmt.Errorf("%s was %w", program, ErrNotFound))
}

// MissingInterpreterError is the error of a script whose interpreter is not installed.
type MissingInterpreterError struct{ Script, Interpreter string }

func (e *MissingInterpreterError) Error() string {
	return fmt.Sprintf("%s was not found, and %s needs it", e.Interpreter, e.Script)
}

func (s Search) prepare(path string, directories []string) (Program, error) {
	if s.holds(path) {
		return Program{}, errInVault(path)
	}
	launch, err := getLaunch(path)
	if err != nil {
		return Program{}, err
	}
	searchPath, files := s.listDirectories(), []string{launch.file}
	if name := launch.interpreter; filepath.IsAbs(name) {
		if !exists(name) {
			return Program{}, &MissingInterpreterError{path, name}
		}
		files = append(files, name)
	} else if name != "" {
		// A version manager keeps a program beside the node that installed it.
		if beside := filepath.Dir(path); onWindows || !slices.Contains(getInheritedPath(), beside) {
			directories = append([]string{beside}, directories...)
		}
		usable := slices.DeleteFunc(findExecutables(directories, name), s.holds)
		if len(usable) == 0 {
			return Program{}, &MissingInterpreterError{path, name}
		}
		if onPath := findExecutables(searchPath, name); len(onPath) == 0 || onPath[0] != usable[0] {
			searchPath = unique(append([]string{filepath.Dir(usable[0])}, searchPath...))
		}
		files = append(files, usable[0])
	}
	for i, file := range files {
		if s.holds(file) {
			return Program{}, errInVault(file)
		}
		files[i] = resolve(file)
	}
	return Program{Path: path, Files: files, SearchPath: strings.Join(searchPath, string(os.PathListSeparator))}, nil
}

func errInVault(path string) error {
	return fmt.Errorf("%s is inside the vault, where a model or a sync could replace it; keep it elsewhere, or choose a smaller vault", path)
}

// Path is the PATH for a shell: the inherited one, then what a terminal would add,
// less any directory that is relative or in the vault.
func (s Search) Path() string { return strings.Join(s.listDirectories(), string(os.PathListSeparator)) }

func (s Search) listDirectories() []string {
	directories := getInheritedPath()
	for _, location := range listInstallLocations() {
		if shims := location.getShimDirectory(); shims != "" && exists(shims) {
			directories = append(directories, shims)
		} else if found := location.listDirectories(); shims == "" && len(found) > 0 {
			directories = append(directories, found[0])
		}
	}
	return slices.DeleteFunc(unique(directories), s.holds)
}

// getSearchOrder returns the directories to search. A version manager's install directories replace its shim
// directory, which moves to the end.
func getSearchOrder() []string {
	directories := getInheritedPath()
	var last []string
	for _, location := range listInstallLocations() {
		shims := location.getShimDirectory()
		if i := slices.Index(directories, shims); i >= 0 {
			directories = slices.Replace(directories, i, i+1, location.listDirectories()...)
		} else {
			directories = append(directories, location.listDirectories()...)
		}
		if shims != "" {
			last = append(last, shims)
		}
	}
	return unique(append(directories, last...))
}

func getInheritedPath() []string { return splitPath(os.Getenv("PATH")) }

// splitPath drops relative entries, which could lead into the vault.
func splitPath(path string) (directories []string) {
	for _, directory := range filepath.SplitList(path) {
		if filepath.IsAbs(directory) {
			directories = append(directories, filepath.Clean(directory))
		}
	}
	return directories
}

// holds compares files and not names, so that letter case, Unicode form and
// macOS's /private make no difference. A link in the vault counts, wherever it leads.
func (s Search) holds(path string) bool {
	vault, err := os.Stat(s.Vault)
	if err != nil {
		return false
	}
	for _, path := range unique([]string{path, resolve(filepath.Dir(path)), resolve(path)}) {
		for below := ""; path != below; below, path = path, filepath.Dir(path) {
			if info, err := os.Stat(path); err == nil && os.SameFile(info, vault) {
				return true
			}
		}
	}
	return false
}

func findExecutables(directories []string, name string) (found []string) {
	names := []string{name}
	if extension := strings.ToLower(filepath.Ext(name)); onWindows && !slices.Contains([]string{".exe", ".cmd", ".bat"}, extension) && !isJavaScript(name) {
		// Beside npm's NAME.cmd lie a NAME and a NAME.ps1, which are for other shells.
		name = strings.TrimSuffix(name, ".ps1")
		names = []string{name + ".exe", name + ".cmd", name + ".bat"}
	}
	for _, directory := range directories {
		for _, name := range names {
			path := filepath.Join(directory, name)
			if _, err := exec.LookPath(path); err == nil && exists(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// launch is what starting a file comes down to.
type launch struct {
	interpreter string   // a name or a path; empty for a binary
	options     []string // for the interpreter, where we are the one to start it
	file        string
}

func getLaunch(path string) (launch, error) {
	if onWindows {
		return followShim(path)
	}
	return launch{interpreter: parseShebang(readHead(path, 256)), file: path}, nil
}

// parseShebang returns the interpreter in the "#!" line of script, or "".
func parseShebang(script string) string {
	line, isScript := strings.CutPrefix(script, "#!")
	line, _, _ = strings.Cut(line, "\n")
	words := strings.Fields(line)
	switch {
	case !isScript || len(words) == 0:
		return ""
	case filepath.Base(words[0]) != "env":
		return words[0]
	case len(words) > 2 && words[1] == "-S":
		words = words[1:]
	}
	if len(words) < 2 || strings.ContainsAny(words[1], "=$") || words[1][0] == '-' {
		return "" // env will have to tell
	}
	return words[1]
}

// readHead returns the first size bytes of path, or "" if it is unreadable. An unreadable file can still be
// executable.
func readHead(path string, size int64) string {
	content, _ := limitio.ReadHead(limitio.Disk, path, size)
	return string(content)
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func unique(paths []string) (kept []string) {
	for _, path := range paths {
		if !slices.Contains(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}
