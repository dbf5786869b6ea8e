package redaction

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/testenv"
	"gryphon/rules"
	"gryphon/streamjson"
)

// markerFixture is a vault with a private directory, and a chat that is long enough for a marker.
type markerFixture struct {
	t            *testing.T
	vaultPaths   config.VaultPaths
	chat         *history.Chat
	privatePaths []string
	otherVaults  rulesByVaultRoot
}

type rulesByVaultRoot map[string]rules.VaultRules

func (r rulesByVaultRoot) LoadVaultRules(directory string) (rules.VaultRules, error) {
	return r[directory], nil
}

func formatNoteLine(name string) string { return "A distinctive line of the note " + name }

func newMarkerFixture(t *testing.T) *markerFixture {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := config.Locate(t.TempDir())
	testenv.Must(t, err)
	f := &markerFixture{t, vaultPaths, history.Open(vaultPaths).New(), []string{"Journal/"}, rulesByVaultRoot{}}
	testenv.Must(t, testenv.WriteFiles(vaultPaths.Vault, map[string]string{
		"Journal/Monday.md": formatNoteLine("M"), "A.md": formatNoteLine("AA"), "B.md": formatNoteLine("BBB"), "C.md": formatNoteLine("CCCC"),
	}))
	f.appendReadTurn("A.md", formatNoteLine("AA"))
	f.appendTurn(history.NewEntry(streamjson.Text, formatNoteLine("BBB")))
	f.appendTurn(slices.Repeat([]history.Entry{history.NewEntry(streamjson.Notice, "")}, minMarkedEntryCount)...)
	f.appendTurn(history.NewEntry(streamjson.Summary, "The summary."))
	return f
}

func (f *markerFixture) getPath(name string) string { return filepath.Join(f.vaultPaths.Vault, name) }

func (f *markerFixture) appendTurn(entries ...history.Entry) {
	testenv.Must(f.t, f.chat.Append(append([]history.Entry{history.NewEntry(history.Prompt, "Next")}, entries...)...))
}

func newAllowedCall(id string) []history.Entry {
	return []history.Entry{
		{Event: streamjson.Event{Type: streamjson.ToolCall, ID: id, Kind: string(rules.KindRead)}},
		{Event: streamjson.Event{Type: streamjson.Verdict, ID: id, Verdict: string(rules.Allow)}},
	}
}

func (f *markerFixture) appendReadTurn(name, output string) {
	access := &history.Access{Files: []history.FileRecord{newFileRecord(f.vaultPaths.Vault, name)}}
	result := history.Entry{Event: streamjson.Event{Type: streamjson.ToolResult, ID: "call", Output: output}, Access: access}
	f.appendTurn(append(newAllowedCall("call"), result)...)
}

// checkAgainstFullScan checks the chat as a new process does, and compares the result with that of a scan of all entries.
func (f *markerFixture) checkAgainstFullScan() (redaction *history.Redaction, hadValidMarker bool) {
	f.t.Helper()
	policy, err := rules.New(rules.Policy{Vault: f.vaultPaths.Vault, Private: f.privatePaths, Vaults: f.otherVaults})
	testenv.Must(f.t, err)
	listHash, index := HashPrivatePaths(f.privatePaths), newPrivateIndex(policy, f.vaultPaths.Vault, policy.ListPrivateFiles())
	hadValidMarker = f.chat.ReadUnchecked(index.hashScanInputs(listHash), index.isPrivatePath) != nil
	settings := config.Settings{VaultPaths: f.vaultPaths, PrivatePaths: f.privatePaths}
	redaction, err = new(Checker).CheckContext(Request{Chat: f.chat, Settings: settings, Rules: policy, ListHash: listHash})
	testenv.Must(f.t, err)
	entries, err := f.chat.Entries()
	testenv.Must(f.t, err)
	for index, entry := range slices.Backward(entries) {
		if entry.Type == history.Reset {
			entries = entries[index:]
			break
		}
	}
	testenv.AssertEqual(f.t, "redaction", fmt.Sprint(redaction), fmt.Sprint(findRedaction(entries, index, listHash)))
	return redaction, hadValidMarker
}

func (f *markerFixture) getChatPath() string {
	return filepath.Join(f.vaultPaths.Shared, "chats", f.chat.ID+".jsonl")
}

// exposingChanges each make the chat contain something private. An error of a repeated change is ignored.
var exposingChanges = map[string]func(f *markerFixture){
	"a read note is listed": func(f *markerFixture) { f.privatePaths = append(f.privatePaths, "A.md") },
	"a read note is moved":  func(f *markerFixture) { _ = os.Rename(f.getPath("A.md"), f.getPath("Journal/Other.md")) },
	"a private note gets a line of a reply": func(f *markerFixture) {
		_ = os.Rename(f.getPath("B.md"), f.getPath("Journal/Monday.md"))
	},
	"a later turn has a private line": func(f *markerFixture) { f.appendReadTurn("C.md", formatNoteLine("M")) },
	"a result follows in a later turn": func(f *markerFixture) {
		f.appendTurn(slices.Concat(slices.Repeat([]history.Entry{history.NewEntry(streamjson.Notice, "")}, minMarkedEntryCount), newAllowedCall("late"))...)
		f.appendTurn()
		f.checkAgainstFullScan()
		f.appendTurn(history.Entry{Event: streamjson.Event{Type: streamjson.ToolResult, ID: "late", Output: formatNoteLine("M")}})
	},
	"another vault lists a read note": func(f *markerFixture) {
		otherVault, err := filepath.EvalSymlinks(f.t.TempDir())
		testenv.Must(f.t, err)
		testenv.Must(f.t, testenv.WriteFiles(otherVault, map[string]string{"D.md": formatNoteLine("DDDDD")}))
		f.appendReadTurn(filepath.Join(otherVault, "D.md"), formatNoteLine("DDDDD"))
		for range 2 { // the second marker must inherit the paths of the first
			f.appendTurn(slices.Repeat([]history.Entry{history.NewEntry(streamjson.Notice, "")}, minMarkedEntryCount)...)
			f.appendTurn()
			f.checkAgainstFullScan()
		}
		f.otherVaults[otherVault] = rules.VaultRules{Private: []string{"D.md"}}
	},
	"a merge inserts a turn": func(f *markerFixture) {
		content, err := os.ReadFile(f.getChatPath())
		testenv.Must(f.t, err)
		inserted := fmt.Sprintf(`{"type":"prompt","key":"p"}`+"\n"+`{"type":"text","key":"t","text":%q}`+"\n", formatNoteLine("M"))
		testenv.Must(f.t, os.WriteFile(f.getChatPath(), append([]byte(inserted), content...), 0o600))
	},
	"a conflict copy has a turn": func(f *markerFixture) {
		content := fmt.Sprintf(`{"type":"prompt","key":"p"}`+"\n"+`{"type":"text","key":"t","text":%q}`+"\n", formatNoteLine("M"))
		testenv.Must(f.t, os.WriteFile(f.getChatPath()+".conflict", []byte(content), 0o600))
	},
}

func TestMarkerHidesNoExposure(t *testing.T) {
	for name, applyChange := range exposingChanges {
		t.Run(name, func(t *testing.T) {
			f := newMarkerFixture(t)
			f.checkAgainstFullScan()
			redaction, hadValidMarker := f.checkAgainstFullScan()
			testenv.AssertEqual(t, "is clean and marked", redaction == nil && hadValidMarker, true)
			applyChange(f)
			redaction, _ = f.checkAgainstFullScan()
			testenv.AssertEqual(t, "has a redaction", redaction != nil, true)
		})
	}
}

func TestDeletedNamesakeOfPrivateNoteIsRecheckedAfterRestart(t *testing.T) {
	f := newMarkerFixture(t)
	testenv.Must(t, testenv.WriteFiles(f.vaultPaths.Vault, map[string]string{"Journal/A.md": "Other text"}))
	redaction, _ := f.checkAgainstFullScan()
	testenv.AssertEqual(t, "has a redaction before", redaction != nil, false)
	testenv.Must(t, os.Remove(f.getPath("A.md")))
	redaction, _ = f.checkAgainstFullScan()
	testenv.AssertEqual(t, "has a redaction after", redaction != nil, true)
}

func TestMarkedCheckEqualsFullScanAfterRandomChanges(t *testing.T) {
	changes := []func(f *markerFixture){
		func(f *markerFixture) { f.appendReadTurn("C.md", formatNoteLine("CCCC")) },
		func(f *markerFixture) { f.appendTurn(history.NewEntry(history.Reset, "")) },
		func(f *markerFixture) { f.privatePaths = []string{"Journal/"} },
		func(f *markerFixture) { _ = os.Remove(f.getPath("C.md")) },
	}
	changes = slices.Repeat(changes, 2)
	for _, name := range slices.Sorted(maps.Keys(exposingChanges)) {
		changes = append(changes, exposingChanges[name])
	}
	random := rand.New(rand.NewPCG(18, 6))
	for range 8 {
		f := newMarkerFixture(t)
		for range 5 {
			if redaction, _ := f.checkAgainstFullScan(); redaction != nil && random.IntN(2) == 0 {
				f.appendTurn(history.Entry{Event: streamjson.Event{Type: streamjson.Notice}, Redaction: redaction})
			}
			changes[random.IntN(len(changes))](f)
		}
		f.checkAgainstFullScan()
	}
}

func TestDeletingChatRemovesItsMarker(t *testing.T) {
	f := newMarkerFixture(t)
	f.checkAgainstFullScan()
	markerPath := filepath.Join(f.vaultPaths.State, "checked-chats", f.chat.ID+".json")
	_, errBefore := os.Stat(markerPath)
	testenv.Must(t, errBefore)
	testenv.Must(t, f.chat.Delete())
	_, errAfter := os.Stat(markerPath)
	testenv.AssertEqual(t, "marker is missing", os.IsNotExist(errAfter), true)
}

func TestMarkerIdentifiesTheRunningProgramAfterAnUpgrade(t *testing.T) {
	f := newMarkerFixture(t)
	f.checkAgainstFullScan()
	executablePath, err := os.Executable()
	testenv.Must(t, err)
	testenv.Must(t, os.Chtimes(executablePath, time.Time{}, time.Now().Add(time.Second)))
	_, hadValidMarker := f.checkAgainstFullScan()
	testenv.AssertEqual(t, "marker is valid for the running program", hadValidMarker, true)
}
