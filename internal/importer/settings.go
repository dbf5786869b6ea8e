package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
)

var (
	providers = map[string]string{
		"auto": "auto", "anthropic-api": "anthropic", "sdk": "anthropic", "openai-api": "openai", "google-api": "google",
		"claude-code": "claude", "cli": "claude", "codex-cli": "codex", "gemini-cli": "gemini",
	}
	modes      = map[string]string{"default": "prompt", "acceptEdits": "safe", "bypassPermissions": "yolo", "plan": "plan"}
	modelNames = map[string]string{
		"haiku": "claude-haiku-4-5", "sonnet": "claude-sonnet-4-6", "opus": "claude-opus-4-8", "opus[1m]": "claude-opus-4-8",
	}
	looserModes = map[string]string{
		"safe": "Notes would be edited without asking.",
		"yolo": "Notes would be edited and ordinary commands run without asking.",
	}
)

// form hands out the values of one data.json. What nobody takes is reported.
type form struct {
	*planner
	unread map[string]json.RawMessage
}

func take[T any](f form, key, shape string) (value T, ok bool) {
	raw := f.unread[key]
	delete(f.unread, key)
	if raw == nil || string(raw) == "null" {
		return value, false
	}
	if json.Unmarshal(raw, &value) != nil {
		f.leave(key, "it should be %s", shape)
		return *new(T), false
	}
	return value, true
}

func (f form) text(key string) string {
	value, _ := take[string](f, key, "text")
	return strings.TrimSpace(value)
}

func (f form) toggle(key string) (on, ok bool) {
	return take[bool](f, key, "true or false, without quotes")
}

func (f form) choice(key string, known map[string]string) string {
	value := f.text(key)
	if value != "" && known[value] == "" {
		f.leave(key, "Gryphon has no %q", value)
	}
	return known[value]
}

func (p *planner) planSettings(plugins []plugin) {
	first := ""
	for _, o := range plugins {
		f := form{p, maps.Clone(o.data)}
		f.planCustomRules()
		switch {
		case o.data == nil && !o.unreadable:
		case first == "":
			first = o.dataFile()
			f.planChoices()
			f.planPrograms()
			f.planSwitches()
			f.reportUnmappedSettings()
		case o.data != nil:
			p.leave("The settings in "+o.dataFile(), "those in %s count; only custom rules and keys are read from both", first)
		}
	}
}

func (f form) planChoices() {
	provider := f.choice("providerPreference", providers)
	f.set("provider", provider, "", "")
	model := f.text("model")
	model = cmp.Or(modelNames[model], model)
	served := servedBy(model, provider)
	for _, name := range served {
		f.set("model."+name, model, "", "")
	}
	if model != "" && served == nil {
		f.leave("model", "there is no telling whose model %q is", model)
	}
	f.set("effort", f.text("effort"), "", "")

	if mode := f.choice("permissionMode", modes); looserModes[mode] != "" {
		f.set("mode", mode, Loosens, looserModes[mode])
	} else {
		f.set("mode", mode, "", "")
	}

	fallbacks := maps.Clone(providers)
	fallbacks["none"] = "none"
	delete(fallbacks, "auto")
	fallback, model := f.choice("fallbackProviderPreference", fallbacks), f.text("fallbackModel")
	if f.set("fallback_provider", fallback, "", "") && fallback != "none" {
		f.set("fallback_model", cmp.Or(modelNames[model], model), "", "")
	}

	if ms, ok := take[float64](f, "connectionTimeoutMs", "a number"); ok && 5000 <= ms && ms <= 600_000 {
		f.set("reply_timeout", (time.Duration(ms) * time.Millisecond).String(), "", "")
	} else if ok {
		f.leave("connectionTimeoutMs", "it is not between 5000 and 600000")
	}
	for _, names := range [][2]string{{"autoCompactSdk", "auto_compact"}, {"openInMainTab", "open_in_main_tab"}, {"devCliDebug", "debug_log"}} {
		if on, ok := f.toggle(names[0]); ok {
			f.set(names[1], strconv.FormatBool(on), "", "")
		}
	}
}

// servedBy says whose setting the original's one model becomes.
func servedBy(model, chosen string) []string {
	var api, cli string
	switch {
	case strings.HasPrefix(model, "claude-"):
		api, cli = "anthropic", "claude"
	case strings.HasPrefix(model, "gpt-"), len(model) > 1 && model[0] == 'o' && '0' <= model[1] && model[1] <= '9':
		api, cli = "openai", "codex"
	case strings.HasPrefix(model, "gemini-"):
		api, cli = "google", "gemini"
	case model == "" || chosen == "" || chosen == "auto":
		return nil
	default:
		return []string{chosen}
	}
	switch {
	case chosen == cli:
		return []string{cli}
	case cli == "claude" && (chosen == "" || chosen == "auto"):
		return []string{cli, api}
	}
	return []string{api}
}

func (f form) planPrograms() {
	for _, names := range [][2]string{{"claudePath", "claude"}, {"codexPath", "codex"}, {"geminiCliPath", "gemini"}} {
		program := f.text(names[0])
		if program == "" {
			continue
		}
		if fault := f.programFault(program); fault != "" {
			f.leave(names[0], "%s %s, so Gryphon looks for %s itself", program, fault, names[1])
		} else {
			f.set("path."+names[1], program, Program, "Gryphon would start this program, unguarded, as "+names[1]+". Say yes only if you chose it.")
		}
	}
}

func (f form) programFault(program string) string {
	// Merely looking at a network path makes Windows log in to that server.
	if !filepath.IsAbs(program) || strings.HasPrefix(strings.ReplaceAll(program, `\`, "/"), "//") {
		return "is not a full path on this device"
	}
	resolved, err := filepath.EvalSymlinks(program)
	if info, statErr := os.Stat(resolved); err != nil || statErr != nil || info.IsDir() {
		return "is not on this device"
	}
	for _, spelling := range []string{filepath.Clean(program), resolved} {
		if _, inside := fspath.GetRelativePath(fspath.FoldName(f.vaultPaths.Vault), fspath.FoldName(spelling)); inside {
			return "came with the vault"
		}
	}
	return ""
}

// set plans one setting of this vault on this device, and reports whether it
// will have that value. What the user has chosen here always stands.
func (f form) set(key, value string, concern Concern, why string) bool {
	if value == "" {
		return false
	}
	now, err := f.current.Get(key)
	if err = cmp.Or(err, config.Check(key, value)); err != nil {
		f.leave(key, "%v", err)
		return false
	}
	if fmt.Sprint(now.Value) == value {
		return true
	}
	id := key + "=" + value
	if len(now.SetIn) > 0 {
		if f.imported.lacks(id) {
			f.leave(key+" "+value, "it is already set to %v", now.Value)
		}
		return false
	}
	f.offer(Change{ID: id, Text: "Set " + key + " to " + value, Concern: concern, Why: why,
		apply: func() error { return f.vaultPaths.Set(config.ThisVault, key, value) }})
	return true
}

func (f form) reportUnmappedSettings() {
	for _, field := range keyFields {
		f.text(field.name)
	}
	f.text("lastSessionId")
	f.text("compactionSummary")
	delete(f.unread, "_projectionCalibrationDeltas") // a cache
	maps.DeleteFunc(f.unread, func(_ string, raw json.RawMessage) bool { return string(raw) == `""` || string(raw) == "null" })
	if len(f.unread) > 0 {
		f.leave(strings.Join(slices.Sorted(maps.Keys(f.unread)), ", "), "Gryphon has no such setting")
	}
}
