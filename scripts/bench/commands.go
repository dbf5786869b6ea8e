package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	subjects["commands"] = benchCommands
	subjects["records"] = measureEachVaultSize(benchRecords)
}

// comparison times the broker arguments in ours, which must print expectedOutput, against the command in theirs.
type comparison struct {
	ours, expectedOutput string
	against              string
	theirs               []string
	maxRatio             float64
}

func (c comparison) run(env *testenv.Environment, rounds int) (row, error) {
	times, err := interleaveTimed(rounds,
		func() (time.Duration, error) {
			return timeCommand(env.NewBrokerCommand(strings.Fields(c.ours)...), c.expectedOutput)
		},
		func() (time.Duration, error) { return timeCommand(env.NewCommand(c.theirs[0], c.theirs[1:]...), "") })
	if err != nil {
		return row{}, err
	}
	return row{c.ours, times[0], c.against, times[1], c.maxRatio}, nil
}

func runComparisons(env *testenv.Environment, rounds int, contests ...comparison) (rows []row, err error) {
	for _, c := range contests {
		r, err := c.run(env, rounds)
		if err != nil {
			return rows, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func timeCommand(cmd *exec.Cmd, expected string) (time.Duration, error) {
	start := time.Now()
	output, err := cmd.CombinedOutput()
	took := time.Since(start)
	if err != nil || !bytes.Contains(output, []byte(expected)) {
		return 0, errors.Join(fmt.Errorf("%v printed %.2000q, expected %q", cmd.Args, output, expected), err)
	}
	return took, nil
}

// benchCommands times, as whole processes, the commands whose work does not grow with the vault.
func benchCommands(scratch string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	empty, err := buildEmptyProgram(scratch)
	if err != nil {
		return nil, err
	}
	sdkProgram, err := buildSDKProgram(scratch)
	if err != nil {
		return nil, err
	}
	if err := testenv.WriteFiles(env.Vault, map[string]string{".obsidian/app.json": "{}"}); err != nil {
		return nil, err
	}
	peer := func(args ...string) []string {
		return append([]string{filepath.Join(env.Path, "cc-safety-net")}, args...)
	}
	besideStart := func(ours, expected string) comparison {
		return comparison{ours, expected, "its own start (version)", []string{filepath.Join(env.Bin, "gryphon-broker"), "version"}, 0}
	}
	slow, err := runComparisons(env, 1,
		comparison{"doctor", "hook is live", "the three CLIs' --version", []string{"sh", "-c", "claude --version && codex --version && gemini --version"}, 0})
	if err != nil {
		return nil, err
	}
	rows, err := runComparisons(env, 31,
		comparison{"version", "gryphon", "empty Go program", []string{empty}, 4},
		comparison{"version", "gryphon", "a program that only imports the three vendor SDKs", []string{sdkProgram}, 0},
		comparison{"version", "gryphon", "cc-safety-net --version", peer("--version"), 0.5},
		comparison{"rules list", "delete", "cc-safety-net rule list", peer("rule", "list"), 0.5},
		besideStart("config set mode safe", ""), besideStart("config get mode", "safe"), besideStart("config list", "safe"),
		besideStart("keys list", "anthropic"), besideStart("models anthropic", "claude"), besideStart("install", "plugin"))
	if err != nil {
		return rows, err
	}
	batch, err := checkBatch(env)
	if err != nil {
		return rows, err
	}
	imported, err := importChat(env)
	return append(append(rows, slow...), batch, imported), err
}

// buildSDKProgram returns the path of a program whose start is the floor of the broker's. It is built from the working
// directory, so that the SDKs have the versions in the project's go.mod.
func buildSDKProgram(scratch string) (string, error) {
	const source = `package main

import (
	_ "github.com/anthropics/anthropic-sdk-go/v2"
	_ "github.com/openai/openai-go/v3"
	_ "google.golang.org/genai"
)

func main() {}
`
	if err := testenv.WriteFiles(scratch, map[string]string{"sdks.go": source}); err != nil {
		return "", err
	}
	program := filepath.Join(scratch, "sdks")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, program+".go")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return program, build.Run()
}

func checkBatch(env *testenv.Environment) (row, error) {
	batch, err := os.ReadFile("rules/testdata/blind2.jsonl")
	if err != nil {
		return row{}, err
	}
	check := func(copies int) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			cmd := env.NewBrokerCommand("check", "--mode", "yolo", "--stdin")
			cmd.Stdin = bytes.NewReader(bytes.Repeat(batch, copies))
			return timeCommand(cmd, `"ask"`)
		}
	}
	times, err := interleaveTimed(5, check(100), check(10))
	if err != nil {
		return row{}, err
	}
	return row{fmt.Sprintf("check --stdin, %d commands", 100*bytes.Count(batch, []byte("\n"))), times[0], "a tenth of them", times[1], 10}, nil
}

func importChat(env *testenv.Environment) (row, error) {
	importOf := func(messages int) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			vault, err := os.MkdirTemp(env.Root, "original")
			if err != nil {
				return 0, err
			}
			var chat []string
			for i := range messages {
				chat = append(chat, fmt.Sprintf(`{"role":%q,"text":"Message %d. %s","source":"llm"}`, []string{"user", "assistant"}[i%2], i, strings.Repeat("Words. ", 40)))
			}
			if err := testenv.WriteFiles(vault, map[string]string{".obsidian/plugins/gryphon/chat-history.json": "[" + strings.Join(chat, ",") + "]"}); err != nil {
				return 0, err
			}
			return timeCommand(env.NewBrokerCommand("import", "--vault", vault), "essages")
		}
	}
	times, err := interleaveTimed(5, importOf(20_000), importOf(2000))
	if err != nil {
		return row{}, err
	}
	return row{"import, 20,000 messages", times[0], "a tenth of them", times[1], 10}, nil
}

// benchRecords times, as whole processes, the commands that read what has piled
// up. The floor is a standard tool that goes through the same bytes without understanding them.
func benchRecords(v *populatedVault) ([]row, error) {
	long, log := filepath.Join(v.getChatsDirectory(), v.longChatID+".jsonl"), filepath.Join(v.vaultPaths.State, "audit.jsonl")
	rewrite := func(path string) []string { return []string{"jq", "-c", ".", path} }
	rows, err := runComparisons(v.Environment, 5,
		comparison{"history list", v.longChatID, "tail of each file", []string{"sh", "-c", "tail -qn1 .gryphon/chats/*"}, 0},
		comparison{"history show " + v.longChatID, "good deal", "jq", rewrite(long), 0.5},
		comparison{"history export --stdout " + v.longChatID, "good deal", "jq", rewrite(long), 0.5},
		comparison{"audit", "Read", "jq", rewrite(log), 0.5},
		comparison{"audit 4321.md", "4321.md", "rg -i", []string{"rg", "-iF", "4321.md", log}, 0},
		comparison{"audit --limit 20", "Read", "tail", []string{"tail", "-n20", log}, 0},
		comparison{"provenance list", "almanac", "jq", rewrite(filepath.Join(v.vaultPaths.Shared, "provenance.json")), 0})
	if err != nil {
		return rows, err
	}
	for i := range rows {
		rows[i].label = strings.Replace(rows[i].label, v.longChatID, fmt.Sprintf("(%d entries)", 2*len(v.notes)), 1)
	}
	undone, err := undoTurn(v)
	return append(rows, undone...), err
}

// undoTurn changes 20 notes, and takes that back with Gryphon and with git.
func undoTurn(v *populatedVault) ([]row, error) {
	change := "sed -i s/the/THE/ '" + strings.Join(v.notes[len(v.notes)-20:], "' '") + "'"
	const commit = "echo .gryphon > .gitignore && git init -q && git add -A && git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0 commit -qm Notes"
	if _, err := timeCommand(v.NewCommand("sh", "-c", commit), ""); err != nil {
		return nil, err
	}
	times, err := interleaveTimed(5,
		func() (time.Duration, error) {
			v.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall(change)}})
			return timeCommand(v.NewBrokerCommand("run", "--api", "anthropic", "--mode", "yolo", "-p", "Work."), "done")
		},
		func() (time.Duration, error) { return timeCommand(v.NewBrokerCommand("undo", "--yes"), "restore") },
		func() (time.Duration, error) { return timeCommand(v.NewCommand("sh", "-c", change), "") },
		func() (time.Duration, error) { return timeCommand(v.NewCommand("git", "restore", "."), "") },
		func() (time.Duration, error) { return timeCommand(v.NewCommand("git", "status", "--porcelain"), "") })
	if err != nil {
		return nil, err
	}
	return []row{
		{"run -p that changes 20 notes, on an API", times[0], "git status", times[4], 0},
		{"undo --yes of that turn", times[1], "git restore", times[3], 0},
	}, nil
}
