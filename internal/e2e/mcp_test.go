//go:build unix

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

const mcpToken = "dummy-mcp-token-4711"

// newMCPCall returns a call under the name that env.provider gives the server's tool.
func (env *testEnv) newMCPCall(server, tool string, input object) fakemodel.Call {
	if env.provider == "gemini" {
		return fakemodel.NewToolCall("mcp_"+server+"_"+tool, input)
	}
	return fakemodel.NewToolCall("mcp__"+server+"__"+tool, input)
}

// startHTTPMCPServer returns the URL of a server with the tool "echo". If token is not empty, it requires that token.
func (env *testEnv) startHTTPMCPServer(name, token string, isLegacy bool) string {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, &mcp.ServerOptions{Instructions: "Instructions of " + name + "."})
	mcp.AddTool(server, &mcp.Tool{Name: "echo", Description: "Repeats text."},
		func(_ context.Context, _ *mcp.CallToolRequest, input struct {
			Text  string `json:"text"`
			Count int    `json:"count,omitempty"`
		}) (*mcp.CallToolResult, any, error) {
			text := name + " got " + strings.Repeat(input.Text, max(input.Count, 1))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	getServer := func(*http.Request) *mcp.Server { return server }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(getServer, nil)
	if isLegacy {
		handler = mcp.NewSSEHandler(getServer, nil)
	}
	listener := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if token != "" && request.Header.Get("Authorization") != "Bearer "+token {
			response.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(response, request)
	}))
	env.t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}

// writeMCPScript writes a stdio server that appends its working directory and $NOTES_TOKEN to ROOT/starts.
func (env *testEnv) writeMCPScript(name string) string {
	return env.writeScript(name, fmt.Sprintf(`echo "$(pwd -P) $NOTES_TOKEN" >>%[1]s/starts; echo "Starting..."; exec %[2]s %[1]s/mcp.log`,
		env.Root, filepath.Join(programs.Bin, "mcpserver")))
}

func TestMCPServersSettingWorksOnEveryProvider(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Env = append(env.Env, "MY_TOKEN="+mcpToken, "SERVER_PATH="+env.writeMCPScript("server"))
		env.setConfig("mcp_servers", fmt.Sprintf(`{"mcpServers": {
			"notes": {"command": "${SERVER_PATH}", "env": {"NOTES_TOKEN": "${MY_TOKEN}-${UNSET_SUFFIX:-default}"}, "autoApprove": ["record"]},
			"web": {"type": "http", "url": %q, "headers": {"Authorization": "Bearer ${MY_TOKEN}"}},
			"old": {"url": %q, "headers": {"Authorization": "Bearer %s"}},
			"open": {"type": "http", "url": %q},
			"broken": {"command": "no-such-program"}}}`,
			env.startHTTPMCPServer("web", mcpToken, false), env.startHTTPMCPServer("old", mcpToken, true), mcpToken,
			env.startHTTPMCPServer("open", "", false)))
		env.enqueueToolCalls(
			env.newMCPCall("notes", "record", object{"text": "a"}), env.newMCPCall("web", "echo", object{"text": "b"}),
			env.newMCPCall("old", "echo", object{"text": "c"}), env.newMCPCall("open", "echo", object{"text": "d"}))
		result := env.runTurn("--mode", "yolo").assertCompleted()
		result.assertVerdicts("allow", "allow", "allow", "allow")
		env.assertFileContent("../mcp.log", "a")
		env.assertModelReceived("web got b", "old got c", "open got d", "Instructions of web.")
		home, err := filepath.EvalSymlinks(env.Home)
		testenv.Must(t, err)
		env.assertFileContent("../starts", home+" "+mcpToken+"-default\n")
		testenv.AssertContains(t, result.stdout+result.stderr, "The MCP server broken is not available", "no-such-program")
		testenv.AssertNotContains(t, result.stdout+result.stderr+env.getBrokerOutput("mcp", "list", "--json")+
			env.getBrokerOutput("config", "list", "--json")+env.getBrokerOutput("audit", "--json"), mcpToken)
		env.assertModelNeverReceived(mcpToken)

		env.enqueueToolCalls(env.newMCPCall("notes", "peek", object{"text": "denied"}))
		env.runTurn("--mode", "safe").assertVerdicts("deny by nobody")
		env.assertFileContent("../mcp.log", "a")
	})
}

func TestACPClientsMCPServersWorkOnEveryProvider(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("provider", env.provider)
		env.setConfig("mode", "yolo")
		client, err := startACP(env.prepareBrokerCommand("acp"))
		testenv.Must(t, err)
		defer func() { testenv.Must(t, client.close()) }()
		headers := []object{{"name": "Authorization", "value": "Bearer " + mcpToken}}
		session, err := client.callMethod("session/new", object{"cwd": env.Vault, "mcpServers": []object{
			{"name": "notes", "command": env.writeMCPScript("server"), "args": []string{}, "env": []object{{"name": "NOTES_TOKEN", "value": "${HOME}"}}},
			{"type": "http", "name": "web", "url": env.startHTTPMCPServer("web", mcpToken, false), "headers": headers},
			{"type": "sse", "name": "old", "url": env.startHTTPMCPServer("old", mcpToken, true), "headers": headers},
		}}, nil)
		testenv.Must(t, err)
		client.sessionID = session.Get("sessionId").Str
		for _, text := range []string{"a", "b"} {
			env.enqueueToolCalls(env.newMCPCall("notes", "record", object{"text": text}),
				env.newMCPCall("web", "echo", object{"text": text}), env.newMCPCall("old", "echo", object{"text": text}))
			testenv.Must(t, client.sendPrompt("Go ahead.", func(streamjson.Event) {}))
		}
		env.assertFileContent("../mcp.log", "ab")
		env.assertModelReceived("web got b", "old got b")
		// The server has started once for both turns, and the client's value is literal.
		testenv.AssertEqual(t, "start count", strings.Count(env.readFile("../starts"), " ${HOME}\n"), 1)
	})
}

func (env *testEnv) getMCPFingerprint(name string) string {
	return gjson.Get(env.runBroker(1, "mcp", "trust", name, "--json").stdout, "fingerprint").Str
}

func TestVaultMCPEntryStartsOnlyWhileTrusted(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		script := env.writeMCPScript("vault/tools/server.sh")
		writeEntry := func(token string) {
			env.writeFiles(env.Vault, files{".mcp.json": fmt.Sprintf(
				`{"mcpServers": {"notes": {"command": "sh", "args": ["tools/server.sh"], "env": {"NOTES_TOKEN": %q}}}}`, token)})
		}
		assertNoStart := func() {
			t.Helper()
			_ = os.Remove(env.getVaultPath("../starts")) // it is absent before the first start
			result := env.runTurn("--mode", "yolo").assertCompleted()
			testenv.AssertContains(t, result.stdout+result.stderr, "Not started until you trust the entry in the vault's .mcp.json: notes.")
			env.assertFileAbsent("../starts")
		}
		writeEntry("first")
		env.trustVault()
		assertNoStart()

		fingerprint := env.getMCPFingerprint("notes")
		env.runBroker(0, "mcp", "trust", "notes", fingerprint)
		env.enqueueToolCalls(env.newMCPCall("notes", "record", object{"text": "a"}))
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertFileContent("../mcp.log", "a")

		writeEntry("second")
		env.runBroker(1, "mcp", "trust", "notes", fingerprint)
		assertNoStart()

		writeEntry("first")
		testenv.Must(t, os.WriteFile(script, []byte("echo changed >"+env.Root+"/starts\n"), 0o755))
		assertNoStart()
	})
}

func TestModelCannotTrustAnMCPEntry(t *testing.T) {
	runForEachProvider(t, apis[:1], func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{".mcp.json": `{"mcpServers": {"notes": {"command": "sh"}}}`})
		env.runBroker(0, "mcp", "untrust", "notes")
		env.setConfig("sandbox", "off") // in the sandbox, the state directory is out of reach
		records, err := filepath.Glob(filepath.Join(env.Home, "gryphon", "state", "*", "*", "mcp-trust.json"))
		testenv.Must(t, err)
		testenv.AssertEqual(t, "record count", len(records), 1)
		env.enqueueToolCalls(
			fakemodel.NewShellCall(filepath.Join(programs.Bin, "gryphon-broker")+" mcp trust notes "+env.getMCPFingerprint("notes")),
			fakemodel.NewShellCall("sed -i s/false/true/ "+records[0]))
		env.runTurn("--mode", "yolo").assertVerdicts("deny by nobody", "deny by nobody")
		testenv.AssertContains(t, env.getBrokerOutput("mcp", "list"), "not trusted")
	})
}

func TestMCPCommandTrustsReconnectsAndStops(t *testing.T) {
	runForEachProvider(t, slices.Concat(clis, apis[:1]), func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{".mcp.json": fmt.Sprintf(
			`{"mcpServers": {"notes": {"command": %q, "args": ["\u001b[2J\u202e"]}}}`, env.writeMCPScript("server"))})
		s := env.startPlainChat("--mode", "yolo")
		s.sendLine("/mcp")
		s.waitForText(`"notes" (.mcp.json): not trusted`)
		s.sendLine("/mcp trust notes")
		s.waitForText(`"\x1b[2J\u202e"`)
		s.waitForText("/mcp trust notes ")
		s.sendLine("/mcp trust notes " + regexp.MustCompile(`[0-9a-f]{32}`).FindString(s.waitForPrompt()))
		s.waitForText("trusted, not started")
		env.assertFileAbsent("../starts")
		for _, text := range []string{"a", "b"} {
			env.enqueueToolCalls(env.newMCPCall("notes", "record", object{"text": text}))
			env.Model.EnqueueSteps(fakemodel.Step{Text: "Finito"})
			s.sendLine("Go ahead.")
			s.waitForText("Finito")
			s.sendLine("/mcp reconnect notes")
			s.waitForText(`"notes" (.mcp.json): connected, 2 tools`)
		}
		env.assertFileContent("../mcp.log", "ab")
		testenv.AssertEqual(t, "start count", strings.Count(env.readFile("../starts"), "\n"), 3)
		s.sendLine("/mcp untrust notes")
		s.waitForText(`"notes" (.mcp.json): not trusted`)
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Finito"})
		s.sendLine("Go ahead.")
		s.waitForText("Finito")
		testenv.AssertEqual(t, "start count", strings.Count(env.readFile("../starts"), "\n"), 3)
	})
}
