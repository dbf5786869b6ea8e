package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"gryphon/internal/fakemodel"
)

func init() {
	subjects["idle"] = benchIdle
	subjects["slow-reader"] = benchSlowReader
}

// readMemoryStatus returns a field of /proc/PID/status, so the subjects that use it need Linux.
func readMemoryStatus(cmd *exec.Cmd, field string) (size, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	var kilobytes size
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10, err
}

// readCPUTime returns the sum of the CPU times of the process's threads.
func readCPUTime(cmd *exec.Cmd) (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", cmd.Process.Pid))
	if len(threads) == 0 {
		return 0, errors.New("/proc has no schedstat for the broker")
	}
	for _, thread := range threads {
		var ran time.Duration
		data, readErr := os.ReadFile(thread)
		_, scanErr := fmt.Sscan(string(data), &ran)
		total, err = total+ran, errors.Join(err, readErr, scanErr)
	}
	return total, err
}

type idleUsage struct {
	anonymousMemory size
	cpuTime         time.Duration // in 10 s
}

// measureIdleUsage waits 10 s, then measures each broker's CPU time over the next 10 s and its memory at the end.
// Memory is RssAnon: file-backed pages, mostly the program's code, are shared and reclaimable.
func measureIdleUsage(brokers ...*exec.Cmd) (uses []idleUsage, err error) {
	const interval = 10 * time.Second
	time.Sleep(interval)
	before := make([]time.Duration, len(brokers))
	for i, broker := range brokers {
		if before[i], err = readCPUTime(broker); err != nil {
			return nil, err
		}
	}
	time.Sleep(interval)
	for i, broker := range brokers {
		after, timeErr := readCPUTime(broker)
		memory, memoryErr := readMemoryStatus(broker, "RssAnon")
		uses, err = append(uses, idleUsage{memory, after - before[i]}), errors.Join(err, timeErr, memoryErr)
	}
	return uses, err
}

// benchIdle watches a broker of each front end after a turn that changed a note, in a vault of the usual size.
func benchIdle(scratch string) (rows []row, err error) {
	v, err := newPopulatedVault(scratch, vaultSizes[0])
	if err != nil {
		return nil, err
	}
	defer v.Close()
	change := func(name string) {
		v.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall("echo more >> " + name)}})
	}
	var names []string
	var brokers []*exec.Cmd
	for _, provider := range [][]string{{"--cli", "claude"}, {"--cli", "codex"}, {"--cli", "gemini"}, {"--api", "openai"}} {
		e, err := openEditor(v.Environment, v.NewBrokerCommand(append([]string{"acp", "--mode", "yolo"}, provider...)...))
		if err != nil {
			return nil, err
		}
		defer e.close()
		session, err := e.open("session/new", "")
		if err != nil {
			return nil, err
		}
		change(provider[1] + ".md")
		if _, err := e.prompt(session); err != nil {
			return nil, err
		}
		names, brokers = append(names, "acp on "+provider[1]), append(brokers, e.cmd)
	}

	chat := v.NewBrokerCommand("run", "--cli", "claude", "--mode", "yolo")
	screen, err := pty.StartWithSize(chat, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		return nil, err
	}
	terminal := attachTerminal(chat, screen)
	defer terminal.close()
	time.Sleep(typingTime)
	change("chat.md")
	if _, err := io.WriteString(screen, "hi"); err != nil {
		return nil, err
	}
	time.Sleep(time.Second) // or the Enter would count as pasted
	if _, err := io.WriteString(screen, "\r"); err != nil {
		return nil, err
	}
	if _, err := terminal.waitForLine("done"); err != nil {
		return nil, err
	}
	names = append(names, "terminal chat on claude")
	uses, err := measureIdleUsage(append(brokers, chat)...)
	for i, use := range uses {
		rows = append(rows,
			row{"Idle " + names[i] + ": anonymous memory", use.anonymousMemory, "budget", 40 * megabyte, 1},
			row{"Idle " + names[i] + ": processor time in 10 s", use.cpuTime, "one clock tick", 10 * time.Millisecond, 1})
	}
	return rows, err
}

// benchSlowReader compares the broker's memory when its output is read at once and when it is not.
func benchSlowReader(scratch string) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	for _, provider := range [][]string{{"--api", "anthropic"}, {"--cli", "codex"}} {
		var peaks []size
		for _, pieces := range []int{200_000, 20_000} {
			env.Model.EnqueueSteps(newLongReply(pieces))
			broker, err := startLineProcess(env.NewBrokerCommand(append([]string{"run", "--output", "stream-json", "-p", "hi"}, provider...)...))
			if err != nil {
				return nil, err
			}
			for i := 0; i < 10_000 && err == nil; i++ {
				if _, err = broker.waitForLine(longReplyPiece); i%100 == 0 {
					time.Sleep(50 * time.Millisecond)
				}
			}
			peak, memoryErr := readMemoryStatus(broker.cmd, "VmHWM")
			if broker.close(); err != nil || memoryErr != nil {
				return nil, errors.Join(err, memoryErr)
			}
			peaks = append(peaks, peak)
		}
		rows = append(rows, row{"Peak memory with a slow reader, 200,000 pieces from " + provider[1], peaks[0], "20,000 pieces", peaks[1], 1.1})
	}
	return rows, nil
}
