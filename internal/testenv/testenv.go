// Package testenv holds the assertions that all tests share, and an isolated environment for the end-to-end tests, the
// demo and the benchmarks: a vault, an empty home directory, dummy keys, the pinned vendor CLIs and a scripted model.
// It inherits no environment variable.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"gryphon/internal/fakemodel"
)

// APIKey is the dummy API key of every vendor.
const APIKey = "dummy-key-for-the-scripted-model"

// Programs holds the paths of the programs under test.
type Programs struct {
	Bin  string // the directory of gryphon-broker and gryphon-hook
	CLIs string // the node_modules directory of the pinned CLIs
	Node string
}

// FindPrograms returns the paths of what make build and make clis install in the repository at root.
func FindPrograms(root string) (Programs, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Programs{}, err
	}
	programs := Programs{Bin: filepath.Join(root, "bin")}
	if programs.CLIs, err = filepath.EvalSymlinks(filepath.Join(root, "scripts", "clis", "node_modules")); err != nil {
		return programs, fmt.Errorf("the pinned CLIs are missing; run 'make clis': %w", err)
	}
	// Use process.execPath, because the node on PATH may be a version manager's shim.
	node, err := exec.Command("node", "-p", "process.execPath").Output()
	programs.Node = strings.TrimSpace(string(node))
	return programs, err
}

// Environment is an isolated directory tree, with the environment variables and the scripted model of its processes.
type Environment struct {
	Programs
	Root, Vault, Home string
	Path              string // the first directory on PATH, with node and the CLIs
	Model             *fakemodel.Server
	Env               []string
}

// NewEnvironment creates an environment in the empty directory root, with a vault at root/vaultName.
func NewEnvironment(programs Programs, root, vaultName string) (*Environment, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	env := &Environment{Programs: programs, Root: root, Model: fakemodel.StartServer(),
		Vault: filepath.Join(root, vaultName), Home: filepath.Join(root, "home"), Path: filepath.Join(root, "path")}
	temp := filepath.Join(root, "tmp")
	env.Env = []string{
		"HOME=" + env.Home,
		"GRYPHON_HOME=" + filepath.Join(env.Home, "gryphon"),
		"TMPDIR=" + temp,
		"GRYPHON_SYSTEM_ROOT=" + filepath.Join(root, "system"), // hides this machine's CLIs from the program lookup
		"PATH=" + env.Path + ":/usr/bin:/bin",
		"SHELL=/bin/bash",
		"LANG=C.UTF-8",
		"TERM=xterm",
		"ANTHROPIC_API_KEY=" + APIKey,
		"OPENAI_API_KEY=" + APIKey,
		"GEMINI_API_KEY=" + APIKey,
		"ANTHROPIC_BASE_URL=" + env.Model.URL,
		"OPENAI_BASE_URL=" + env.Model.URL + "/v1",
		"GOOGLE_GEMINI_BASE_URL=" + env.Model.URL,
		// The scripted server is also the proxy, and rejects requests to any other host.
		"HTTPS_PROXY=" + env.Model.URL,
		"NO_PROXY=127.0.0.1,localhost",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	}
	err = errors.Join(
		os.Mkdir(env.Vault, 0o755),
		os.Mkdir(env.Path, 0o755),
		os.Mkdir(temp, 0o700),
		os.Symlink(programs.Node, filepath.Join(env.Path, "node")),
		WriteFiles(
			env.Home,
			map[string]string{".codex/config.toml": env.BuildCodexConfig(""), ".gemini/settings.json": BuildGeminiSettings("")},
		),
	)
	for _, name := range []string{"claude", "codex", "gemini", "cc-safety-net"} {
		err = errors.Join(err, os.Symlink(filepath.Join(programs.CLIs, ".bin", name), filepath.Join(env.Path, name)))
	}
	return env, err
}

// BuildCodexConfig returns a config.toml that selects the scripted model. extra is additional TOML.
func (env *Environment) BuildCodexConfig(extra string) string {
	return fmt.Sprintf(`model_provider = "scripted"
analytics.enabled = false
%s
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`, extra, env.Model.URL)
}

// BuildGeminiSettings returns a settings.json that selects API key authentication. extra is additional JSON members,
// each followed by a comma.
func BuildGeminiSettings(extra string) string {
	return `{` + extra + `"security":{"auth":{"selectedType":"gemini-api-key"}},
"privacy":{"usageStatisticsEnabled":false},"model":{"name":"gemini-2.5-flash"}}`
}

// TrustVaultInClaude stores the answers to Claude Code's onboarding, API key and trust dialogs.
func (env *Environment) TrustVaultInClaude() error {
	return WriteFiles(env.Home, map[string]string{".claude.json": fmt.Sprintf(
		`{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
		APIKey[len(APIKey)-20:], env.Vault)})
}

// NewBrokerCommand returns a gryphon-broker command that starts in the vault.
func (env *Environment) NewBrokerCommand(args ...string) *exec.Cmd {
	return env.NewCommand(filepath.Join(env.Bin, "gryphon-broker"), args...)
}

// NewCommand returns a command that starts in the vault, with env.Env as its environment.
func (env *Environment) NewCommand(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = env.Vault, env.Env
	return cmd
}

// Close stops the scripted model.
func (env *Environment) Close() { env.Model.Close() }

// WriteFiles creates files below dir. The keys are slash-separated relative paths. A file whose content starts with
// "#!" is executable.
func WriteFiles(dir string, files map[string]string) (err error) {
	for name, content := range files {
		path, mode := filepath.Join(dir, filepath.FromSlash(name)), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode))
	}
	return err
}
