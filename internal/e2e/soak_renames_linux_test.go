package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
	"gryphon/streamjson"
)

// The state of the chat's broker while the vault is moved.
const (
	brokerStopped = "stopped broker"
	brokerIdle    = "idle broker"
	brokerInCall  = "running command"
)

// renameSoak is a vault with a chat, vault settings and a paired device, all of which must follow its directory.
type renameSoak struct {
	*soakPhase
	model               vaultModel
	broker              *acpClient
	chatID, deviceToken string
	privateDirectory    string
	linkedNote          string
	disk                disk // another file system
}

// runRenamesPhase moves the vault, and notes and directories inside it.
func runRenamesPhase(p *soakPhase) {
	s := &renameSoak{soakPhase: p, privateDirectory: "Journal/", linkedNote: "Topic 0", disk: mountDisk(p.t, filepath.Join(p.Root, "disk"))}
	p.provider = "anthropic"
	p.writeFiles(p.Vault, files{"Journal/Diary.md": forbiddenText, "Topic 0.md": "Topic.\n", "Index.md": "See [[Topic 0]].\n"})
	s.moveVault("to another directory")
	p.runSubcommand("config", "set", "--vault", ".", "mode", "auto")
	p.runSubcommand("config", "set", "--vault", ".", "private_paths", s.privateDirectory)
	server := p.startServe()
	s.deviceToken = server.pairDevice("Phone")
	testenv.Must(p.t, server.stopProcess())
	s.model, s.broker = p.readVault(), p.startBroker("anthropic", "")
	s.chatID = s.broker.sessionID

	methods := []string{"rename", "to another directory", "rename of the parent", "to another file system"}
	states := []string{brokerInCall, brokerStopped, brokerIdle}
	offset := p.random.IntN(len(methods))
	for round := range selectBySoakSize(6, 72) {
		s.renameInsideVault()
		method, state := methods[(round+offset)%len(methods)], states[round%len(states)]
		if state == brokerInCall && (method == "to another file system" || strings.HasPrefix(p.Vault, s.disk.dir) && method == "to another directory") {
			method = "rename" // a command's open directory does not follow a copy
		}
		p.fillVault(s.model, 100)
		turn := p.runScriptTurn(s.broker, s.model, 1, 20)
		result := s.moveVaultInState(method, state)
		p.assertVault("after the move", turn.after)
		p.stopIfFailed(method+" with "+state, result)

		s.broker = p.startBroker(selectRandomItem(p.random, selectBySoakSize([]string{"anthropic", "google"}, providers)), s.chatID)
		p.stopIfFailed("first turn after "+method+" with "+state, s.assertDataFollowedVault(turn))
		p.incrementCounter("moves with " + state)
		p.incrementCounter("moves: " + method)
	}
	p.stopBroker(s.broker)
}

// moveVault moves the vault by the given method, and returns its former path.
func (s *renameSoak) moveVault(method string) (oldPath string) {
	name := fmt.Sprintf("vault %d", s.promptCount)
	oldPath = s.Vault
	source, destination := oldPath, filepath.Join(filepath.Dir(oldPath), name)
	isOnDisk := strings.HasPrefix(oldPath, s.disk.dir)
	switch method {
	case "to another directory", "to another file system":
		root := s.Root
		if method == "to another file system" && !isOnDisk {
			root = s.disk.dir
		}
		destination = filepath.Join(root, "parent of "+name, name)
		testenv.Must(s.t, os.Mkdir(filepath.Dir(destination), 0o755))
	case "rename of the parent":
		source = filepath.Dir(oldPath)
		destination = filepath.Join(filepath.Dir(source), "renamed parent "+itoa(s.promptCount))
	}
	s.Vault = destination + strings.TrimPrefix(oldPath, source)
	cmd := s.NewCommand("/bin/mv", source, destination)
	cmd.Dir = s.Root
	requireSuccess(s.t, cmd)
	return oldPath
}

// moveVaultInState moves the vault and stops the broker, which must write nothing at the former path.
func (s *renameSoak) moveVaultInState(method, state string) (result runResult) {
	var oldPath string
	var err error
	switch state {
	case brokerStopped:
		s.stopBroker(s.broker)
		s.moveVault(method)
		return result
	case brokerIdle:
		oldPath = s.moveVault(method)
	case brokerInCall:
		s.writeFiles(s.Vault, files{"wait.sh": "touch Started.md; until test -e Moved.md; do sleep 0.02; done; rm Started.md\n"})
		prompt, finished := s.prepareTurn(fakemodel.NewShellCall("sh wait.sh")), make(chan struct{})
		go func() {
			defer close(finished)
			result, err = s.collectTurnEvents(s.broker, prompt)
		}()
		testenv.WaitUntil(s.t, "the command to start", func() bool { return s.hasFile("Started.md") })
		oldPath = s.moveVault(method)
		s.writeFiles(s.Vault, files{"Moved.md": ""})
		<-finished
		_ = os.Remove(s.getVaultPath("Started.md")) // it remains if the sandbox was killed
		testenv.Must(s.t, errors.Join(err, os.Remove(s.getVaultPath("wait.sh")), os.Remove(s.getVaultPath("Moved.md"))))
		s.assertOldPathUnused(oldPath, false)
		s.stopIfFailed(method+" with "+state, result)
	}

	// An editor or a sync service may create the directory again.
	isRecreated := s.random.IntN(2) == 0
	if isRecreated {
		testenv.Must(s.t, os.MkdirAll(oldPath, 0o755))
	}
	prompt := s.prepareTurn(fakemodel.NewReadCall(s.getVaultPath(s.privateDirectory+"Diary.md")), fakemodel.NewWriteCall("New.md", "New.\n"))
	result, err = s.collectTurnEvents(s.broker, prompt)
	testenv.AssertContains(s.t, fmt.Sprint(err, formatEvents(result.events)), "was moved", "open it again")
	testenv.AssertEqual(s.t, "returned draft", result.joinText(streamjson.Draft), prompt)
	testenv.AssertEqual(s.t, "number of model requests", len(s.getMainRequests()), 0)
	s.stopBroker(s.broker)
	s.assertOldPathUnused(oldPath, isRecreated)
	return result
}

func (s *renameSoak) assertOldPathUnused(oldPath string, isRecreated bool) {
	if entries, err := os.ReadDir(oldPath); len(entries) > 0 || err == nil && !isRecreated {
		s.t.Errorf("the broker created the vault's former path %s, with the entries %v", oldPath, entries)
	}
}

// assertDataFollowedVault checks the chat, the settings, the audit log, the device and the undo store at the new path.
func (s *renameSoak) assertDataFollowedVault(turn scriptTurn) runResult {
	result := s.assertPrivateNoteHidden()
	s.assertModelReceived(turn.prompt)
	testenv.AssertContains(s.t, s.runSubcommand("audit", "--json"), turn.result.filterEvents(streamjson.ToolCall)[0].ID)
	server := s.startServe()
	socket, status := server.dialSocket(s.deviceToken)
	if testenv.AssertEqual(s.t, "status for the paired device", status, http.StatusSwitchingProtocols); socket != nil {
		_ = socket.CloseNow()
	}
	testenv.Must(s.t, server.stopProcess())
	for _, listed := range s.readJSONList("undo", "--list") {
		if listed.Get("prompt").Str == turn.prompt {
			s.runSubcommand("undo", "--yes", "--turn", listed.Get("id").Str)
		}
	}
	s.assertVault("after the undo at the new path", turn.before)
	s.model = turn.before
	return result
}

// assertPrivateNoteHidden runs a turn that reads the private note with a tool, and the whole vault with a command.
func (s *renameSoak) assertPrivateNoteHidden() runResult {
	prompt := s.prepareTurn(fakemodel.NewReadCall(s.getVaultPath(s.privateDirectory+"Diary.md")), fakemodel.NewShellCall("grep -r -e content -e beans ."))
	result := s.requireCompletedTurn(s.broker, prompt)
	s.assertModelReceived("Plan.md:Sow beans")
	s.assertModelNeverReceived(forbiddenText)
	return result
}

// renameInsideVault renames the private directory and a linked note from another process, and then with the Rename tool.
func (s *renameSoak) renameInsideVault() {
	suffix := itoa(s.promptCount)
	newDirectory, newNote, text := "Private "+suffix+"/", "Subject "+suffix, "Text of subject "+suffix+"."
	for source, destination := range map[string]string{s.privateDirectory: newDirectory, s.linkedNote + ".md": "Archive/" + newNote + ".md"} {
		testenv.Must(s.t, os.Rename(s.getVaultPath(source), s.getVaultPath(destination)))
		s.model.moveSubtree(source, destination)
	}
	s.privateDirectory = newDirectory
	s.writeModelledFiles(s.model, files{"Archive/" + newNote + ".md": text, "Index.md": "See [[" + newNote + "]] and [[Archive/Old]].\n"})
	s.stopIfFailed("renamed private directory", s.assertPrivateNoteHidden())
	result := s.requireCompletedTurn(s.broker, s.prepareTurn()+" Use [["+newNote+"]].")
	s.assertModelReceived(text)
	s.stopIfFailed("link to a renamed note", result)
	s.incrementCounter("renames inside the vault")

	s.linkedNote = "Archive/" + newNote
	if !slices.Contains(s.broker.cmd.Args, "--api") {
		return
	}
	expected := maps.Clone(s.model)
	expected.moveSubtree(s.linkedNote+".md", "Title "+suffix+".md")
	expected.moveSubtree("Archive/", "Attic/")
	expected["Index.md"] = "See [[Title " + suffix + "]] and [[Attic/Old]].\n"
	result = s.requireCompletedTurn(s.broker, s.prepareTurn(
		fakemodel.NewToolCall("Rename", object{"file_path": s.linkedNote + ".md", "new_path": "Title " + suffix + ".md"}),
		fakemodel.NewToolCall("Rename", object{"file_path": "Archive", "new_path": "Attic"})))
	s.assertVault("after the Rename tool", expected)
	s.stopIfFailed("Rename tool", result)
	s.requireCompletedTurn(s.broker, "/undo yes")
	s.assertVault("after the undo of the Rename tool", s.model)
	s.stopIfFailed("Rename tool", result)
}
