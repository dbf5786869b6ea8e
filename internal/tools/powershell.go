package tools

import "gryphon/spawn"

// powerShellWrapper takes the script from the environment, where no quoting can
// alter it. -EncodedCommand would too, but then errors come back as XML.
//
// The formatter buffers a table's first rows to size its columns, and discards them on exit or
// a terminating error. So the output goes through a pipeline that the finally block flushes.
const powerShellWrapper = `$ProgressPreference = 'SilentlyContinue'; ` +
	`[Console]::OutputEncoding = $OutputEncoding = [Text.UTF8Encoding]::new(); ` +
	`$GryphonFormatter = { Out-Default }.GetSteppablePipeline(); $GryphonFormatter.Begin($true); ` +
	`try { Invoke-Expression ($env:SCRIPT_TO_RUN + [char]10 + [char]10 + ` +
	`'if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }') | ` +
	`ForEach-Object { $GryphonFormatter.Process($_) } } finally { $GryphonFormatter.End() }`

// BuildPowerShellCommand returns the command that runs script. It is compiled on every platform, so that tests can
// run it under pwsh.
func BuildPowerShellCommand(shellPath string, search spawn.Search, script string) spawn.Command {
	return spawn.Command{
		Path: shellPath,
		Args: []string{"-NoProfile", "-NonInteractive", "-Command", powerShellWrapper},
		Env: spawn.With(spawn.Environment(), "PATH="+search.Path(),
			"GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "NO_COLOR=1", "SCRIPT_TO_RUN="+script),
	}
}
