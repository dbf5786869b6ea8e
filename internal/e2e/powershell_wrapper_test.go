//go:build unix

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"gryphon/internal/testenv"
	"gryphon/internal/tools"
	"gryphon/spawn"
)

func TestPowerShellWrapperKeepsOutputAndExitCode(t *testing.T) {
	pwsh, err := testenv.FindPowerShell("../..")
	if err != nil {
		t.Fatal(err)
	}
	const table, tableText = "[pscustomobject]@{Name='Größe'; Size=1}; ", "Name Size ---- ---- Größe 1"
	for _, test := range []struct {
		script, expectedPrefix string
		expectedExitCode       int
	}{
		{table + "sh -c 'exit 3'", tableText, 3},
		{table + "exit 4", tableText, 4},
		{table + "throw 'stopped'", tableText + " Exception", 1},
		{table + "Get-Item missing -ErrorAction SilentlyContinue", tableText, 1},
		{table + "sh -c 'echo native' # comment", tableText + " native", 0},
		{"[pscustomobject]@{Name='Größe'; Size=1} | Format-Table; sh -c 'exit 3'", tableText, 3},
		{"sh -c 'echo warning >&2; exit 3'; $null; 'recovered'", "warning recovered", 0},
		{"'unterminated", "Invoke-Expression", 1},
	} {
		t.Run(test.script, func(t *testing.T) {
			t.Parallel()
			command := tools.BuildPowerShellCommand(pwsh, spawn.Search{}, test.script)
			cmd := exec.Command(command.Path, command.Args...)
			cmd.Dir = t.TempDir()
			cmd.Env = append(testenv.BuildPowerShellEnvironment(cmd.Dir), "NO_COLOR=1", "SCRIPT_TO_RUN="+test.script)
			output, err := cmd.CombinedOutput()
			text := strings.Join(strings.Fields(string(output)), " ")
			if !strings.HasPrefix(text, test.expectedPrefix) || cmd.ProcessState.ExitCode() != test.expectedExitCode {
				t.Errorf("got %q (%v), expected prefix %q and exit code %d", text, err, test.expectedPrefix, test.expectedExitCode)
			}
		})
	}
}
