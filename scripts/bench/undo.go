package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"gryphon/internal/config"
	"gryphon/internal/undo"
)

func init() { subjects["undo"] = benchUndo }

func benchUndo(scratch string) (rows []row, err error) {
	for _, notes := range vaultSizes {
		vaultPaths := newScratchPaths(scratch, fmt.Sprint("state", notes))
		vaultPaths.Vault, vaultPaths.Undo = filepath.Join(scratch, fmt.Sprint("vault", notes)), filepath.Join(vaultPaths.State, "undo")
		settings := config.Settings{VaultPaths: vaultPaths, UndoMaxBytes: 2 << 30, UndoMaxAge: time.Hour}
		measured, err := measureCheckpoints(settings, notes)
		if err != nil {
			return rows, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

// watchMemory samples what the Go runtime holds, until peak is called.
func watchMemory() (peak func() uint64) {
	debug.FreeOSMemory()
	result := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case result <- most:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	return func() uint64 { return <-result }
}

func measureCheckpoints(settings config.Settings, notes int) ([]row, error) {
	paths, err := generateVault(settings.Vault, notes)
	if err != nil {
		return nil, err
	}
	time.Sleep(2 * time.Second) // undo and git both reread a file whose mtime is too recent
	git := func(args ...string) func() error {
		return func() error {
			cmd := exec.Command("git", args...)
			cmd.Dir, cmd.Env = settings.Vault, []string{"HOME=" + settings.State, "GIT_CONFIG_NOSYSTEM=1"}
			return cmd.Run()
		}
	}
	// A new Store each time, as in a new process: it reads the last checkpoint from the disk.
	checkpoint := func() error {
		turn := undo.Open(settings).NewTurn(undo.Label{})
		_, err := turn.Save(undo.Scope{})
		_, finishErr := turn.Finish()
		return errors.Join(err, finishErr)
	}
	peak := watchMemory()
	var first [2]time.Duration
	for i, run := range []func() error{checkpoint, func() error { return errors.Join(git("init", "-q")(), git("add", "-A")()) }} {
		start := time.Now()
		if err := run(); err != nil {
			return nil, err
		}
		first[i] = time.Since(start)
	}
	if err := git("-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0", "commit", "-qm", "Notes")(); err != nil {
		return nil, err
	}
	status := git("status", "--porcelain")
	unchanged, err := interleave(15, checkpoint, status)
	if err != nil {
		return nil, err
	}

	turn := undo.Open(settings).NewTurn(undo.Label{})
	note := filepath.Join(settings.Vault, paths[0])
	call := func(scope undo.Scope) func() error {
		return func() error {
			call, _, err := turn.Begin(scope)
			err = errors.Join(err, os.WriteFile(note, []byte(time.Now().String()), 0o644))
			_, endErr := call.End()
			return errors.Join(err, endErr)
		}
	}
	calls, err := interleave(15, call(undo.Scope{Writes: []string{note}}), call(undo.Scope{Anywhere: true}), status)
	if _, finishErr := turn.Finish(); err != nil || finishErr != nil {
		return nil, errors.Join(err, finishErr)
	}
	in := fmt.Sprintf(", %d notes", notes)
	return []row{
		{"First checkpoint" + in, first[0], "git add -A", first[1], 0},
		{"Checkpoint, unchanged vault" + in, unchanged[0], "git status", unchanged[1], 1.5},
		{"Around a call that names its file" + in, calls[0], "git status", calls[2], 0},
		{"Around a call that could touch any" + in, calls[1], "git status", calls[2], 0},
		{"Peak memory of undo" + in, size(peak()), "budget", 150 * megabyte, 1},
	}, nil
}
