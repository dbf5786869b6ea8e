package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/audit"
	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/locks"
	"gryphon/streamjson"
)

func init() { subjects["history"] = benchHistory }

func benchHistory(scratch string) ([]row, error) {
	growth, err := measureHistoryGrowth(newScratchPaths(scratch, "growth"))
	if err != nil {
		return nil, err
	}
	listing, err := measureHistoryListing(newScratchPaths(scratch, "short"), newScratchPaths(scratch, "long"))
	if err != nil {
		return nil, err
	}
	auditing, err := measureAuditAppend(newScratchPaths(scratch, "audit"))
	return append(growth, listing, auditing), err
}

func newScratchPaths(scratch, name string) config.VaultPaths {
	directory := filepath.Join(scratch, name)
	return config.VaultPaths{Vault: directory, Shared: directory, State: directory, Locks: locks.Dir(filepath.Join(directory, "locks"))}
}

// createChat returns a conversation of n entries, in turns of four.
func createChat(store *history.Store, n int) (*history.Chat, error) {
	turn := []history.Entry{
		history.NewEntry(history.Prompt, "What do my notes say about this?"),
		history.NewEntry(streamjson.Text, strings.Repeat("They say a good deal. ", 15)),
		{Event: streamjson.Event{Type: streamjson.Usage, Usage: &streamjson.Tokens{Input: 1000, Output: 100}}},
		{Event: streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Completed}},
	}
	chat := store.New()
	return chat, chat.Append(slices.Repeat(turn, n/len(turn))...)
}

func measureHistoryGrowth(vaultPaths config.VaultPaths) ([]row, error) {
	store := history.Open(vaultPaths)
	long, longErr := createChat(store, 100_000)
	short, shortErr := createChat(store, 1000)
	if err := errors.Join(longErr, shortErr); err != nil {
		return nil, err
	}
	var rows []row
	for _, job := range []struct {
		what string
		run  func(*history.Chat) error
	}{
		{"open the last 50 entries", func(chat *history.Chat) error {
			found, err := store.Find(chat.ID)
			if err == nil {
				_, err = found.Page("", 50)
			}
			return err
		}},
		{"append", func(chat *history.Chat) error { return chat.Append(history.NewEntry(streamjson.Text, "More.")) }},
		{"save a whole turn, synced", func(chat *history.Chat) error {
			turn, err := chat.Begin()
			if err != nil {
				return err
			}
			defer turn.End()
			return errors.Join(turn.Append(history.NewEntry(history.Prompt, "More?")), turn.Record(streamjson.Event{Type: streamjson.TurnEnd}))
		}},
	} {
		times, err := interleave(100, func() error { return job.run(long) }, func() error { return job.run(short) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{"History of 100,000 entries: " + job.what, times[0], "1,000 entries", times[1], 2})
	}
	return rows, nil
}

// measureHistoryListing shows that the length of conversations does not matter to a listing.
func measureHistoryListing(short, long config.VaultPaths) (row, error) {
	const chats = 2000
	var contenders []func() error
	for i, vaultPaths := range []config.VaultPaths{long, short} {
		store, directory := history.Open(vaultPaths), filepath.Join(vaultPaths.Shared, "chats")
		chat, err := createChat(store, []int{400, 4}[i])
		if err != nil {
			return row{}, err
		}
		data, err := os.ReadFile(filepath.Join(directory, chat.ID+".jsonl"))
		for n := 1; n < chats && err == nil; n++ {
			err = os.WriteFile(filepath.Join(directory, store.New().ID+".jsonl"), data, 0o600)
		}
		if err != nil {
			return row{}, err
		}
		contenders = append(contenders, func() error {
			all, err := store.List()
			if err == nil && (len(all) != chats || all[0].Prompts == 0) {
				err = fmt.Errorf("listed %d conversations wrongly", len(all))
			}
			return err
		})
	}
	times, err := interleave(9, contenders...)
	if err != nil {
		return row{}, err
	}
	return row{"List 2,000 conversations of 400 entries", times[0], "of 4 entries", times[1], 2}, nil
}

func measureAuditAppend(vaultPaths config.VaultPaths) (row, error) {
	log := audit.Open(config.Settings{VaultPaths: vaultPaths, AuditMaxBytes: 50e6})
	record := audit.Record{Tool: "Bash", Subject: `grep -rn "meet at noon" Daily | sort | head`, Verdict: "allow", By: "policy"}
	times, err := interleave(2000, func() error { return log.Append(record) }, func() error {
		file, err := os.OpenFile(filepath.Join(vaultPaths.State, "floor"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(record.Subject)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return row{}, err
	}
	return row{"Audit one call", times[0], "open, write and close, with no lock", times[1], 0}, nil
}
