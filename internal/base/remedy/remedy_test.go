package remedy

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var terminalAdvice = regexp.MustCompile("['`]gryphon-broker [a-z]|: gryphon-broker [a-z]|make install")

func TestTranslateReturnsThePluginsWordingAndButtons(t *testing.T) {
	message := "fallback failed: 401. " + ReplaceKey.Format("openai") + " " + StoreKey.Format("openai") + " " + AdoptVaultData.Format("a-1") + "."
	text, buttons := Translate(message, strings.ToUpper)
	expectedText := "fallback failed: 401. Check that the key is complete and has not been revoked, or create a new one. " +
		"Enter one in Gryphon's settings. You can take them over."
	expectedButtons := []Button{{"Enter a key for OPENAI", OpenSetting, "key.openai"}, {"Take them over…", AdoptVault, "a-1"}}
	if text != expectedText || !slices.Equal(buttons, expectedButtons) {
		t.Errorf("got %q and %v", text, buttons)
	}
}

func TestTranslateKeepsTheSurroundingTextOfEveryAdvice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	arguments := []string{"google", "@scope/cli-1.2", "笔记", "$1", "{2}", strconv.Quote(`C:\Bob's "vault" 🙂`)}
	contexts := []string{"", "${1} {title}", "שלום\r\n", "'quoted' \"text\"."}
	pickOne := func(values []string) string { return values[random.IntN(len(values))] }
	for range 50 {
		for _, advice := range allAdvice {
			first, second, before, after := pickOne(arguments), pickOne(arguments), pickOne(contexts)+" ", ". "+pickOne(contexts)
			message := before + advice.Format(first, second) + after
			text, buttons := Translate(message, func(string) string { return "Title" })
			expected := before + strings.NewReplacer("{1}", first, "{2}", second).Replace(advice.pluginText) + after
			if text != expected || len(buttons) != len(advice.buttons) {
				t.Fatalf("Translate(%q) = %q with %d buttons; expected %q with %d", message, text, len(buttons), expected, len(advice.buttons))
			}
			if terminalAdvice.MatchString(text) || strings.Contains(text, " --") {
				t.Fatalf("the plugin's wording %q names a command or a flag", text)
			}
		}
	}
}

// terminalOnlyPaths hold messages that only a subcommand, a flag or another client than the plugin can cause.
var terminalOnlyPaths = []string{
	"cmd", "scripts", "internal/base/remedy", "internal/e2e", "internal/term",
	"internal/acp/approval.go", "internal/acp/extensions.go", // without --trust-client
	"internal/app/diagnostics.go", "internal/slash/reports.go", // outside a chat, and without a settings screen
	"internal/config/registration.go", "internal/config/schema.go", // a mistyped vault key or setting key
	"internal/install/install.go",
}

func TestOtherMessagesNameNoSubcommand(t *testing.T) {
	repository, fileCount := os.DirFS("../../.."), 0
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		isExcluded := err == nil && (slices.Contains(terminalOnlyPaths, name) || entry.Name() == "node_modules" || entry.Name() == ".cache")
		if isExcluded && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || isExcluded || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../../"+name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		fileCount++
		for node := range ast.Preorder(file) {
			if literal, isLiteral := node.(*ast.BasicLit); isLiteral && terminalAdvice.MatchString(literal.Value) {
				t.Errorf("%s: %s can reach the plugin; define an Advice for it", name, literal.Value)
			}
		}
		return nil
	})
	if err != nil || fileCount < 100 {
		t.Fatalf("read %d files: %v", fileCount, err)
	}
}

func BenchmarkTranslate(b *testing.B) {
	for _, size := range []int{100, 1 << 20} {
		message := strings.Repeat("word ", size/5) + ReplaceKey.Format("openai")
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				Translate(message, strings.ToUpper)
			}
		})
	}
}
