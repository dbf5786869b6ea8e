//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/charmbracelet/x/ansi"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

var anthropicOnly = []string{"anthropic"}

func TestRichChatApprovalTimeoutDenialAndUndo(t *testing.T) {
	runForEachProvider(t, []string{"anthropic", "claude"}, func(t *testing.T, env *testEnv) {
		env.setConfig("approval_timeout", "4s")
		s := env.startRichChat("--mode", "yolo")
		env.enqueueToolCalls(
			fakemodel.NewShellCall("touch control"),
			fakemodel.NewShellCall("rm -rf Archive"),
			fakemodel.NewShellCall("rm -r Archive"),
			fakemodel.NewShellCall("rm Plan.md"),
		)
		env.Model.EnqueueSteps(fakemodel.Step{Text: "All **done**."})
		s.sendLine("Tidy up.")
		testenv.AssertContains(t, s.waitForChoices(), "protected", "rm -rf Archive")
		env.assertFileContent("control", "")
		s.waitForText("nobody approved")
		s.waitForChoices()
		s.sendKeys("\r")
		s.waitForText("Denied.")
		s.waitForChoices()
		s.sendKeys("y")
		s.waitForText("All \x1b[1mdone")
		s.waitForText("/undo takes them back")
		env.assertFileContent("Archive/Old.md", archivedText)
		env.assertFileAbsent("Plan.md")

		s.sendLine("/undo")
		s.waitForText("Arrows")
		s.sendKeys("\x1b[B\r")
		s.waitForText("Undone.")
		env.assertFileContent("Plan.md", planText)
		s.sendKeys(ctrlD)
		s.waitForText("--resume")
		if code := s.waitForExit(); code != 0 {
			t.Errorf("exit code = %d, expected 0", code)
		}
	})
}

func TestRichChatApprovalIgnoresTypeaheadAndPaste(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(_ *testing.T, env *testEnv) {
		s := env.startRichChat("--mode", "yolo")
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -rf Archive"))
		s.sendKeys("Tidy up.\ny\n")
		for range 10 { // keep typing while the approval request arrives
			s.sendKeys("y")
			time.Sleep(100 * time.Millisecond)
		}
		s.waitForChoices()
		for _, keys := range []string{"\x1b[200~y\x1b[201~", "\x1b[200~yes\r\x1b[201~", "y\rand more\r", "you", "a"} {
			s.sendKeys(keys)
			time.Sleep(answerDelay)
			env.assertFileContent("Archive/Old.md", archivedText)
		}
		time.Sleep(answerDelay)
		s.sendLine("yes")
		s.waitForText("Allowed.")
		testenv.WaitUntil(env.t, "the approved command to run", func() bool { return !env.hasFile("Archive") })
	})
}

func TestRichChatApprovalIgnoresSlowTyping(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(_ *testing.T, env *testEnv) {
		s := env.startRichChat("--mode", "yolo")
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -rf Archive"))
		s.sendLine("Tidy up.")
		s.waitForText("Gryphon asks")
		s.sendKeys("y") // typed before the user could have read the request
		s.waitForChoices()
		s.sendKeys("m")                    // the word "my", typed slowly
		time.Sleep(550 * time.Millisecond) // the typing speed under test
		s.sendKeys("y")
		time.Sleep(2 * answerDelay)
		s.sendKeys("n")
		s.waitForText("Denied.")
		env.assertFileContent("Archive/Old.md", archivedText)
	})
}

func TestRichChatShowsDiffTallerThanTerminal(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		var rows []string
		for i := range 40 {
			rows = append(rows, fmt.Sprintf("Row %d.", i))
		}
		s := env.startRichChat()
		env.enqueueToolCalls(
			fakemodel.NewReadCall(env.getVaultPath("Plan.md")),
			fakemodel.NewEditCall(env.getVaultPath("Plan.md"), "Water daily.", strings.Join(rows, "\n")),
		)
		s.sendLine("Extend it.")
		shown := s.waitForChoices()
		testenv.AssertContains(t, shown, "\x1b[31m-\x1b[4mWater daily", "\x1b[32m+\x1b[4mRow 0", "Scroll")
		testenv.AssertContains(t, ansi.Strip(shown), rows...)
	})
}

func TestRichChatStripsEscapeSequencesAndHonoursNoColor(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		const controlSequences = "\x1b]52;c;aGk=\x07\x1b[31;5m\u009b2J&#27;[5m"
		env.Env = append(slices.Clip(env.Env), "NO_COLOR=1")
		env.writeFiles(env.Vault, files{"Bad" + controlSequences + ".md": controlSequences})
		s := env.startRichChat("--mode", "yolo")
		env.Model.EnqueueSteps(
			fakemodel.Step{
				Thinking: controlSequences,
				Text:     "# " + controlSequences + "\n`code`",
				Calls:    []fakemodel.Call{fakemodel.NewShellCall("cat Bad*; echo '" + controlSequences + "'")},
			},
			fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall("rm Bad* # " + controlSequences)}},
		)
		s.sendKeys("@Bad")
		s.waitForText("arrows")
		s.sendKeys("\t\x1b[200~" + strings.ReplaceAll(controlSequences, "\x1b", "") + "\x1b[201~\r")
		s.waitForChoices()
		s.sendKeys("y")
		s.waitForText("Allowed.")
		s.waitForChoices()
		s.sendKeys("y")
		s.waitForText("Keep?") // the rules could not parse the command, so its approval named no deletion
		s.sendKeys("y")
		s.waitForText("/undo takes")
		if found := regexp.MustCompile("\x1b]52|\u009b|\x1b\\[([0-9]+;)*(5|[39][0-7])(;[0-9]+)*m").
			FindString(s.getOutput()); found != "" {
			t.Errorf("the terminal received the escape sequence %q", found)
		}
	})
}

func TestRichChatEditingInterruptResizeAndPromptHistory(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(t *testing.T, env *testEnv) {
		s := env.startRichChat()
		env.Model.EnqueueSteps(fakemodel.Step{Text: strings.Repeat("Slowly\n", 5000), Delay: 50 * time.Millisecond})
		s.sendKeys("See @pla\t\x1b\rsecond\\\r\x1b[200~third\r\nfourth\x1b[201~\r")
		s.waitForText("Slowly")
		s.sendKeys(ctrlC)
		s.waitForText("Stopped.")
		env.assertModelReceived("See @Plan.md \nsecond\nthird\nfourth")

		testenv.Must(t, pty.Setsize(s.pty, &pty.Winsize{Rows: 24, Cols: 20}))
		s.waitForText("anthropic · promp…") // the status line, truncated to the new width
		env.Model.EnqueueSteps(fakemodel.Step{Text: "one two three four five six seven"})
		s.sendLine("Narrow")
		s.waitForText("five six seven")
		if strings.Contains(s.getOutput(), "four five") {
			t.Error("the reply is wrapped for the old width")
		}
		s.sendLine("/exit")
		s.waitForExit()

		s = env.startRichChat()
		// The prompt history loads in the background. Down before Up makes each attempt select the latest prompt.
		testenv.WaitUntil(t, "the latest prompt to be recalled", func() bool {
			s.sendKeys("\x1b[B\x1b[A")
			return strings.Contains(s.getOutput(), "Narrow")
		})
		env.Model.EnqueueSteps(fakemodel.Step{Text: "Recalled."})
		s.sendKeys(" again\r")
		s.waitForText("Recalled.")
		env.assertModelReceived("Narrow again")
	})
}

func TestPlainChatDiscardsPartialLineOnApprovalRequest(t *testing.T) {
	runForEachProvider(t, anthropicOnly, func(_ *testing.T, env *testEnv) {
		s := env.startOnTerminal(env.prepareRunCommand("--plain", "--mode", "yolo"), 80, 24)
		s.waitForPrompt()
		env.enqueueToolCalls(fakemodel.NewShellCall("rm -rf Archive"))
		s.sendKeys("Tidy up.\ny")
		s.waitForApproval()
		s.sendLine("")
		s.waitForText("Denied.")
		env.assertFileContent("Archive/Old.md", archivedText)
		if strings.Contains(s.getOutput(), "\x1b") {
			env.t.Error("the plain chat sent an escape sequence")
		}
	})
}
