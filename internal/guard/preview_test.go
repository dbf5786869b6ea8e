package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/rules"
)

func formatNumberedLines(first, last int) string {
	var text strings.Builder
	for number := first; number <= last; number++ {
		fmt.Fprintf(&text, "line %d\n", number)
	}
	return text.String()
}

// getPreviews returns what the approval of call shows.
func (g *testEnv) getPreviews(call rules.Call) []Preview {
	g.t.Helper()
	g.SetMode(rules.Prompt)
	g.questions = nil
	if g.runCall(call, ""); len(g.questions) != 1 {
		g.t.Fatalf("got %d questions, expected 1", len(g.questions))
	}
	return g.questions[0].Previews
}

func TestWriteOverExistingFileIsShownAsDiff(t *testing.T) {
	g := newTestEnv(t, "", nil)
	g.writeFile("Long.md", strings.ReplaceAll(formatNumberedLines(1, 60), "\n", "\r\n"))
	content := formatNumberedLines(1, 44) + "changed\n" + formatNumberedLines(46, 50)
	expected := Preview{
		Heading: "Replace Long.md (1 line added, 11 lines removed)", IsDiff: true,
		Body: "@@ -42,19 +42,9 @@\n line 42\n line 43\n line 44\n-line 45\n+changed\n" +
			strings.ReplaceAll(formatNumberedLines(46, 50), "line", " line") + strings.ReplaceAll(formatNumberedLines(51, 60), "line", "-line"),
	}
	if previews := g.getPreviews(newWriteCall("Long.md", content)); len(previews) != 1 || previews[0] != expected {
		t.Errorf("got %+v, expected %+v", previews, expected)
	}
}

func TestWriteWithNothingToCompareIsShownWhole(t *testing.T) {
	g := newTestEnv(t, "", nil)
	g.writeFile("Image.png", "\x00\x01")
	content := formatNumberedLines(1, 5000)
	for name, heading := range map[string]string{
		"New.md": "New file New.md", "Image.png": "Replace all of Image.png (now 2 bytes, which cannot be compared)",
	} {
		if preview := g.getPreviews(newWriteCall(name, content))[0]; preview != (Preview{Heading: heading, Body: content}) {
			t.Errorf("%s: heading %q, %d of %d bytes", name, preview.Heading, len(preview.Body), len(content))
		}
	}
}

func TestCommandApprovalListsEveryFile(t *testing.T) {
	g := newTestEnv(t, "", nil)
	if err := os.Mkdir(filepath.Join(g.vault, "Old"), 0o700); err != nil {
		t.Fatal(err)
	}
	names := ""
	for number := 10; number < 40; number++ {
		name := filepath.Join("Old", fmt.Sprint(number, ".md"))
		g.writeFile(name, "text")
		names += formatRelativePath(g.vault, filepath.Join(g.vault, name)) + "\n"
	}
	for command, heading := range map[string]string{
		"rm Old/*.md": "Can delete 30 files", "rm -r Old": "Can delete 30 files", "sed -i s/a/b/ Old/*": "Can change or move 30 existing files",
	} {
		if previews := g.getPreviews(newShellCall("", command)); len(previews) != 1 || previews[0] != (Preview{Heading: heading, Body: names}) {
			t.Errorf("%s: got %+v", command, previews)
		}
	}
	if previews := g.getPreviews(newShellCall("", "rm Plan.md; echo x >> Old/10.md")); len(previews) > 0 {
		t.Errorf("a command that spells out its files has the previews %+v", previews)
	}
}

func TestApprovalDoesNotCoverTextTypedAfterTheDiff(t *testing.T) {
	var vaultPath string
	g, vaultPath := newApprovalGuard(t, func(*Guard, ApprovalRequest) ApprovalResponse {
		if err := os.WriteFile(filepath.Join(vaultPath, "a.md"), []byte("typed meanwhile\n"), 0o600); err != nil {
			t.Error(err)
		}
		return Allow
	})
	call := newWriteCall("a.md", "new\n")
	call.Dir = vaultPath
	if decision := g.Decide(t.Context(), call); decision.Allowed || decision.Verdict.Rule != "approval.stale" {
		t.Errorf("got %+v, expected a denial under approval.stale", decision)
	}
	if decision := g.Decide(t.Context(), call); !decision.Allowed {
		t.Errorf("the second approval, of the current diff, got %+v", decision)
	}
}
