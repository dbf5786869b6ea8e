package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

func newStore(t testing.TB) *Store {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	return Open(mustGet(config.Locate(t.TempDir())))
}

func mustGet[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func listTexts(entries []Entry) (all []string) {
	for _, e := range entries {
		if e.Text != "" {
			all = append(all, e.Text)
		}
	}
	return all
}

// recordTurn records a turn that costs 0.25 USD, with one text event for each of deltas.
func recordTurn(chat *Chat, prompt string, deltas ...string) {
	turn := mustGet(chat.Begin())
	defer turn.End()
	panicOnError(turn.Append(NewEntry(Prompt, prompt)))
	panicOnError(turn.Record(streamjson.Event{Type: streamjson.Session, Provider: "claude", Model: "m", SessionID: "s-1"}))
	for _, text := range deltas {
		panicOnError(turn.Record(streamjson.Event{Type: streamjson.Text, Text: text}))
		panicOnError(turn.Record(streamjson.Event{Type: streamjson.Usage, Usage: &streamjson.Tokens{Input: 10, Context: 7, CostUSD: new(0.25)}}))
	}
	panicOnError(turn.Record(streamjson.Event{Type: streamjson.TurnEnd, Stop: streamjson.Completed}))
}

func readAllPages(chat *Chat, n int) (entries []Entry) {
	for cursor := ""; ; {
		page := mustGet(chat.Page(cursor, n))
		entries = append(page.Entries, entries...)
		if cursor = page.Earlier; cursor == "" {
			return entries
		}
	}
}

func TestTurnIsReadableWhileStreaming(t *testing.T) {
	store := newStore(t)
	chat := store.New()
	turn := mustGet(chat.Begin())
	panicOnError(turn.Append(NewEntry(Prompt, "Hello")))
	for _, e := range []streamjson.Event{
		{Type: streamjson.Thinking, Text: "Hm"}, {Type: streamjson.Thinking, Text: "m."},
		{Type: streamjson.Text, Text: "Let me "}, {Type: streamjson.Text, Text: "look."},
		{Type: streamjson.ToolCall, Input: []byte(`{"cut": "of`)}, {Type: streamjson.ToolResult, Output: strings.Repeat("語", 1e5)},
		{Type: streamjson.Text, Text: "It "}, {Type: streamjson.Retry, Text: "again"}, {Type: streamjson.Text, Text: "says"},
	} {
		panicOnError(turn.Record(e))
	}
	other := mustGet(store.Latest())
	entries := mustGet(other.Entries())
	assertEqual(t, listTexts(entries), []string{"Hello", "Hmm.", "Let me look.", "It ", "again", "says"})
	if !strings.HasSuffix(entries[4].Output, "語\n[cut from 300000 bytes]") {
		t.Error("the long output was not cut between characters")
	}
	if _, err := other.Begin(); !errors.Is(err, ErrBusy) {
		t.Errorf("second turn: %v", err)
	}
	if err := other.Delete(); !errors.Is(err, ErrBusy) {
		t.Errorf("delete in mid-turn: %v", err)
	}
	turn.End()
	panicOnError(other.Delete())
	if _, err := store.Latest(); !errors.Is(err, ErrNotFound) {
		t.Errorf("after delete: %v", err)
	}
}

func TestResetSummaryAndForkEndTheSession(t *testing.T) {
	chat := newStore(t).New()
	recordTurn(chat, "one", "a", "b")
	recordTurn(chat, "two", "c")
	info := mustGet(chat.Info())
	assertEqual(t, []any{info.Title, info.Prompts, info.SessionID, info.Usage},
		[]any{"one", 2, "s-1", streamjson.Tokens{Input: 20, Context: 7, CostUSD: new(0.5)}})

	fork := mustGet(chat.Fork(mustGet(chat.Entries())[6].Key))
	info = mustGet(fork.Info())
	assertEqual(t, []any{info.Title, info.Prompts, info.SessionID, info.ForkedFrom}, []any{"one (fork)", 1, "", chat.ID})

	for _, restart := range []Entry{NewEntry(Summary, "so far"), NewEntry(Reset, "afresh")} {
		panicOnError(chat.Append(restart))
		assertEqual(t, mustGet(chat.Info()).SessionID, "")
		recordTurn(chat, "next", "d")
		assertEqual(t, listTexts(mustGet(chat.Context())), []string{restart.Text, "next", "d"})
	}
	assertEqual(t, mustGet(chat.Info()).Prompts, 4)
}

func TestUnsafeSessionIDIsDropped(t *testing.T) {
	chat := newStore(t).New()
	for _, id := range []string{"--yolo", "../x", "a b"} {
		panicOnError(chat.Append(Entry{Event: streamjson.Event{Type: streamjson.Session, SessionID: id}}))
		assertEqual(t, mustGet(chat.Info()).SessionID, "")
	}
}

// State lines and pages must give the same result as a full read, also after damage.
func TestInfoAndPagesMatchFullRead(t *testing.T) {
	store := newStore(t)
	for seed := range uint64(12) {
		random, chat := rand.New(rand.NewPCG(seed, 1)), store.New()
		recordTurn(chat, "start")
		for step := range 25 {
			data := mustGet(os.ReadFile(chat.path()))
			switch random.IntN(9) {
			case 0:
				panicOnError(chat.Rename(fmt.Sprint("title ", step)))
			case 1:
				panicOnError(chat.Append(NewEntry(Summary, "summary")))
			case 2:
				panicOnError(os.WriteFile(chat.path(), data[:len(data)-random.IntN(min(400, len(data)/2))], 0o600))
			case 3:
				panicOnError(os.WriteFile(chat.path(), bytes.ReplaceAll(data, []byte("}\n"), []byte("}\r\n")), 0o600))
			default:
				recordTurn(chat, fmt.Sprint("prompt ", step), "a", strings.Repeat("b", random.IntN(20_000)), "c")
			}
			assertEqual(t, mustGet(chat.Info()), summarizeEntries(mustGet(chat.Entries())).info(chat.ID))
		}
		for _, n := range []int{1, 7, 1000} {
			if !reflect.DeepEqual(readAllPages(chat, n), mustGet(chat.Entries())) {
				t.Errorf("seed %d: pages of %d differ from the whole", seed, n)
			}
		}
	}
}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

func TestListingReadsOnlyTheEnd(t *testing.T) {
	chat := newStore(t).New()
	panicOnError(chat.Append(NewEntry(Prompt, "first")))
	for range 1000 {
		panicOnError(chat.Append(NewEntry(streamjson.Text, strings.Repeat("x", 1000))))
	}
	data := mustGet(os.ReadFile(chat.path()))
	file := &countingReader{ReaderAt: bytes.NewReader(data)}
	assertEqual(t, mustGet(summarizeFile(file, int64(len(data)))).Title, "first")
	if file.bytes > 100_000 {
		t.Errorf("read %d of %d bytes", file.bytes, len(data))
	}
}

func TestConflictCopiesAreMerged(t *testing.T) {
	for _, form := range []string{
		"%s 2.jsonl", "%s (laptop's conflicted copy 2027-01-02).jsonl", "%s.sync-conflict-20270102-101500-ABCDEFG.jsonl",
		"%s-LAPTOP.jsonl", "%s(1).jsonl", "%s.jsonl.conflict1", "Copy of %s.jsonl",
	} {
		store := newStore(t)
		chat := store.New()
		recordTurn(chat, "shared", "o", "k")
		common := mustGet(os.ReadFile(chat.path()))
		recordTurn(chat, "laptop", "fi", "ne")
		copyPath := filepath.Join(store.directory, fmt.Sprintf(form, chat.ID))
		laptop := append(mustGet(os.ReadFile(chat.path())), `{"type":"prompt","text":"half wri`...)
		panicOnError(os.WriteFile(chat.path(), common, 0o600))
		recordTurn(chat, "desktop", "go", "od")
		cursor := mustGet(chat.Page("", 1)).Earlier
		panicOnError(os.WriteFile(copyPath, laptop, 0o600))
		assertEqual(t, listTexts(mustGet(chat.Page(cursor, 100)).Entries), []string{"shared", "ok", "laptop", "fine", "desktop", "good"})
		recordTurn(chat, "after", "yes")

		expected := []string{"shared", "ok", "laptop", "fine", "desktop", "good", "after", "yes"}
		assertEqual(t, listTexts(mustGet(chat.Entries())), expected)
		assertEqual(t, listTexts(readAllPages(chat, 3)), expected)
		list := mustGet(store.List())
		assertEqual(t, []any{len(list), list[0].Prompts, list[0].SessionID}, []any{1, 4, ""})
		panicOnError(chat.Delete())
		assertEqual(t, len(mustGet(store.List())), 0)
	}
}

func TestTruncatedLineIsSkipped(t *testing.T) {
	chat := newStore(t).New()
	panicOnError(chat.Append(NewEntry(Prompt, "one"), NewEntry(Prompt, "two")))
	data := mustGet(os.ReadFile(chat.path()))
	panicOnError(os.WriteFile(chat.path(), data[:len(data)-1], 0o600))
	assertEqual(t, listTexts(mustGet(chat.Entries())), []string{"one", "two"})
	panicOnError(os.WriteFile(chat.path(), data[:len(data)-9], 0o600))
	panicOnError(chat.Append(NewEntry(Prompt, "three")))
	assertEqual(t, listTexts(mustGet(chat.Entries())), []string{"one", "A damaged line in this conversation's file was skipped.", "three"})
	panicOnError(os.WriteFile(chat.path(), []byte("nothing readable"), 0o600))
	assertEqual(t, listTexts(mustGet(chat.Entries())), []string{"A damaged line in this conversation's file was skipped."})
}

func TestDeeplyNestedLineIsSkipped(t *testing.T) {
	brackets := strings.Repeat("[", 12<<20)
	for _, start := range []string{`{"type":"tool_call","key":"k","input":`, `{"of":"k","other":`} {
		chat := newStore(t).New()
		panicOnError(chat.Append(NewEntry(Prompt, brackets[:20_000])))
		panicOnError(os.WriteFile(chat.path(), append(mustGet(os.ReadFile(chat.path())), start+brackets+"\n"...), 0o600))
		assertEqual(t, listTexts(mustGet(chat.Entries())), []string{brackets[:20_000], "A damaged line in this conversation's file was skipped."})
	}
}

func TestNewerVersionIsReportedAndPreserved(t *testing.T) {
	store := newStore(t)
	recordTurn(store.New(), "readable")
	chat := store.New()
	const newer = `{"offset":0,"tally":[],"type":"state","version":2}` + "\n"
	panicOnError(os.WriteFile(chat.path(), []byte(newer), 0o600))
	_, beginErr := chat.Begin()
	_, readErr := chat.Entries()
	for _, err := range []error{beginErr, readErr, chat.Rename("x")} {
		if err == nil || !strings.Contains(err.Error(), "update Gryphon") {
			t.Errorf("got %v", err)
		}
	}
	list := mustGet(store.List())
	if len(list) != 2 || !slices.ContainsFunc(list, func(i Info) bool { return i.Problem != "" }) {
		t.Errorf("list: %+v", list)
	}
	assertEqual(t, string(mustGet(os.ReadFile(chat.path()))), newer)
}

func TestImportIsIdempotent(t *testing.T) {
	store, then := newStore(t), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	entries := []Entry{NewEntry(Prompt, "old"), NewEntry(streamjson.Text, "reply")}
	for i := range entries {
		entries[i].Key, entries[i].Time = fmt.Sprint("import-", i), then
	}
	assertEqual(t, mustGet(store.Imported("chat-history.json", then).Import(entries[:1])), 1)
	assertEqual(t, mustGet(store.Imported("chat-history.json", then).Import(entries)), 1)
	assertEqual(t, mustGet(store.Imported("chat-history.json", then).Import(entries)), 0)
	assertEqual(t, mustGet(mustGet(store.Latest()).Entries()), entries)
	assertEqual(t, mustGet(store.List())[0].Updated, then)
}

func TestSearch(t *testing.T) {
	store := newStore(t)
	recordTurn(store.New(), "Plan the trip", "İstanbul, then a CAF", "E\u0301 in 京都")
	recordTurn(store.New(), "Something else", "trip")
	for query, expected := range map[string]int{"caf\u00e9": 1, "京都 plan": 1, "TRIP": 2, "trip absent": 0, "claude": 0} {
		assertEqual(t, len(mustGet(store.Search(query))), expected)
	}
	assertEqual(t, mustGet(store.Search("京都"))[0].Excerpt, "İstanbul, then a CAF\u00c9 in 京都")
}

// The fixture stands for files that users have. It must never be edited.
func TestVersion1Fixture(t *testing.T) {
	store := newStore(t)
	panicOnError(os.CopyFS(store.directory, os.DirFS("testdata/chats-v1")))
	chat := mustGet(store.Find("0a1b2c3d"))
	entries := mustGet(chat.Entries())
	assertEqual(t, listTexts(entries), []string{"Tidy my inbox", "The inbox first.", "I will look.", "Inbox", "The user wants a tidy inbox."})
	assertEqual(t, entries[0].Attachments, []streamjson.Attachment{{Kind: "active_note", Path: "Inbox/a.md"}})
	assertEqual(t, []any{string(entries[4].Input), entries[5].By, entries[6].IsError}, []any{`{"command":"rm a.md"}`, "user", true})
	at := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	expected := Info{ID: chat.ID, Title: "Inbox", Created: at, Updated: at.Add(time.Minute), Prompts: 1, Provider: "claude", Model: "sonnet",
		Usage: streamjson.Tokens{Input: 120, Output: 30, Window: 200000, CostUSD: new(0.01)}}
	assertEqual(t, mustGet(chat.Info()), expected)
	assertEqual(t, summarizeEntries(entries).info(chat.ID), expected)
}

func FuzzFile(f *testing.F) {
	f.Add(mustGet(os.ReadFile("testdata/chats-v1/20270102-100000-0a1b2c3d.jsonl")))
	f.Add([]byte("{\"of\":\"a\",\"text\":\"b\"}\n\x00\n{\"type\":\"state\"}\n{\"type\":\"usage\",\"key\":\"a\"}"))
	store := newStore(f)
	chat := store.New()
	panicOnError(os.MkdirAll(store.directory, 0o700))
	f.Fuzz(func(t *testing.T, data []byte) {
		panicOnError(os.WriteFile(chat.path(), data, 0o600))
		if _, err := chat.Entries(); err != nil {
			return
		}
		mustGet(chat.Info())
		readAllPages(chat, 2)
		last := NewEntry(streamjson.Text, "last")
		panicOnError(chat.Append(last))
		if entries, err := chat.Entries(); err == nil {
			assertEqual(t, entries[len(entries)-1].Event, last.Event)
		}
	})
}

func assertEqual(t *testing.T, actual, expected any) {
	t.Helper()
	testenv.AssertEqual(t, "value", actual, expected)
}
