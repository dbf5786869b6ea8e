package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// forcedEnv is set both in the environment and in the settings, where it overrides the user's "env".
var forcedEnv = map[string]string{
	"CLAUDE_CODE_SIMPLE":                        "0", // would disable hooks
	"CLAUDE_CODE_SAFE_MODE":                     "0", // would disable hooks
	"CLAUDE_CODE_DISABLE_CLAUDE_MDS":            "1", // Gryphon reads them
	"CLAUDE_CODE_DISABLE_ATTACHMENTS":           "0", // would remove the lists of deferred tools, skills and subagents
	"CLAUDE_CODE_DISABLE_FILE_MENTIONS":         "1", // "@path" would send a file without passing either gate
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":      "1", // would start turns of their own
	"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS":      "1", // would list private files, and run the vault's git config
	"CLAUDE_CODE_PLUGIN_DIRS":                   "",  // would load plugins with their hooks
	"CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT": "1", // subagents need the instruction files too
}

// The CLI's default of ten retries takes three minutes.
const defaultRetries = "4"

const (
	envFile                 = "env.sh" // the script that Claude Code's shell runs before each command
	instructionFile         = "instructions.md"
	subagentInstructionFile = "subagent-instructions.md"
	subagentFile            = "agents.json"
)

func (d *driver) Start(ctx context.Context) error {
	user, err := readUserConfig(d.GetProgramChecker())
	if err != nil {
		return err
	}
	d.key = user.findAPIKey(d.WithholdKey)
	settings, callbacks := hooks.ClaudeStreamSettings(d.Hook)
	if _, err := d.startVerifiedProcess(ctx, user, settings, callbacks); err != nil {
		return err
	}
	if err := d.requireRelay(); err != nil || d.Spec.Resume == "" {
		return err
	}
	usage, err := d.sendControlRequest(ctx, "get_usage")
	d.resumedCost.Store(new(usage.Get("session.total_cost_usd").Float()))
	return err
}

// startVerifiedProcess starts the CLI in stream mode with settings and hook callbacks, and returns its environment.
func (d *driver) startVerifiedProcess(ctx context.Context, user *userConfig, settings, callbacks hooks.Object) ([]string, error) {
	env, err := d.writeConfig(user, settings)
	if err == nil {
		err = d.SpawnCLI(d.Spec.Cwd, env, d.buildStreamArguments())
	}
	if err == nil {
		err = d.verifySettings(ctx, callbacks)
	}
	return env, err
}

// writeConfig writes the files that buildArguments names, and returns the environment.
func (d *driver) writeConfig(user *userConfig, settings hooks.Object) ([]string, error) {
	env := maps.Clone(forcedEnv)
	if err := d.writeUserSetup(user, settings, env); err != nil {
		return nil, err
	}
	if d.key.isWithheld {
		env[keyVariable] = ""
		user.expandKeyInServers(d.key.value)
	}
	if d.Spec.IsQuery {
		clear(user.servers)
	}
	d.AllowKeysNamedIn(fmt.Sprintf("%s", user.servers))
	env["CLAUDE_CODE_SHELL"] = hooks.ClaudeShell()
	env["CLAUDE_CODE_TMPDIR"] = d.Dir // deleted with Dir, even if the process is killed
	env["CLAUDE_ENV_FILE"] = filepath.Join(d.Dir, envFile)
	err := d.WriteFiles(map[string]any{
		"settings.json": user.mergeIntoSettings(settings, env),
		"mcp.json":      hooks.Object{"mcpServers": d.buildServerEntries(user)},
		envFile:         buildEnvScript(),
	})
	if err != nil {
		return nil, err
	}
	entries := []string{"CLAUDE_CODE_MAX_RETRIES=" + cmp.Or(os.Getenv("CLAUDE_CODE_MAX_RETRIES"), defaultRetries)}
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	return d.BuildEnvironment(entries...), nil
}

// writeUserSetup writes the instructions, skills and subagents, and adds what they need to settings and env.
func (d *driver) writeUserSetup(user *userConfig, settings hooks.Object, env map[string]string) error {
	library := d.Spec.GetSkills()
	d.skillFingerprint, d.configDirectory = library.Fingerprint(), user.dir
	d.taskListID = unsafeIDCharacter.ReplaceAllString(user.getVariable("CLAUDE_CODE_TASK_LIST_ID"), "-")
	instructionErr := d.loadInstructions(user)
	memoryDirectory, memoryIndex, memoryErr := d.loadMemory(user)
	subagents, subagentErr := d.loadSubagents(user, library)
	if err := errors.Join(instructionErr, memoryErr, subagentErr, d.writeLibraryPlugin(user, library, settings),
		d.Spec.Guard.AddPlanDirectory(filepath.Join(user.dir, "plans"))); err != nil {
		return err
	}
	d.memoryCheckRules, env[disableMemoryVariable] = d.Spec.Guard.GetRules(), "1"
	if memoryDirectory != "" {
		env[disableMemoryVariable], settings["autoMemoryDirectory"] = "0", memoryDirectory
	}
	if name := getString(user.settings, "agent"); subagents[name].Prompt != "" {
		settings["agent"] = name
	}
	if !d.Spec.IsQuery {
		userHooks := user.readUserHooks()
		userHooks.addToSettings(settings)
		d.hasUserPostToolHook = userHooks["PostToolUse"] != nil
	}
	user.createPluginDataDirectories()
	return d.WriteFiles(map[string]any{
		instructionFile: d.instructionText + memoryIndex, subagentInstructionFile: d.instructionText, subagentFile: subagents,
	})
}

func buildEnvScript() string {
	return "unset CLAUDE_ENV_FILE CLAUDE_CODE_TMPDIR CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN " +
		strings.Join(spawn.KeyVariables, " ") + "\n"
}

func (d *driver) buildStreamArguments() []string {
	args := append(d.buildArguments(), "-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
		"--include-partial-messages", "--permission-prompt-tool=stdio", "--agents="+filepath.Join(d.Dir, subagentFile))
	if d.Spec.IsQuery {
		args = append(args, "--no-session-persistence")
	}
	if d.Spec.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(d.Spec.MaxTurns))
	}
	return args
}

func (d *driver) buildArguments() []string {
	args := []string{
		"--permission-mode=manual",
		// No settings file is read: a PermissionRequest hook in one could answer the second gate.
		"--setting-sources=", "--settings=" + filepath.Join(d.Dir, "settings.json"),
		"--strict-mcp-config", "--mcp-config=" + filepath.Join(d.Dir, "mcp.json"),
		"--append-system-prompt-file=" + filepath.Join(d.Dir, instructionFile), "--system-prompt-snapshot=off",
		"--append-subagent-system-prompt-file=" + filepath.Join(d.Dir, subagentInstructionFile),
		"--plugin-dir=" + d.getLibraryPluginDirectory(),
		"--thinking-display=summarized", "--tools=" + strings.Join(d.listTools(), ","),
	}
	for _, dir := range slices.Concat([]string{d.Spec.Vault}, d.Spec.AddDirs) {
		args = append(args, "--add-dir="+dir)
	}
	flags := map[string]string{"--model": d.Spec.Model, "--effort": d.Spec.Effort, "--resume": d.Spec.Resume}
	for flag, value := range flags {
		if value != "" {
			args = append(args, flag+"="+value)
		}
	}
	return args
}

// listTools omits the tools that work outside a turn, reach other sessions, run git or skip the second gate.
func (d *driver) listTools() []string {
	tools := strings.Fields(`Read Glob Grep Write Edit NotebookEdit Bash WebFetch WebSearch Agent ToolSearch Skill
		AskUserQuestion ExitPlanMode TaskCreate TaskGet TaskList TaskUpdate TodoWrite ReportFindings
		ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool`)
	if runtime.GOOS == "windows" {
		tools = append(tools, "PowerShell")
	}
	return slices.DeleteFunc(tools, func(tool string) bool { return !d.Spec.Guard.IsToolListed(tool) })
}

// verifySettings registers callbacks, and fails unless the running process reports the hook and the second gate as active.
func (d *driver) verifySettings(ctx context.Context, callbacks hooks.Object) error {
	var replies [3]gjson.Result
	for i, request := range []hooks.Object{
		{"subtype": "initialize", "hooks": callbacks}, {"subtype": "get_settings"}, {"subtype": "get_hooks_listing"},
	} {
		var err error
		if replies[i], err = d.sendControlRequestWith(ctx, request); err != nil {
			return err
		}
	}
	initReply, settings, listing := replies[0], replies[1], replies[2]
	isHookListed := slices.ContainsFunc(listing.Get("hooks").Array(), func(hook gjson.Result) bool {
		return hook.Get("event").Str == "PreToolUse" && hook.Get("source").Str == "flagSettings" &&
			!hook.Get("disabled").Bool()
	})
	switch {
	case !initReply.Get("hook_on_failure_supported").Bool():
		return streamjson.Errorf(streamjson.TooOld, "it cannot block a call when a hook fails")
	case !settings.Get(`effective.permissions.ask.#(=="*")`).Exists():
		return streamjson.Errorf(streamjson.HookInactive,
			"it did not accept Gryphon's settings, which include parts of your own settings.json: %s",
			settings.Get("errors").Raw)
	case !isHookListed || listing.Get("bareMode").Bool() || len(callbacks) > 0 && !initReply.Get("hooks_applied").Bool():
		return streamjson.Errorf(streamjson.HookInactive, "Claude Code does not list it as enabled")
	}
	return d.checkCredential(initReply.Get("account"))
}
