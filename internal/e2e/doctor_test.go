//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/app"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// runDoctor runs doctor with only the provider's CLI on PATH, asserts the expected status and returns its finding.
func (env *testEnv) runDoctor(expected app.Status) app.Finding {
	env.t.Helper()
	for _, other := range clis {
		if other != env.provider {
			testenv.Must(env.t, os.RemoveAll(filepath.Join(env.Path, other)))
		}
	}
	for _, tool := range []string{"bash", "sed", "mv"} {
		_ = os.Symlink("/bin/"+tool, filepath.Join(env.Path, tool)) // an earlier call may have created the symlink
	}
	env.Env = append(env.Env, "PATH="+env.Path)
	result := env.runCommand(env.prepareBrokerCommand("doctor", "--json"))
	var findings []app.Finding
	testenv.Must(env.t, json.Unmarshal([]byte(result.stdout), &findings))
	finding := findings[slices.IndexFunc(findings, func(f app.Finding) bool { return f.Name == env.provider })]
	if finding.Status != expected || (result.exitCode == 0) != (expected == app.StatusOK) {
		env.t.Errorf("exit code = %d, finding = %+v, expected status %s", result.exitCode, finding, expected)
	}
	for _, request := range env.Model.GetRequests() {
		if len(request.Body) > 0 { // Codex also sends the proxy requests without a body
			env.t.Errorf("doctor sent %.200s to %s", request.Body, request.Path)
		}
	}
	if strings.Contains(result.stdout, testenv.APIKey) {
		env.t.Error("the output of doctor contains the API key")
	}
	return finding
}

const newerVersionScript = `[ "$1" = --version ] && echo 99.0.0 && exit` + "\n"

func TestDoctorVerifiesHookWithoutModelRequest(t *testing.T) {
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		finding := env.runDoctor(app.StatusOK)
		if !finding.HookLive || finding.Untested || finding.Version == "" ||
			finding.Path != filepath.Join(env.Path, env.provider) {
			t.Errorf("finding = %+v, expected an active hook, a tested version and the CLI's path", finding)
		}
		testenv.AssertContains(
			t,
			finding.Login,
			map[string]string{"claude": "ANTHROPIC_API_KEY", "codex": "config.toml", "gemini": "gemini-api-key"}[env.provider],
		)
		if entries, err := os.ReadDir(env.Vault); err != nil || len(entries) != 2 {
			t.Errorf("vault entries = %v (%v), expected the 2 initial ones", entries, err)
		}
	})
}

func TestDoctorReportsLoginInstructions(t *testing.T) {
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		env.unsetAPIKeys()
		env.writeFiles(env.Home, files{".codex/config.toml": "analytics.enabled = false\n"})
		testenv.AssertContains(t, env.runDoctor(app.StatusProblem).Detail, "not logged in", "Run '"+env.provider)
	})
}

func TestUntestedCLIVersionRequiresActiveHook(t *testing.T) {
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		env.replaceCLI(newerVersionScript + `exec "$REAL" "$@"`)
		if finding := env.runDoctor(app.StatusOK); !finding.Untested || !finding.HookLive {
			t.Errorf("finding = %+v, expected Untested and HookLive", finding)
		}
		env.replaceCLI(newerVersionScript + hookRemovalScripts[env.provider])
		finding := env.runDoctor(app.StatusProblem)
		if testenv.AssertContains(
			t,
			finding.Detail,
			"hook is not active",
			"99.0.0 is newer",
			"npm install -g",
		); finding.HookLive {
			t.Errorf("finding = %+v, expected HookLive to be false", finding)
		}
		env.runTurn().assertFailure(streamjson.HookInactive, "99.0.0 is newer")
		env.assertModelNeverReceived("Go ahead.")
	})
}

func TestDoctorSlashCommandRunsSameChecks(t *testing.T) {
	runForEachProvider(t, []string{"anthropic"}, func(t *testing.T, env *testEnv) {
		testenv.Must(t, errors.Join(os.Remove(filepath.Join(env.Path, "codex")), os.Remove(filepath.Join(env.Path, "gemini"))))
		env.Env = append(env.Env, "PATH="+env.Path)
		testenv.AssertContains(
			t,
			env.runCommand(env.prepareRunCommand("-p", "/doctor")).stdout,
			"The hook is live.",
			"npm install -g @openai/codex",
			"ok: Device storage",
		)
	})
}
