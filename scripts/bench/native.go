package main

import (
	"errors"
	"fmt"
	"os/exec"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	for _, cli := range cliNames {
		subjects["native-"+cli] = func(scratch string) ([]row, error) { return benchNative(scratch, cli) }
	}
}

const nativeReplyLength size = 50 << 10

// benchNative compares a CLI's own terminal interface under --native and alone. Each round starts a new process.
func benchNative(scratch, cli string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	_, err = generateVault(env.Vault, vaultSizes[0])
	if err = errors.Join(err, env.TrustVaultInClaude(), testenv.WriteFiles(env.Home, map[string]string{
		".codex/config.toml": env.BuildCodexConfig(fmt.Sprintf(`projects.%q.trust_level = "trusted"`, env.Vault)),
	})); err != nil {
		return nil, err
	}
	// Codex would otherwise leave its background server running.
	bareFlags := map[string][]string{"claude": {"--permission-mode=manual"}, "codex": {"--no-daemon"}}[cli]
	guardedSteps, closeGuarded := listNativeSteps(env, cli, func() *exec.Cmd { return env.NewBrokerCommand("run", "--native", "--cli", cli) })
	defer closeGuarded()
	bareSteps, closeBare := listNativeSteps(env, cli, func() *exec.Cmd { return newBareCommand(env, cli, bareFlags...) })
	defer closeBare()
	times, err := interleaveTimed(3, append(guardedSteps, bareSteps...)...)
	if err != nil {
		return nil, err
	}
	for index, label := range []string{"start to the input box", "keystroke echo", fmt.Sprintf("Enter to the end of a %v reply", nativeReplyLength)} {
		rows = append(rows, row{"--native: " + label + ", " + cli, times[index], "the CLI alone", times[len(guardedSteps)+index], 0})
	}
	return rows, nil
}

// listNativeSteps returns the timed steps of one session, in order. The last one ends the process.
func listNativeSteps(env *testenv.Environment, cli string, newCommand func() *exec.Cmd) (steps []func() (time.Duration, error), closeSession func()) {
	var current *screen
	closeSession = func() {
		if current != nil {
			current.close()
			current = nil
		}
	}
	timeStart := func() (elapsed time.Duration, err error) {
		startTime := time.Now()
		if current, err = startOnScreen(newCommand()); err == nil {
			err = current.waitForText(map[string]string{"claude": "shortcuts", "codex": "default", "gemini": "@path/to/file"}[cli])
		}
		return time.Since(startTime), err
	}
	timeEcho := func() (time.Duration, error) {
		time.Sleep(time.Second) // the CLI finishes its start
		return timeKeystrokes(current)
	}
	timeReply := func() (time.Duration, error) {
		defer closeSession()
		time.Sleep(500 * time.Millisecond) // an earlier Enter counts as part of a paste
		// A CLI may redraw only the cells that differ, so the screen must not already have these letters.
		const lastWord = "ЩЮЯ"
		env.Model.ResetScript("")
		env.Model.EnqueueSteps(fakemodel.Step{Text: generateProse(nativeReplyLength) + "\n" + lastWord + "\n", Piece: 64})
		return current.timeResponse("\r", lastWord)
	}
	return []func() (time.Duration, error){timeStart, timeEcho, timeReply}, closeSession
}

// timeKeystrokes returns the median time until a typed letter is displayed. No interface has these letters of its own.
func timeKeystrokes(s *screen) (time.Duration, error) {
	var times []time.Duration
	for _, letter := range "бвгджзиклмн" {
		elapsed, err := s.timeResponse(string(letter), string(letter))
		if err != nil {
			return 0, err
		}
		times = append(times, elapsed)
		time.Sleep(70 * time.Millisecond)
	}
	return getMedian(times), nil
}
