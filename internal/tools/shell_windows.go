package tools

import (
	"errors"

	"gryphon/rules"
	"gryphon/spawn"
)

const shellLanguage = rules.PowerShell

func shellCommand(search spawn.Search, script string) (spawn.Command, error) {
	shell, err := search.Find("pwsh.exe")
	if err != nil {
		if shell, err = search.Find("powershell.exe"); err != nil {
			return spawn.Command{}, errors.New("PowerShell is not on the PATH, so commands cannot be run")
		}
	}
	return BuildPowerShellCommand(shell.Path, search, script), nil
}
