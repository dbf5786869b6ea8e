package tools

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func FuzzCoercedInputIsValidJSON(f *testing.F) {
	f.Add(`{"count":"3","flag":"True","names":"[\"a\"]","text":7}`)
	f.Add(`{"count":"1e999","names":"a"}`)
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
		"count": {Type: "integer"}, "flag": {Type: "boolean"}, "text": {Type: "string"},
		"names": {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	}}
	f.Fuzz(func(t *testing.T, input string) {
		fields, err := decodeObject(json.RawMessage(input))
		if err != nil {
			return
		}
		coerceFields(fields, schema)
		if _, err := json.Marshal(fields); err != nil {
			t.Errorf("%q became %q: %v", input, fields, err)
		}
	})
}

func FuzzPageTextOmitsScripts(f *testing.F) {
	f.Add(`<title>a</title><table><tr><td colspan=9 rowspan=x><ul><li><img src="data:,a"></table>`)
	f.Fuzz(func(t *testing.T, body string) {
		const marker = "script-content"
		text, err := htmlText([]byte("<script>"+marker+"</script>"+body), "https://example.com/")
		if err == nil && strings.Contains(text, marker) && !strings.Contains(body, "script-") {
			t.Errorf("the text of %q is %q", body, text)
		}
	})
}
