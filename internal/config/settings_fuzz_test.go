package config

import (
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzParseDocumentAgreesWithUnmarshal(f *testing.F) {
	for _, seed := range []string{`{"mode":"auto","private_paths":["a"]}`, "\ufeff{}", "\xff\xfe{\x00}\x00", `{"a":1,"a":2}`, "{\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		actual, err := parseDocument(data)
		var expected document
		if err == nil && json.Unmarshal(data, &expected) == nil && !reflect.DeepEqual(actual, expected) {
			t.Errorf("parseDocument(%q) = %q, expected %q", data, actual, expected)
		}
	})
}

func FuzzQuantitiesAreInRange(f *testing.F) {
	for _, seed := range []string{"1.5 days", "30 minutes", "2 GiB", "1e99MB", "NaNd", "-0kb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, err := ParseDuration(text); err == nil && duration < 0 {
			t.Errorf("ParseDuration(%q) = %v, expected no negative duration", text, duration)
		}
		if size, err := parseSize(text); err == nil && size < 100_000 {
			t.Errorf("parseSize(%q) = %d, expected at least 100000", text, size)
		}
	})
}
