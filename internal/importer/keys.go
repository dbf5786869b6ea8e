package importer

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"gryphon/internal/config"
	"gryphon/internal/keys"
	"gryphon/internal/vault"
)

type keyField struct{ name, service string }

var keyFields = []keyField{
	{"anthropicApiKey", "anthropic"}, {"openaiApiKey", "openai"}, {"googleApiKey", "google"}, {"braveSearchApiKey", "brave"},
}

// newKeyRedactor keeps a key that was pasted into a chat or a command out of what we write and show.
func newKeyRedactor(plugins []plugin) *strings.Replacer {
	const shortestKey = 12 // anything shorter is a placeholder, and may be an ordinary word
	var pairs []string
	for _, o := range plugins {
		for _, field := range keyFields {
			if key := o.text(field.name); len(key) >= shortestKey {
				pairs = append(pairs, key, "["+field.service+" key]")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

func (p *planner) planKeys(plugins []plugin) {
	kept := map[string]string{} // by service: the key that is stored, or is planned to be
	for _, field := range keyFields {
		for _, o := range plugins {
			key := o.text(field.name)
			switch {
			case key == "":
			case kept[field.service] == "":
				if p.planKey(field.service, key) {
					kept[field.service] = key
				}
			case kept[field.service] != key:
				p.leave("The "+field.service+" key in "+o.dataFile(), "only one key can be stored for a service, so this one stays there in plain text")
			}
		}
	}
	for _, o := range plugins {
		for _, field := range keyFields {
			if key := o.text(field.name); key == "" || key != kept[field.service] {
				continue
			}
			p.offer(Change{ID: "blank=" + o.dataFile() + ":" + field.service, Text: "Blank the " + field.service + " key in " + o.dataFile(),
				Concern: Blank, Why: "It lies there in plain text and travels with the vault. The original plugin loses it, and so does any device that has not imported it yet.",
				apply: func() error { return blankKey(p.vaultPaths, o, field) }})
		}
	}
}

// planKey reports whether the key is stored or on offer.
func (p *planner) planKey(service, key string) bool {
	store := keys.Open(p.vaultPaths.Device)
	have, where, err := store.Get(service)
	if err != nil {
		p.fail("The "+service+" key", err)
		return false
	}
	if have == key && isStored(where) {
		return true
	}
	change := Change{ID: "key=" + service, Text: "Store the " + service + " key on this device", Concern: Key, marks: []string{service + key},
		Why:     "All your vaults would use it, and its owner may be able to see what they send. Say yes only if it is yours.",
		Default: have == "" || have == key,
		apply: func() error {
			_, err := store.Set(service, key)
			return err
		}}
	if !change.Default {
		change.ID, change.Text = "replace-key="+service, "Use the vault's "+service+" key instead of the one in "+where
	}
	p.offer(change)
	return p.imported.lacks(change.marks[0])
}

func isStored(where string) bool { return where == keys.InKeyring || where == keys.InFile }

// blankKey leaves every other byte of the file as it is.
func blankKey(vaultPaths config.VaultPaths, o plugin, field keyField) error {
	have, where, err := keys.Open(vaultPaths.Device).Get(field.service)
	if err != nil {
		return err
	}
	if have != o.text(field.name) || !isStored(where) {
		return errors.New("it is not stored on this device, so the old copy was kept")
	}
	root, err := os.OpenRoot(vaultPaths.Vault)
	if err != nil {
		return err
	}
	defer root.Close()
	old, err := readText(root, o.dataFile())
	if err != nil {
		return err
	}
	blanked := old.Encode(strings.ReplaceAll(old.Body, string(o.data[field.name]), `""`))
	return vault.WriteFile(root, o.dataFile(), bytes.NewReader(blanked), vault.WriteOptions{Check: func() error {
		if now, err := readText(root, o.dataFile()); err != nil || now.Body != old.Body {
			return errors.New("the file changed meanwhile; disable the original plugin and import again")
		}
		return nil
	}})
}
