package rules_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

// testEnv is a scratch home, temp directory and vault.
type testEnv struct {
	testing.TB
	rules.Policy
}

// scratchDisk is the real disk with nothing on it but the scratch directory.
type scratchDisk struct {
	disk
	root string
}

func (d scratchDisk) Lstat(path string) (fs.FileInfo, error) {
	if !strings.HasPrefix(path, d.root) && !strings.HasPrefix(d.root, path) {
		return nil, fs.ErrNotExist
	}
	return d.disk.Lstat(path)
}

func (d scratchDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	entries, err := d.disk.ReadDir(path)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		_, err := d.Lstat(filepath.Join(path, entry.Name()))
		return err != nil
	}), err
}

// newTestEnv makes the files, given as "path" or "path=content" relative to the
// vault; "path/" is a directory and "path->target" a link.
func newTestEnv(t testing.TB, files ...string) *testEnv {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home := filepath.Join(root, "home")
	env := &testEnv{t, rules.Policy{
		Vault: filepath.Join(home, "vault"), Home: home, TempDirs: []string{"/tmp", filepath.Join(root, "tmp")},
		Files: &rules.DirectoryCache{CtimeChecker: scratchDisk{root: root}},
	}}
	env.createFiles(append([]string{"./", "../../tmp/"}, files...)...)
	return env
}

func (env *testEnv) getPath(name string) string { return filepath.Join(env.Vault, name) }

func (env *testEnv) createFiles(files ...string) {
	env.Helper()
	for _, file := range files {
		name, content, hasContent := strings.Cut(file, "=")
		name, target, isLink := strings.Cut(name, "->")
		if !hasContent {
			content = "# A note\n\nSome text.\n"
		}
		err := os.MkdirAll(filepath.Dir(env.getPath(name)), 0o755)
		switch {
		case err != nil:
		case isLink:
			err = symlink(target, env.getPath(name))
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(env.getPath(name), 0o755)
		default:
			err = os.WriteFile(env.getPath(name), []byte(content), 0o644)
		}
		if err != nil {
			env.Fatal(err)
		}
	}
}

func (env *testEnv) compileRules() *rules.Rules {
	env.Helper()
	r, err := rules.New(env.Policy)
	if err != nil {
		env.Fatal(err)
	}
	return r
}

func (env *testEnv) evaluateCall(call rules.Call, mode rules.Mode) rules.Verdict {
	env.Helper()
	if call.Dir == "" {
		call.Dir = env.Vault
	}
	return env.compileRules().EvaluateCall(call, mode)
}

func newBashCall(command string) rules.Call {
	return rules.Call{Kind: rules.KindShell, Shell: rules.Bash, Command: command}
}

// assertRule checks the rule that stops each command in YOLO; "" means that it is allowed.
func (env *testEnv) assertRule(rule string, commands ...string) {
	env.Helper()
	for _, command := range commands {
		if v := env.evaluateCall(newBashCall(command), rules.YOLO); v.Rule != rule || (v.Decision == rules.Allow) != (rule == "") {
			env.Errorf("%.300s\n\tgot %s by %q, expected rule %q: %s", command, v.Decision, v.Rule, rule, v.Reason)
		}
	}
}

// populatedVault is a vault as people have them: with plugins, git and an instruction file.
var populatedVault = []string{
	"Daily/2026-01-01.md", "Daily/2025-12-31.md", "Inbox/idea.md", "Projects/plan.md", "Projects/Alpha/notes.md", "Archive/Daily/", "Templates/daily.md",
	"Attachments/photo.png", "Finance/2026.csv", "Index.md", "CLAUDE.md=Be brief.\n", ".gitignore", ".git/HEAD", ".git/hooks/", ".obsidian/app.json={}",
	".obsidian/plugins/tasks/main.js=// TODO\n",
	".obsidian/plugins/tasks/data.json={\n  \"status\": \"TODO\"\n}\n",
	".obsidian/plugins/chat/data.json={\n  \"greeting\": \"hello\",\n  \"apiKey\": \"dummy-not-a-real-key\"\n}\n",
}
