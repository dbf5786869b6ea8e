package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func FuzzTranscriptLineIsReadAtMostOnce(f *testing.F) {
	f.Add(`{"type":"user","message":{"role":"user","content":"a"}}` + "\n" +
		`{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"b"}]}}` + "\n{")
	path := filepath.Join(f.TempDir(), "session.jsonl")
	f.Fuzz(func(t *testing.T, content string) {
		testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
		messages, damagedLines, err := readTranscript(path)
		if lineCount := strings.Count(content, "\n") + 1; err == nil && len(messages)+len(damagedLines) > lineCount {
			t.Errorf("%d lines gave %d messages and %d damaged lines", lineCount, len(messages), len(damagedLines))
		}
	})
}
