package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gryphon/ipc"
)

// The test program doubles as the hook.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_HOOK") != "" {
		main()
	}
	m.Run()
}

func runHook(t *testing.T, input string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), "BE_THE_HOOK=1"), strings.NewReader(input), &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

func TestHookRelaysAndOtherwiseBlocks(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	server, err := ipc.Listen()
	if err != nil {
		t.Fatal(err)
	}
	tokenFile := filepath.Join(t.TempDir(), "a ticket, 畑")
	_, err = server.WriteTokenFile(tokenFile, func(_ context.Context, input []byte) ipc.Reply {
		return ipc.Reply{Stdout: input, Stderr: []byte("note"), ExitCode: 3}
	})
	if runtime.GOOS == "windows" { // Wine gives the first connection to the placeholder instance of go-winio
		first, openErr := os.OpenFile(`\\.\pipe\`+filepath.Base(server.Dir), os.O_RDWR, 0)
		t.Cleanup(func() { _ = first.Close() })
		err = errors.Join(err, openErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	const input = "{\"a\":\"é\"}\r\n\x1a\x00\n"
	if stdout, stderr, code := runHook(t, input, tokenFile); stdout != input || stderr != "note" || code != 3 {
		t.Errorf("got %q, %q, %d", stdout, stderr, code)
	}
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{tokenFile}, {tokenFile + ".missing"}, nil} {
		if stdout, stderr, code := runHook(t, input, args...); stdout != "" || !strings.HasPrefix(stderr, "gryphon-hook: ") || code != 2 {
			t.Errorf("%q: got %q, %q, %d", args, stdout, stderr, code)
		}
	}
}
