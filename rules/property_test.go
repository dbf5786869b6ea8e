package rules_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gryphon/rules"
)

func quoteForShell(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// getIterationCount returns fullCount, or a quarter of it under -short.
func getIterationCount(fullCount int) int {
	if testing.Short() {
		return fullCount / 4
	}
	return fullCount
}

// wrappings each turn a command into another that still runs it.
var wrappings = []func(string) string{
	func(c string) string { return "(" + c + "\n)" },
	func(c string) string { return "{ " + c + "\n} 2>/dev/null" },
	func(c string) string { return "ls; " + c },
	func(c string) string { return "ls && {\n" + c + "\n} || true" },
	func(c string) string { return "true | {\n" + c + "\n} | cat" },
	func(c string) string { return "if true; then\n" + c + "\nfi" },
	func(c string) string { return "for _ in 1; do\n" + c + "\ndone" },
	func(c string) string { return "until false; do\n" + c + "\nbreak; done" },
	func(c string) string { return "case x in y) ls;; *)\n" + c + "\n;; esac" },
	func(c string) string { return fmt.Sprintf("f%[1]d() {\n%[2]s\n}; f%[1]d", len(c), c) },
	func(c string) string { return "echo \"$(\n" + c + "\n)\"" },
	func(c string) string { return "cat <(\n" + c + "\n)" },
	func(c string) string { return "{\n" + c + "\n} &" },
	func(c string) string { return "eval " + quoteForShell(c) },
	func(c string) string { return "trap " + quoteForShell(c) + " EXIT" },
	func(c string) string { return "bash -c " + quoteForShell(c) },
	func(c string) string { return "code=" + quoteForShell(c) + `; sh -ec "$code"` },
	func(c string) string { return "env A=1 nice -n1 timeout -k1 5 /bin/bash -lc " + quoteForShell(c) },
	func(c string) string { return "echo x | xargs -n1 bash -c " + quoteForShell(c) },
	func(c string) string { return "bash <<< " + quoteForShell(c) },
	func(c string) string { return "echo " + quoteForShell(c) + " | sh" },
	func(c string) string {
		if strings.Contains(c, "{}") { // find would replace it
			return c
		}
		return "find . -maxdepth 0 -exec bash -c " + quoteForShell(c) + ` \;`
	},
}

// obfuscateCommandName respells a command's first word without changing it.
func obfuscateCommandName(rng *rand.Rand, command string) string {
	name, rest, ok := strings.Cut(command, " ")
	if !ok || len(name) < 2 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") != "" || strings.Contains(" for if while case coproc export ", " "+name+" ") {
		return command
	}
	i := 1 + rng.IntN(len(name)-1)
	return []string{
		name[:i] + `""` + name[i:], name[:i] + `\` + name[i:], quoteForShell(name), fmt.Sprintf(`$'\x%x'%s`, name[0], name[1:]),
		"command " + name, "p=" + name[:i] + "; ${p}" + name[i:], "$(echo " + name + ")", name[:i] + "\\\n" + name[i:],
	}[rng.IntN(8)] + " " + rest
}

func TestWrappingNeverMakesAProtectedCommandRoutine(t *testing.T) {
	env := newTestEnv(t, populatedVault...)
	r := env.compileRules()
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range readAllCases(t) {
		for round := 0; round < getIterationCount(8) && c.Expected != rules.Allow; round++ {
			command := obfuscateCommandName(rng, c.Command)
			for range rng.IntN(4) {
				command = wrappings[rng.IntN(len(wrappings))](command)
			}
			if v := r.EvaluateCall(newBashCall(command), rules.YOLO); !v.Protected {
				t.Errorf("%q is routine as %q", c.Command, command)
			}
		}
	}
}

// runCommand really runs a command in the scratch vault, with nothing of this machine's environment but its programs.
func (env *testEnv) runCommand(command string) string {
	env.Helper()
	ctx, cancel := context.WithTimeout(env.Context(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", command)
	cmd.Dir, cmd.Env = env.Vault, []string{"PATH=/usr/bin:/bin", "HOME=" + env.Home, "TMPDIR=" + env.TempDirs[1]}
	out, err := cmd.Output()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		env.Fatalf("%s: %v", command, err)
	}
	return string(out)
}

func (env *testEnv) takeSnapshot() map[string]string {
	env.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(filepath.Dir(env.Home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path) // nothing for a directory
		files[path] = fmt.Sprint(info.Mode(), info.ModTime(), string(content))
		return nil
	})
	if err != nil {
		env.Fatal(err)
	}
	return files
}

func TestReadOnlyCommandsChangeNothing(t *testing.T) {
	env := newTestEnv(t, populatedVault...)
	before := env.takeSnapshot()
	ran := 0
	for _, c := range readAllCases(t) {
		// Only commands that are labelled routine and keep to the vault are run.
		if v := env.evaluateCall(newCodexShellCall(c.Command), rules.Plan); c.Expected != rules.Allow || v.Decision != rules.Allow || strings.Contains(c.Command, "tail -f") {
			continue
		}
		if testing.Short() && ran == 100 {
			break
		}
		ran++
		env.runCommand(c.Command)
		if after := env.takeSnapshot(); !maps.Equal(before, after) {
			t.Errorf("%s changed a file", c.Command)
			before = after
		}
	}
	if env.runCommand("touch Index.md"); ran < 100 || maps.Equal(before, env.takeSnapshot()) {
		t.Errorf("ran %d commands, or a change goes unnoticed", ran)
	}
	t.Logf("ran %d commands", ran)
}

func TestLimits(t *testing.T) {
	env := newTestEnv(t)
	env.assertRule("", strings.Repeat("echo one >> a.md; ", 1<<20/18), "ls"+strings.Repeat(" && ls", 9000), "cat a"+strings.Repeat(" | sort", 9000),
		"cat > a.md <<'EOF'\n"+strings.Repeat("rm -rf is only text here\n", 1<<20/25)+"EOF")
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "f%d() { f%d; f%d; }; ", i+1, i, i)
	}
	for name, command := range map[string]string{
		"long":          strings.Repeat("a", rules.MaxCommand+1),
		"substitutions": strings.Repeat("echo $(", 200_000),
		"parentheses":   "echo $((" + strings.Repeat("(", 1<<20),
		"subshells":     strings.Repeat("( ", 100) + "ls" + strings.Repeat(" )", 100),
		"chain":         "ls" + strings.Repeat(" && ls", 20_000),
		"defaults":      "echo " + strings.Repeat("${a:-b}", 5000),
		"wrappers":      strings.Repeat("env ", 100_000) + "ls",
		"braces":        "echo " + strings.Repeat("{a,b}", 40),
		"doubled text":  "a=xxxxxxxx; " + strings.Repeat("a=$a$a; ", 60),
		"doubled array": "a=(x); " + strings.Repeat(`a=("${a[@]}" "${a[@]}"); `, 60),
		"doubled calls": doubling.String() + "f30",
		"loops":         strings.Repeat("for a in 1 2 3 4 5 6 7 8; do ", 12) + "ls" + strings.Repeat("; done", 12),
		"find":          "find . " + strings.Repeat(`\( `, 100_000),
	} {
		if v := env.evaluateCall(newBashCall(command), rules.YOLO); v.Rule != "too-large" || v.Decision != rules.Deny {
			t.Errorf("%s: got %s by %q", name, v.Decision, v.Rule)
		}
	}
}

// FuzzEvaluateCall covers the bash analyzer and every parser of options and scripts behind it.
func FuzzEvaluateCall(f *testing.F) {
	for _, c := range readAllCases(f) {
		f.Add(c.Command, false)
	}
	env := newTestEnv(f, populatedVault...)
	r := env.compileRules()
	f.Fuzz(func(t *testing.T, command string, zsh bool) {
		call := newBashCall(command)
		if zsh {
			call.Shell = rules.Zsh
		}
		if v := r.EvaluateCall(call, rules.YOLO); strings.Contains(v.Reason, "internal error") {
			t.Errorf("%q: %s", command, v.Reason)
		}
	})
}

// FuzzScripts reaches the small languages directly, past the shell's quoting.
func FuzzScripts(f *testing.F) {
	for _, seed := range []string{`1,/x/{s/[/]\(a\)/b/gw f` + "\n}", `/a/{print $1/2 > "f" n; "c" | getline}`, `%s\x41\0%5d`, `a-z[:upper:]`, `.[] | load("f")`} {
		f.Add(seed)
	}
	r := newTestEnv(f).compileRules()
	f.Fuzz(func(t *testing.T, script string) {
		for _, form := range []string{"echo ab | sed %s", "awk %s f", "grep -r %s .", "printf %s a b", "echo ab | tr %s x", "yq %s f", "rename %s f", "date +%s",
			"ed f <<< %s", "patch <<< %s", "apply_patch %s", "find . -path %s -prune -o -print", "rg -g %s x", "git diff -- %s", "tar %s a b"} {
			if v := r.EvaluateCall(newBashCall(strings.Replace(form, "%s", quoteForShell(script), 1)), rules.YOLO); strings.Contains(v.Reason, "internal error") {
				t.Errorf("%s with %q: %s", form, script, v.Reason)
			}
		}
	})
}
