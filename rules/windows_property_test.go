package rules_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

func readAllWindowsCases(t testing.TB) []windowsCase {
	sets := readWindowsCaseSets(t)
	var all []windowsCase
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		all = append(all, sets[name]...)
	}
	return all
}

var (
	singleQuotes = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’")
	carets       = strings.NewReplacer("^", "^^", "&", "^&", "|", "^|", "<", "^<", ">", "^>", "(", "^(", ")", "^)", `"`, `^"`)
)

// Ways to run a command (%s) of each shell inside another of the same shell.
var windowsWrappers = map[rules.Shell][]string{
	rules.PowerShell: {
		"Get-Date; %s", "%s\nWrite-Host done", "& {\n%s\n}", ". {\n%s\n} | Out-Null", "$null = $(\n%s\n)", "@(\n%s\n).Count", "if (Test-Path a) {\n%s\n}",
		"if ($false) { } else {\n%s\n}", "try {\n%s\n} catch { }", "1..2 | ForEach-Object {\n%s\n}", "foreach ($round in 1) {\n%s\n}", "while ($true) {\n%s\nbreak }",
		"function step {\n%s\n}; step", "$block = {\n%s\n}; & $block", "Invoke-Command -ScriptBlock {\n%s\n}", "Measure-Command {\n%s\n}", "<# note #> %s",
		"@{ key = $(\n%s\n) }", "switch (1) { 1 {\n%s\n} }", "Write-Host -Object:$(\n%s\n)", "{\n%s\n}.Invoke()",
	},
	rules.Cmd: {"ver & %s", "ver && %s", "ver || %s", "%s\nver", "@%s", "rem note\n%s", "if exist a %s", "if not 1==2 %s", "for %%z in (1) do %s", "ver | %s", " ,%s"},
}

// rewrap puts a command inside another, perhaps of another shell.
func rewrap(rng *rand.Rand, c windowsCase) windowsCase {
	launcher := map[rules.Shell]string{rules.PowerShell: "pwsh -NoProfile -Command ", rules.Cmd: "cmd /d /c "}[c.Shell]
	if c.Shell == rules.Bash {
		launcher = "bash -c "
	}
	wrappers := windowsWrappers[c.Shell]
	switch way := rng.IntN(8); {
	case way == 0 || way > 2 && wrappers == nil:
		c.Shell, c.Command = rules.PowerShell, launcher+"'"+singleQuotes.Replace(c.Command)+"'"
	case way == 1:
		c.Shell, c.Command = rules.Bash, launcher+quoteForShell(c.Command)
	case way == 2 && c.Shell == rules.Cmd && !strings.Contains(c.Command, "\n"):
		c.Command = "cmd /c ver ^& " + carets.Replace(c.Command)
	case way > 2:
		c.Command = fmt.Sprintf(wrappers[rng.IntN(len(wrappers))], c.Command)
	}
	return c
}

func TestWrappingNeverMakesAProtectedWindowsCommandRoutine(t *testing.T) {
	env := newTestEnv(t)
	r := env.compileRules()
	rng := rand.New(rand.NewPCG(3, 1))
	for _, c := range readAllWindowsCases(t) {
		if c.Expected == "allow" || r.EvaluateCall(c.call(env), rules.YOLO).Rule == "unreadable" { // a wrapper may complete broken code
			continue
		}
		for range getIterationCount(20) {
			wrapped := c
			for range 1 + rng.IntN(3) {
				wrapped = rewrap(rng, wrapped)
			}
			if v := r.EvaluateCall(wrapped.call(env), rules.YOLO); v.Decision == rules.Allow || strings.Contains(v.Reason, "internal error") {
				t.Errorf("%s: %q is allowed as %s: %q %s", c.Shell, c.Command, wrapped.Shell, wrapped.Command, v.Reason)
				break
			}
		}
	}
}

func TestRespellingNeverHidesADelete(t *testing.T) {
	env := newTestEnv(t)
	r := env.compileRules()
	rng := rand.New(rand.NewPCG(3, 2))
	obfuscateName := func(name string, marks ...string) string {
		var b strings.Builder
		for i, letter := range strings.Split(name, "") {
			// A backtick before one of these letters makes a control character.
			if mark := marks[rng.IntN(len(marks))]; i > 0 && rng.IntN(3) == 0 && (mark != "`" || !strings.Contains("0abfnrtv", letter)) {
				b.WriteString(mark)
			}
			b.WriteString([]string{letter, strings.ToUpper(letter)}[rng.IntN(2)])
		}
		return b.String()
	}
	for range 300 {
		for _, c := range []windowsCase{
			{Shell: rules.PowerShell, Command: obfuscateName("remove-item", "`", "''", `""`, "“”") + " -" + "literalpath"[:1+rng.IntN(11)] + " " + obfuscateName("index.md", "`", "''")},
			{Shell: rules.Cmd, Command: obfuscateName("erase", "^") + " " + obfuscateName("index.md", "^", `""`)},
		} {
			if v := r.EvaluateCall(c.call(env), rules.YOLO); v.Rule != "delete" || len(v.Deletes) != 1 || !strings.EqualFold(v.Deletes[0], env.getPath("index.md")) {
				t.Fatalf("%s: got %q, deleting %v", c.Command, v.Rule, v.Deletes)
			}
		}
	}
}

func TestPrivatePathsInWindowsCommands(t *testing.T) {
	env := newTestEnv(t, "Journal/secret.md", "Inbox/idea.md")
	env.Private = []string{"Journal/"}
	r := env.compileRules()
	for expected, cases := range map[string]map[rules.Shell][]string{
		"private": {
			rules.PowerShell: {`gc Journal\secret.md`, `gc J*\*`, "gci -Recurse", "gci -r *.md | sls x", "gci Journal", "gci | gci", "gci -Directory | % { gci $_ } | gc", "cd Journal; ls",
				`[IO.File]::ReadAllText('journal\secret.md')`, "[IO.Directory]::GetFiles('.', '*', 'AllDirectories')", "Copy-Item Journal Inbox -Recurse", "gc $x",
				"Compress-Archive * a.zip", `gci Inbox -Filter ..\Journal\*`, `sls x *\*.md`, "gci * -Recurse -Name", "gci J*l\\*", "gci secret.md -Recurse", "gci secret* -Recurse"},
			rules.Cmd: {`type Journal\secret.md`, "dir /s", "dir Journal", "findstr /s x *.md", "tree /f", "for /r %f in (*) do echo %f", `more < journal\secret.md`, "xcopy Journal Inbox /e", "where /r . *.md"},
		},
		"": {rules.PowerShell: {"gci", "gci Inbox -Recurse | gc", `gc Inbox\idea.md`}, rules.Cmd: {"dir", `findstr /s x Inbox\*.md`}},
	} {
		for shell, commands := range cases {
			for _, command := range commands {
				if v := r.EvaluateCall(windowsCase{Shell: shell, Command: command}.call(env), rules.YOLO); v.Rule != expected {
					t.Errorf("%s: got %q, expected %q", command, v.Rule, expected)
				}
			}
		}
	}
}

func TestWindowsCommandsThatOnlyRead(t *testing.T) {
	env := newTestEnv(t, populatedVault...)
	r := env.compileRules()
	for command, expected := range map[string]bool{
		"Get-Content Index.md -TotalCount 5": true, "gci Daily | sort Name | ft": true, "cmd /c type Index.md": true, "rg x Daily 2>$null": true,
		"'x' >> Index.md": false, "Set-Clipboard x": false, "mkdir a": false, "Get-Unheard": false, "(gi Index.md).LastWriteTime = 0": false, "cmd /c md a": false,
	} {
		if v := r.EvaluateCall(windowsCase{Shell: rules.PowerShell, Command: command}.call(env), rules.YOLO); v.ReadOnly != expected {
			t.Errorf("%s: read-only is %v", command, v.ReadOnly)
		}
	}
}

func TestNewItemWipesOnlyAFileThatExists(t *testing.T) {
	env := newTestEnv(t, "Index.md")
	for command, expected := range map[string]string{"ni Index.md -Force": "empty-file", "ni Index.md": "", "ni New.md -Force": "", "[IO.File]::Create('Index.md')": "empty-file"} {
		if v := env.evaluateCall(windowsCase{Shell: rules.PowerShell, Command: command}.call(env), rules.YOLO); v.Rule != expected {
			t.Errorf("%s: got %q, expected %q", command, v.Rule, expected)
		}
	}
}

func TestCustomCommandsSeeThroughAliases(t *testing.T) {
	env := newTestEnv(t)
	env.CustomCommands = []string{"^get-content .*diary"}
	if v := env.evaluateCall(windowsCase{Shell: rules.PowerShell, Command: "ls; gc diary.md"}.call(env), rules.YOLO); v.Rule != "custom-command" {
		t.Errorf("got %q", v.Rule)
	}
}

// longWindowsCommands are routine commands of about size bytes, each long in another way.
func longWindowsCommands(size int) map[string]windowsCase {
	fill := func(shell rules.Shell, start, unit, end string) windowsCase {
		return windowsCase{Shell: shell, Command: start + strings.Repeat(unit, size/len(unit)) + end}
	}
	return map[string]windowsCase{
		"powershell statements":  fill(rules.PowerShell, "", "Add-Content a.md one; ", ""),
		"powershell pipeline":    fill(rules.PowerShell, "gc a.md", " | Sort-Object", ""),
		"powershell here-string": fill(rules.PowerShell, "@\"\n", "Remove-Item is text for $name\n", `"@ | Set-Content a.md`),
		"powershell arguments":   fill(rules.PowerShell, "git add", " note.md", ""),
		"powershell list":        fill(rules.PowerShell, "echo a", ", note", ""),
		"powershell sum":         fill(rules.PowerShell, "'a'", " + 'word'", ""),
		"powershell members":     fill(rules.PowerShell, "'a'", ".Trim()", ""),
		"cmd lines":              fill(rules.Cmd, "", "echo one >> a.md\n", ""),
		"cmd chain":              fill(rules.Cmd, "ver", " && type a.md", ""),
		"cmd variables":          fill(rules.Cmd, "echo", " %OS% 100% a!", ""),
	}
}

func TestWindowsLimits(t *testing.T) {
	env := newTestEnv(t)
	r := env.compileRules()
	for name, c := range longWindowsCommands(1 << 18) {
		if v := r.EvaluateCall(c.call(env), rules.YOLO); v.Decision != rules.Allow {
			t.Errorf("%s: got %s by %q", name, v.Decision, v.Rule)
		}
	}
	var doubling strings.Builder
	for i := range 30 {
		fmt.Fprintf(&doubling, "function f%d { f%d; f%d }; ", i+1, i, i)
	}
	const many = 20_000
	for shell, commands := range map[rules.Shell][]string{
		rules.PowerShell: {
			strings.Repeat("(", many), strings.Repeat(`"$(`, many), strings.Repeat("{", many), strings.Repeat("@{a=", many), strings.Repeat("!", many), strings.Repeat("[int]", many) + "1",
			strings.Repeat("$a[", many), strings.Repeat("$a.b(", many), strings.Repeat("$a=", many), strings.Repeat("1 ? ", many), strings.Repeat("if (1) {", many),
			strings.Repeat("cmd /c ", 200) + "dir", doubling.String() + "f30", strings.Repeat("foreach ($a in 1,2,3,4) { ", 12) + "ls" + strings.Repeat("}", 12),
		},
		rules.Cmd: {
			strings.Repeat("(", many), strings.Repeat("if a==a ", many), strings.Repeat("call ", many) + "dir", strings.Repeat("cmd /c ", many) + "dir",
			strings.Repeat("for %a in (1 2 3 4 5 6 7 8) do ", 12) + "dir",
		},
	} {
		for _, command := range commands {
			if v := r.EvaluateCall(windowsCase{Shell: shell, Command: command}.call(env), rules.YOLO); v.Rule != "too-large" || v.Decision != rules.Deny {
				t.Errorf("%s: %.40s: got %s by %q", shell, command, v.Decision, v.Rule)
			}
		}
	}
}

func fuzzWindows(f *testing.F, shell rules.Shell) {
	for _, c := range readAllWindowsCases(f) {
		if c.Shell == shell {
			f.Add(c.Command)
		}
	}
	env := newTestEnv(f, populatedVault...)
	r := env.compileRules()
	f.Fuzz(func(t *testing.T, command string) {
		if v := r.EvaluateCall(windowsCase{Shell: shell, Command: command}.call(env), rules.YOLO); strings.Contains(v.Reason, "internal error") {
			t.Errorf("%q: %s", command, v.Reason)
		}
	})
}

func FuzzPowerShell(f *testing.F) { fuzzWindows(f, rules.PowerShell) }

func FuzzCmd(f *testing.F) { fuzzWindows(f, rules.Cmd) }

func BenchmarkLongWindowsCommands(b *testing.B) {
	env := newTestEnv(b)
	r := env.compileRules()
	for _, size := range []int{1 << 17, 1 << 20} {
		for name, c := range longWindowsCommands(size) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					r.EvaluateCall(c.call(env), rules.YOLO)
				}
			})
		}
	}
}
