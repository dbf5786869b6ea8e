package acp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gryphon/internal/acp/wire"
	"gryphon/internal/app"
	"gryphon/internal/config"
	"gryphon/internal/keys"
)

var settingOperations = map[wire.SettingOperation]app.Operation{
	wire.Set: app.SetValue, wire.Add: app.AddItems, wire.Propose: app.AddItems, wire.Remove: app.RemoveItems,
}

func (s *server) changeSetting(_ context.Context, change wire.SettingChange) (wire.SettingChangeResult, error) {
	result, err := s.applySettingChange(change)
	return result, describeChangeError(change.Key, err)
}

// describeChangeError words err for display under the field with the given key, whose label replaces the key.
func describeChangeError(key string, err error) error {
	invalidErr, isInvalid := errors.AsType[config.InvalidError](err)
	if !isInvalid {
		return err
	}
	text := invalidErr.GetReason().Error()
	if _, row := findLayoutRow(key); strings.HasPrefix(text, key+" ") {
		text = "“" + row.label + "”" + text[len(key):]
	}
	return wrapInvalidParams(errors.New(formatSentence(text)))
}

func (s *server) applySettingChange(change wire.SettingChange) (result wire.SettingChangeResult, _ error) {
	if change.Operation == wire.Check {
		return result, config.Check(change.Key, change.Value)
	}
	vaultPaths, err := config.Locate(s.Vault)
	if err != nil {
		return result, err
	}
	if change.Operation == wire.Propose {
		change.Value = escapeExistingPath(vaultPaths, change)
		result.Question = newEntryQuestion(vaultPaths, change)
	}
	if result.Question != nil {
		return result, nil
	}
	defer s.refreshOptions()
	if name, isKey := strings.CutPrefix(change.Key, keyPrefix); isKey {
		return result, changeKey(keys.Open(vaultPaths.Device), name, change)
	}
	if id, isRule := strings.CutPrefix(change.Key, rulePrefix); isRule {
		change.Operation = wire.Remove
		if change.Value == "false" {
			change.Operation = wire.Add
		}
		change.Key, change.Value = config.DisabledRules, id
	}
	operation, isKnown := settingOperations[change.Operation]
	if !isKnown {
		return result, wrapInvalidParams(fmt.Errorf("op is %q, but must be set, add, propose, remove or check", change.Operation))
	}
	_, err = app.UpdateSetting(app.SettingUpdate{
		VaultPaths: vaultPaths, Operation: operation, Key: change.Key, Values: []string{change.Value},
		Scope: app.ScopeSettingsScreen, IsConfirmed: change.Operation == wire.Add,
	})
	return result, err
}

// escapeExistingPath returns the value of change, as a valid entry if it names a file such as "5*.md".
func escapeExistingPath(vaultPaths config.VaultPaths, change wire.SettingChange) string {
	if change.Key == config.PrivatePaths && config.Check(change.Key, change.Value) != nil && !vaultPaths.IsUnmatched(change.Value) {
		return vaultPaths.FormatEntry(change.Value)
	}
	return change.Value
}

// newEntryQuestion returns nil unless change adds a path that matches no file, or a pattern that is valid only if escaped.
func newEntryQuestion(vaultPaths config.VaultPaths, change wire.SettingChange) *wire.EntryQuestion {
	invalidErr, isInvalid := errors.AsType[config.InvalidError](config.Check(change.Key, change.Value))
	if escaped := regexp.QuoteMeta(change.Value); isInvalid && change.Key == config.CustomCommands && config.Check(change.Key, escaped) == nil {
		return &wire.EntryQuestion{Text: formatSentence(invalidErr.GetReason().Error()), Suggestions: []string{escaped}}
	}
	unmatched := app.FindUnmatchedEntries(vaultPaths, change.Key, change.Value)
	if len(unmatched) == 0 {
		return nil
	}
	text := config.UnmatchedEntry{Entry: change.Value}.Describe()
	if isInvalid {
		text = formatSentence(invalidErr.GetReason().Error())
	}
	return &wire.EntryQuestion{Text: text, Suggestions: unmatched[0].Suggestions, CanAdd: !isInvalid}
}

func changeKey(store keys.Store, name string, change wire.SettingChange) (err error) {
	switch {
	case !slices.Contains(keys.Names, name):
		return wrapInvalidParams(fmt.Errorf("%q takes no key", name))
	case change.Operation == wire.Remove:
		_, err = store.Remove(name)
	default:
		_, err = store.Set(name, change.Value)
	}
	return err
}

// refreshOptions updates every chat's options after a change of settings or keys.
func (s *server) refreshOptions() {
	for _, chat := range s.listOpenChats() {
		chat.refreshOptions()
	}
}
