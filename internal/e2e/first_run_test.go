//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func TestClaudeNodeScriptStartsWithMinimalDesktopPath(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		env.simulateDesktopPath(env.getNVMDirectory())
		testenv.Must(t, os.Remove(filepath.Join(env.getNVMDirectory(), "claude"))) // a symlink to the pinned CLI
		env.writeFiles(env.getNVMDirectory(), files{"claude": fmt.Sprintf(`#!/usr/bin/env node
process.exit(require("child_process").spawnSync(%q, process.argv.slice(2), {stdio: "inherit"}).status)
`, filepath.Join(env.CLIs, ".bin", "claude"))})
		env.runTurn().assertCompleted()
		testenv.Must(t, os.Remove(filepath.Join(env.getNVMDirectory(), "node")))
		got := env.runTurn()
		got.assertFailure(streamjson.NotInstalled, "node was not found")
		if strings.Contains(got.stderr, "npm install") {
			t.Errorf("stderr suggests reinstalling Claude Code: %s", got.stderr)
		}
	})
}

func TestCLIsInheritTheProxy(t *testing.T) {
	runForEachProvider(t, clis, func(_ *testing.T, env *testEnv) {
		env.replaceCLI(forwardVersionScript + `echo "$HTTPS_PROXY $NO_PROXY" > ` + env.Root + "/proxy\n" + `exec "$REAL" "$@"`)
		env.runTurn().assertCompleted()
		env.assertFileContent("../proxy", env.Model.URL+" 127.0.0.1,localhost\n")
	})
}

func TestProxyRejectionIsNotReportedAsInvalidKey(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.Model.EnqueueSteps(
			fakemodel.Step{Status: http.StatusForbidden, ErrorBody: "<html>Blocked by policy</html>", Repeat: 40},
		)
		failure := env.runTurn().getLastEvent().Error
		if failure == nil || failure.Code == streamjson.NotLoggedIn || strings.Contains(failure.Message, "key") ||
			!strings.Contains(failure.Message, "proxy") && !strings.Contains(failure.Message, "Blocked by policy") {
			t.Errorf("error = %+v, expected one that names the proxy and not the key", failure)
		}
	})
}

func TestImportedKeysAreAbsentFromLogsAndExports(t *testing.T) {
	const mark = "-pretend-0123456789"
	runForEachProvider(t, []string{"anthropic", "openai"}, func(t *testing.T, env *testEnv) {
		env.unsetAPIKeys()
		env.writeFiles(
			env.Vault,
			files{
				originalPluginData: `{"anthropicApiKey":"anthropic` + mark + `","openaiApiKey":"openai` + mark + `","googleApiKey":""}`,
			},
		)
		env.setConfig("debug_log", "true")
		testenv.AssertContains(t, env.getBrokerOutput("import"), "Blank the anthropic key", "Blank the openai key")
		env.enqueueToolCalls(
			fakemodel.NewShellCall("env"),
			fakemodel.NewShellCall("cat "+originalPluginData),
			fakemodel.NewReadCall(env.getVaultPath(originalPluginData)),
		)
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "deny by nobody", "deny by nobody")
		testenv.AssertContains(t, env.getMainRequests()[0].Header.Get("Authorization"), env.provider+mark)
		env.assertModelNeverReceived(mark)
		if export := strings.TrimSpace(env.getBrokerOutput("history", "export")); !env.hasFile(export) {
			t.Errorf("export file %s does not exist", export)
		}
		filesWithKey := strings.Fields(requireSuccess(t, env.NewCommand("grep", "-rl", "-e", mark, env.Root)))
		if slices.Sort(
			filesWithKey,
		); !slices.Equal(
			filesWithKey,
			[]string{filepath.Join(env.Home, "gryphon/config/keys/keys.json"), env.getVaultPath(originalPluginData)},
		) {
			t.Errorf("files with a key = %q, expected only keys.json and the original plugin's data", filesWithKey)
		}
	})
}

func TestLargeContextWindowIsNotCompactedEarly(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		model := map[string]string{"claude": "claude-sonnet-5", "anthropic": "claude-sonnet-5",
			"codex": "gpt-6.2-sol", "openai": "gpt-4.1",
			"gemini": "gemini-3.8-flash", "google": "gemini-3.8-flash"}[env.provider]
		env.Model.EnqueueSteps(fakemodel.Step{Text: "A long answer.", PromptTokens: 250_000})
		got := env.runTurn("--model", model).assertCompleted()
		// Codex reports a context window of 475,000 tokens for this model, not 1,000,000.
		if percent, _ := got.getLastUsage().Percent(); percent != cmp.Or(map[string]int{"codex": 52}[env.provider], 25) {
			t.Errorf("usage = %+v, expected 25%% of the context window (52%% on Codex)", got.getLastUsage())
		}
		env.runTurn("--model", model, "--continue").assertCompleted()
		env.assertLastRequest([]string{"A long answer."}, summaryText)
	})
}

func TestUnknownModelHasNoContextWindowOrPrice(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		for _, more := range [][]string{nil, {"--continue"}} {
			usage := env.runTurn(append(more, "--model", "home-made")...).assertCompleted().getLastUsage()
			if usage.Context != fakemodel.DefaultPromptTokens+fakemodel.OutputTokens || usage.Window != 0 || usage.CostUSD != nil {
				t.Errorf("usage = %+v, expected a context size, no window and no cost", usage)
			}
		}
		if env.provider == "codex" {
			env.writeFiles(env.Home, files{".codex/config.toml": env.BuildCodexConfig("model_context_window = 40000")})
			if window := env.runTurn("--model", "home-made").getLastUsage().Window; window == 0 || window > 40_000 {
				t.Errorf("context window = %d, expected 1 to 40000 (model_context_window)", window)
			}
		}
	})
}

func TestUnknownStoredModeRequiresApproval(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		env.setConfig("mode", "yolo")
		path := filepath.Join(env.Home, "gryphon", "config", "settings.json")
		stored, err := os.ReadFile(path)
		testenv.Must(t, err)
		testenv.Must(t, os.WriteFile(path, []byte(strings.Replace(string(stored), "yolo", "bypassPermissions", 1)), 0o600))
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("Inbox/Test.md"), "asked\n"))
		env.runTurn().assertCompleted().assertVerdicts("deny by nobody")
		env.assertFileAbsent("Inbox/Test.md")
	})
}

func TestObsidianCLISearchAndGrepNeedNoApproval(t *testing.T) {
	runForEachProvider(t, providers, func(_ *testing.T, env *testEnv) {
		env.writeFiles(env.Home, files{"Applications/obsidian": "#!/bin/sh\necho \"Obsidian did $1\"\n"})
		env.writeFiles(env.Vault, files{"Day.md": "We meet at noon by the gate.\n", originalPluginData: `{"apiKey":"pretend"}`})
		program := filepath.Join(env.Home, "Applications", "obsidian")
		env.enqueueToolCalls(
			fakemodel.NewShellCall(program+" search query=beans"),
			fakemodel.NewShellCall(`grep -r "meet at noon" .`),
			fakemodel.NewShellCall(program+" eval code=1"),
		)
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "allow", "deny by nobody")
		env.assertModelReceived("Obsidian did search", "by the gate")
		env.assertModelNeverReceived("Obsidian did eval")
	})
}

func TestOverwritesInSafeModeAreListedAndUndone(t *testing.T) {
	runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
		long := strings.Repeat("A line written by hand.\n", 400)
		env.writeFiles(env.Vault, files{"Essay.md": long, "note.md": archivedText})
		env.enqueueToolCalls(
			fakemodel.NewReadCall(env.getVaultPath("Essay.md")),
			fakemodel.NewWriteCall(env.getVaultPath("Essay.md"), "one\ntwo\nthree\n"),
			fakemodel.NewShellCall("echo x > note.md"),
		)
		s := env.startPlainChat("--mode", "safe")
		s.sendLine("Rewrite both.")
		testenv.AssertContains(t, s.waitForApproval(), "echo x > note.md")
		testenv.AssertContains(t, s.submitLine("y"), "changed  Essay.md", "changed  note.md")
		env.assertFileContent("Essay.md", "one\ntwo\nthree\n")
		env.assertFileContent("note.md", "x\n")

		s.submitLine("/undo yes")
		env.assertFileContent("Essay.md", long)
		env.assertFileContent("note.md", archivedText)
	})
}
