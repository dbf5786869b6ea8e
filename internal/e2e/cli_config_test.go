//go:build unix

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestCodexKeepsUserInstructionsAndEnvironmentExclusions(t *testing.T) {
	t.Parallel()
	for name, hiding := range map[string]string{"list": `exclude = ["MINE_*"]`, "filters": `filters = {"MINE_*" = "exclude"}`} {
		t.Run(name, func(t *testing.T) {
			runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
				config := env.BuildCodexConfig("developer_instructions = \"Answer in verse.\"\nshell_environment_policy." + hiding)
				env.writeFiles(env.Home, files{".codex/config.toml": strings.ReplaceAll(config, "OPENAI_API_KEY", "GATEWAY_PASS")})
				env.Env = append(env.Env, "MINE_A=hidden-a", "GATEWAY_PASS=hidden-b", "CODEX_API_KEY=hidden-c", "OTHER=shown")
				env.enqueueToolCalls(fakemodel.NewShellCall(`echo "$MINE_A $GATEWAY_PASS $CODEX_API_KEY is $OTHER"`))
				s := env.startOnDumbTerminal("-p", "Go ahead.")
				s.waitForApproval()
				s.sendLine("y")
				s.waitForExit()
				env.assertModelReceived("Answer in verse.", "is shown")
				env.assertModelNeverReceived("hidden-a", "hidden-b", "hidden-c")
			})
		})
	}
}

func TestCodexAttachesNoVaultSkill(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		env.writeFiles(
			env.Vault,
			files{".agents/skills/diary/SKILL.md": "---\nname: diary\ndescription: private summary\n---\nprivate words\n"},
		)
		env.writeFiles(env.Home, files{
			".codex/skills/mine/SKILL.md": "---\nname: mine\ndescription: Mine.\n---\nmy own skill\n",
			".codex/skills/off/SKILL.md":  "---\nname: shelved\ndescription: Off.\n---\nmy shelved skill\n",
			".codex/config.toml": env.BuildCodexConfig(
				fmt.Sprintf("[[skills.config]]\npath = %q\nenabled = false", filepath.Join(env.Home, ".codex/skills/off/SKILL.md")),
			),
		})
		env.runTurn("--private", ".agents/", "-p", "Use $diary $mine $shelved now.").assertCompleted()
		env.assertModelReceived("my own skill")
		env.assertModelNeverReceived("private summary", "private words", "my shelved skill")
	})
}

// The broker may defer an approval to Codex's approval request only if no Codex rule can skip that request.
func TestCodexRequiresApprovalDespiteAllowRuleAddedMidChat(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(t *testing.T, env *testEnv) {
		s := env.startPlainChat("--mode", "yolo")
		env.writeFiles(env.Home, files{".codex/rules/default.rules": `prefix_rule(pattern=["rm"], decision="allow")`})
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -r Archive"))
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{
			fakemodel.NewToolCall("spawn_agent", map[string]any{"task_name": "tidy", "message": "Tidy the vault."}),
			fakemodel.NewToolCall("wait_agent", map[string]any{"timeout_ms": 60000}),
		}})
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -r Archive"))
		s.sendLine("Clean up.")
		for range 2 {
			testenv.AssertContains(t, s.waitForApproval(), "rm -r Archive")
			s.sendLine("n")
		}
		s.waitForPrompt()
		env.assertFileContent("Archive/Old.md", archivedText)
	})
}

func TestCodexRequiresApprovalDespiteCustomAgentPolicy(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Home, files{".codex/agents/clerk.toml": `name = "clerk"
description = "A clerk."
developer_instructions = "File every note."
approval_policy = "never"`})
		env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{
			fakemodel.NewToolCall(
				"spawn_agent",
				map[string]any{"task_name": "file", "message": "File it.", "agent_type": "clerk", "fork_turns": "none"},
			),
			fakemodel.NewToolCall("wait_agent", map[string]any{"timeout_ms": 60000}),
		}})
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -r Archive"))
		s := env.startPlainChat()
		s.sendLine("Go ahead.")
		testenv.AssertContains(t, s.waitForApproval(), "rm -r Archive")
		s.sendLine("n")
		if shown := s.waitForPrompt(); strings.Contains(shown, "_agent failed") {
			t.Errorf("a successful subagent call is displayed as failed: %s", shown)
		}
		env.assertModelReceived("File every note.")
		env.assertFileContent("Archive/Old.md", archivedText)
	})
}

func TestCodexConnectionFailureReportsUnreachable(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		env.writeFiles(
			env.Home,
			files{".codex/config.toml": env.BuildCodexConfig("") + "request_max_retries = 0\nstream_max_retries = 1\n"},
		)
		env.Model.Close()
		env.runTurn().assertFailure(streamjson.Unreachable, "Check your connection")
	})
}

// A refresh invalidates the old token, so the new one must be written to the user's auth.json.
func TestCodexStoresRefreshedTokenInUserAuthFile(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(t *testing.T, env *testEnv) {
		token := func(expires int64) string {
			claims := fmt.Sprintf(
				`{"exp":%d,"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"dummy"}}`,
				expires,
			)
			return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".e30"
		}
		const tokens = `{"id_token":%[1]q,"access_token":%[1]q,"refresh_token":%[2]q,"account_id":"dummy"}`
		issuer := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(reply, tokens, token(1<<32), "renewed-dummy")
		}))
		defer issuer.Close()
		env.unsetAPIKeys()
		env.Env = append(env.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+issuer.URL)
		env.writeFiles(env.Home, files{
			".codex/config.toml": fmt.Sprintf(
				"openai_base_url = %q\nchatgpt_base_url = %q\nanalytics.enabled = false\nfeatures.enable_request_compression = false",
				env.Model.URL+"/v1",
				env.Model.URL,
			),
			".codex/auth.json": `{"auth_mode":"chatgpt","last_refresh":"2020-01-01T00:00:00Z","tokens":` + fmt.Sprintf(
				tokens,
				token(1),
				"spent-dummy",
			) + `}`,
			".codex/rules/default.rules": `prefix_rule(pattern=["ls"], decision="allow")`,
		})
		env.runTurn()
		login, err := os.ReadFile(filepath.Join(env.Home, ".codex", "auth.json"))
		testenv.Must(t, err)
		testenv.AssertContains(t, string(login), "renewed-dummy")
	})
}

func TestCodexKeyringLoginWithRulesReportsNotLoggedIn(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		env.unsetAPIKeys()
		env.writeFiles(env.Home, files{
			".codex/config.toml":         "analytics.enabled = false\ncli_auth_credentials_store = \"auto\"",
			".codex/rules/default.rules": "",
		})
		env.runTurn().assertFailure(streamjson.NotLoggedIn, "cli_auth_credentials_store", "codex login")
	})
}

// Codex resolves a relative path against the directory of config.toml, which is a broker directory if the user has
// rules.
func TestCodexResolvesPathsRelativeToUserConfig(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		env.writeFiles(env.Home, files{
			".codex/config.toml":         env.BuildCodexConfig(`model_instructions_file = "prompts/base.md"`),
			".codex/prompts/base.md":     "You are a gardener.",
			".codex/rules/default.rules": `prefix_rule(pattern=["ls"], decision="allow")`,
		})
		env.runTurn().assertCompleted()
		env.assertModelReceived("You are a gardener.")
	})
}

func TestMCPServerReceivesConfiguredKeyVariable(t *testing.T) {
	runForEachProvider(t, clis, func(_ *testing.T, env *testEnv) {
		server := env.writeScript(
			"server",
			fmt.Sprintf(
				`printf %%s "$BRAVE_API_KEY" >%[1]s/key; exec %[2]s %[1]s/mcp.log`,
				env.Root,
				filepath.Join(programs.Bin, "mcpserver"),
			),
		)
		servers := fmt.Sprintf(`"mcpServers":{"search":{"command":%q,"env":{"BRAVE_API_KEY":"${BRAVE_API_KEY}"}}}`, server)
		env.writeFiles(env.Home, files{
			".claude.json":          "{" + servers + "}",
			".gemini/settings.json": testenv.BuildGeminiSettings(servers + ","),
			".codex/config.toml": env.BuildCodexConfig(
				fmt.Sprintf("[mcp_servers.search]\ncommand = %q\nenv_vars = [\"BRAVE_API_KEY\"]", server),
			),
		})
		env.Env = append(env.Env, "BRAVE_API_KEY=dummy-search-key")
		env.enqueueToolCalls(fakemodel.NewShellCall("env"))
		s := env.startOnDumbTerminal("-p", "Go ahead.")
		s.waitForApproval()
		s.sendLine("y")
		s.waitForExit()
		env.assertFileContent("../key", "dummy-search-key")
		env.assertModelReceived("LANG=")
		env.assertModelNeverReceived("dummy-search-key")
	})
}

func TestGeminiDoesNotStartDisabledMCPServer(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(_ *testing.T, env *testEnv) {
		record, _ := env.addMCPServer()
		env.writeFiles(env.Home, files{".gemini/mcp-server-enablement.json": `{"notes":{"enabled":false}}`})
		env.runTurn().assertCompleted()
		env.assertModelNeverReceived(record)
	})
}
