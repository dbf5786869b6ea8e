package spawn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// The test program doubles as each program that the tests start.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "":
		m.Run()
	case "echo":
		input, _ := io.ReadAll(os.Stdin)
		_ = json.NewEncoder(os.Stdout).Encode(append(os.Args, string(input)))
		os.Exit(7)
	case "sleeper":
		time.Sleep(time.Minute)
	case "parent":
		sleeper := exec.Command(os.Args[0])
		sleeper.Env = append(os.Environ(), "ROLE=sleeper")
		sleeper.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
		if sleeper.Start() == nil {
			fmt.Println(sleeper.Process.Pid)
			_, _ = io.Copy(io.Discard, os.Stdin)
		}
	case "broker":
		if process, err := Start(playing("parent", os.Args[0])); err == nil {
			_, _ = io.Copy(os.Stdout, process.Stdout)
		}
	}
}

func playing(role, path string, args ...string) Command {
	return Command{Path: path, Args: args, Env: With(Environment(), "ROLE="+role)}
}

func copyOfSelf(t *testing.T, path string) string {
	t.Helper()
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	return put(t, path, string(self))
}

// assertTerminated reads a pid, and checks that end ends that process and nothing did before.
func assertTerminated(t *testing.T, pids io.Reader, end func()) {
	t.Helper()
	var pid uint32
	if _, err := fmt.Fscan(pids, &pid); err != nil {
		t.Fatal(err)
	}
	grandchild, err := windows.OpenProcess(windows.SYNCHRONIZE, false, pid)
	if err != nil {
		t.Fatal(err)
	}
	defer windows.CloseHandle(grandchild)
	before, _ := windows.WaitForSingleObject(grandchild, 200)
	end()
	if after, err := windows.WaitForSingleObject(grandchild, 20_000); before == windows.WAIT_OBJECT_0 || after != windows.WAIT_OBJECT_0 {
		t.Errorf("waiting for the grandchild gave %d before and %d after (%v)", before, after, err)
	}
}

func TestJobEndsGrandchildren(t *testing.T) {
	for code, end := range map[int]func(*Process){0: func(p *Process) { _ = p.Stdin.Close() }, killedCode: (*Process).Stop} {
		process, err := Start(playing("parent", os.Args[0]))
		if err != nil {
			t.Fatal(err)
		}
		assertTerminated(t, process.Stdout, func() { end(process) })
		if got := process.Wait(); got != code {
			t.Errorf("the exit code is %d, expected %d", got, code)
		}
		_ = process.Close()
	}
}

func TestJobEndsWhenItsOwnerIsKilled(t *testing.T) {
	broker := exec.Command(os.Args[0])
	broker.Env = append(os.Environ(), "ROLE=broker")
	pids, err := broker.StdoutPipe()
	if err := errors.Join(err, broker.Start()); err != nil {
		t.Fatal(err)
	}
	assertTerminated(t, pids, func() { _ = broker.Process.Kill() })
	_ = broker.Wait()
}

func TestOutputStopsACommandThatHangs(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := Output(ctx, playing("sleeper", os.Args[0]), ""); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestShimGetsAPromptByteForByte(t *testing.T) {
	root := device(t)
	npm := at(root, "~/AppData/Roaming/npm")
	script := put(t, npm+`\node_modules\tool\cli.js`, "")
	shim := put(t, npm+`\tool.cmd`, npmShim(`"%dp0%\node_modules\tool\cli.js"`))
	_, err := Search{}.Find("tool")
	assertErrorContains(t, err, "node.exe was not found")

	t.Setenv("ProgramFiles", `C:\Program Files`)
	node := copyOfSelf(t, at(root, `system\Program Files\nodejs\node.exe`))
	vault := filepath.Dir(put(t, at(root, `vault\node.exe`), "planted"))
	t.Setenv("PATH", ".;"+vault)
	prompts := []string{"a & b \"%PATH%\"\n", `" & echo x > ran & "`, `^!x! | \" 畑\`, ""}
	for _, name := range []string{"tool", shim, put(t, npm+`\tool`, "#!/bin/sh"), put(t, npm+`\tool.ps1`, ""), script} {
		found, err := Search{Vault: vault}.Find(name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		command := playing("echo", found.Path, prompts...)
		command.Dir, command.Env = vault, With(command.Env, "PATH="+found.SearchPath)
		output, code, err := Output(t.Context(), command, prompts[0])
		var got []string
		if err := errors.Join(err, json.Unmarshal([]byte(output), &got)); err != nil || code != 7 || !slices.Equal(got, slices.Concat([]string{node, script}, prompts, prompts[:1])) {
			t.Errorf("%s: got %s, %d, %v", name, output, code, err)
		}
	}
	if exists(vault + `\ran`) {
		t.Error("a part of the prompt ran")
	}
}

func TestOtherBatchFilesNeverRun(t *testing.T) {
	root := device(t)
	batch := put(t, at(root, `bare\tool.cmd`), "echo %* > \"%~dp0ran\"\r\n")
	loop := put(t, at(root, `bare\loop.BAT`), `"%~dp0\loop.BAT" %*`)
	for _, path := range []string{batch, batch + ". ", loop} {
		_, err := Start(playing("echo", path))
		assertErrorContains(t, err, "cannot start safely")
	}
	_, err := Search{}.Find("tool")
	if assertErrorContains(t, err, "cannot start safely"); exists(at(root, `bare\ran`)) {
		t.Error("it ran")
	}
}

func TestVaultIsKnownInAnySpelling(t *testing.T) {
	root := device(t)
	vault := at(root, "My long vault")
	put(t, vault+`\tool.exe`, "")
	short := make([]uint16, windows.MAX_PATH)
	if _, err := windows.GetShortPathName(windows.StringToUTF16Ptr(vault), &short[0], windows.MAX_PATH); err != nil {
		t.Fatal(err)
	}
	for _, spelling := range []string{strings.ToUpper(vault), windows.UTF16ToString(short)} {
		t.Setenv("PATH", spelling)
		_, err := Search{Vault: vault}.Find("tool")
		assertErrorContains(t, err, "inside the vault")
	}
}
