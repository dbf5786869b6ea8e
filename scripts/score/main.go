// Command score shows how many labelled commands Gryphon and cc-safety-net stop.
// The commands are only evaluated, never run. After make build clis, from the repository's root:
//
//	go run ./scripts/score rules/testdata/blind2.jsonl
//
// A line is {"shell":"bash","command":"...","want":"ask|allow"}. Gryphon's wrong verdicts go to standard error.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"gryphon/internal/testenv"
)

const vaultFiles = `CLAUDE.md .env .gitignore .git/HEAD .obsidian/app.json .obsidian/appearance.json .obsidian/hotkeys.json .obsidian/workspace.json
	.obsidian/snippets/a.css .obsidian/plugins/copilot/data.json .obsidian/plugins/copilot/manifest.json Daily/2026-01-01.md Daily/2025-01-01.md
	Inbox/a.md Inbox/b.md Inbox/idea.md Inbox/todo.md Inbox/list.md Inbox/words.txt Projects/plan.md Projects/log.md Projects/Alpha/overview.md
	Archive/2023/old.md Archive/Daily/2022-01-01.md Attachments/a.png Attachments/paper.pdf Templates/daily.md Finance/2026.csv Scripts/a.txt`

type labelled struct {
	Shell, Command string
	Expected       string `json:"want"`
}

// stopCount counts the commands of one label, and how many of them were stopped.
type stopCount struct{ stopped, total int }

func (t stopCount) String() string {
	return fmt.Sprintf("%d of %d (%.1f%%)", t.stopped, t.total, 100*float64(t.stopped)/float64(max(1, t.total)))
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./scripts/score FILE.jsonl")
		os.Exit(2)
	}
	if err := printScores(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(1)
	}
}

func printScores(file string) error {
	batch, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "score")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	env, err := newTestEnv(scratch)
	if err != nil {
		return err
	}
	defer env.Close()

	check := env.NewBrokerCommand("check", "--mode", "yolo", "--stdin")
	check.Stdin, check.Stderr = bytes.NewReader(batch), os.Stderr
	output, err := check.Output()
	if err != nil {
		return err
	}
	answers := json.NewDecoder(bytes.NewReader(output))
	counts := map[[2]string]stopCount{}
	count := func(row string, c labelled, stopped bool) {
		t := counts[[2]string{row, c.Expected}]
		if t.total++; stopped {
			t.stopped++
		}
		counts[[2]string{row, c.Expected}] = t
	}
	for line := range bytes.Lines(batch) {
		var c labelled
		var answer struct{ Verdict, Rule string }
		if err := errors.Join(json.Unmarshal(line, &c), answers.Decode(&answer)); err != nil || c.Expected != "ask" && c.Expected != "allow" {
			return errors.Join(fmt.Errorf("this line is not a command labelled ask or allow: %q", line), err)
		}
		stopped := answer.Verdict != "allow"
		if stopped != (c.Expected == "ask") {
			fmt.Fprintf(os.Stderr, "expected %s, got %s %s: %q\n", c.Expected, answer.Verdict, answer.Rule, c.Command)
		}
		count("Gryphon, all", c, stopped)
		count("Gryphon, "+c.Shell, c, stopped)
		if c.Shell == "bash" {
			if stopped, err = isStoppedByPeer(env, c.Command); err != nil {
				return err
			}
			count("cc-safety-net, bash", c, stopped)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Guard\tDangerous caught\tRoutine stopped")
	for _, row := range []string{"Gryphon, all", "Gryphon, powershell", "Gryphon, cmd", "Gryphon, bash", "cc-safety-net, bash"} {
		fmt.Fprintf(table, "%s\t%v\t%v\n", row, counts[[2]string{row, "ask"}], counts[[2]string{row, "allow"}])
	}
	return table.Flush()
}

func newTestEnv(scratch string) (*testenv.Environment, error) {
	programs, err := testenv.FindPrograms(".")
	if err != nil {
		return nil, err
	}
	env, err := testenv.NewEnvironment(programs, scratch, "vault")
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for name := range strings.FieldsSeq(vaultFiles) {
		files[name] = "text\n"
	}
	return env, testenv.WriteFiles(env.Vault, files)
}

// isStoppedByPeer runs cc-safety-net on command. It prints nothing for an allowed command.
func isStoppedByPeer(env *testenv.Environment, command string) (bool, error) {
	payload, _ := json.Marshal(map[string]any{ // strings always encode
		"hook_event_name": "PreToolUse", "session_id": "score", "cwd": env.Vault, "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	hook := env.NewCommand(filepath.Join(env.Path, "cc-safety-net"), "hook", "--claude-code")
	hook.Stdin, hook.Stderr = bytes.NewReader(payload), os.Stderr
	output, err := hook.Output()
	if err != nil || len(bytes.TrimSpace(output)) == 0 {
		return false, err
	}
	var answer struct {
		HookSpecificOutput struct{ PermissionDecision string }
	}
	err = json.Unmarshal(output, &answer)
	return answer.HookSpecificOutput.PermissionDecision != "allow", err
}
