package guard

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/rules"
	"gryphon/streamjson"
)

// caseInsensitiveVault finds the vault's directory Work by any spelling, as the disks of macOS and Windows do.
type caseInsensitiveVault string

func (v caseInsensitiveVault) stored(name string) string {
	work := filepath.Join(string(v), "Work")
	if len(name) >= len(work) && strings.EqualFold(name[:len(work)], work) {
		return work + name[len(work):]
	}
	return name
}

func (v caseInsensitiveVault) Lstat(name string) (fs.FileInfo, error) {
	return os.Lstat(v.stored(name))
}
func (v caseInsensitiveVault) Readlink(name string) (string, error) {
	return os.Readlink(v.stored(name))
}
func (v caseInsensitiveVault) ReadDir(name string) ([]fs.DirEntry, error) {
	return os.ReadDir(v.stored(name))
}

func TestDeleteInAnotherCaseNamesTheOnDiskDirectory(t *testing.T) {
	t.Setenv("GRYPHON_HOME", t.TempDir())
	settings, err := config.Load(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"Work/a.md", "Work/Deep/b.md", "src/c.md"} {
		path := filepath.Join(settings.Vault, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("note"), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	var notes []string
	policy := settings.Policy()
	policy.Files = caseInsensitiveVault(settings.Vault)
	g, err := New(Config{
		Policy: policy, Mode: rules.YOLO, ApprovalTimeout: time.Minute, Emit: func(streamjson.Event) {},
		RequestApproval: func(_ context.Context, request ApprovalRequest) (ApprovalResponse, error) {
			notes = request.Notes
			return Deny, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	decision := g.Decide(t.Context(), newShellCall(settings.Vault, "mkdir -p Work && cp -r src Work && rm -rf work"))
	if decision.Allowed || !slices.ContainsFunc(notes, func(note string) bool { return strings.HasSuffix(note, "Work, which holds 2 files") }) {
		t.Errorf("allowed: %v, with the notes %q", decision.Allowed, notes)
	}
}
