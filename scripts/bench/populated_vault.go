package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gryphon/internal/audit"
	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// populatedVault is an environment whose vault has accumulated records. For every
// 5,000 notes it has 200 conversations of five turns, one of 10,000 entries,
// 10,000 audit records and 500 tags.
type populatedVault struct {
	*testenv.Environment
	vaultPaths config.VaultPaths
	notes      []string
	longChatID string
}

func newPopulatedVault(scratch string, notes int) (*populatedVault, error) {
	root := filepath.Join(scratch, fmt.Sprint(notes))
	if err := os.Mkdir(root, 0o755); err != nil {
		return nil, err
	}
	env, err := newTestEnv(root)
	if err != nil {
		return nil, err
	}
	v := &populatedVault{Environment: env}
	if v.notes, err = generateVault(v.Vault, notes); err != nil {
		return nil, err
	}
	if err := os.Setenv("GRYPHON_HOME", filepath.Join(v.Home, "gryphon")); err != nil {
		return nil, err
	}
	if v.vaultPaths, err = config.Locate(v.Vault); err != nil {
		return nil, err
	}
	return v, errors.Join(v.addChats(), v.addAudit(), v.addTags())
}

func (v *populatedVault) getChatsDirectory() string {
	return filepath.Join(v.vaultPaths.Shared, "chats")
}

func (v *populatedVault) addChats() error {
	store := history.Open(v.vaultPaths)
	long, err := createChat(store, 2*len(v.notes))
	v.longChatID = long.ID
	const distinct = 200 // the rest are copies, which are quicker to make
	for notes := range slices.Chunk(v.notes[len(v.notes)-5*distinct:], 5) {
		chat := store.New()
		for _, note := range notes {
			err = errors.Join(err, v.recordReadTurn(chat, note))
		}
		data, readErr := os.ReadFile(filepath.Join(v.getChatsDirectory(), chat.ID+".jsonl"))
		for range len(v.notes)/25/distinct - 1 {
			err = errors.Join(err, readErr, os.WriteFile(filepath.Join(v.getChatsDirectory(), store.New().ID+".jsonl"), data, 0o600))
		}
	}
	return err
}

// recordReadTurn records a turn that reads a note and repeats it, in pieces as a model streams them.
func (v *populatedVault) recordReadTurn(chat *history.Chat, note string) error {
	text, err := os.ReadFile(filepath.Join(v.Vault, note))
	if err != nil {
		return err
	}
	turn, err := chat.Begin()
	if err != nil {
		return err
	}
	defer turn.End()
	events := []streamjson.Event{
		{Type: streamjson.Prompt, Text: "What does " + note + " say?"},
		{Type: streamjson.ToolCall, ID: "call", Tool: "Read", Kind: "read", Title: "Read " + note, Input: json.RawMessage(`{}`)},
		{Type: streamjson.Verdict, ID: "call", Tool: "Read", Verdict: "allow", By: "policy"},
		{Type: streamjson.ToolResult, ID: "call", Output: string(text)},
	}
	for piece := range slices.Chunk([]rune(string(text)), 20) {
		events = append(events, streamjson.Event{Type: streamjson.Text, Text: string(piece)})
	}
	for _, event := range append(events, streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Completed}) {
		err = errors.Join(err, turn.Record(event))
	}
	return err
}

func (v *populatedVault) addAudit() (err error) {
	log := audit.Open(config.Settings{VaultPaths: v.vaultPaths, AuditMaxBytes: 1 << 30})
	for _, note := range slices.Repeat(v.notes, 2) {
		err = errors.Join(err, log.Append(audit.Record{Chat: v.longChatID, Provider: "claude", Mode: "safe",
			Tool: "Read", Kind: "read", Dir: v.Vault, Subject: note, Verdict: "allow", By: "policy"}))
	}
	return err
}

func (v *populatedVault) addTags() error {
	tags := map[string]any{}
	for _, note := range v.notes[:len(v.notes)/10] {
		tags[note] = map[string]any{"source": "web", "origin": "https://almanac.example/frost", "tagged_at": time.Now(), "size": 2000, "sha256": strings.Repeat("5", 64)}
	}
	data, err := json.MarshalIndent(map[string]any{"version": 1, "tags": tags}, "", "  ")
	return errors.Join(err, os.WriteFile(filepath.Join(v.vaultPaths.Shared, "provenance.json"), data, 0o644))
}

// measureEachVaultSize measures in a vault of each size, and names the size in each row.
func measureEachVaultSize(measure func(*populatedVault) ([]row, error)) func(string) ([]row, error) {
	return func(scratch string) (rows []row, err error) {
		for _, notes := range vaultSizes {
			v, err := newPopulatedVault(scratch, notes)
			if err != nil {
				return rows, err
			}
			measured, err := measure(v)
			v.Close()
			for _, r := range measured {
				r.label += fmt.Sprintf(", %d notes", notes)
				rows = append(rows, r)
			}
			if err != nil {
				return rows, err
			}
		}
		return rows, nil
	}
}
