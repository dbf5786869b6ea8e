package testenv

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// FindPowerShell returns the pwsh on the PATH, or else the one that make powershell
// installs in the repository at root.
func FindPowerShell(root string) (string, error) {
	path, err := exec.LookPath("pwsh")
	if err != nil {
		path, err = exec.LookPath(filepath.Join(root, ".cache", "powershell", "bin", "pwsh"))
	}
	if err != nil {
		return "", fmt.Errorf("pwsh is missing; run 'make powershell': %w", err)
	}
	return filepath.Abs(path)
}

// BuildPowerShellEnvironment returns an environment in which pwsh writes only below home
// and makes no network request.
func BuildPowerShellEnvironment(home string) []string {
	return []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
}
