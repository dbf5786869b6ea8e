package undo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func FuzzJournalEndsAtALineBreak(f *testing.F) {
	f.Add(`{"version":2,"undoes":"a"}` + "\n" + `{"open":1,"targets":["a"],"review":true}` + "\n" +
		`{"path":"a","by":"agent","after":{"exists":true,"sha256":"` + strings.Repeat("0a", 32) + `"}}` + "\n" + `{"close":`)
	path := filepath.Join(f.TempDir(), "turn.jsonl")
	f.Fuzz(func(t *testing.T, content string) {
		testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
		journalHeader, records, size, err := readJournal(path)
		if err != nil {
			return
		}
		testenv.AssertEqual(t, "size", int(size), strings.LastIndexByte(content, '\n')+1)
		summarize("0-a", journalHeader, records) // it must not panic
	})
}

func FuzzStoredPathSurvivesEncoding(f *testing.F) {
	f.Add("caf\xe9/日記.md")
	f.Fuzz(func(t *testing.T, path string) {
		path = strings.ReplaceAll(path, "\x00", "") // no path contains NUL
		var decoded storedPath
		text, err := storedPath(path).MarshalText()
		testenv.Must(t, err)
		testenv.Must(t, decoded.UnmarshalText(text))
		testenv.AssertEqual(t, "path", string(decoded), path)
	})
}
