package session_test

import (
	"testing"
	"time"

	"gryphon/internal/history"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

func TestMissingFileIsPrivateOnlyIfItsNamesakeMayBeThatFile(t *testing.T) {
	const privateText = "Another note with the same name\n"
	for name, test := range map[string]struct {
		recordedSize    int64
		promptOffset    time.Duration // from the private file's creation
		expectedSession string
	}{
		"older namesake":              {5, time.Minute, "old"},
		"file that never existed":     {0, time.Minute, "old"},
		"namesake of the same size":   {int64(len(privateText)), time.Minute, ""},
		"namesake created afterwards": {5, -time.Minute, ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := newPrivacyEnv(t)
			env.writeFile("Journal/README.md", privateText)
			access := &history.Access{Files: []history.FileRecord{{Path: "Projects/README.md", Size: test.recordedSize}}}
			chat := history.Open(env.vaultPaths).New()
			for _, entry := range []history.Entry{
				{Event: streamjson.Event{Type: streamjson.Prompt, Text: "First",
					Attachments: []streamjson.Attachment{{Kind: "note", Path: "Projects/README.md"}}}, Access: access},
				{Event: streamjson.Event{Type: streamjson.Session, Provider: "claude", SessionID: "old"}},
				{Event: streamjson.Event{Type: streamjson.Text, Text: paraphrase}},
				{Event: streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Completed}},
			} {
				entry.Time = time.Now().Add(test.promptOffset)
				testenv.Must(t, chat.Append(entry))
			}
			env.openClient(withLatestChat).runLines("Second")
			testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, test.expectedSession)
		})
	}
}

func TestDateThatAPrivateNoteLinksToKeepsTheContext(t *testing.T) {
	env := newPrivacyEnv(t)
	env.writeFile("Journal/2026-01-06.md", "<< [[2026-01-05]] | [[2026-01-07]] >>\n")
	env.enqueueReplies(replyWithCall(rules.Call{Kind: rules.KindShell, Command: "date +%F"}, "", "2026-01-07\n", "Wednesday."))
	env.openClient().runLines("First")
	env.openClient(withLatestChat).runLines("Second")
	testenv.AssertEqual(t, "resumed session", env.getLastRequest().Resume, "session-1")
}
