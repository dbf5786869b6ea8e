// Package catalog knows models' context windows and prices: those of the dated
// file built in, and those that the user's own file lays over them. Of any
// other model it knows nothing, and guesses nothing.
package catalog

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gryphon/internal/base/lazyregexp"
	"gryphon/internal/config"
	"gryphon/locks"
	"gryphon/streamjson"
)

//go:embed models.json
var builtIn []byte

// Catalog holds both files.
type Catalog struct {
	builtIn, user file
}

type file struct {
	Version int               `json:"version"`
	Date    string            `json:"date"`
	Sources map[string]string `json:"sources"`
	Models  map[string]Entry  `json:"models"`
}

// Entry is what is known about a model.
type Entry struct {
	Window int64  `json:"window,omitempty"` // in tokens; zero when unknown
	Price  *Price `json:"price,omitempty"`  // nil when unknown
	Source string `json:"source,omitempty"`
}

// Price is in US dollars per million tokens. Without a price of their own, cached tokens cost the same as others.
type Price struct {
	Input      *float64 `json:"input"`
	Output     *float64 `json:"output"`
	CacheRead  *float64 `json:"cache_read,omitempty"`
	CacheWrite *float64 `json:"cache_write,omitempty"`

	// Long is the price of a whole request whose prompt has more than LongAbove tokens.
	LongAbove int64  `json:"long_above,omitempty"`
	Long      *Price `json:"long,omitempty"`
}

// Load reads the user's models.json, if there is one in the given folder.
func Load(configDir string) (Catalog, error) {
	var c Catalog
	if err := c.builtIn.parse(builtIn); err != nil {
		return c, err
	}
	path := filepath.Join(configDir, "models.json")
	data, err := locks.ReadUpTo(path, config.MaxFile)
	if err != nil {
		return c, err
	}
	if err := c.user.parse(data); err != nil {
		return c, fmt.Errorf("cannot use %s: %w; correct the file or remove it", path, err)
	}
	return c, nil
}

// Date is when the built-in figures were collected.
func (c Catalog) Date() string { return c.builtIn.Date }

// Find returns what is known about a model. The window that its vendor reports,
// if not zero, counts for more than the built-in one and less than the user's.
func (c Catalog) Find(id string, reportedWindow int64) Entry {
	user, known := c.user.find(id), c.builtIn.find(id)
	return Entry{Window: cmp.Or(user.Window, reportedWindow, known.Window), Price: cmp.Or(user.Price, known.Price)}
}

// Names lists the known models whose names start with prefix.
func (c Catalog) Names(prefix string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.builtIn.Models)), maps.Keys(c.user.Models))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// Cost is the price of one request, in US dollars.
func (p *Price) Cost(used streamjson.Tokens) float64 {
	if p.Long != nil && used.Input+used.CacheRead+used.CacheWrite > p.LongAbove {
		return p.Long.Cost(used)
	}
	return (float64(used.Input)**p.Input + float64(used.Output)**p.Output +
		float64(used.CacheRead)**cmp.Or(p.CacheRead, p.Input) + float64(used.CacheWrite)**cmp.Or(p.CacheWrite, p.Input)) / 1e6
}

// find takes a dated snapshot, such as claude-haiku-4-5-20251001, for its model.
func (f *file) find(id string) Entry {
	if entry, ok := f.Models[id]; ok {
		return entry
	}
	return f.Models[snapshotDate().ReplaceAllString(id, "")]
}

var snapshotDate = lazyregexp.New(`-20\d\d-?\d\d-?\d\d$`)

func (f *file) parse(data []byte) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt price would otherwise be a wrong one
	if err := decoder.Decode(f); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			typeNames := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Float64: "a number", reflect.String: "text"}
			return fmt.Errorf("%s must be %s, but is a JSON %s", cmp.Or(mistyped.Field, "the file"), cmp.Or(typeNames[mistyped.Type.Kind()], "an object"), mistyped.Value)
		}
		return err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return errors.New("there is text after the closing brace")
	}
	if f.Version != 1 {
		return errors.New(`it must say "version": 1`)
	}
	for id, entry := range f.Models {
		if err := entry.check(); err != nil {
			return fmt.Errorf("model %q: %w", id, err)
		}
	}
	return nil
}

func (e Entry) check() error {
	if e.Window < 0 {
		return errors.New("the window is negative")
	}
	for p := e.Price; p != nil; p = p.Long {
		if p.Input == nil || p.Output == nil {
			return errors.New(`a price needs both "input" and "output"`)
		}
		if min(*p.Input, *p.Output, *cmp.Or(p.CacheRead, p.Input), *cmp.Or(p.CacheWrite, p.Input)) < 0 {
			return errors.New("a price is negative")
		}
		if (p.Long != nil) != (p.LongAbove > 0) {
			return errors.New(`"long" and "long_above" go together`)
		}
	}
	return nil
}
