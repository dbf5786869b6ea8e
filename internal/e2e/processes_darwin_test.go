package e2e

import (
	"os/exec"
	"strconv"
	"strings"

	"gryphon/internal/testenv"
)

// listProcesses returns the command lines, by pid, of the processes whose HOME is env.Home.
func (env *testEnv) listProcesses() map[int]string {
	found := map[int]string{}
	listing, err := exec.Command("ps", "-AEww", "-o", "pid=,command=").Output()
	testenv.Must(env.t, err)
	for line := range strings.Lines(string(listing)) {
		number, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if pid, _ := strconv.Atoi(number); strings.Contains(command+" ", " HOME="+env.Home+" ") {
			found[pid] = command
		}
	}
	return found
}
