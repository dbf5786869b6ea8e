package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gryphon/internal/base/diskerr"
	"gryphon/internal/vault"
	"gryphon/rules"
)

const rulesNoteBody = `
Gryphon enforces the rules in this note's properties on every device that has the note.
Change them in Gryphon's settings, under Security.
`

// protectionKeys are the settings that can only add protection.
var protectionKeys = []string{PrivatePaths, CustomPaths, CustomCommands}

// ruleLists maps each of protectionKeys to its items.
type ruleLists map[string][]string

// mirrorRecord is this device's state of the synchronisation between rules.json and the note.
type mirrorRecord struct {
	recordHeader
	Exported ruleLists `json:"exported"` // rules.json as last copied into the note
	Received ruleLists `json:"received"` // the note as last seen, which stays in force if it is deleted
}

type rulesNote struct {
	properties map[string]yaml.Node
	lists      ruleLists
	body       string
}

var errNoProperties = errors.New("it does not start with properties between two lines of ---")

func (p VaultPaths) getRulesNotePath() string {
	return filepath.Join(p.Vault, filepath.FromSlash(rules.RulesNote))
}

func (p VaultPaths) getMirrorRecordPath() string { return filepath.Join(p.State, "rules-mirror.json") }

func parseRulesNote(data []byte) (rulesNote, error) {
	text, err := vault.DecodeText(data)
	if err != nil {
		return rulesNote{}, err
	}
	properties, body, found := vault.CutFrontMatter(strings.TrimLeft(text.Body, " \t\r\n"))
	if !found {
		return rulesNote{}, errNoProperties
	}
	note := rulesNote{properties: map[string]yaml.Node{}, lists: ruleLists{}, body: body}
	if err := yaml.Unmarshal([]byte(properties), &note.properties); err != nil {
		return rulesNote{}, err
	}
	if version, isSet := note.properties["version"]; isSet && version.Value != formatVersion {
		return rulesNote{}, fmt.Errorf("it has version %.20q and this Gryphon reads version %s", version.Value, formatVersion)
	}
	for _, key := range protectionKeys {
		node := note.properties[key]
		if node.Kind == yaml.ScalarNode { // Obsidian saves a property of the type "text" this way
			node = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{new(node)}}
		}
		var items []string
		if err := node.Decode(&items); err != nil {
			return rulesNote{}, fmt.Errorf("%s must be a list of text values: %w", key, err)
		}
		note.lists[key] = slices.DeleteFunc(items, func(item string) bool { return item == "" })
	}
	return note, nil
}

// readRulesNote returns a note without lists if the file is missing.
func readRulesNote(path string) (rulesNote, error) {
	if info, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return rulesNote{}, nil
	}
	data, err := readSyncedFile(path)
	if err != nil || data == nil {
		return rulesNote{}, err
	}
	note, err := parseRulesNote(data)
	if err != nil {
		return note, fmt.Errorf("cannot read %s: %w. Correct the note, or delete it and Gryphon writes it again", path, err)
	}
	return note, nil
}

// readNoteLists returns the rules that the note contributes on this device.
func (p VaultPaths) readNoteLists() (ruleLists, error) {
	note, err := readRulesNote(p.getRulesNotePath())
	if err != nil || note.lists != nil {
		return note.lists, err
	}
	record, err := readRecord[mirrorRecord](p.getMirrorRecordPath())
	return record.Received, err
}

// overlayRulesNote applies the note and the conflict copies that a sync service has made of it.
func (s *Settings) overlayRulesNote() error {
	path := s.getRulesNotePath()
	lists, err := s.readNoteLists()
	if err == nil {
		err = s.overlayLists(Shared, path, lists)
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // readNoteLists has reported an unreadable directory
	for _, entry := range entries {
		name := entry.Name()
		suffix, isCopy := strings.CutPrefix(name, strings.TrimSuffix(filepath.Base(path), ".md"))
		if err != nil || !isCopy || suffix == ".md" || !strings.Contains(suffix, ".md") || entry.IsDir() {
			continue
		}
		copyPath := filepath.Join(filepath.Dir(path), name)
		note, readErr := readRulesNote(copyPath)
		if !errors.Is(readErr, errNoProperties) {
			err = errors.Join(readErr, s.overlayLists(Shared, copyPath, note.lists))
			s.Warnings = append(s.Warnings, copyPath+": this copy of the rules is in force too; add what you need of it in the settings, then delete it")
		}
	}
	return err
}

// MirrorRules copies the rules of an Obsidian vault's rules.json into rules.RulesNote.
func (p VaultPaths) MirrorRules() error { return p.updateRulesNote(nil) }

// updateRulesNote also removes the given items. An item leaves the note only when the user
// removes it on this device, so that an outdated note from a sync service cannot lift a rule.
func (p VaultPaths) updateRulesNote(removed ruleLists) error {
	path := p.getRulesNotePath()
	return p.Locks.With(path, func() error {
		note, err := readRulesNote(path)
		if err != nil {
			return err
		}
		previous, err := readRecord[mirrorRecord](p.getMirrorRecordPath())
		if err != nil {
			return err
		}
		stored := note.lists
		if stored == nil {
			stored = previous.Received
		}
		if stored == nil && len(vault.ConfigDirs(p.Vault)) == 0 {
			return nil
		}
		_, statErr := os.Stat(p.File(Shared))
		next := mirrorRecord{Exported: ruleLists{}, Received: ruleLists{}}
		for _, key := range protectionKeys {
			exported, err := p.readItems(Shared, key)
			if err != nil {
				return err
			}
			obsolete := removed[key]
			if statErr == nil {
				obsolete = slices.Concat(obsolete, previous.Exported[key])
			}
			next.Exported[key] = exported
			next.Received[key] = slices.DeleteFunc(union(stored[key], exported), func(item string) bool {
				return slices.Contains(obsolete, item) && !slices.Contains(exported, item)
			})
		}
		if !next.Received.isEqual(note.lists) {
			if err := p.writeRulesNote(note, next.Received); err != nil {
				return fmt.Errorf("cannot write %s, which carries the rules to other devices: %w", path, diskerr.AddHint(err))
			}
		}
		if next.Exported.isEqual(previous.Exported) && next.Received.isEqual(previous.Received) {
			return nil
		}
		return updateRecord(p.Locks, p.getMirrorRecordPath(), func(record *mirrorRecord) error {
			*record = next
			return nil
		})
	})
}

func (l ruleLists) isEqual(other ruleLists) bool {
	return !slices.ContainsFunc(protectionKeys, func(key string) bool { return !slices.Equal(l[key], other[key]) })
}

// encode keeps the note's body and any other properties.
func (n rulesNote) encode(lists ruleLists) ([]byte, error) {
	properties := map[string]any{"version": recordVersion}
	for key, node := range n.properties {
		properties[key] = &node
	}
	for _, key := range protectionKeys {
		properties[key] = lists[key]
	}
	if n.lists == nil {
		n.body = rulesNoteBody
	}
	frontMatter, err := yaml.Marshal(properties)
	content := slices.Concat([]byte("---\n"), frontMatter, []byte("---\n"+n.body))
	if err == nil {
		_, err = parseRulesNote(content) // a YAML alias may have lost its anchor
	}
	return content, err
}

func (p VaultPaths) writeRulesNote(note rulesNote, lists ruleLists) error {
	content, err := note.encode(lists)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.Vault)
	if err != nil {
		return err
	}
	defer root.Close()
	return vault.WriteFile(root, filepath.FromSlash(rules.RulesNote), bytes.NewReader(content), vault.WriteOptions{})
}
