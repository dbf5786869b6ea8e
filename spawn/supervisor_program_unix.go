//go:build unix

package spawn

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"gryphon/internal/base/fspath"
	"gryphon/spawn/supervisor"
)

const supervisorCheckTimeout = 5 * time.Second

// Every program that imports this package can act as a supervisor, including test binaries.
func init() {
	if len(os.Args) > 2 && (os.Args[0] == supervisor.Name || os.Args[0] == supervisor.JobName) {
		os.Exit(supervisor.Run(os.Args))
	}
}

// getSmallSupervisor returns the program of SetSupervisorProgram if that works, and otherwise "".
var getSmallSupervisor = func() string { return "" }

// SetSupervisorProgram names a program with supervisor.Subcommand that starts faster than this executable. It must be
// called before any command starts. If that program is missing or broken, this executable is the supervisor.
func SetSupervisorProgram(getPath func() string) {
	getSmallSupervisor = sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(context.Background(), supervisorCheckTimeout)
		defer cancel()
		check := exec.CommandContext(ctx, getPath(), supervisor.Subcommand)
		check.Env, check.WaitDelay = []string{}, time.Second
		if output, err := check.Output(); err != nil || string(output) != supervisor.Name {
			return ""
		}
		return check.Path
	})
}

// selectSupervisorProgram returns the program and its arguments before the directory.
func selectSupervisorProgram(name string) (program string, args []string, err error) {
	if program = getSmallSupervisor(); program != "" && fspath.PathExists(program) {
		return program, []string{name, supervisor.Subcommand, name}, nil
	}
	program = "/proc/self/exe" // valid even after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		program, err = os.Executable()
	}
	return program, []string{name}, err
}
