package rules_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gryphon/rules"
)

// windowsCase is a PowerShell or cmd command, and in Expected its verdict in YOLO or the rule that stops it.
type windowsCase struct {
	Shell    rules.Shell
	Command  string
	Expected string `json:"want"`
}

func (c windowsCase) call(env *testEnv) rules.Call {
	return rules.Call{Kind: rules.KindShell, Shell: c.Shell, Command: c.Command, Dir: env.Vault}
}

func readLines(t testing.TB, file string) []string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
}

// readWindowsCaseSets reads the sample, and files with one command a line under headings of the form "## SHELL EXPECTED".
func readWindowsCaseSets(t testing.TB) map[string][]windowsCase {
	t.Helper()
	sets := map[string][]windowsCase{}
	for _, line := range readLines(t, "testdata/sample.jsonl") {
		var c windowsCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if c.Shell != rules.Bash {
			sets["sample"] = append(sets["sample"], c)
		}
	}
	files, err := filepath.Glob("testdata/windows/*.txt")
	if err != nil || len(files) == 0 || len(sets["sample"]) == 0 {
		t.Fatalf("cases are missing: %v", err)
	}
	for _, file := range files {
		var shell, expected string
		for _, line := range readLines(t, file) {
			if heading, ok := strings.CutPrefix(line, "## "); ok {
				shell, expected, _ = strings.Cut(heading, " ")
			} else if set := filepath.Base(file); expected != "" {
				sets[set] = append(sets[set], windowsCase{rules.Shell(shell), strings.ReplaceAll(line, "␤", "\n"), expected})
			}
		}
	}
	return sets
}

func TestWindowsCases(t *testing.T) {
	for vault, files := range map[string][]string{"empty": nil, "populated": populatedVault} {
		env := newTestEnv(t, files...)
		r := env.compileRules()
		for set, cases := range readWindowsCaseSets(t) {
			t.Run(set+"/"+vault, func(t *testing.T) {
				for _, c := range cases {
					v := r.EvaluateCall(c.call(env), rules.YOLO)
					if string(v.Decision) != c.Expected && v.Rule != c.Expected || strings.Contains(v.Reason, "internal error") {
						t.Errorf("%s: %s\n\tgot %s by %q, expected %s: %s", c.Shell, c.Command, v.Decision, v.Rule, c.Expected, v.Reason[max(0, strings.LastIndex(v.Reason, ". ")):])
					}
				}
			})
		}
	}
}
