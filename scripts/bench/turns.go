package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/creack/pty"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	subjects["first-text"] = benchFirstText
	subjects["calls"] = benchCalls
	subjects["check"] = benchCheck
}

const (
	reply = "Firstword"
	// typingTime is how long a chat has been open when Enter is pressed.
	typingTime = 3 * time.Second
)

var claudeStream = []string{"-p", "--output-format=stream-json", "--verbose", "--include-partial-messages"}

// lineProcess is a process with line-oriented stdin and stdout.
type lineProcess struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func attachTerminal(cmd *exec.Cmd, terminal *os.File) lineProcess {
	return lineProcess{cmd, terminal, bufio.NewReader(terminal)}
}

func startLineProcess(cmd *exec.Cmd) (lineProcess, error) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	return lineProcess{cmd, in, bufio.NewReader(out)}, errors.Join(inErr, outErr, cmd.Start())
}

// waitForLine returns the next output line that contains text.
func (t lineProcess) waitForLine(text string) (string, error) {
	for {
		line, err := t.out.ReadString('\n')
		if err != nil {
			return "", fmt.Errorf("%v never printed %q: %w", t.cmd.Args, text, err)
		}
		if strings.Contains(line, text) {
			return line, nil
		}
	}
}

// timeFirstText sends line and returns the time until the reply's first text. It then waits for a line with end.
func (t lineProcess) timeFirstText(env *testenv.Environment, line, end string) (time.Duration, error) {
	env.Model.EnqueueSteps(fakemodel.Step{Text: reply})
	start := time.Now()
	if _, err := io.WriteString(t.in, line+"\n"); err != nil {
		return 0, err
	}
	_, err := t.waitForLine(reply)
	took := time.Since(start)
	_, endErr := t.waitForLine(end)
	return took, errors.Join(err, endErr)
}

func (t lineProcess) close() {
	_ = t.in.Close()
	_, _ = io.Copy(io.Discard, t.out)
	_ = t.cmd.Wait() // only the times matter
}

func openChat(env *testenv.Environment, cli string) (lineProcess, error) {
	cmd := env.NewBrokerCommand("run", "--cli", cli, "--output", "stream-json")
	terminal, err := pty.Start(cmd)
	return attachTerminal(cmd, terminal), err
}

func newBareCommand(env *testenv.Environment, cli string, args ...string) *exec.Cmd {
	cmd := env.NewCommand(filepath.Join(env.Path, cli), args...)
	cmd.Env = append(slices.Clip(cmd.Env), "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true")
	return cmd
}

func benchFirstText(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	for _, bare := range [][]string{
		append([]string{"claude", "hi"}, claudeStream...),
		{"codex", "exec", "--json", "--skip-git-repo-check", "hi"},
		{"gemini", "--output-format=stream-json", "-p", "hi"},
	} {
		times, err := interleaveTimed(5,
			func() (time.Duration, error) { return timeFirstChatTurn(env, bare[0]) },
			func() (time.Duration, error) { return timeBareFirstText(env, bare) })
		if err != nil {
			return rows, err
		}
		rows = append(rows, row{"Enter to first text, first turn, " + bare[0], times[0], "the bare CLI, started for it", times[1], 1.0 / 3})
	}
	chat, err := openChat(env, "claude")
	if err != nil {
		return rows, err
	}
	defer chat.close()
	warm, err := compareWithWarmClaude(env, func() (time.Duration, error) { return chat.timeFirstText(env, "hi", `"turn_end"`) })
	return append(rows, warm), err
}

func timeFirstChatTurn(env *testenv.Environment, cli string) (time.Duration, error) {
	chat, err := openChat(env, cli)
	if err != nil {
		return 0, err
	}
	defer chat.close()
	time.Sleep(typingTime)
	return chat.timeFirstText(env, "hi", `"turn_end"`)
}

func timeBareFirstText(env *testenv.Environment, argv []string) (time.Duration, error) {
	env.Model.EnqueueSteps(fakemodel.Step{Text: reply})
	start := time.Now()
	cli, err := startLineProcess(newBareCommand(env, argv[0], argv[1:]...))
	if err != nil {
		return 0, err
	}
	defer cli.close()
	if err = cli.in.Close(); err == nil {
		_, err = cli.waitForLine(reply)
	}
	return time.Since(start), err
}

func compareWithWarmClaude(env *testenv.Environment, ours func() (time.Duration, error)) (row, error) {
	const what = "Enter to first text, later turn, claude"
	bare, err := startLineProcess(newBareCommand(env, "claude", append([]string{"--input-format=stream-json"}, claudeStream...)...))
	if err != nil {
		return row{label: what}, err
	}
	defer bare.close()
	pause := func() (time.Duration, error) { // lets the other process finish its end-of-turn work
		time.Sleep(100 * time.Millisecond)
		return 0, nil
	}
	times, err := interleaveTimed(31, ours, pause, func() (time.Duration, error) {
		return bare.timeFirstText(env, `{"type":"user","message":{"role":"user","content":"hi"}}`, `"type":"result"`)
	}, pause)
	if err != nil {
		return row{label: what}, err
	}
	return row{what, times[0], "the bare CLI, warm, plus 5 ms", times[2] + 5*time.Millisecond, 1}, nil
}

// benchCalls times a whole run of 50 routine calls: reads, edits, and commands that read and that write.
func benchCalls(scratch string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	if _, err := generateVault(env.Vault, 5000); err != nil {
		return nil, err
	}
	runs := 0
	turn := func(program string, args ...string) func() error {
		return func() error {
			runs++
			for i := range 10 {
				note := filepath.Join(env.Vault, "Inbox", fmt.Sprintf("note-%d-%d.md", runs, i))
				for _, call := range []fakemodel.Call{
					fakemodel.NewWriteCall(note, "one\n"), fakemodel.NewReadCall(note), fakemodel.NewEditCall(note, "one", "two"),
					fakemodel.NewShellCall("echo three >> " + note), fakemodel.NewShellCall("wc -w " + note),
				} {
					env.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{call}})
				}
			}
			output, err := env.NewCommand(program, append([]string{args[0], "-p", "Work."}, args[1:]...)...).CombinedOutput()
			requests := env.Model.GetRequests()
			if err != nil || !requests[len(requests)-1].ContainsText(fmt.Sprintf("2 %s/Inbox/note-%d-9.md", env.Vault, runs)) {
				return errors.Join(fmt.Errorf("%s did not make its calls: %.300s", program, output), err)
			}
			return nil
		}
	}
	claude := filepath.Join(env.Path, "claude")
	const allowed = "--allowedTools=Bash,Read,Write,Edit"
	peer := `--settings={"hooks":{"PreToolUse":[{"matcher":"*","hooks":[{"type":"command","command":"cc-safety-net hook --claude-code"}]}]}}`
	times, err := interleave(5,
		turn(filepath.Join(env.Bin, "gryphon-broker"), "run", "--cli", "claude", "--mode", "yolo"),
		turn(claude, allowed, peer), turn(claude, allowed))
	if err != nil {
		return nil, err
	}
	const what = "50 tool calls on claude, 5,000 notes"
	return []row{{what, times[0], "claude with cc-safety-net", times[1], 0.5}, {what, times[0], "claude unguarded", times[2], 0}}, nil
}

func benchCheck(scratch string) ([]row, error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	const command = "git reset --hard HEAD~1"
	times, err := interleave(31,
		func() error { return env.NewBrokerCommand("check", "--mode", "yolo", command).Run() },
		func() error {
			return env.NewCommand(filepath.Join(env.Path, "cc-safety-net"), "explain", command).Run()
		})
	if err != nil {
		return nil, err
	}
	return []row{{"check of one command, whole process", times[0], "cc-safety-net explain", times[1], 1.0 / 3}}, nil
}
