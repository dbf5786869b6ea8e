//go:build unix

package ipc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wake has work to do only under Wine.
func wake(*testing.T, string) {}

func TestCleanupPreservesFilesOfRunningBrokers(t *testing.T) {
	server, _, _ := serve(t, echo)
	root := filepath.Dir(server.Dir)
	const noSuchPid = 1 << 30
	dead := filepath.Join(root, fmt.Sprintf("gryphon-%d-0a", noSuchPid))
	elsewhere := filepath.Join(root, fmt.Sprintf("gryphon-%d-0b", noSuchPid)) // as if in another pid namespace
	starting := filepath.Join(root, fmt.Sprintf("gryphon-%d-0c", os.Getpid()))
	listener, err := listen(addressFor(elsewhere))
	if err := errors.Join(err, os.Mkdir(dead, 0o700), os.Mkdir(elsewhere, 0o700), os.Mkdir(starting, 0o700)); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	removeStaleFiles(root)
	for dir, stays := range map[string]bool{dead: false, elsewhere: true, starting: true, server.Dir: true} {
		if _, err := os.Stat(dir); (err == nil) != stays {
			t.Errorf("%s: %v", dir, err)
		}
	}
}

func TestRootMustBePrivate(t *testing.T) {
	server, _, _ := serve(t, echo)
	if err := os.Chmod(filepath.Dir(server.Dir), 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(); err == nil || !strings.Contains(err.Error(), "only you") {
		t.Errorf("got %v", err)
	}
}

func TestLongTempDirectoryGivesShortSocketPath(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	server, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Close(); err != nil || len(server.address) > 103 {
		t.Errorf("%s: %v", server.address, err)
	}
}

// macOS has 104 bytes for a socket's path and its NUL, and a temp directory of 49.
func TestSocketPathFitsMacOSForEveryTempDirectoryLength(t *testing.T) {
	base, err := os.MkdirTemp("/tmp", "")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(base)
	for length := 45; length < 110; length++ {
		temp := filepath.Join(base, strings.Repeat("t", length-len(base)-1))
		t.Setenv("TMPDIR", temp)
		mkdirErr := os.Mkdir(temp, 0o700)
		root, err := Root()
		if err := errors.Join(mkdirErr, err); err != nil {
			t.Fatal(err)
		}
		if longest := addressFor(filepath.Join(root, "gryphon-4194304-ffffffff")); len(longest) > 103 || length <= 49 && filepath.Dir(root) != temp {
			t.Errorf("a temp folder of %d bytes gives %s", length, longest)
		}
	}
}
