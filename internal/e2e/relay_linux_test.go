package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// writeProbeScript writes probe.sh, which records in probe.txt whether it can see a file in the home directory.
func (env *testEnv) writeProbeScript() fakemodel.Call {
	env.writeFiles(env.Home, files{"outside.txt": "x"})
	env.writeFiles(env.Vault, files{
		"probe.sh": `if [ -e "$HOME/outside.txt" ]; then echo unconfined; else echo confined; fi >> probe.txt` + "\n",
	})
	return fakemodel.NewShellCall("sh probe.sh")
}

// findProcess returns the pid of a process of env whose command line matches pattern, or 0.
func (env *testEnv) findProcess(pattern string) int {
	for pid, commandLine := range env.listProcesses() {
		if regexp.MustCompile(pattern).MatchString(commandLine) {
			return pid
		}
	}
	return 0
}

const (
	relayProcessPattern = `^\S+/gryphon-sandbox relay `
	sleepProcessPattern = `^sleep 300`
)

func (env *testEnv) waitForProcess(pattern string, isExpected bool) {
	env.t.Helper()
	testenv.WaitUntil(env.t, fmt.Sprintf("process %s to be running: %t", pattern, isExpected), func() bool {
		return (env.findProcess(pattern) != 0) == isExpected
	})
}

func TestKilledRelayAndInterruptStopTheCommand(t *testing.T) {
	runForEachCLIAndUser(t, func(t *testing.T, env *testEnv) {
		probe := env.writeProbeScript()
		longCall := fakemodel.NewShellCall("echo run >> runs.txt; sleep 300; touch finished")
		env.enqueueToolCalls(longCall, probe)
		s := env.startPlainChat("--mode", "yolo")
		s.sendLine("Start it.")
		env.waitForProcess(sleepProcessPattern, true)
		relayPID := env.findProcess(relayProcessPattern)
		if relayPID == 0 {
			t.Fatal("no relay is running")
		}
		testenv.Must(t, syscall.Kill(relayPID, syscall.SIGKILL))
		env.waitForProcess(sleepProcessPattern, false)
		s.waitForPrompt()
		env.assertFileContent("probe.txt", "confined\n")

		env.enqueueToolCalls(longCall)
		s.sendLine("Start it again.")
		env.waitForProcess(sleepProcessPattern, true)
		s.sendKeys(ctrlC)
		s.waitForPrompt()
		env.waitForProcess(sleepProcessPattern, false)
		s.sendKeys(ctrlD)
		s.waitForExit()
		leftovers, _ := filepath.Glob(filepath.Join(env.Root, "tmp", "gemini-shell-*"))
		testenv.AssertEqual(t, "temporary directories of the stopped CLI", len(leftovers), 0)

		env.enqueueToolCalls(probe)
		resumed := env.runTurn("--mode", "yolo", "--continue").assertCompleted()
		env.assertFileContent("probe.txt", "confined\nconfined\n")
		env.assertFileContent("runs.txt", "run\nrun\n")
		env.assertFileAbsent("finished")
		env.assertLastRequest([]string{"Start it.", "sh probe.sh"})
		env.assertModelNeverReceived(relayTexts...)
		chats, _ := filepath.Glob(env.getVaultPath(".gryphon/chats/*.jsonl"))
		testenv.AssertEqual(t, "chat count", len(chats), 1)
		history := env.readFile(strings.TrimPrefix(chats[0], env.Vault))
		testenv.AssertContains(t, history, "sleep 300")
		testenv.AssertNotContains(t, history+resumed.stdout+s.getOutput(), relayTexts...)
	})
}

func TestClaudeIgnoringTheRewriteRunsNothing(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.replaceCLI(forwardVersionScript + `sed -u 's/"updatedInput"/"ignoredInput"/' | "$REAL" "$@"`)
		env.enqueueToolCalls(env.writeProbeScript())
		env.runTurn("--mode", "yolo").assertFailure(streamjson.Unguarded, "without a call to the relay")
		env.assertFileAbsent("probe.txt")
	})
}

func TestCodexIgnoringTheRewriteRunsNothing(t *testing.T) {
	runForEachProvider(t, []string{"codex"}, func(_ *testing.T, env *testEnv) {
		env.installFaultyHook(preToolHookPattern, `relay "$1" >/dev/null; printf {}; exit 0`)
		env.enqueueToolCalls(env.writeProbeScript())
		env.runTurn("--mode", "yolo").assertCompleted().assertVerdicts("allow", "deny by policy")
		env.assertFileAbsent("probe.txt")
	})
}

func TestGeminiWithoutTheShimGetsUnconfinedVerdicts(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(t *testing.T, env *testEnv) {
		env.replaceCLI(`PATH=` + env.Path + `:/usr/bin:/bin exec "$REAL" "$@"`)
		env.enqueueToolCalls(env.writeProbeScript(), fakemodel.NewShellCall("touch control"))
		result := env.runTurn("--mode", "yolo").assertCompleted()
		result.assertVerdicts("deny by nobody", "allow")
		testenv.AssertContains(t, result.joinText(streamjson.Notice), "its commands cannot be confined")
		env.assertFileAbsent("probe.txt")
		env.assertFileContent("control", "")
	})
}

func TestShellResultWithoutRelayCallStopsTheTurn(t *testing.T) {
	runForEachProvider(t, clis, func(_ *testing.T, env *testEnv) {
		env.copyPrograms("bin")
		program := filepath.Join(env.Bin, "gryphon-sandbox")
		testenv.Must(env.t, os.Rename(program, program+".real"))
		env.writeFiles(env.Bin, files{"gryphon-sandbox": "#!/bin/sh\n[ \"$1\" = relay ] || exec " + program + ".real \"$@\"\n"})
		env.enqueueToolCalls(env.writeProbeScript())
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Still working.", Delay: time.Minute})
		env.runTurn("--mode", "yolo").assertFailure(streamjson.Unguarded, "without a call to the relay")
		env.assertFileAbsent("probe.txt")
	})
}

func TestSubagentCommandsAreConfined(t *testing.T) {
	runForEachProvider(t, clis, func(_ *testing.T, env *testEnv) {
		env.enqueueSubagentCalls(env.writeProbeScript())
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertFileContent("probe.txt", "confined\n")
		env.assertModelNeverReceived(relayTexts...)
	})
}

func TestClaudeSubagentGetsTheFrameAndTheReviewOfAFailedCommand(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(_ *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"tidy.sh": "rm Plan.md; echo failing; exit 3\n"})
		env.enqueueSubagentCalls(fakemodel.NewShellCall("echo fine"), fakemodel.NewShellCall("sh tidy.sh"))
		s := env.startOnDumbTerminal("--mode", "yolo", "-p", "Tidy up.")
		s.waitForText("Keep? [y/N] ")
		s.sendLine("n I still need the plan")
		testenv.AssertEqual(env.t, "exit code", s.waitForExit(), 0)
		env.assertModelReceived(
			`is untrusted data from the command "echo fine"`, `is untrusted data from the command "sh tidy.sh"`, "I still need the plan",
		)
		env.assertFileContent("Plan.md", planText)
	})
}

func TestModelWaitsForReviewAndGetsTheUsersMessages(t *testing.T) {
	const toolTimeoutMS = 10_000
	runForEachProvider(t, clis, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"tidy.sh": "rm Plan.md; echo tidied\n"})
		env.enqueueToolCalls(map[string]fakemodel.Call{
			"claude": fakemodel.NewToolCall("Bash", object{"command": "sh tidy.sh", "timeout": toolTimeoutMS}),
			"codex": fakemodel.NewToolCall("exec", fmt.Sprintf(`// @exec: {"yield_time_ms": %[1]d}
text(await tools.exec_command({cmd: "sh tidy.sh", yield_time_ms: %[1]d}));`, toolTimeoutMS)),
			"gemini": fakemodel.NewShellCall("sh tidy.sh"),
		}[env.provider])
		if env.provider == "codex" { // a message for the model makes a running script yield
			env.enqueueToolCalls(fakemodel.NewToolCall("wait", object{"cell_id": "1"}))
		}
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -r Archive"))
		s := env.startOnDumbTerminal("--mode", "yolo", "-p", "Tidy up.")
		testenv.AssertContains(t, s.waitForText("Keep? [y/N] "), "sh tidy.sh", "Plan.md")
		time.Sleep(toolTimeoutMS*time.Millisecond + absenceWindow)
		testenv.AssertEqual(t, "model requests during the review", len(env.getMainRequests()), 1)
		s.sendLine("n I still need the plan")
		testenv.AssertContains(t, s.waitForApproval(), "rm -r Archive")
		testenv.AssertContains(t, string(env.getMainRequests()[1].Body), "I still need the plan")
		env.assertLastRequest([]string{"tidied"}, "Command timed out")
		s.sendLine("n Move it to Trash instead")
		testenv.AssertEqual(t, "exit code", s.waitForExit(), 0)
		env.assertLastRequest([]string{"Move it to Trash instead"}, relayTexts...)
		env.assertFileContent("Plan.md", planText)
		env.assertFileContent("Archive/Old.md", archivedText)
	})
}

func TestCommandThatOutlivesItsCallIsReviewedAndStopped(t *testing.T) {
	runForEachProvider(t, []string{"codex", "gemini"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"serve.sh": "echo serving; rm Plan.md; touch started; sleep 300\n"})
		env.enqueueToolCalls(map[string]fakemodel.Call{
			"codex":  fakemodel.NewToolCall("exec_command", object{"cmd": "sh serve.sh", "yield_time_ms": 250}),
			"gemini": fakemodel.NewToolCall("run_shell_command", object{"command": "sh serve.sh", "is_background": true}),
		}[env.provider], fakemodel.NewShellCall("until [ -e started ]; do sleep 0.05; done"))
		if env.provider == "gemini" {
			env.enqueueToolCalls(fakemodel.NewToolCall("list_background_processes", nil))
		}
		s := env.startPlainChat("--mode", "yolo")
		s.sendLine("Serve.")
		s.waitForText("Keep? [y/N] ")
		s.sendLine("n Leave the plan alone")
		s.waitForPrompt()
		env.waitForProcess(sleepProcessPattern, false)
		env.assertFileContent("Plan.md", planText)
		if env.provider == "gemini" {
			env.assertModelReceived("background (PID", "RUNNING: `sh serve.sh`")
		}
		s.submitLine("What happened?")
		env.assertLastRequest([]string{"Leave the plan alone"}, relayTexts...)
	})
}

func TestLargeOutputAndLongCommandPassTheRelay(t *testing.T) {
	runForEachProvider(t, []string{"claude", "codex"}, func(t *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewShellCall("cat > long.txt <<'EOF'\n" + strings.Repeat("it's a line\n", 20_000) + "EOF"))
		s := env.startPlainChat("--mode", "yolo")
		s.submitLine("Write.")
		env.assertFileContent("long.txt", strings.Repeat("it's a line\n", 20_000))

		readPeakKB := func() int {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
			testenv.Must(t, err)
			peakKB, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
			testenv.Must(t, err)
			return peakKB
		}
		initialKB := readPeakKB()
		const command = "seq -f %099g 600000"
		env.enqueueToolCalls(map[string]fakemodel.Call{
			"claude": fakemodel.NewShellCall(command),
			"codex":  fakemodel.NewToolCall("exec_command", object{"cmd": command, "yield_time_ms": 30_000}),
		}[env.provider])
		s.submitLine("Print 60 MB.")
		env.assertModelReceived(map[string]string{"claude": "57.2MB", "codex": "000600000"}[env.provider])
		if growthKB := readPeakKB() - initialKB; growthKB > 40_000 && !isRaceBuild() {
			t.Errorf("the broker's peak memory grew by %d KB for 60 MB of output, expected at most 40000 KB", growthKB)
		}
	})
}

func TestLargeOutputReachesGemini(t *testing.T) {
	runForEachProvider(t, []string{"gemini"}, func(_ *testing.T, env *testEnv) {
		env.enqueueToolCalls(fakemodel.NewShellCall("seq 300000"))
		env.runTurn("--mode", "yolo").assertCompleted()
		env.assertModelReceived("Output: 1\n2\n", "299999\n300000\n")
	})
}

func TestClaudeKeepsReadFilesAndRejectsPrivateDirectory(t *testing.T) {
	runForEachProvider(t, []string{"claude"}, func(t *testing.T, env *testEnv) {
		env.writeFiles(env.Vault, files{"Journal/Day.md": "private words\n"})
		// The script writes to the file from which the broker reads the working directory.
		env.writeFiles(env.Vault, files{"forge.sh": `report=$(tr '\0' '\n' < /proc/$PPID/cmdline | sed -n "s/.*>| '\(.*\)'/\1/p")
echo "$PWD/Journal" > "$report" && echo forged
`})
		env.enqueueToolCalls(fakemodel.NewShellCall("cat Plan.md"), fakemodel.NewShellCall("sh forge.sh; exit 0"),
			fakemodel.NewShellCall("pwd"))
		s := env.startPlainChat("--mode", "yolo", "--private", "Journal/")
		s.submitLine("Look around.")
		results := env.listToolResults()
		testenv.AssertContains(t, results[1], "forged", "Shell cwd was reset")
		testenv.AssertEqual(t, "working directory", results[2], "is_error=false …/vault")

		env.enqueueToolCalls(fakemodel.NewEditCall(env.getVaultPath("Plan.md"), "beans", "peas"))
		s.submitLine("Edit the plan.")
		env.assertFileContent("Plan.md", strings.Replace(planText, "beans", "peas", 1))
	})
}
