package catalog

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gryphon/streamjson"
)

func load(t *testing.T, userFile string) (Catalog, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "models.json"), []byte(userFile), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir)
}

func TestEveryBuiltInFigureNamesItsSource(t *testing.T) {
	c, err := Load(t.TempDir())
	if err != nil || c.Date() == "" || len(c.builtIn.Models) == 0 {
		t.Fatal(err, c.Date())
	}
	for id, entry := range c.builtIn.Models {
		for source := range strings.SplitSeq(entry.Source, " ") {
			if c.builtIn.Sources[source] == "" {
				t.Errorf("%s has the unknown source %q", id, source)
			}
		}
	}
}

func TestFind(t *testing.T) {
	const user = "{\"version\": 1,\r\n\"models\": {\"gpt-5\": {\"window\": 7}, \"llama3:8b\": {\"price\": {\"input\": 0, \"output\": 0}}}}\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(user)
	for _, saved := range []string{user, "\ufeff" + user, utf16} {
		c, err := load(t, saved)
		if err != nil {
			t.Fatal(err)
		}
		for _, expected := range []struct {
			id               string
			reported, window int64
			input            float64 // -1 for unknown
		}{
			{"gpt-5", 99, 7, 1.25},
			{"gpt-5-2025-08-07", 0, 7, 1.25},
			{"claude-haiku-4-5-20251001", 0, 200_000, 1},
			{"claude-haiku-4-5", 99, 99, 1},
			{"llama3:8b", 0, 0, 0},
			{"gpt-5-turbo-max", 0, 0, -1},
		} {
			actual, input := c.Find(expected.id, expected.reported), -1.0
			if actual.Price != nil {
				input = *actual.Price.Input
			}
			if actual.Window != expected.window || input != expected.input {
				t.Errorf("got window %d and price %v, expected %+v", actual.Window, input, expected)
			}
		}
	}
}

func TestCost(t *testing.T) {
	c, err := load(t, `{"version":1,"models":{"m":{"price":
		{"input":2,"output":10,"cache_read":0.1,"cache_write":2.5,"long_above":3000,"long":{"input":4,"output":15}}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	for used, expected := range map[streamjson.Tokens]float64{
		{Input: 1000, CacheRead: 1000, CacheWrite: 1000, Output: 1000}: 0.0146,
		{Input: 1001, CacheRead: 1000, CacheWrite: 1000, Output: 1000}: 0.027004,
	} {
		if actual := c.Find("m", 0).Price.Cost(used); math.Abs(actual-expected) > 1e-12 {
			t.Errorf("%+v costs %v, expected %v", used, actual, expected)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	entry := func(text string) string { return `{"version":1,"models":{"m":` + text + `}}` }
	for text, expected := range map[string]string{
		"{\"version\":1,\n\"models\":{},\n}":                      "line 3",
		`{"models":{}}`:                                           `"version": 1`,
		`{"version":1}{"version":1}`:                              "after the closing brace",
		entry(`{"widow":1}`):                                      `"widow"`,
		entry(`{"window":"128k"}`):                                "window must be a whole number",
		entry(`{"window":-1}`):                                    "negative",
		entry(`{"price":{"input":1}}`):                            `both "input" and "output"`,
		entry(`{"price":{"input":1,"output":-1}}`):                "negative",
		entry(`{"price":{"input":1,"output":1,"long_above":10}}`): "go together",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), "models.json") {
			t.Errorf("%s: got %v, expected %s", text, err, expected)
		}
	}
}

func TestVersion1StillOpens(t *testing.T) {
	c, err := Load(filepath.Join("testdata", "v1"))
	if err != nil {
		t.Fatal(err)
	}
	actual := c.Find("home-made", 0)
	short, long := actual.Price.Cost(streamjson.Tokens{Input: 1, Output: 10, CacheRead: 100, CacheWrite: 200}), actual.Price.Cost(streamjson.Tokens{Input: 2000})
	if actual.Window != 4000 || short != 1121e-6 || long != 0.01 {
		t.Errorf("got a window of %d and costs of %v and %v", actual.Window, short, long)
	}
}

// At 95% of the advertised window, a summary would come only after the API had refused.
func TestWindowIsWhatARequestMayHold(t *testing.T) {
	c, err := Load(t.TempDir())
	for id, expected := range map[string]int64{"gpt-6.2-sol": 922_000, "gpt-6.3-astra": 922_000, "gpt-5.5": 922_000, "gpt-5": 272_000, "gemini-3.1-pro-preview": 1_048_576} {
		if actual := c.Find(id, 0).Window; err != nil || actual != expected {
			t.Errorf("%s: got %d, %v", id, actual, err)
		}
	}
}
