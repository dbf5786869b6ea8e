// Package confinement derives a sandbox profile from a verdict, and runs the command under it.
package confinement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"gryphon/internal/base/fspath"
	"gryphon/internal/config"
	"gryphon/internal/sandbox"
	"gryphon/ipc"
	"gryphon/rules"
)

// Shell describes the process that runs a command. Its standard input is the null device.
type Shell struct {
	Path string   // absolute
	Args []string // including the command's text
	Env  []string // the whole environment
	// Stdout receives the standard error too if Stderr is nil. A write may come after Run has returned, from a
	// background job.
	Stdout, Stderr io.Writer
	// ExtraPaths gives access to files that the agent's own wrapper around the command needs.
	ExtraPaths []sandbox.PathRule
}

// GetErrorOutput returns the writer that receives the standard error.
func (s Shell) GetErrorOutput() io.Writer {
	if s.Stderr == nil {
		return s.Stdout
	}
	return s.Stderr
}

// Request is one allowed command.
type Request struct {
	Shell   Shell
	Dir     string
	Rules   *rules.Rules
	Policy  rules.Policy
	Verdict rules.Verdict
	// ReadOnlyFiles are files or directories that this command may not change.
	ReadOnlyFiles []string
	// Recheck evaluates the command again, and returns an error if it is now denied. It may be nil.
	Recheck func() error
	// ReportJobError gets what Execution.Err would hold, if it occurs after Run has returned. It may be nil.
	ReportJobError func(error)
}

// Config holds the parameters of Open.
type Config struct {
	Program     string   // the path of gryphon-sandbox
	HiddenPaths []string // Gryphon's own directories
}

// NewConfig returns the Config for the installed programs and device.
func NewConfig(device config.UserDirectories) Config {
	return Config{Program: config.GetSandboxProgramPath(), HiddenPaths: []string{device.Config, device.State}}
}

// Runner runs the commands of one session. It is safe for concurrent use.
type Runner struct {
	launcher    *sandbox.Launcher
	hiddenPaths []string
	// server is used only for its directory, which the next broker removes if this one is killed.
	server    *ipc.Server
	directory string // server.Dir, with links resolved

	jobs *jobTable

	mutex          sync.Mutex
	namedTempPaths []string // real temporary files that earlier commands wrote by name, oldest first
}

// Open runs the sandbox's self-test. If that fails, the error is a *sandbox.UnavailableError.
func Open(ctx context.Context, c Config) (*Runner, error) {
	server, err := ipc.Listen()
	if err != nil {
		return nil, &sandbox.UnavailableError{Cause: err.Error(), Fix: "Set TMPDIR to a directory that you can write to."}
	}
	r := &Runner{server: server, directory: resolvePath(server.Dir), jobs: newJobTable()}
	for _, path := range append([]string{filepath.Dir(server.Dir)}, c.HiddenPaths...) {
		r.hiddenPaths = append(r.hiddenPaths, resolvePath(path))
	}
	if r.launcher, err = sandbox.Open(ctx, sandbox.Config{Program: c.Program, ScratchDirectory: r.directory}); err != nil {
		_ = r.Close() // err is the one to report
		return nil, err
	}
	return r, nil
}

// GetLauncher returns the launcher that passed the self-test.
func (r *Runner) GetLauncher() *sandbox.Launcher { return r.launcher }

// Close stops the background jobs and removes the session's temporary files. No call of Run may be in progress.
func (r *Runner) Close() error {
	r.jobs.stopJobs(false)
	if r.launcher != nil {
		r.launcher.DiscardSpare()
	}
	return errors.Join(removeTree(r.directory), r.server.Close())
}

// Run runs request.Shell once. If ctx ends, it stops the command. After an error, the command has not run.
func (r *Runner) Run(ctx context.Context, request Request) (*Execution, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p := &plan{Request: request, runner: r}
	err := p.prepare()
	var execution *Execution
	if err == nil {
		execution, err = p.executeInIsolation(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the command was not run: %w", err), p.runCleanups())
	}
	return execution, nil
}

// resolvePath returns path unchanged if its links cannot be resolved.
func resolvePath(path string) string {
	if resolved, err := fspath.ResolveSymlinks(filepath.Clean(path)); err == nil {
		return resolved
	}
	return path
}

// removeTree also removes read-only directories, which package caches contain.
func removeTree(directory string) error {
	if os.RemoveAll(directory) == nil {
		return nil
	}
	_ = filepath.WalkDir(directory, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports a failure
		}
		return nil
	})
	return os.RemoveAll(directory)
}
