package codex

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/base/fspath"
	"gryphon/internal/skills"
	"gryphon/locks"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// disabledFeatures bypass a gate, or start programs or turns by themselves.
var disabledFeatures = []string{
	"unified_exec_tty",      // after one approved shell, write_stdin would run anything
	"apps", "remote_plugin", // their tools may skip the approval request
	"tool_suggest", "skill_mcp_dependency_install", // they install programs
	"goals",                        // it starts turns, which could not be undone
	"memories",                     // see readMemory
	"unbounded_connection_retries", // without a network, a turn would never end
}

func (d *driver) Start(ctx context.Context) error {
	if err := d.WriteFiles(map[string]any{cli.RelayScriptFile: d.Relay.BuildScript()}); err != nil {
		return err
	}
	if err := d.startAppServer(ctx); err != nil {
		return err
	}
	return d.openThread(ctx)
}

// startAppServer starts the app server and sets initReply.
func (d *driver) startAppServer(ctx context.Context) error {
	env, err := d.prepareHome()
	if err != nil {
		return err
	}
	// Started outside the vault, so that nothing there is read before it is marked untrusted.
	if err := d.SpawnCLI(d.Dir, d.BuildEnvironment(env...), []string{"app-server", "--enable", "hooks"}); err != nil {
		return err
	}
	capabilities := hooks.Object{"experimentalApi": true} // for pauseThread and the TUI
	client := hooks.Object{"name": "gryphon", "version": "1"}
	d.initReply, err = d.callMethod(ctx, "initialize", hooks.Object{"clientInfo": client, "capabilities": capabilities})
	if err != nil {
		return err
	}
	_ = d.WriteMessage(hooks.Object{"method": "initialized"}) // the next request reports an exit
	home := d.initReply.Get("codexHome").Str
	if err := d.checkAccount(ctx, home, env != nil); err != nil {
		return err
	}
	if err := d.checkUserInstructions(home); err != nil {
		return err
	}
	d.skills.disabledPaths, err = d.syncSkills(ctx)
	return err
}

// prepareHome returns the environment for an overlay CODEX_HOME if the user's has command rules. An allow rule
// would skip Codex's approval request, which is the second gate.
func (d *driver) prepareHome() (env []string, err error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	d.homes = skills.FindHomes(userHome)
	home := d.homes.Codex
	config, _ := locks.Read(filepath.Join(home, "config.toml")) // the file is optional
	d.AllowKeysNamedIn(string(config))
	if found, _ := os.ReadDir(filepath.Join(home, "rules")); len(found) == 0 {
		return nil, nil
	}
	overlayHome := filepath.Join(d.StateDir, "home")
	names := slices.Concat(listRelativePaths(config), instructionFiles,
		[]string{"auth.json", "config.toml", ".credentials.json", ".env", "skills", "agents", "plugins", "hooks.json"})
	return []string{"CODEX_HOME=" + overlayHome}, cli.LinkFiles(overlayHome, home, names...)
}

// listRelativePaths returns the first element of each relative path in config. Codex resolves them against its
// home, and ignores the whole config.toml if one is missing.
func listRelativePaths(config []byte) (names []string) {
	for _, match := range regexp.MustCompile(`=\s*["'](?:\.[/\\]+)?([^"'/\\\n]+)`).FindAllSubmatch(config, -1) {
		if name := string(match[1]); filepath.IsLocal(name) && name != "." && !strings.EqualFold(name, "rules") {
			names = append(names, name)
		}
	}
	return names
}

// buildThreadParams returns the parameters that put a thread under the guard. modelProvider is empty for the user's default.
func (d *driver) buildThreadParams(ctx context.Context, modelProvider string) (hooks.Object, error) {
	reply, err := d.callMethod(ctx, "config/read", hooks.Object{})
	if err != nil {
		return nil, err
	}
	user := reply.Get("config")
	d.hasConfiguredWindow.Store(user.Get("model_context_window").Int() > 0)
	d.reasoningSummary = cmp.Or(user.Get("model_reasoning_summary").Str, "auto")
	instructionText, instructionErr := d.readProjectInstructions(user)
	memoryText, memoryErr := d.readMemory(user)
	instructionText += memoryText
	roles, roleErr := d.buildRolesConfig(user, instructionText)
	config, hookErr := d.buildHooksConfig(ctx, user)
	config["agents"] = roles
	maps.Copy(config, d.buildThreadConfig(user))
	maps.Copy(config, buildWebSearchConfig(user, modelProvider))
	maps.Copy(config, buildShellEnvPolicy(user))
	mcpConfig, mcpErr := d.buildMCPConfig(user)
	maps.Copy(config, mcpConfig)
	// developerInstructions replaces the user's setting.
	if userInstructions := user.Get("developer_instructions").Str; userInstructions != "" {
		instructionText += "\n\n" + userInstructions
	}
	return hooks.Object{
		"cwd": d.Spec.Cwd, "config": config, "developerInstructions": instructionText,
		"approvalPolicy": "untrusted", "approvalsReviewer": "user",
		// Codex's sandbox would fail commands that the user approved, and creates empty directories in the vault.
		"sandbox": "danger-full-access",
	}, errors.Join(instructionErr, memoryErr, roleErr, hookErr, mcpErr)
}

func (d *driver) openThread(ctx context.Context) error {
	params, err := d.buildThreadParams(ctx, "")
	if err != nil {
		return err
	}
	if d.Spec.IsQuery {
		params["ephemeral"], params["disableMcp"] = true, true
	}
	method := "thread/start"
	if d.Spec.Model != "" {
		params["model"] = d.Spec.Model
	}
	if d.Spec.Resume != "" {
		method, params["threadId"] = "thread/resume", d.Spec.Resume
	}
	thread, err := d.callMethod(ctx, method, params)
	if streamjson.GetErrorCode(err) == streamjson.Other && d.Spec.Resume != "" {
		return streamjson.Errorf(streamjson.UnknownSession, "%v", err)
	}
	if err != nil {
		return err
	}
	d.thread.Store(thread.Get("thread.id").Str)
	d.model = thread.Get("model").Str
	if err := d.verifyThread(ctx, params, thread); err != nil {
		return err
	}
	if d.Spec.IsQuery {
		if err := d.openToollessThread(ctx, params); err != nil {
			return err
		}
	}
	return d.selectEffort(ctx, d.model)
}

// openToollessThread replaces the thread that params opened. An isolated thread has no hooks either, so that first
// thread is still needed: it shows that the guard applies if Codex does not isolate this one.
func (d *driver) openToollessThread(ctx context.Context, params hooks.Object) error {
	maps.Copy(params, hooks.Object{
		// isolatedDynamicTools removes the built-in tools, and requires the other parameters.
		"isolatedDynamicTools": true, "environments": []any{}, "selectedCapabilityRoots": []any{},
		"baseInstructions": "Answer the request directly. You have no tools.",
	})
	thread, err := d.callMethod(ctx, "thread/start", params)
	d.thread.Store(thread.Get("thread.id").Str)
	return err
}

func (d *driver) buildThreadConfig(user gjson.Result) hooks.Object {
	// Otherwise Codex would trust the vault, start its MCP servers, and store that in the user's config.
	projects := hooks.Object{}
	for _, directory := range fspath.ListAncestors(d.Spec.Cwd) {
		projects[directory] = hooks.Object{"trust_level": "untrusted"}
	}
	config := hooks.Object{
		"projects":      projects,
		"skills.config": d.buildSkillsConfig(user),
		// A later run of Codex would extract memories from this chat, even from its web content, with no approval.
		"memories.generate_memories":       false,
		"features.omit_skill_descriptions": user.Get("features.omit_skill_descriptions").Bool(),
		"tools.update_plan.enabled":        true,
	}
	for _, feature := range disabledFeatures {
		config["features."+feature] = false
	}
	return config
}

// hasLocalWebTool reports whether Codex itself runs the web tool, which then passes the hook. With any other provider
// the search would run on the server.
func hasLocalWebTool(modelProvider string) bool {
	return modelProvider == "" || modelProvider == "openai"
}

func buildWebSearchConfig(user gjson.Result, modelProvider string) hooks.Object {
	if !hasLocalWebTool(cmp.Or(modelProvider, user.Get("model_provider").Str)) {
		return hooks.Object{"web_search": "disabled"}
	}
	return hooks.Object{
		"web_search":                         cmp.Or(user.Get("web_search").Str, "cached"), // the default under Codex's sandbox
		"features.standalone_web_search":     true,                                         // otherwise some models search on the server
		"suppress_unstable_features_warning": true,
	}
}

// buildShellEnvPolicy removes API keys from the shell's environment, in addition to the user's own exclusions.
// Codex has two forms of that setting, and one replaces the other.
func buildShellEnvPolicy(user gjson.Result) hooks.Object {
	hidden := slices.Clone(spawn.KeyVariables)
	providerKeys := user.Get("model_providers.@values.#.env_key").Array()
	for _, name := range slices.Concat(providerKeys, user.Get("shell_environment_policy.exclude").Array()) {
		if name.Str != "" && !slices.Contains(hidden, name.Str) {
			hidden = append(hidden, name.Str)
		}
	}
	if !user.Get("shell_environment_policy.filters").IsObject() {
		return hooks.Object{"shell_environment_policy.exclude": hidden}
	}
	filters := hooks.Object{}
	for _, name := range hidden {
		filters[name] = "exclude"
	}
	return hooks.Object{"shell_environment_policy.filters": filters}
}
