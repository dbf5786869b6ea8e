package gemini

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAMentionThatCouldAttachAFileIsEscaped(t *testing.T) {
	vault := t.TempDir()
	if err := os.WriteFile(filepath.Join(vault, "Plan.md"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]string{
		"write to me@example.com, or @someone. Meet @ noon@": "write to me@example.com, or @someone. Meet @ noon@",
		"@Plan.md. x@Plan.md (@Plan.md)":                     `\@Plan.md. x\@Plan.md (\@Plan.md)`,
		`@Plan.md:3 @a/b @"a b" @. @../x @%50lan.md @畑`:      `\@Plan.md:3 \@a/b \@"a b" \@. \@../x \@%50lan.md \@畑`,
		`\@Plan.md @@Plan.md`:                                `\@Plan.md \@\@Plan.md`,
	} {
		if actual := escapeMentions(text, []string{vault}); actual != expected {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}
