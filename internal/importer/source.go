package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gryphon/internal/base/limitio"
	"gryphon/internal/vault"
)

const (
	hermesSkills = "Hermes/Skills"
	maxFileSize  = 256 << 20
)

// Detect lists the original's directories in a vault, relative to it, the one whose settings count first.
func Detect(directory string) (sources []string) {
	configDirs := vault.ConfigDirs(directory)
	entries, _ := os.ReadDir(directory) // an unreadable vault has nothing to offer
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, ".") && name != ".trash" && !slices.Contains(configDirs, name) {
			configDirs = append(configDirs, name)
		}
	}
	for _, id := range []string{"gryphon", "hermes"} {
		for _, dir := range configDirs {
			sources = append(sources, path.Join(dir, "plugins", id))
		}
	}
	return slices.DeleteFunc(append(sources, hermesSkills), func(source string) bool {
		info, err := os.Stat(filepath.Join(directory, source))
		return err != nil || !info.IsDir()
	})
}

// plugin is one directory of the original.
type plugin struct {
	directory  string
	data       map[string]json.RawMessage // data.json; nil if it is missing or unreadable
	unreadable bool
}

func (o plugin) dataFile() string { return path.Join(o.directory, "data.json") }

// text returns a value that should be a string, or "" for anything else.
func (o plugin) text(key string) (value string) {
	_ = json.Unmarshal(o.data[key], &value) // planSettings reports a wrong type
	return strings.TrimSpace(value)
}

func (p *planner) readPlugins() (plugins []plugin) {
	for _, directory := range p.Sources {
		if directory == hermesSkills {
			continue
		}
		o := plugin{directory: directory}
		if err := readObject(p.root, o.dataFile(), &o.data); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.fail(o.dataFile(), err)
			o.data, o.unreadable = nil, true
		}
		plugins = append(plugins, o)
	}
	return plugins
}

// readFile returns fs.ErrNotExist only for a file that is really absent.
func readFile(root *os.Root, name string) ([]byte, error) {
	data, err := limitio.ReadFile(root, name, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, absent := root.Lstat(path.Join(path.Dir(name), "."+path.Base(name)+".icloud")); absent == nil {
			return nil, errors.New("it is still in iCloud; download it first")
		}
		return nil, err
	case errors.Is(err, limitio.ErrNotFile), limitio.IsTooLarge(err):
		return nil, fmt.Errorf("%w; move it away to import the rest", err)
	case err != nil:
		return nil, fmt.Errorf("it cannot be opened (%w); if it or its folder is a link, put a copy in its place", err)
	}
	return data, nil
}

func readText(root *os.Root, name string) (vault.Text, error) {
	raw, err := readFile(root, name)
	if err != nil {
		return vault.Text{}, err
	}
	return vault.DecodeText(raw)
}

var errNotUTF8 = errors.New("it is not UTF-8; save it in that encoding")

// readObject's errors never quote the file, which may hold keys.
func readObject(root *os.Root, name string, value any) error {
	text, err := readText(root, name)
	if err != nil {
		return err
	}
	if !utf8.ValidString(text.Body) {
		return errNotUTF8
	}
	var syntax *json.SyntaxError
	switch err := json.Unmarshal([]byte(text.Body), value); {
	case errors.As(err, &syntax):
		return fmt.Errorf("line %d is not valid JSON; correct it", lineAt(text.Body, syntax.Offset))
	case err != nil:
		return errors.New("it is not the JSON object that the original plugin writes")
	}
	return nil
}

func lineAt(text string, offset int64) int { return 1 + strings.Count(text[:offset], "\n") }
