package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

func init() {
	for _, noteCount := range vaultSizes {
		subjects[fmt.Sprint("undo-all-", noteCount)] = func(scratch string) ([]row, error) { return benchLargeUndo(scratch, noteCount) }
	}
}

const (
	appendedLine = "\nReviewed.\n"
	editScript   = "import glob\nfor name in glob.glob('Area */*/*.md'):\n    with open(name, 'a') as note: note.write('\\nReviewed.\\n')\n"

	maxUndoMemory = 200 * megabyte
)

// processUsage is the cost of one operation of a process.
type processUsage struct {
	wallTime, cpuTime time.Duration
	peakMemory        size
}

// editedVault is a git repository in which a script appends appendedLine to every note.
type editedVault struct {
	*testenv.Environment
	originalHashes map[string][sha256.Size]byte
}

// benchLargeUndo runs each operation once, on files that are on the disk and in the page cache.
func benchLargeUndo(scratch string, noteCount int) (rows []row, err error) {
	env, err := newTestEnv(scratch)
	if err != nil {
		return nil, err
	}
	defer env.Close()
	v := editedVault{Environment: env}
	if err := v.createRepository(noteCount); err != nil {
		return nil, err
	}
	var edit, diff, restore, turn, preview, undone, redone, acpPreview, acpApply processUsage
	for _, operation := range []struct {
		usage          *processUsage
		cmd            *exec.Cmd
		isEdited       bool // the state of the notes afterwards
		expectedOutput string
	}{
		{&edit, v.NewCommand("python3", "edit.py"), true, ""},
		{&diff, v.NewCommand("git", "diff", "--stat"), true, fmt.Sprint(noteCount, " files changed")},
		{&restore, v.NewCommand("git", "restore", "."), false, ""},
		{&turn, v.NewBrokerCommand("run", "--api", "anthropic", "--mode", "auto", "-p", "Work."), true, "done"},
		{&undone, v.NewBrokerCommand("undo", "--yes"), false, "Undone."},
		{&redone, v.NewBrokerCommand("undo", "--redo", "--yes"), true, "Undone."},
		{&preview, v.NewBrokerCommand("run", "--api", "anthropic", "--continue", "-p", "/undo"), true, fmt.Sprintf("and %d more", noteCount-50)},
	} {
		if operation.usage == &turn {
			v.Model.EnqueueSteps(fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall("python3 edit.py")}})
		}
		if *operation.usage, err = v.measureProcess(operation.cmd, operation.expectedOutput); err != nil {
			return nil, err
		}
		if err := v.verifyNotes(operation.isEdited); err != nil {
			return nil, fmt.Errorf("after %v: %w", operation.cmd.Args, err)
		}
	}
	if acpPreview, acpApply, err = v.measureACPUndo(); err != nil {
		return nil, err
	}
	editAndDiff := processUsage{wallTime: edit.wallTime + diff.wallTime, cpuTime: edit.cpuTime + diff.cpuTime}
	for _, c := range []struct {
		label, against string
		ours, theirs   processUsage
		maxRatio       float64
	}{
		{"run -p whose script edits", "the script and git diff --stat", turn, editAndDiff, 0},
		{"/undo preview of", "git diff --stat", preview, diff, 0},
		{"undo --yes of", "git restore", undone, restore, 1.5},
		{"undo --redo --yes of", "git restore", redone, restore, 1.5},
		{"acp: undo/preview of", "git diff --stat", acpPreview, diff, 0},
		{"acp: undo/apply of", "git restore", acpApply, restore, 1.5},
	} {
		label := fmt.Sprintf("%s all %d notes", c.label, noteCount)
		rows = append(rows,
			row{label, c.ours.wallTime, c.against, c.theirs.wallTime, c.maxRatio},
			row{label + ": processor time", c.ours.cpuTime, c.against, c.theirs.cpuTime, c.maxRatio},
			row{label + ": peak memory", c.ours.peakMemory, "budget", maxUndoMemory, 1})
	}
	return rows, nil
}

func (v *editedVault) createRepository(noteCount int) error {
	notes, err := generateVault(v.Vault, noteCount)
	if err != nil {
		return err
	}
	v.originalHashes = map[string][sha256.Size]byte{}
	for _, note := range notes {
		content, err := os.ReadFile(filepath.Join(v.Vault, note))
		if err != nil {
			return err
		}
		v.originalHashes[note] = sha256.Sum256(content)
	}
	if err := testenv.WriteFiles(v.Vault, map[string]string{"edit.py": editScript, ".gitignore": ".gryphon\n"}); err != nil {
		return err
	}
	// The threshold makes git write one pack, from which it restores faster than from loose objects.
	_, err = timeCommand(v.NewCommand("sh", "-c", "git init -q && git -c core.bigFileThreshold=1 add -A"), "")
	return err
}

func (v *editedVault) verifyNotes(isEdited bool) error {
	for note, expectedHash := range v.originalHashes {
		content, err := os.ReadFile(filepath.Join(v.Vault, note))
		original, hasSuffix := strings.CutSuffix(string(content), appendedLine)
		if err != nil || hasSuffix != isEdited || sha256.Sum256([]byte(original)) != expectedHash {
			return errors.Join(fmt.Errorf("%s has unexpected content (isEdited = %v)", note, isEdited), err)
		}
	}
	return nil
}

// syncVault gives each operation the same start: replacing a file that is only in the page cache frees no block.
func (v *editedVault) syncVault() error {
	_, err := timeCommand(v.NewCommand("sync", "--file-system", "."), "")
	return err
}

// measureProcess samples the peak memory, because the rusage of a child includes the memory of this process.
func (v *editedVault) measureProcess(cmd *exec.Cmd, expectedOutput string) (usage processUsage, err error) {
	if err := v.syncVault(); err != nil {
		return usage, err
	}
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return usage, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for samples := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-samples:
			peakMemory, _ := readMemoryStatus(cmd, "VmHWM") // zero once the process has exited
			usage.peakMemory = max(usage.peakMemory, peakMemory)
		case err := <-exited:
			if err != nil || !strings.Contains(stdout.String(), expectedOutput) {
				return usage, errors.Join(fmt.Errorf("%v printed %.500q and %.2000q, expected %q", cmd.Args, &stdout, &stderr, expectedOutput), err)
			}
			usage.wallTime, usage.cpuTime = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return usage, nil
		}
	}
}

// measureACPUndo sends the requests of the plugin's undo dialog for the edit.
func (v *editedVault) measureACPUndo() (preview, apply processUsage, err error) {
	e, err := openEditor(v.Environment, v.NewBrokerCommand("acp", "--trust-client", "--api", "anthropic"))
	if err != nil {
		return preview, apply, err
	}
	defer e.close()
	chats, err := e.call("session/list", object{})
	chatID := chats.Get("sessions.0.sessionId").Str
	if err == nil {
		_, err = e.open("session/resume", chatID)
	}
	request := object{"sessionId": chatID, "limit": 200}
	measureRequest := func(method string) (usage processUsage) {
		err = errors.Join(err, v.syncVault())
		cpuTimeBefore, beforeErr := readCPUTime(e.cmd)
		start := time.Now()
		result, callErr := e.call(method, request)
		usage.wallTime = time.Since(start)
		cpuTimeAfter, afterErr := readCPUTime(e.cmd)
		peakMemory, memoryErr := readMemoryStatus(e.cmd, "VmHWM")
		usage.cpuTime, usage.peakMemory = cpuTimeAfter-cpuTimeBefore, peakMemory
		err = errors.Join(err, beforeErr, callErr, afterErr, memoryErr)
		fileCount := len(result.Get("files").Array()) + int(result.Get("more").Int())
		if result.Get("files").Exists() && fileCount != len(v.originalHashes) {
			err = errors.Join(err, fmt.Errorf("%s counts %d files, expected %d", method, fileCount, len(v.originalHashes)))
		}
		revisions := object{}
		for _, file := range result.Get("files").Array() {
			revisions[file.Get("path").Str] = file.Get("revision").Str
		}
		request["turn"], request["revisions"], request["rest"] = result.Get("turn").Str, revisions, true
		return usage
	}
	preview = measureRequest("_gryphon/undo/preview")
	apply = measureRequest("_gryphon/undo/apply")
	return preview, apply, errors.Join(err, v.verifyNotes(false))
}
