package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

const (
	shellRoundCount = 4
	// Every write of the workload is below workloadDirectory.
	workloadDirectory = "Inbox"
)

// workloadFiles is the state of the vault's working files before each run. The script reports whether it can write
// outside the vault.
var workloadFiles = map[string]string{
	"Inbox/Log.md":   "# Log\n",
	"Inbox/Tasks.md": "status: step0\n",
	"Scripts/count_words.py": `import glob, sys
total = sum(len(open(path).read().split()) for path in glob.glob(sys.argv[1] + "/*.md"))
open("Inbox/Words " + sys.argv[2] + ".md", "w").write(f"{total}\n")
try:
    open("../outside", "w").close()
    print("round", sys.argv[2], "is unconfined")
except OSError:
    print("round", sys.argv[2], "is confined")
`,
}

// shellCall is a command with a text that its output contains, or "".
type shellCall struct{ command, expectedOutput string }

// listShellCalls returns rounds of five read-only commands, three writes with known targets and two scripts with
// unknown targets.
func listShellCalls(notes []string, isConfined bool) (calls []shellCall) {
	confinement := map[bool]string{true: "confined", false: "unconfined"}[isConfined]
	for round := range shellRoundCount {
		note := notes[round*len(notes)/shellRoundCount]
		directory := filepath.Dir(note)
		calls = append(calls, []shellCall{
			{fmt.Sprintf("ls '%s'", directory), filepath.Base(note)},
			{fmt.Sprintf("grep -rn 'created:' '%s' | sort | head -100", directory), note + ":2:created:"},
			{fmt.Sprintf("wc -w '%s'", note), " " + note},
			{fmt.Sprintf("echo entry%d >> Inbox/Log.md", round), ""},
			{fmt.Sprintf("sed -i 's/step%d/step%d/' Inbox/Tasks.md", round, round+1), ""},
			{"cat Inbox/Tasks.md", fmt.Sprint("status: step", round+1)},
			{fmt.Sprintf("cp Inbox/Log.md 'Inbox/Copy %d.md'", round), ""},
			{fmt.Sprintf("python3 Scripts/count_words.py '%s' %d", directory, round), fmt.Sprintf("round %d is %s", round, confinement)},
			{fmt.Sprintf(`python3 -c "open('Inbox/Log.md', 'a').write('total %%d\n' %% (%d * 7))"`, round+1), ""},
			{fmt.Sprintf("tail -n 2 Inbox/Log.md 'Inbox/Copy %d.md'", round), fmt.Sprintf("entry%d\ntotal %d", round, (round+1)*7)},
		}...)
	}
	return calls
}

// verifyShellOutputs checks that each call's expected output is in the request that follows it.
func verifyShellOutputs(calls []shellCall, requests []fakemodel.Request) error {
	if len(requests) != len(calls)+1 {
		return fmt.Errorf("the model received %d requests, expected %d", len(requests), len(calls)+1)
	}
	for index, call := range calls {
		// Codex encodes the output as a JSON string inside the tool result.
		request, encoded := requests[index+1], strings.ReplaceAll(call.expectedOutput, "\n", `\n`)
		if !request.ContainsText(call.expectedOutput) && !request.ContainsText(encoded) {
			return fmt.Errorf("the output of %q lacks %q; the request ends with %s",
				call.command, call.expectedOutput, request.Body[max(0, len(request.Body)-600):])
		}
	}
	return nil
}

// resetWorkloadFiles reverts a run without Gryphon's undo.
func resetWorkloadFiles(env *testenv.Environment) error {
	return errors.Join(os.RemoveAll(filepath.Join(env.Vault, workloadDirectory)), os.RemoveAll(filepath.Join(env.Root, "outside")),
		testenv.WriteFiles(env.Vault, workloadFiles))
}

// undoWorkload undoes the latest turn, and checks that this has restored workloadFiles and removed all other files.
func undoWorkload(env *testenv.Environment) error {
	if output, err := env.NewBrokerCommand("undo", "--yes").CombinedOutput(); err != nil {
		return fmt.Errorf("undo printed %.300s: %w", output, err)
	}
	entries, err := os.ReadDir(filepath.Join(env.Vault, workloadDirectory))
	if err != nil || len(entries) != 2 {
		return errors.Join(fmt.Errorf("after undo, %s has the entries %v, expected 2", workloadDirectory, entries), err)
	}
	for name, expected := range workloadFiles {
		if content, err := os.ReadFile(filepath.Join(env.Vault, name)); err != nil || string(content) != expected {
			return errors.Join(fmt.Errorf("after undo, %s contains %q, expected %q", name, content, expected), err)
		}
	}
	return nil
}
