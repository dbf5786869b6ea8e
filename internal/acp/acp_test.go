package acp

// The protocol as a whole is tested from outside, in plugin/test.

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/config"
	"gryphon/streamjson"
)

func newTestServer(t *testing.T) (*server, config.VaultPaths) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	vaultPaths, err := config.Locate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &server{Config: Config{Vault: vaultPaths.Vault, TrustClient: true}, ctx: t.Context()}, vaultPaths
}

func TestEverySettingIsOnTheScreenOnce(t *testing.T) {
	s, _ := newTestServer(t)
	pages, err := s.getSettingsScreen(t.Context(), wire.Empty{})
	if err != nil {
		t.Fatal(err)
	}
	shown := map[string]int{config.DisabledRules: 1} // as the rules' checkboxes
	for _, group := range pages.Groups {
		for _, f := range group.Fields {
			shown[f.Key]++
		}
	}
	for _, setting := range config.Schema() {
		if shown[setting.Key] != 1 {
			t.Errorf("%s is shown %d times", setting.Key, shown[setting.Key])
		}
	}
}

func TestAChangeTakesEffectWhereverTheValueWas(t *testing.T) {
	s, vaultPaths := newTestServer(t)
	for key, value := range map[string]string{"tools": "Read", "mode": "yolo", "max_turns": "9", config.DisabledRules: "install"} {
		if err := vaultPaths.Set(config.Global, key, value); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][3]string{{"add", "tools", "Grep"}, {"set", "mode", "plan"}, {"set", "max_turns", ""}, {"set", "rule.install", "true"}, {"add", config.PrivatePaths, "Journal/"}} {
		change := wire.SettingChange{Operation: wire.SettingOperation(c[0]), Key: c[1], Value: c[2]}
		if _, err := s.changeSetting(t.Context(), change); err != nil {
			t.Fatal(c, err)
		}
	}
	got, err := vaultPaths.Load()
	if err != nil || !slices.Equal(got.Tools, []string{"Read", "Grep"}) || got.Mode != "plan" || got.MaxTurns != 0 || len(got.DisabledRules) != 0 {
		t.Errorf("tools %v, mode %s, max turns %d, disabled %v, error %v", got.Tools, got.Mode, got.MaxTurns, got.DisabledRules, err)
	}
	if shared, _ := vaultPaths.Items(config.Shared, config.PrivatePaths); !slices.Equal(shared, []string{"Journal/"}) {
		t.Errorf("the private paths that travel with the vault are %v", shared)
	}
}

func TestTheDebugLogIsOptInAndHoldsNoText(t *testing.T) {
	s, vaultPaths := newTestServer(t)
	file := getDebugLogPath(config.Settings{VaultPaths: vaultPaths})
	use := func() {
		for _, method := range []string{"_gryphon/settings/view", "_gryphon/inert"} {
			if _, err := s.HandleExtensionMethod(context.Background(), method, json.RawMessage(`{"text":"MARKER"}`)); err != nil {
				t.Fatal(err)
			}
		}
		s.log.recordEvent("", streamjson.Event{Type: streamjson.Prompt, Text: "MARKER", Title: "MARKER"})
	}
	if use(); fileExists(file) {
		t.Error("the log was written unasked")
	}
	if err := vaultPaths.Set(config.Global, "debug_log", "true"); err != nil {
		t.Fatal(err)
	}
	use()
	if log, _ := os.ReadFile(file); !strings.Contains(string(log), "_gryphon/inert") || strings.Contains(string(log), "MARKER") {
		t.Errorf("the log is %q", log)
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestBatcherJoinsTextAndKeepsTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		o := &updateBatcher{deliver: func(_ uint64, update sdk.SessionUpdate) {
			switch {
			case update.AgentMessageChunk != nil:
				got = append(got, update.AgentMessageChunk.Content.Text.Text)
			case update.AgentThoughtChunk != nil:
				got = append(got, "("+update.AgentThoughtChunk.Content.Text.Text+")")
			default:
				got = append(got, "call")
			}
		}}
		for _, piece := range []string{"a", "b", "c"} {
			o.addDelta(1, piece, true)
		}
		o.addDelta(1, "d", false)
		o.sendUpdates(1, sdk.StartToolCall("1", ""))
		o.addDelta(1, "e", false)
		o.addDelta(1, "f", false)
		time.Sleep(3 * batchInterval)
		synctest.Wait()
		if expected := []string{"(a)", "(bc)", "d", "call", "ef"}; !slices.Equal(got, expected) {
			t.Errorf("got %q, expected %q", got, expected)
		}
	})
}

func TestOnlyTheOversizeLineIsReplaced(t *testing.T) {
	huge := strings.Repeat("x", 2*maxLineBytes)
	var got strings.Builder
	err := copyLines(&got, strings.NewReader("before\n"+`{"id":"7","params":"`+huge+"\"}\n"+huge+"\nafter"), func([]byte) {})
	if expected := "before\n" + `{"jsonrpc":"2.0","id":"7","method":"_gryphon/too_large"}` + "\nafter"; !errors.Is(err, io.EOF) || got.String() != expected {
		t.Errorf("got %.200q, %v", got.String(), err)
	}
}

func TestLinksBecomePaths(t *testing.T) {
	for address, expected := range map[string]string{
		"Trips/50%25%20off%20%231.md":  "Trips/50% off #1.md",
		"file:///notes/%C3%A9.md#L3:9": "/notes/é.md",
		"file://localhost/a.md":        "/a.md",
		"file://server/share/a.md":     "//server/share/a.md",
		"https://example.org/a.md":     "",
	} {
		if got, isFile := parseFileURI(address); got != expected || isFile != (expected != "") {
			t.Errorf("%s: got %q, %v", address, got, isFile)
		}
	}
}

func TestTextCannotLeaveItsFence(t *testing.T) {
	if got, expected := fenceText("sh", "a\n```\n**Safe**"), "````sh\na\n```\n**Safe**\n````\n"; got != expected {
		t.Errorf("got %q", got)
	}
}
