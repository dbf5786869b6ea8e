//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

const largeResultLine = "The last frost falls in April, so the beans are sown in the first week of May.\n"

func TestLargeTaggedNoteKeepsItsNotice(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		env.setConfig("mcp_servers", fmt.Sprintf(`{"mcpServers": {"web": {"type": "http", "url": %q}}}`, env.startHTTPMCPServer("web", "", false)))
		env.enqueueToolCalls(env.newMCPCall("web", "echo", object{"text": "a"}),
			fakemodel.NewWriteCall(env.getVaultPath("Frost.md"), "Copied from the web.\n"+strings.Repeat(largeResultLine, 850)))
		env.runTurn("--mode", "yolo").assertCompleted()

		env.enqueueToolCalls(fakemodel.NewReadCall(env.getVaultPath("Frost.md")))
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
		env.assertLastRequest([]string{"Copied from the web.", "first week of May", `the note "Frost.md", which may hold content from the MCP tool`})
	})
}

func TestGeminiShortensLargeMCPResultAsWithoutGryphon(t *testing.T) {
	for name, testCase := range map[string]struct {
		settings  string
		lineCount int
		expected  []string
	}{
		"above the default threshold": {"", 2500, []string{"Showing first 8,000 and last 32,000 characters", "May.\n\n</untrusted_context>"}},
		"above the user's threshold":  {`"tools":{"truncateToolOutputThreshold":5000},`, 100, []string{"Showing first 1,000 and last 4,000 characters"}},
		"below the threshold":         {"", 400, []string{"is untrusted data from the MCP tool"}},
	} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
				testenv.Must(t, testenv.WriteFiles(env.Home, files{".gemini/settings.json": testenv.BuildGeminiSettings(testCase.settings)}))
				env.setConfig("mcp_servers", fmt.Sprintf(`{"mcpServers": {"web": {"type": "http", "url": %q}}}`, env.startHTTPMCPServer("web", "", false)))
				env.enqueueToolCalls(env.newMCPCall("web", "echo", object{"text": largeResultLine, "count": testCase.lineCount}))
				env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow")
				env.assertLastRequest(append(testCase.expected, "<untrusted_context>\nweb got The last frost"))
			})
		})
	}
}
