package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// relayTexts occur in the commands and paths of the relay, none of which the model or the history may contain.
var relayTexts = []string{"gryphon-sandbox", "relay-token", "relay.sh", "ZSH_VERSION", "/shim", "/command-"}

// runTurnApprovingAll runs one turn in yolo mode, and allows every approval request.
func (env *testEnv) runTurnApprovingAll(args ...string) {
	env.t.Helper()
	s := env.startOnDumbTerminal(append([]string{"--mode", "yolo", "--max-turns", "100", "-p", "Go ahead."}, args...)...)
	for answerCount, output := 0, ""; !s.hasExited(); {
		testenv.WaitUntil(env.t, "more output or the exit", func() bool { return s.hasExited() || s.getOutput() != output })
		if output = s.getOutput(); strings.Count(output, "Allow? [") > answerCount {
			s.waitForApproval()
			s.sendLine("y")
			answerCount++
		}
	}
	if exitCode := s.waitForExit(); exitCode != 0 {
		env.t.Fatalf("exit code = %d, expected 0", exitCode)
	}
}

// volatileText matches the parts of a tool result that differ between two runs.
var volatileText = regexp.MustCompile(`Wall time [\d.]+|"chunk_id":"\w+"|"wall_time_seconds":[\d.e-]+|PGID: \d+|PIDs: \d+|` +
	`/tmp/w\d+\S*/tool-(results|outputs)/\S+|/tmp/w\d+|"session_id":\d+`)

// listToolResults returns the tool results in the model's last request, without volatileText.
func (env *testEnv) listToolResults() (results []string) {
	body := gjson.ParseBytes(env.getLastRequest().Body)
	for _, result := range body.Get(`messages.#.content.#(type=="tool_result")#|@flatten`).Array() {
		results = append(results, "is_error="+result.Get("is_error").String()+" "+result.Get("content").String())
	}
	for _, item := range body.Get(`input.#(type%"*_call_output")#`).Array() {
		var text strings.Builder
		for _, part := range item.Get("output.#.text").Array() {
			text.WriteString(part.Str)
		}
		results = append(results, text.String()+item.Get("output").Str)
	}
	for _, response := range body.Get(`contents.#.parts.#.functionResponse.response|@flatten`).Array() {
		results = append(results, response.Get("output").Str+response.Get("error").Str)
	}
	for index, result := range results {
		results[index] = volatileText.ReplaceAllString(result, "…")
	}
	return results
}

// parityCase is one model step.
type parityCase struct {
	calls     []fakemodel.Call
	expected  string   // in the result of the step's last call
	providers []string // empty for all CLIs
}

func newShellCase(command, expected string, providers ...string) parityCase {
	return parityCase{[]fakemodel.Call{fakemodel.NewShellCall(command)}, expected, providers}
}

func newToolCase(provider, tool string, input any, expected string) parityCase {
	return parityCase{[]fakemodel.Call{fakemodel.NewToolCall(tool, input)}, expected, []string{provider}}
}

// assertParity runs cases with sandbox = off and with sandbox = require, and compares the results that the model gets.
func assertParity(t *testing.T, provider string, setUp func(env *testEnv), cases []parityCase) (confined *testEnv) {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c parityCase) bool {
		return len(c.providers) > 0 && !slices.Contains(c.providers, provider)
	})
	runCases := func(setting string) (*testEnv, []string) {
		env := newTestEnv(t, provider, "vault")
		env.setConfig("sandbox", setting)
		setUp(env)
		for _, c := range cases {
			env.Model.EnqueueSteps(fakemodel.Step{Calls: c.calls})
		}
		env.runTurnApprovingAll()
		return env, env.listToolResults()
	}
	_, expected := runCases("off")
	confined, actual := runCases("require")
	if len(actual) != len(expected) {
		t.Fatalf("got %d tool results, expected %d", len(actual), len(expected))
	}
	for index := range actual {
		if actual[index] != expected[index] {
			t.Errorf("result %d = %.600q\nexpected   %.600q", index, actual[index], expected[index])
		}
	}
	lastIndex := -1
	for _, c := range cases {
		if lastIndex += len(c.calls); !strings.Contains(actual[lastIndex], c.expected) {
			t.Errorf("result %d = %.600q, expected it to contain %q", lastIndex, actual[lastIndex], c.expected)
		}
	}
	confined.assertModelNeverReceived(relayTexts...)
	return confined
}

const userProfile = `export FROM_PROFILE=exported PATH="$HOME/.tools/bin:$PATH"
alias greet='echo from an alias'
describe() { echo "from a function $1"; }
[ -z "$BASH_VERSION$ZSH_VERSION" ] || eval '.() { if [ $# = 0 ]; then pwd; else builtin . "$@"; fi; }'
`

func writeUserProfile(env *testEnv) {
	env.writeFiles(env.Home, files{
		".profile": ". ~/.bashrc\n", ".bashrc": userProfile, ".zshrc": userProfile, ".zprofile": userProfile,
		".zshenv":          "everywhere() { echo from zshenv; }\n",
		".tools/bin/tally": "#!/bin/sh\necho from the profile PATH\n",
	})
}

func TestRelayedResultsEqualUnconfinedResults(t *testing.T) {
	identical := fakemodel.NewShellCall("echo x >> count.txt; sleep 0.1")
	cases := []parityCase{
		newShellCase(`printf '%s\n' "it's" 'a "b"' \$HOME é畑 # comment`, "é畑"),
		newShellCase("cat <<'EOF'\nline $one\nEOF", "line $one"),
		newShellCase("echo failing; exit 3", "3"),
		newShellCase("no-such-program", "command not found"),
		newShellCase("sh -c 'kill -TERM $$' 2>/dev/null; exit $?", "143", "codex"),
		newShellCase("timeout --preserve-status 0.1 sleep 5", "143"),
		newShellCase("for n in 1 2 3 4 5 6; do echo out $n; echo err $n >&2; done", "out 2\nerr 2\nout 3", "claude"),
		newShellCase("echo only stderr >&2", "only stderr"),
		newShellCase("cat; echo stdin is empty", "stdin is empty"),
		newShellCase("bash -c 'echo wrapped'", "wrapped"),
		newShellCase(`printf 'a\0b\377\001\n'`, ""),
		newShellCase(`echo "$FROM_PROFILE"`, "exported", "claude", "codex"),
		newShellCase("tally", "from the profile PATH", "codex"),
		newShellCase("greet; describe argument", "from an alias\nfrom a function argument", "claude"),
		newShellCase(`(exec -a rg "$CLAUDE_CODE_EXECPATH" -c beans Plan.md)`, "is_error=false 1", "claude"),
		newShellCase("grep absent Plan.md", ""),
		newShellCase("cat Plan.md | LC_ALL=C grep absent", "is_error=false", "claude"),
		newShellCase("git -C . diff --no-index Plan.md Archive/Old.md", "is_error=false", "claude"),
		newShellCase("grep absent Plan.md && echo found", "is_error=true", "claude"),
		newShellCase("grep absent Missing.md", "is_error=true", "claude"),
		{calls: []fakemodel.Call{identical, identical, identical}},
		newShellCase("wc -l count.txt", "3 count.txt"),
		{[]fakemodel.Call{
			fakemodel.NewShellCall("sleep 0.3; echo first"), fakemodel.NewShellCall("echo first"), fakemodel.NewShellCall("echo third"),
		}, "third", []string{"codex", "gemini"}},
		newShellCase("(sleep 0.3; echo late > job.txt) >/dev/null 2>&1 & echo started", "started", "claude", "gemini"),
		newShellCase("until [ -s job.txt ]; do sleep 0.05; done; cat job.txt", "late", "claude", "gemini"),
		newShellCase("(sleep 0.2; echo from the job) & sleep 9 >/dev/null 2>&1 & wait %1", "Background …", "gemini"),
		newShellCase("bash -c '(sleep 0.2; echo after the exit) &'; true", "after the exit", "gemini"),

		newShellCase("cd Archive", "", "claude"),
		newShellCase("pwd; cd ..; false", "/vault/Archive", "claude"),
		newShellCase("pwd; (cd ..); cd ..; exit 0", "/vault/Archive", "claude"),
		newShellCase("pwd; cd /usr", "Shell cwd was reset", "claude"),
		newShellCase("ls Archive", "Old.md", "claude"),
		newToolCase("claude", "Bash", object{"command": "echo partial; sleep 60", "timeout": 3000}, "timed out"),

		newToolCase("gemini", "run_shell_command", object{"command": "ls", "dir_path": "Archive"}, "Old.md"),
		newToolCase("codex", "exec_command", object{"cmd": "ls", "workdir": "Archive"}, "Old.md"),
		newToolCase("codex", "exec_command", object{"cmd": "echo $0", "shell": "/bin/sh"}, "/sh"),
		newToolCase("codex", "exec", `let r = await tools.exec_command({cmd: "sleep 1; echo after the yield", yield_time_ms: 250});
text(r.session_id ? "yielded" : "not yielded");
r = await tools.write_stdin({session_id: r.session_id, yield_time_ms: 30000});
text(r.output + r.exit_code);`, "yieldedafter the yield\n0"),
		newShellCase("cd Archive && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: New.md\n+new\n*** End Patch\nEOF", "", "codex"),
		newShellCase("cat Archive/New.md", "new", "codex"),
	}
	t.Parallel()
	for _, provider := range clis {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			assertParity(t, provider, writeUserProfile, cases)
		})
	}
}

func TestRelayedResultsEqualUnconfinedResultsInZsh(t *testing.T) {
	zsh, err := exec.LookPath("zsh")
	testenv.Must(t, err)
	cases := []parityCase{
		newToolCase("codex", "exec_command", object{"cmd": "print -l ${(U)FROM_PROFILE} **/Old.md; tally", "shell": zsh}, "EXPORTED"),
		newToolCase("codex", "exec_command", object{"cmd": "everywhere", "shell": zsh}, "from zshenv"),
		newShellCase("print -l ${(U)SHELL:t} **/Old.md; everywhere", "ZSH\nArchive/Old.md\nfrom zshenv", "claude"),
		newShellCase("greet; describe argument", "from an alias\nfrom a function argument", "claude"),
		newShellCase("echo failing; exit 3", "3", "claude"),
		newShellCase("grep absent Plan.md", "is_error=false", "claude"),
		newShellCase("cd Archive", "", "claude"),
		newShellCase("ls", "Old.md", "claude"),
	}
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			assertParity(t, provider, func(env *testEnv) {
				writeUserProfile(env)
				env.Env = append(env.Env, "SHELL="+zsh)
			}, cases)
		})
	}
}
