//go:build unix

package e2e

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func TestPromptFlagAndPipedInputBothReachTheModel(t *testing.T) {
	runForEachProvider(t, []string{"claude", "anthropic"}, func(t *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewWriteCall(env.getVaultPath("New.md"), "text"))
		cmd := env.prepareRunCommand("-p", "Summarise this")
		cmd.Stdin = strings.NewReader("y\nPIPED-TEXT [[Plan]]\n")
		result := env.runCommand(cmd)
		env.assertLastRequest([]string{"Summarise this", "PIPED-TEXT"}, "Sow beans")
		env.assertFileAbsent("New.md") // the piped "y" must not answer the approval
		if result.exitCode != 0 || strings.Contains(result.stderr, "PIPED-TEXT") {
			t.Errorf("exit code = %d, stderr = %q", result.exitCode, result.stderr)
		}
	})
}

func TestPipedInputCountsTowardsThePromptLimit(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	cmd := env.prepareRunCommand("-p", "Summarise this")
	cmd.Stdin = strings.NewReader(strings.Repeat("x", 16<<20))
	if result := env.runCommand(
		cmd,
	); result.exitCode != 1 || !strings.Contains(result.stderr, "larger than 16") ||
		len(env.getMainRequests()) > 0 {
		t.Errorf("exit code = %d, stderr = %q", result.exitCode, result.stderr)
	}
}

func TestSilentPipeDoesNotHangTheRun(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	reader, writer, err := os.Pipe()
	testenv.Must(t, err)
	defer reader.Close()
	defer writer.Close()
	cmd := env.prepareRunCommand("-p", "Hello")
	cmd.Stdin = reader
	if result := env.runCommand(cmd); result.exitCode != 0 || !strings.Contains(result.stderr, "No data on standard input") {
		t.Errorf("exit code = %d, stderr = %q", result.exitCode, result.stderr)
	}
}

func TestInputAfterTheTimeoutFailsTheRun(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "anthropic", "vault")
	env.Model.EnqueueSteps(fakemodel.Step{Text: generateCountingText(10), Delay: 100 * time.Millisecond})
	cmd := env.prepareRunCommand("-p", "Summarise this")
	stdin, err := cmd.StdinPipe()
	testenv.Must(t, err)
	stderrPipe, err := cmd.StderrPipe()
	testenv.Must(t, err)
	testenv.Must(t, cmd.Start())
	defer time.AfterFunc(testenv.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	stderr := bufio.NewReader(stderrPipe)
	_, err = stderr.ReadString('\n') // the timeout notice
	testenv.Must(t, err)
	_, err = io.WriteString(stdin, "LATE-TEXT\n")
	testenv.Must(t, err)
	message, err := io.ReadAll(stderr)
	testenv.Must(t, err)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(message), "was not sent to the model") {
		t.Errorf("exit code = %d, stderr = %q", cmd.ProcessState.ExitCode(), message)
	}
}
