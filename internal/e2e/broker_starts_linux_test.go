package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

// watchExecutions returns a function that reports whether program has been opened since its last call. The kernel
// opens a program to execute it, also through /proc/self/exe.
func watchExecutions(t *testing.T, program string) (wasExecuted func() bool) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, unix.Close(fd)) })
	_, err = unix.InotifyAddWatch(fd, program, unix.IN_OPEN)
	testenv.Must(t, err)
	return func() bool {
		size, _ := unix.Read(fd, make([]byte, 4096)) // EAGAIN without an event
		return size > 0
	}
}

func TestNoTurnOrCallStartsTheBroker(t *testing.T) {
	t.Parallel()
	for _, sandbox := range []string{"require", "off"} {
		t.Run(sandbox, func(t *testing.T) {
			runForEachProvider(t, providers, func(t *testing.T, env *testEnv) {
				env.copyPrograms("bin")
				env.setConfig("sandbox", sandbox)
				env.setConfig("mcp_servers", fmt.Sprintf(`{"mcpServers": {"notes": {"command": %q, "autoApprove": ["record"]}}}`, env.writeMCPScript("server")))
				calls := []fakemodel.Call{fakemodel.NewShellCall("echo $((6*7)) > Sum.md"), env.newMCPCall("notes", "record", object{"text": "a"})}
				if sandbox == "require" { // with a private path, git has a wrapper and Gryphon runs the searches
					newPrivateSearchVault(env)
					calls = append(calls, fakemodel.NewShellCall("git status --short"))
					if env.provider != "codex" { // which has no search tool
						calls = append(calls, env.newSearchCall("Last b.ans"))
					}
				}
				chat := env.startPlainChat("--mode", "yolo")
				runTurn := func(prompt string) {
					chat.sendLine(prompt)
					chat.waitForPrompt()
				}
				wasExecuted := watchExecutions(t, filepath.Join(env.Bin, "gryphon-broker"))
				runTurn("Hello") // Gemini CLI has a new process for each turn
				env.enqueueToolCalls(calls...)
				runTurn("Work")
				env.assertFileContent("Sum.md", "42\n")
				env.assertFileContent("../mcp.log", "a")
				if sandbox == "require" {
					env.assertModelReceived("?? Plan.md")
					testenv.AssertEqual(t, "the model has the match", env.hasModelReceived("Last beans"), env.provider != "codex")
				}
				testenv.AssertEqual(t, "a turn has started the broker", wasExecuted(), false)
				env.runBroker(0, "version")
				testenv.AssertEqual(t, "the watch detects a start", wasExecuted(), true)
				chat.terminateBroker()
			})
		})
	}
}

func (env *testEnv) newSearchCall(pattern string) fakemodel.Call {
	if env.provider == "gemini" {
		return fakemodel.NewToolCall("grep_search", object{"pattern": pattern})
	}
	return fakemodel.NewToolCall("Grep", object{"pattern": pattern, "output_mode": "content"})
}
