package skills

import (
	"strings"
	"testing"
)

func FuzzTOMLCommandHasAOneLineDescription(f *testing.F) {
	f.Add([]byte("```toml\ndescription\u00a0= \"a\\nb\"\nprompt = '''\n!{ls} {{args}}'''\n```"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if parsed, err := parseTOMLCommand(data); err == nil && strings.Contains(parsed.description, "\n") {
			t.Errorf("description = %q, expected one line", parsed.description)
		}
	})
}
