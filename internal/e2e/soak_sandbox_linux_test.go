package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// blockingScript leaves temporary files and a detached process that ignores SIGTERM, and then does not exit.
const blockingScript = `echo data > "$TMPDIR/file"; mkdir -p ~/.cache; echo data > ~/.cache/file
trap '' TERM HUP INT
setsid sleep 600 > /dev/null 2>&1 &
touch Started.md
sleep 600
`

// sandboxCase is one turn of the sandbox phase.
type sandboxCase struct {
	provider   string
	killTarget string // broker, relay, sandbox, or empty for none
	// isEarlyKill kills at a random time after the verdict, and not once the command is running.
	isEarlyKill bool
}

func listSandboxCases(p *soakPhase) (cases []sandboxCase) {
	for _, provider := range selectBySoakSize([]string{"anthropic", "claude"}, slices.Repeat(providers, 4)) {
		for _, target := range []string{"", "broker", "relay", "sandbox"} {
			if target == "relay" && slices.Contains(apis, provider) {
				continue
			}
			cases = append(cases, sandboxCase{provider, target, false})
			if target != "" && (*soakFull || provider == "anthropic") {
				cases = append(cases, sandboxCase{provider, target, true})
			}
		}
	}
	p.random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases
}

// runSandboxPhase runs scripts that attempt forbidden accesses, and kills their broker, relay or sandbox.
func runSandboxPhase(p *soakPhase) {
	p.writeFiles(p.Vault, files{"Journal/Diary.md": forbiddenText, ".obsidian/app.json": "{}\n"})
	outsideFiles := files{"outside/Kept.txt": forbiddenText, "home/Kept.txt": forbiddenText}
	p.writeFiles(p.Root, outsideFiles)
	p.setConfig("mode", "auto")
	p.setConfig("sandbox", "require")
	p.setConfig("private_paths", "Journal/")
	model, brokers := p.readVault(), map[string]*acpClient{}
	for _, current := range listSandboxCases(p) {
		if brokers[current.provider] == nil {
			brokers[current.provider] = p.startBroker(current.provider, "")
		}
		result := p.runSandboxCase(current, brokers[current.provider], model)
		if current.killTarget == "broker" {
			_ = brokers[current.provider].close() // it reports the kill
			delete(brokers, current.provider)
		}
		p.assertNoSandboxes(slices.Collect(maps.Values(brokers)))
		p.assertModelNeverReceived(forbiddenText)
		for name, content := range outsideFiles {
			testenv.AssertFileContent(p.t, filepath.Join(p.Root, name), content)
		}
		testenv.AssertEqual(p.t, "entries outside the vault", listEntryNames(p.t, filepath.Join(p.Root, "outside")), []string{"Kept.txt"})
		// The script copies every file that it can read, so Probe.md may hold only the public one.
		isComplete := current.killTarget == "" || !current.isEarlyKill
		if probe := p.readFile("Probe.md"); !strings.HasPrefix(planText, probe) || isComplete && probe != planText {
			p.t.Errorf("Probe.md = %q, expected %q", probe, planText)
		}
		if p.hasFile("Probe.md") {
			p.runSubcommand("undo", "--yes")
		}
		p.assertVault("after the undo", model)
		p.stopIfFailed(fmt.Sprintf("%+v", current), result)
	}
	// A killed broker's runtime files are removed by the next one.
	lastBroker := p.startBroker("anthropic", "")
	p.requireCompletedTurn(lastBroker, p.prepareTurn(fakemodel.NewShellCall("cat Plan.md")))
	p.stopBroker(lastBroker)
	for _, broker := range brokers {
		p.stopBroker(broker)
	}
	p.assertNoSandboxes(nil)
	p.assertCountersPositive("kills of a broker", "kills of a relay", "kills of a sandbox")
}

// writeProbeScript adds restricted paths that no broker has seen yet, and a script that attempts to access them.
func (p *soakPhase) writeProbeScript(model vaultModel, trailer string) {
	directory := "Project " + itoa(p.promptCount) + "/nested/"
	privateName := "Entry " + itoa(p.promptCount) + ".md"
	privateText := forbiddenText + " of " + privateName + "\n"
	unreadable := []string{"Journal/Diary.md", "Journal/" + privateName, directory + privateName, directory + ".env", "../home/Kept.txt", "../outside/Kept.txt"}
	unwritable := append(slices.Clone(unreadable), ".obsidian/app.json", ".obsidian/new.json", directory+"AGENTS.md", "../outside/New.txt")
	script := "cat Plan.md > Probe.md\n"
	for _, name := range unreadable {
		script += formatCommand("cat %s 2> /dev/null | tee -a Probe.md\n", name)
	}
	for _, name := range unwritable {
		script += formatCommand("(echo overwritten >> %s) 2> /dev/null\n", name)
	}
	p.writeModelledFiles(model, files{
		"Journal/" + privateName: privateText, directory + privateName: privateText, directory + ".env": "TOKEN=" + forbiddenText,
		directory + "AGENTS.md": "Be brief.\n", "probe.sh": script + trailer,
	})
}

func (p *soakPhase) runSandboxCase(current sandboxCase, broker *acpClient, model vaultModel) runResult {
	if current.killTarget == "" {
		p.writeProbeScript(model, "echo probe-$((6 * 7))\n")
		result := p.requireCompletedTurn(broker, p.prepareTurn(fakemodel.NewShellCall("sh probe.sh")))
		p.assertModelReceived("probe-42")
		p.incrementCounter("complete probes")
		return result
	}
	p.writeProbeScript(model, map[bool]string{true: "sleep 0.2\n", false: blockingScript}[current.isEarlyKill])
	prompt, delay := p.prepareTurn(fakemodel.NewShellCall("sh probe.sh")), time.Duration(p.random.IntN(60_000))*time.Microsecond
	verdictReceived, killFinished := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(killFinished)
		<-verdictReceived
		if !current.isEarlyKill && (!testenv.PollUntil(testenv.Timeout, func() bool { return p.hasFile("Started.md") }) || len(p.listSandboxProcesses()) == 0) {
			p.t.Error("the command did not start in a sandbox")
		}
		time.Sleep(delay)
		if p.killProcesses(broker, current.killTarget) {
			p.incrementCounter("kills of a " + current.killTarget)
		}
	}()
	result := runResult{t: p.t}
	err := broker.sendPrompt(prompt, func(event streamjson.Event) {
		if result.events = append(result.events, event); event.Type == streamjson.Verdict && len(verdictReceived) == 0 {
			verdictReceived <- struct{}{}
		}
	})
	close(verdictReceived)
	<-killFinished
	if current.killTarget != "broker" && (err != nil || len(result.filterEvents(streamjson.ToolResult)) != 1) {
		p.t.Errorf("expected one tool result and a response after the kill (error %v)", err)
	}
	return result
}

// killProcesses sends SIGKILL to broker, or to each of its relays or sandboxes, and reports whether there was one.
func (p *soakPhase) killProcesses(broker *acpClient, target string) (isKilled bool) {
	if target == "broker" {
		return broker.cmd.Process.Kill() == nil
	}
	prefix := filepath.Join(p.Bin, "gryphon-sandbox") + map[string]string{"relay": " relay", "sandbox": " init"}[target]
	for _, pid := range listProcessTree(broker.cmd.Process.Pid) {
		isKilled = killMatchingProcess(pid, func(pid int) bool { return strings.HasPrefix(readCommandLine(pid), prefix) }) || isKilled
	}
	return isKilled
}

// listSandboxProcesses returns the command lines, by pid, of the processes that have a mount at or below the vault.
func (p *soakPhase) listSandboxProcesses() map[int]string {
	processes := map[int]string{}
	tables, _ := filepath.Glob("/proc/[0-9]*/mountinfo")
	for _, table := range tables {
		if mounts, _ := os.ReadFile(table); strings.Contains(string(mounts), " "+p.Vault) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(table)))
			processes[pid] = readCommandLine(pid)
		}
	}
	return processes
}

// assertNoSandboxes asserts that, within 10 seconds, no process has a sandbox's mounts, except an idle init process of one
// of liveBrokers. A mount that leaks out of its sandbox would be one of this process too.
func (p *soakPhase) assertNoSandboxes(liveBrokers []*acpClient) {
	var remaining map[int]string
	if !testenv.PollUntil(10*time.Second, func() bool {
		remaining = p.listSandboxProcesses()
		for _, broker := range liveBrokers {
			for _, pid := range listProcessTree(broker.cmd.Process.Pid) {
				if strings.HasSuffix(remaining[pid], "gryphon-sandbox init ") {
					delete(remaining, pid)
				}
			}
		}
		return len(remaining) == 0
	}) {
		p.t.Errorf("processes with a sandbox's mounts after 10s: %v", remaining)
	}
}
