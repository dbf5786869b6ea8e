package instructions

import (
	"slices"
	"testing"
)

func TestImportsLeaveOutCodeAndAddresses(t *testing.T) {
	text := "@a.md and @My\\ notes/b.md.\r\nme@example.com `@c.md`\n```\n@d.md\n```\n(see @~/e.md)"
	if got := findImports(text); !slices.Equal(got, []string{"a.md", "My notes/b.md", "~/e.md"}) {
		t.Errorf("got %q", got)
	}
}
