package tools

import (
	"encoding/json"
	"testing"
)

func TestPortableSchema(t *testing.T) {
	for given, expected := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"type":"object","properties":null,"required":null}`:                      `{"properties":{},"type":"object"}`,
		`{"properties":{"type":{"anyOf":[{"type":"array"}]}},"required":["type"]}`: `{"properties":{"type":{"anyOf":[{"items":{},"type":"array"}]}},"required":["type"],"type":"object"}`,
		`{"properties":{"id":{"type":"string"}},"oneOf":[{"required":["id"]},{"properties":{"url":{"type":"string"}}}]}`: `{"description":"The input must also fit this schema: ` +
			`{\"oneOf\":[{\"required\":[\"id\"]},{\"properties\":{\"url\":{\"type\":\"string\"}}}]}","properties":{"id":{"type":"string"},"url":{}},"type":"object"}`,
	} {
		var schema any
		if err := json.Unmarshal([]byte(given), &schema); err != nil {
			t.Fatal(err)
		}
		if got := string(must(json.Marshal(portableSchema(schema)))); got != expected {
			t.Errorf("%s\n got %s\nexpected %s", given, got, expected)
		}
	}
}
