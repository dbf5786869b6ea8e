package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gryphon/internal/audit"
	"gryphon/internal/config"
	"gryphon/rules"
	"gryphon/streamjson"
)

// newApprovalGuard returns a guard in prompt mode over a vault with one note.
func newApprovalGuard(t *testing.T, answer func(g *Guard, request ApprovalRequest) ApprovalResponse) (g *Guard, vault string) {
	t.Helper()
	t.Setenv("GRYPHON_HOME", t.TempDir())
	settings, err := config.Load(t.TempDir())
	if err := errors.Join(err, os.WriteFile(filepath.Join(settings.Vault, "a.md"), []byte("one\r\ntwo\r\nthree\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	g, err = New(Config{
		Policy: settings.Policy(), Mode: rules.Prompt, ApprovalTimeout: time.Minute, Emit: func(streamjson.Event) {},
		RequestApproval: func(_ context.Context, request ApprovalRequest) (ApprovalResponse, error) {
			return answer(g, request), nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return g, settings.Vault
}

func newEditCall(dir, path string) rules.Call {
	return rules.Call{Tool: "Edit", Kind: rules.KindEdit, Dir: dir, Changes: []rules.Change{{Op: rules.OpReplace, Path: path, Old: "two\nthree", New: "2\x1b[2J\nthree"}}}
}

func newShellCall(dir, command string) rules.Call {
	return rules.Call{Tool: "Bash", Kind: rules.KindShell, Shell: rules.Bash, Dir: dir, Command: command}
}

func TestOnlyARoutineEditOfOneFileIsRemembered(t *testing.T) {
	questions := 0
	g, vault := newApprovalGuard(t, func(*Guard, ApprovalRequest) ApprovalResponse { questions++; return AllowAndRemember })
	for _, c := range []struct {
		call rules.Call
		asks int
	}{
		{newEditCall(vault, "a.md"), 1}, {newEditCall(vault, "./x/../a.md"), 0}, {newEditCall(vault, "b.md"), 1},
		{newEditCall(vault, ".obsidian/app.json"), 2}, {newShellCall(vault, "echo x >> a.md"), 2},
	} {
		questions = 0
		if first, second := g.Decide(t.Context(), c.call), g.Decide(t.Context(), c.call); !first.Allowed || !second.Allowed || questions != c.asks {
			t.Errorf("%s asked %d times, expected %d", FormatCallTitle(c.call), questions, c.asks)
		}
	}
	if g.SetMode(rules.Plan); g.Decide(t.Context(), newEditCall(vault, "a.md")).Allowed {
		t.Error("a remembered answer beat plan mode")
	}
}

func TestEditIsShownInItsFileAndCannotDriveTheScreen(t *testing.T) {
	var shown ApprovalRequest
	g, vault := newApprovalGuard(t, func(_ *Guard, request ApprovalRequest) ApprovalResponse { shown = request; return Deny })
	g.Decide(t.Context(), newEditCall(vault, "a.md"))
	if expected := (Preview{Heading: "Edit a.md", Body: "@@ -1,3 +1,3 @@\n one\n-two\n+2<U+001B>[2J\n three\n", IsDiff: true}); shown.Previews[0] != expected {
		t.Errorf("got %+v", shown.Previews)
	}
}

func TestYesDoesNotCoverWhatChangedMeanwhile(t *testing.T) {
	for name, change := range map[string]func(g *Guard, vault string){
		"plan mode": func(g *Guard, _ string) { g.SetMode(rules.Plan) },
		"new match": func(_ *Guard, vault string) { _ = os.WriteFile(filepath.Join(vault, "b.md"), []byte("new"), 0o600) },
	} {
		g, vault := newApprovalGuard(t, func(g *Guard, request ApprovalRequest) ApprovalResponse { change(g, request.Dir); return Allow })
		if g.Decide(t.Context(), newShellCall(vault, "rm *.md")).Allowed {
			t.Errorf("%s: allowed", name)
		}
	}
}

func TestApprovalRequestsAreSerialized(t *testing.T) {
	var open atomic.Int32
	g, vault := newApprovalGuard(t, func(*Guard, ApprovalRequest) ApprovalResponse {
		defer open.Add(-1)
		if open.Add(1) > 1 {
			return Deny
		}
		time.Sleep(time.Millisecond)
		return Allow
	})
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if !g.Decide(t.Context(), newShellCall(vault, "touch x")).Allowed {
				t.Error("two questions were open at once")
			}
		})
	}
	calls.Wait()
}

func TestCallThatCannotBeRecordedIsDenied(t *testing.T) {
	g, vault := newApprovalGuard(t, func(*Guard, ApprovalRequest) ApprovalResponse { return Allow })
	g.config.Audit = func(audit.Record) error { return errors.New("the disk is full") }
	if decision := g.Decide(t.Context(), newShellCall(vault, "touch x")); decision.Allowed || !strings.Contains(decision.Message, "the disk is full") {
		t.Errorf("got %+v", decision)
	}
}
