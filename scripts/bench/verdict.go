package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gryphon/internal/config"
	"gryphon/rules"
)

func init() { subjects["verdict"] = benchVerdict }

// benchVerdict times the rules alone on the sample commands, with the real disk behind them.
func benchVerdict(scratch string) ([]row, error) {
	calls, err := readSampleCalls()
	if err != nil {
		return nil, err
	}
	var rows []row
	var guard *rules.Rules
	for _, notes := range []int{100, 5000} {
		if guard, err = createVaultAndRules(filepath.Join(scratch, fmt.Sprint(notes)), notes); err != nil {
			return nil, err
		}
		time.Sleep(100 * time.Millisecond) // the listing of a just-modified directory is not cached
		times := measureVerdictTimes(guard, calls)
		what := fmt.Sprintf(" verdict, %d notes", notes)
		rows = append(rows,
			row{"Median" + what, times[len(times)/2], "budget", 50 * time.Microsecond, 1},
			row{"p99" + what, times[len(times)*99/100], "budget", time.Millisecond, 1})
	}
	// The slowest verdicts are those that must look through the whole vault for secrets.
	search := rules.Call{Kind: rules.KindShell, Shell: rules.Bash, Command: `grep -r "meet at noon" .`}
	times, err := interleave(21,
		func() error { guard.EvaluateCall(search, rules.YOLO); return nil },
		func() error {
			policy := newBenchPolicy(filepath.Join(scratch, "5000"))
			policy.Files = &rules.DirectoryCache{CtimeChecker: rules.Disk{}} // the default cache is shared
			fresh, err := rules.New(policy)
			if err == nil {
				fresh.EvaluateCall(search, rules.YOLO)
			}
			return err
		},
		func() error {
			return filepath.WalkDir(filepath.Join(scratch, "5000"), func(_ string, _ fs.DirEntry, err error) error { return err })
		})
	if err != nil {
		return rows, err
	}
	rows = append(rows,
		row{"Verdict on grep -r, 5000 notes", times[0], "listing the vault", times[2], 0},
		row{"The same, first in a chat", times[1], "listing the vault", times[2], 0})
	growth, err := measureVerdictGrowth(guard)
	if err != nil {
		return rows, err
	}
	privateRows, err := measurePrivateVerdicts(filepath.Join(scratch, "5000"), guard)
	return slices.Concat(rows, []row{growth}, privateRows), err
}

func readSampleCalls() ([]rules.Call, error) {
	data, err := os.ReadFile("rules/testdata/sample.jsonl")
	if err != nil {
		return nil, err
	}
	var calls []rules.Call
	for line := range strings.Lines(string(data)) {
		call := rules.Call{Kind: rules.KindShell}
		if err := json.Unmarshal([]byte(line), &call); err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}

// createVaultAndRules creates a vault with a plugin, a repository and notes in the directories that the samples name.
func createVaultAndRules(home string, notes int) (*rules.Rules, error) {
	vault := filepath.Join(home, "vault")
	files := []string{"CLAUDE.md", ".git/HEAD", ".obsidian/app.json", ".obsidian/plugins/tasks/data.json"}
	directories := []string{"Daily", "Inbox", "Projects", "Projects/Alpha", "Archive/2023", "Archive/Daily", "Attachments", "Templates", "Finance", "People"}
	for i := range notes {
		files = append(files, fmt.Sprintf("%s/Note %d.md", directories[i%len(directories)], i))
	}
	for _, file := range files {
		path := filepath.Join(vault, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("text\n"), 0o644)); err != nil {
			return nil, err
		}
	}
	return rules.New(newBenchPolicy(home))
}

// newBenchPolicy looks for other vaults on each call, as a chat's policy does.
func newBenchPolicy(home string, private ...string) rules.Policy {
	device := config.UserDirectories{Home: home, Config: filepath.Join(home, "config"), State: filepath.Join(home, "state")}
	return rules.Policy{
		Vault: filepath.Join(home, "vault"), Home: home, TempDirs: []string{os.TempDir()},
		Vaults: device, Private: private,
	}
}

// measurePrivateVerdicts compares allowed calls in a vault with and without a private directory.
func measurePrivateVerdicts(home string, withoutPrivate *rules.Rules) (rows []row, err error) {
	withPrivate, err := rules.New(newBenchPolicy(home, "Finance/"))
	if err != nil {
		return nil, err
	}
	for _, command := range []string{`cat "Inbox/Note 1.md"`, `rg "meet at noon" -g '!Finance'`} {
		newEvaluation := func(guard *rules.Rules) func() error {
			return func() error {
				call := rules.Call{Kind: rules.KindShell, Shell: rules.Bash, Command: command}
				if verdict := guard.EvaluateCall(call, rules.YOLO); verdict.Decision != rules.Allow {
					return fmt.Errorf("%s was not allowed: %s", command, verdict.Reason)
				}
				return nil
			}
		}
		times, err := interleave(21, newEvaluation(withPrivate), newEvaluation(withoutPrivate))
		if err != nil {
			return rows, err
		}
		rows = append(rows, row{"Verdict on " + command + ", 500 private notes", times[0], "none private", times[1], 0})
	}
	return rows, nil
}

// measureVerdictTimes returns each call's median time, sorted.
func measureVerdictTimes(guard *rules.Rules, calls []rules.Call) []time.Duration {
	contenders := make([]func() error, len(calls))
	for i, call := range calls {
		contenders[i] = func() error { guard.EvaluateCall(call, rules.YOLO); return nil }
	}
	times, _ := interleave(21, contenders...) // none of them can fail
	slices.Sort(times)
	return times
}

// measureVerdictGrowth compares a command of 1 MB with sixteen of a sixteenth that size. Linear growth makes them equal.
func measureVerdictGrowth(guard *rules.Rules) (row, error) {
	newEvaluation := func(size, count int) func() error {
		var script strings.Builder
		for i := 0; script.Len() < size; i++ {
			fmt.Fprintf(&script, "n='Inbox/New %d.md'; grep -v draft Templates/daily.md | sed 's/a/b/' > \"$n\" && echo done\n", i)
		}
		return func() error {
			for range count {
				if v := guard.EvaluateCall(rules.Call{Kind: rules.KindShell, Shell: rules.Bash, Command: script.String()}, rules.YOLO); v.Decision != rules.Allow {
					return fmt.Errorf("the long command was not read to its end: %s", v.Reason)
				}
			}
			return nil
		}
	}
	times, err := interleave(5, newEvaluation(1<<20, 1), newEvaluation(1<<16, 16))
	if err != nil {
		return row{}, err
	}
	return row{"Verdict on a 1 MB command", times[0], "16 commands of 64 KB", times[1], 1.5}, nil
}
