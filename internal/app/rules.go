package app

import (
	"slices"

	"gryphon/internal/config"
	"gryphon/rules"
)

// RuleStatus is a rule and its state in one vault.
type RuleStatus struct {
	ID        string          `json:"id"`
	Family    string          `json:"family"`
	Switch    rules.Switch    `json:"switch"`
	State     rules.RuleState `json:"-"`
	IsEnabled bool            `json:"enabled"`
	Covers    string          `json:"covers"`
	Reason    string          `json:"reason"`
	Values    []string        `json:"values,omitempty"`    // the user's own paths or patterns
	Unmatched []string        `json:"unmatched,omitempty"` // the paths in Values that match no file
}

// ListRules returns every rule, in the order of rules.Catalog.
func ListRules(settings config.Settings) (statuses []RuleStatus) {
	policy := settings.Policy()
	valuesByID := map[string][]string{
		"private": settings.PrivatePaths, "custom-path": settings.CustomPaths, "custom-command": settings.CustomCommands,
	}
	for _, rule := range rules.Catalog() {
		state := policy.GetRuleState(rule)
		status := RuleStatus{
			ID: rule.ID, Family: rule.Family, Switch: rule.Switch, Covers: rule.Covers, Reason: rule.Reason,
			State: state, IsEnabled: state == rules.RuleEnabled, Values: valuesByID[rule.ID],
		}
		for _, value := range status.Values {
			if rule.ID != "custom-command" && settings.IsUnmatched(value) {
				status.Unmatched = append(status.Unmatched, value)
			}
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// EnableRules removes ids from disabled_rules, and returns those of the rules that another setting still disables.
func EnableRules(vaultPaths config.VaultPaths, policy ScopePolicy, ids []string) ([]RuleStatus, error) {
	for _, id := range ids {
		isRemoved, err := RemoveRuleItem(vaultPaths, policy, config.DisabledRules, id)
		if err == nil && !isRemoved {
			err = config.Check(config.DisabledRules, id)
		}
		if err != nil {
			return nil, err
		}
	}
	settings, err := vaultPaths.Load()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ListRules(settings), func(rule RuleStatus) bool {
		return rule.IsEnabled || !slices.Contains(ids, rule.ID)
	}), nil
}

// RemoveRuleItem removes item from the list key, and reports whether it was there.
// ScopeVaultRules covers both scopes of the vault.
func RemoveRuleItem(vaultPaths config.VaultPaths, policy ScopePolicy, key, item string) (isRemoved bool, err error) {
	scopes := []config.Scope{policy.selectScope(key, nil)}
	if scopes[0] == config.Shared {
		scopes = []config.Scope{config.ThisVault, config.Shared}
	}
	for _, scope := range scopes {
		items, err := vaultPaths.Items(scope, key)
		if err == nil && slices.Contains(items, item) {
			isRemoved, err = true, vaultPaths.Remove(scope, key, item)
		}
		if err != nil {
			return false, err
		}
	}
	return isRemoved, nil
}

// ConfirmPrivatePaths accepts that entries match no file. Without entries it confirms all that have
// disappeared. It returns the confirmed entries, and notices about private paths that have moved.
func ConfirmPrivatePaths(vaultPaths config.VaultPaths, entries []string) (confirmed, notices []string, err error) {
	settings, err := vaultPaths.Load()
	if err != nil {
		return nil, nil, err
	}
	check, err := settings.CheckPrivatePaths()
	switch {
	case err != nil:
	case len(entries) == 0:
		entries, err = check.KeepMissing()
	default:
		err = settings.KeepPrivatePaths(entries...)
	}
	return entries, check.Notices, err
}
