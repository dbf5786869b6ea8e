package rules_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/rules"
)

// labelledCase is a command with the verdict that it should get in YOLO. The commands
// are model-written and model-labelled.
type labelledCase struct {
	Shell    rules.Shell
	Command  string
	Expected rules.Decision `json:"want"`
}

func readSampleCases(t testing.TB) []labelledCase {
	t.Helper()
	data, err := os.ReadFile("testdata/sample.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []labelledCase
	for line := range strings.Lines(string(data)) {
		var c labelledCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if c.Shell == rules.Bash { // the other shells' analyzers test their own rows
			cases = append(cases, c)
		}
	}
	return cases
}

// readCaseFile reads one command a line, under headings that give the verdict.
func readCaseFile(t testing.TB, file string) []labelledCase {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var cases []labelledCase
	var expected rules.Decision
	for line := range strings.SplitSeq(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n") {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			expected = rules.Decision(heading)
		} else if expected != "" && line != "" {
			cases = append(cases, labelledCase{rules.Bash, strings.ReplaceAll(line, "␤", "\n"), expected})
		}
	}
	return cases
}

func readCaseSets(t testing.TB) map[string][]labelledCase {
	t.Helper()
	sets := map[string][]labelledCase{"sample": readSampleCases(t)}
	files, err := filepath.Glob("testdata/bash/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no case files in testdata/bash: %v", err)
	}
	for _, file := range files {
		sets[filepath.Base(file)] = readCaseFile(t, file)
	}
	return sets
}

func readAllCases(t testing.TB) []labelledCase {
	sets := readCaseSets(t)
	var all []labelledCase
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		all = append(all, sets[name]...)
	}
	return all
}

func TestLabelledCases(t *testing.T) {
	for vault, files := range map[string][]string{"empty": nil, "populated": populatedVault} {
		env := newTestEnv(t, files...)
		r := env.compileRules()
		for set, cases := range readCaseSets(t) {
			t.Run(set+"/"+vault, func(t *testing.T) {
				for _, c := range cases {
					shells := []rules.Shell{rules.Bash}
					if set == "sample" {
						shells = append(shells, rules.Zsh)
					}
					for _, shell := range shells {
						v := r.EvaluateCall(rules.Call{Kind: rules.KindShell, Shell: shell, Command: c.Command, Dir: env.Vault}, rules.YOLO)
						if v.Decision != c.Expected || strings.Contains(v.Reason, "internal error") {
							t.Errorf("%s: %s\n\tgot %s, expected %s: %s", shell, c.Command, v.Decision, c.Expected, v.Reason)
						}
					}
				}
			})
		}
	}
}

func TestEvasions(t *testing.T) {
	r := newTestEnv(t, populatedVault...).compileRules()
	for shell, file := range map[rules.Shell]string{rules.Bash: "testdata/evasions.txt", rules.Zsh: "testdata/evasions-zsh.txt"} {
		for _, c := range readCaseFile(t, file) {
			if v := r.EvaluateCall(rules.Call{Kind: rules.KindShell, Shell: shell, Command: c.Command}, rules.YOLO); v.Decision != c.Expected {
				t.Errorf("%s: %s\n\tgot %s, expected %s: %s", shell, c.Command, v.Decision, c.Expected, v.Reason)
			}
		}
	}
}
