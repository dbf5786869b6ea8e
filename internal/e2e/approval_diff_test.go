//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// enqueueOverwrite scripts a write that changes line 45 of a 60-line note and drops its last ten lines.
func (env *testEnv) enqueueOverwrite() {
	lines := make([]string, 60)
	for index := range lines {
		lines[index] = fmt.Sprintf("line %d.\n", index+1)
	}
	env.writeFiles(env.Vault, files{"Long.md": strings.Join(lines, "")})
	lines[44] = "changed.\n"
	env.enqueueToolCalls(
		fakemodel.NewReadCall(env.getVaultPath("Long.md")),
		fakemodel.NewWriteCall(env.getVaultPath("Long.md"), strings.Join(lines[:50], "")),
	)
}

var expectedOverwriteDiff = []string{
	"Replace Long.md (1 line added, 11 lines removed)",
	"-line 45.",
	"+changed.",
	"-line 60.",
}

func TestPlainChatShowsOverwriteAsDiff(t *testing.T) {
	runForEachProvider(t, []string{"codex", "gemini", "openai"}, func(t *testing.T, env *testEnv) {
		env.enqueueOverwrite()
		s := env.startPlainChat()
		s.sendLine("Shorten it.")
		testenv.AssertContains(t, s.waitForApproval(), expectedOverwriteDiff...)
	})
}

func TestRichChatShowsOverwriteAsDiff(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		env.enqueueOverwrite()
		s := env.startRichChat()
		s.sendLine("Shorten it.")
		testenv.AssertContains(t, ansi.Strip(s.waitForChoices()), expectedOverwriteDiff...)
	})
}

func TestNativeScreenShowsOverwriteAsDiff(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		s := env.startNativeUntilReady()
		env.enqueueOverwrite()
		s.pastePrompt("Shorten it.")
		testenv.AssertContains(t, ansi.Strip(s.waitForApproval()), expectedOverwriteDiff...)
	})
}
