package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// listProcesses returns the command lines, by pid, of the processes whose HOME is env.Home.
func (env *testEnv) listProcesses() map[int]string {
	return findProcessesByVariable("HOME=" + env.Home)
}

func findProcessesByVariable(variable string) map[int]string {
	found := map[int]string{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if pid, _ := strconv.Atoi(filepath.Base(dir)); hasVariable(pid, variable) {
			found[pid] = readCommandLine(pid)
		}
	}
	return found
}

func hasVariable(pid int, variable string) bool {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return strings.Contains("\x00"+string(env), "\x00"+variable+"\x00")
}

func readCommandLine(pid int) string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(command), "\x00", " ")
}
