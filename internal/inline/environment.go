package inline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/prompt"
	"gryphon/internal/provider"
	"gryphon/internal/session"
	"gryphon/internal/skills"
	"gryphon/streamjson"
)

// environment holds the settings of one request, as they are on disk at that time.
type environment struct {
	settings      config.Settings
	provider      provider.Provider
	selection     agent.ModelSelection
	builder       prompt.Builder
	reservedNames []string
	keyRevision   [sha256.Size]byte
}

// loadCheckedSettings follows the private paths that have moved, as a chat does before a turn. It fails if one is missing.
func loadCheckedSettings(sessionConfig session.Config) (config.Settings, error) {
	settings, err := sessionConfig.LoadSettings()
	if err != nil || len(settings.PrivatePaths) == 0 {
		return settings, err
	}
	check, err := settings.CheckPrivatePaths()
	if err = errors.Join(err, check.Err()); err != nil {
		return settings, err
	}
	return sessionConfig.LoadSettings()
}

// loadEnvironment fails if the note of target must not reach a model.
func (e *Editor) loadEnvironment(target Target) (env environment, err error) {
	sessionConfig, err := e.newSessionConfig()
	if err == nil {
		env.settings, err = loadCheckedSettings(sessionConfig)
	}
	if err != nil {
		return env, err
	}
	env.keyRevision, env.reservedNames = keys.Open(env.settings.Device).GetRevision(), sessionConfig.ReservedSkillNames
	spec := agent.Spec{Emit: func(streamjson.Event) {}}
	if err := spec.AttachTemporaryGuard(env.newGuardConfig()); err != nil {
		return env, err
	}
	env.builder = prompt.Builder{Vault: env.settings.Vault, Guard: spec.Guard, Files: new(prompt.FileListCache)}
	if target.Path == "" {
		return env, errors.New("inline edit needs the note's path, to check that the note is not private")
	}
	if err := env.builder.CheckReadable(target.Path); err != nil {
		return env, fmt.Errorf("%s cannot be edited with AI: %w, so its text is never sent to a model", target.Path, err)
	}
	name := cmp.Or(target.Provider, sessionConfig.Provider)
	if name == "" || name == provider.Auto {
		name = sessionConfig.Providers.ResolveDefault(env.settings)
	}
	var isKnown bool
	if env.provider, isKnown = sessionConfig.Providers.Find(name); !isKnown {
		return env, provider.ErrNoProvider
	}
	env.selection = agent.ModelSelection{Provider: name, Model: env.settings.Models[name], Effort: env.settings.Effort}
	return env, nil
}

func (e *Editor) loadSkills(env environment) skills.Set {
	e.libraryMutex.Lock()
	defer e.libraryMutex.Unlock()
	set, _ := e.library.Reload(session.NewSkillOptions(env.settings, env.builder.Guard.GetRules(), env.reservedNames))
	return set
}

// expandInstruction returns the text for the model, with a typed skill expanded, and the notes to attach.
func (e *Editor) expandInstruction(env environment, instruction string) (text string, files []string, err error) {
	if !strings.HasPrefix(instruction, "/") {
		return instruction, nil, nil
	}
	invocation, isSkill := e.loadSkills(env).ParseInvocation(instruction)
	if !isSkill || !invocation.Skill.IsUserInvocable {
		if name := strings.Fields(instruction)[0]; !strings.ContainsFunc(name[1:], func(r rune) bool { return !skills.IsNameRune(r) }) {
			return "", nil, fmt.Errorf("there is no skill %s; type / to list the skills", name)
		}
		return instruction, nil, nil
	}
	return invocation.Skill.Expand(invocation.Arguments), invocation.Skill.ListMentionedFiles(invocation.Arguments), nil
}

// buildInput attaches files and the notes that instruction links to.
func (env environment) buildInput(ctx context.Context, promptText, instruction string, files []string) (agent.Input, []string) {
	built := env.builder.BuildPrompt(ctx, promptText, prompt.Content{Text: instruction, Files: files, HasNoTools: true})
	return built.Input, built.Warnings
}
