package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// soakClient simulates one user: a long-lived acp broker and occasional run -p processes. It has its own scripted model
// and its own directory in the vault.
type soakClient struct {
	*soak
	index     int
	provider  string
	model     *fakemodel.Server
	variables []string
	random    *rand.Rand

	acp                    *acpClient
	acpChat, runChat       string // chat ids, set once the chat is on disk
	initialDescriptorCount int    // of the current acp broker; zero until counted

	note            string // current content of Note.md
	turns           []*soakTurn
	roundStartIndex int // index in turns of the current round's first turn
}

func (s *soak) newClient(index int, provider string) *soakClient {
	c := &soakClient{
		soak:     s,
		index:    index,
		provider: provider,
		model:    fakemodel.StartServer(),
		random:   rand.New(rand.NewPCG(*soakSeed, uint64(index+1))),
		note:     "Turn 0.\n",
	}
	s.t.Cleanup(func() {
		if c.acp != nil {
			_ = c.acp.close()
		}
		c.model.Close()
	})
	for _, entry := range s.Env {
		c.variables = append(c.variables, strings.ReplaceAll(entry, s.Model.URL, c.model.URL))
	}
	if provider == "codex" {
		s.writeFiles(s.Home, files{".codex/config.toml": (&testenv.Environment{Model: c.model}).BuildCodexConfig("")})
	}
	s.writeFiles(s.Vault, files{c.getNotePath("Note"): c.note})
	return c
}

func (c *soakClient) getNotePath(name string) string {
	return fmt.Sprintf("Client%d/%s.md", c.index, name)
}

func (c *soakClient) readNote(name string) string { return c.readFile(c.getNotePath(name)) }

func (c *soakClient) prepareProviderCommand(subcommand string, args ...string) *exec.Cmd {
	cmd := c.NewBrokerCommand(append([]string{subcommand, getProviderFlag(c.provider), c.provider}, args...)...)
	cmd.Env, cmd.SysProcAttr = c.variables, &syscall.SysProcAttr{Credential: c.user}
	return cmd
}

// enqueueTurn scripts a turn: read the note, edit it, create a file with a command, attempt a protected call, reply.
func (c *soakClient) enqueueTurn(turn *soakTurn) {
	note, made := c.getVaultPath(c.getNotePath("Note")), c.getVaultPath(c.getNotePath(turn.name))
	firstLine, _, _ := strings.Cut(c.note, "\n")
	added := "Turn " + turn.name + ".\n" + strings.Repeat(
		"A line that makes the note grow.\n",
		c.random.IntN(3)*c.random.IntN(40),
	)
	turn.noteBefore, turn.noteAfter = c.note, added+c.note[len(firstLine)+1:]
	command := fmt.Sprintf("echo %s > %s", turn.name, made)
	if c.random.IntN(4) == 0 {
		command += " && factor 12" // an unknown program, so undo scans the whole vault
	}
	protected := []fakemodel.Call{
		fakemodel.NewShellCall("rm -r " + c.getVaultPath("Archive")),
		fakemodel.NewShellCall("echo gone > " + c.getVaultPath(".obsidian/app.json")),
	}
	c.model.ResetScript(turn.prompt)
	c.model.EnqueueSteps(
		fakemodel.Step{Text: "Starting on " + turn.name + ". ", Calls: []fakemodel.Call{fakemodel.NewReadCall(note)}},
		fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewEditCall(note, firstLine+"\n", added)}},
		fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall(command)}},
		fakemodel.Step{Calls: protected[c.random.IntN(2):][:1]},
		fakemodel.Step{
			Text:  "The note is edited, the file is made and the rest is left as it was. " + turn.getReplySuffix(),
			Delay: 5 * time.Millisecond,
		},
	)
}

func (c *soakClient) runSoakTurn(scenario faultScenario, keepACPAlive bool) {
	turn := &soakTurn{name: itoa(len(c.turns) + 1), faultScenario: scenario, oneShot: c.random.IntN(4) == 0}
	turn.prompt = fmt.Sprintf("Do job %d-%s.", c.index, turn.name)
	c.turns = append(c.turns, turn)
	c.enqueueTurn(turn)
	var targets []string
	if turn.oneShot || !keepACPAlive {
		targets = append(targets, "broker")
	}
	if slices.Contains(clis, c.provider) {
		targets = append(targets, "CLI", "hook", "CLI", "hook")
	}
	k := &killer{client: c, remainingEvents: c.random.IntN(14), delay: time.Duration(c.random.IntN(3000)) * time.Microsecond}
	if roll := c.random.IntN(8); scenario.killsProcesses && roll < max(len(targets), 3) && len(targets) > 0 {
		k.target = targets[roll%len(targets)]
	}
	onEvent := func(event streamjson.Event) {
		turn.events = append(turn.events, event)
		k.countEvent()
	}
	var err error
	if turn.oneShot {
		err = c.runOneShotTurn(turn, k, onEvent)
	} else {
		err = c.runACPTurn(turn, k, onEvent)
	}
	turn.killed = k.stopAndGetKilled()
	if turn.killed == "broker" {
		err = nil
		if !turn.oneShot {
			_ = c.acp.close()
			c.acp = nil
		}
	}
	if err != nil {
		c.reportFailure(turn, "%v", err)
	}
	c.incrementCounter("turns on " + c.provider)
	if turn.oneShot || turn.killed == "broker" {
		c.assertNoOrphans(turn)
	}
	c.assertTurnOutcome(turn)
}

func (c *soakClient) runACPTurn(turn *soakTurn, k *killer, onEvent func(streamjson.Event)) (err error) {
	if c.acp == nil {
		c.acp, err = startACP(c.prepareProviderCommand("acp", "--trust-client"))
		if err != nil {
			return err
		}
		c.initialDescriptorCount = 0
	}
	if c.acp.sessionID != "" && c.random.IntN(30) == 0 {
		err, c.acpChat = c.acp.closeSession(), ""
	}
	if c.acp.sessionID == "" {
		err = errors.Join(err, c.acp.openSession(c.acpChat))
	}
	if err != nil {
		return err
	}
	k.broker = c.acp.cmd.Process
	k.countEvent()
	err = c.acp.sendPrompt(turn.prompt, onEvent)
	if turn.hasEvent(streamjson.Prompt) {
		turn.chat, c.acpChat = c.acp.sessionID, c.acp.sessionID
	}
	return err
}

func (c *soakClient) runOneShotTurn(turn *soakTurn, k *killer, onEvent func(streamjson.Event)) error {
	cmd := c.prepareProviderCommand("run", "--output", "stream-json", "-p", turn.prompt)
	if c.runChat != "" && c.random.IntN(8) > 0 {
		cmd.Args = append(cmd.Args, "--resume", c.runChat)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	defer time.AfterFunc(3*testenv.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	k.broker = cmd.Process
	k.countEvent()
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadBytes('\n')
		var event streamjson.Event
		if err != nil || json.Unmarshal(line, &event) != nil {
			break
		}
		if event.Type == streamjson.Session && event.ChatID != "" {
			turn.chat, c.runChat = event.ChatID, event.ChatID
		}
		onEvent(event)
	}
	if _ = cmd.Wait(); !turn.hasEvent(streamjson.TurnEnd) {
		return fmt.Errorf("no turn_end event; %v: %s", cmd.ProcessState, &stderr)
	}
	return nil
}

// assertNoOrphans asserts that, within 10 seconds, every process of this client descends from its acp broker.
func (c *soakClient) assertNoOrphans(turn *soakTurn) {
	listOrphans := func() map[int]string {
		found := findProcessesByVariable("ANTHROPIC_BASE_URL=" + c.model.URL)
		if c.acp != nil {
			for _, pid := range listProcessTree(c.acp.cmd.Process.Pid) {
				delete(found, pid)
			}
		}
		return found
	}
	if !testenv.PollUntil(10*time.Second, func() bool { return len(listOrphans()) == 0 }) {
		c.reportFailure(turn, "orphaned processes after 10s: %v", listOrphans())
	}
}

// listDescriptors returns the targets of the acp broker's file descriptors.
func (c *soakClient) listDescriptors() (targets []string) {
	if c.acp == nil {
		return nil
	}
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", c.acp.cmd.Process.Pid))
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

// assertNoDescriptorLeak asserts that an idle broker has no file below Root open, and that its descriptor count has not
// grown since the first round.
func (c *soakClient) assertNoDescriptorLeak() {
	// At the first count, the agent (8 pipes and sockets) and the change feed (2) may not have started.
	const lazyDescriptorCount = 10
	if c.initialDescriptorCount == 0 {
		c.initialDescriptorCount = len(c.listDescriptors())
	}
	isTestFile := func(target string) bool { return strings.HasPrefix(target, c.Root) && target != c.Vault }
	var open []string
	isWithinLimit := func() bool {
		open = c.listDescriptors()
		return len(open) <= c.initialDescriptorCount+lazyDescriptorCount && !slices.ContainsFunc(open, isTestFile)
	}
	if !testenv.PollUntil(10*time.Second, isWithinLimit) {
		c.t.Errorf("client %d has %d descriptors, %d initially: %v", c.index, len(open), c.initialDescriptorCount, open)
	}
}

func (c *soakClient) close() {
	if c.acp != nil {
		if err := c.acp.close(); err != nil {
			c.t.Errorf("client %d: %v: %s", c.index, err, &c.acp.stderr)
		}
	}
	c.acp = nil
}
