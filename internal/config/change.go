package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Set stores a value as a person would type it: one word, or for a list one for
// each item. Like every change it is atomic, and keeps what other processes
// set meanwhile. A bad key or value is an InvalidError.
func (p VaultPaths) Set(scope Scope, key string, words ...string) error {
	setting, value, err := accept(scope, key, words)
	if err = cmp.Or(err, p.checkWildcards(setting, words)); err != nil {
		return err
	}
	err = p.update(scope, func(doc document) (err error) {
		doc[setting.Key], err = encode(value)
		return err
	})
	return p.trackAfterChange(err, scope, key, words)
}

// trackAfterChange records what new private entries match, so that a later move is noticed.
func (p VaultPaths) trackAfterChange(changeErr error, scope Scope, key string, entries []string) error {
	if changeErr != nil || key != PrivatePaths || scope == Global && !p.Device.isVaultRoot(p.Vault) {
		return changeErr
	}
	return p.trackNewEntries(entries)
}

// Unset removes a key from a scope, also one that the schema does not know.
func (p VaultPaths) Unset(scope Scope, key string) error {
	return p.update(scope, func(doc document) error {
		if _, stored := doc[key]; !stored {
			_, err := lookup(key)
			return err
		}
		delete(doc, key)
		return nil
	})
}

// Add puts items on a list, or the servers of one JSON object among the MCP servers.
func (p VaultPaths) Add(scope Scope, key string, items ...string) error {
	setting, added, err := accept(scope, key, items)
	if err = cmp.Or(err, p.checkWildcards(setting, items)); err != nil {
		return err
	}
	setting.layering = addsUp
	err = p.edit(scope, setting, func(old any) (any, error) {
		merged := setting.merge(old, added)
		if list, _ := merged.([]string); len(list) > maxItems {
			return nil, setting.tooMany()
		}
		return merged, nil
	})
	return p.trackAfterChange(err, scope, key, items)
}

// addLists merges the non-empty lists into those of doc.
func (doc document) addLists(lists ruleLists) (err error) {
	for key, items := range lists {
		if len(items) == 0 {
			continue
		}
		var stored []string
		if doc[key] != nil {
			if err := json.Unmarshal(doc[key], &stored); err != nil {
				return err
			}
		}
		if doc[key], err = encode(union(stored, items)); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes items off a list, or MCP servers by name. They need not be valid,
// so this can repair a file, but they must be in this scope.
func (p VaultPaths) Remove(scope Scope, key string, items ...string) error {
	setting, err := lookup(key)
	if err != nil {
		return err
	}
	var inNote ruleLists
	if scope == Shared {
		if inNote, err = p.readNoteLists(); err != nil {
			return err
		}
	}
	err = p.edit(scope, setting, func(value any) (any, error) {
		for _, item := range setting.parseItems(items) {
			found := false
			switch v := value.(type) {
			case []string:
				found = slices.Contains(v, item) || slices.Contains(inNote[key], item)
				value = slices.DeleteFunc(v, func(other string) bool { return other == item })
			case map[string]MCPServer:
				_, found = v[item]
				delete(v, item)
			}
			if !found {
				return nil, fmt.Errorf("%q is not among the %s in %s", item, key, p.File(scope))
			}
		}
		return value, nil
	})
	if err == nil && scope == Shared {
		err = p.updateRulesNote(ruleLists{key: items})
	}
	if err == nil && key == PrivatePaths {
		err = p.untrackEntries(items)
	}
	return err
}

// UpdateItems replaces the list key of one scope atomically with the result of change, which it does not validate.
func (p VaultPaths) UpdateItems(scope Scope, key string, change func(items []string) []string) error {
	setting, _, err := accept(scope, key, nil)
	if err != nil {
		return err
	}
	return p.edit(scope, setting, func(old any) (any, error) {
		items := union(nil, change(slices.Clone(old.([]string))))
		if len(items) > maxItems {
			return nil, setting.tooMany()
		}
		return items, nil
	})
}

// FindScopes returns the scopes in which a list holds item. It omits unreadable ones.
func (p VaultPaths) FindScopes(key, item string) []Scope {
	return slices.DeleteFunc([]Scope{Global, ThisVault, Shared}, func(scope Scope) bool {
		items, _ := p.Items(scope, key)
		return !slices.Contains(items, item)
	})
}

// Items returns a list as one scope holds it, valid or not.
func (p VaultPaths) Items(scope Scope, key string) ([]string, error) {
	items, err := p.readItems(scope, key)
	if err != nil || scope != Shared {
		return items, err
	}
	inNote, err := p.readNoteLists()
	return union(items, inNote[key]), err
}

func (p VaultPaths) readItems(scope Scope, key string) ([]string, error) {
	doc, err := readFile(p.File(scope))
	if err != nil || doc[key] == nil {
		return nil, err
	}
	items, err := Setting{Key: key, Kind: List}.decode(doc[key])
	if err != nil {
		return nil, newFileError(p.File(scope), err)
	}
	return items.([]string), nil
}

// Check says whether Set would accept a value, for validating as the user types.
func Check(key string, words ...string) error {
	_, _, err := accept(Global, key, words)
	return err
}

func accept(scope Scope, key string, words []string) (Setting, any, error) {
	setting, err := lookup(key)
	if err != nil {
		return setting, nil, err
	}
	if err := setting.allowedIn(scope); err != nil {
		return setting, nil, err
	}
	value, err := setting.parse(words)
	if err != nil {
		return setting, nil, err
	}
	return setting, value, setting.validate(value)
}

func (p VaultPaths) edit(scope Scope, setting Setting, change func(old any) (any, error)) error {
	if setting.Kind != List && setting.Kind != Servers {
		return invalid("%s is not a list; use set", setting.Key)
	}
	return p.update(scope, func(doc document) (err error) {
		value := setting.Default
		if raw, stored := doc[setting.Key]; stored {
			if value, err = setting.decode(raw); err != nil {
				return newFileError(p.File(scope), err)
			}
		}
		if value, err = change(value); err != nil {
			return err
		}
		doc[setting.Key], err = encode(value)
		return err
	})
}
