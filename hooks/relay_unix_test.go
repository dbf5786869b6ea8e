//go:build unix

package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gryphon/internal/testenv"
)

func TestRelayCommandIgnoresTheUsersAliasesAndFunctions(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "it's a directory")
	testenv.Must(t, os.Mkdir(directory, 0o700))
	relay := Relay{Program: filepath.Join(directory, "program"), TokenFile: "token", ScriptFile: filepath.Join(directory, "relay.sh")}
	testenv.Must(t, os.WriteFile(relay.Program, []byte("#!/bin/sh\ncat >/dev/null; echo \"$*\"\n"), 0o700))
	testenv.Must(t, os.WriteFile(relay.ScriptFile, []byte(relay.BuildScript()), 0o600))

	const aliases = "alias .=pwd set=pwd builtin=pwd"
	profiles := []string{
		"set -eu", aliases, "set() { echo shadowed; }", ".() { pwd; }",
		`.() { if [ $# -eq 0 ]; then pwd; else builtin . "$@"; fi; }`,
	}
	for shell, profiles := range map[string][]string{"bash": profiles, "zsh": profiles, "dash": {"set -eu", aliases}} {
		for _, profile := range profiles {
			t.Run(shell+" "+profile, func(t *testing.T) {
				command := exec.Command(shell, "-c", "shopt -s expand_aliases 2>/dev/null; "+profile+"\neval "+Quote(relay.BuildCommand("ID")))
				command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + directory}
				output, err := command.CombinedOutput()
				testenv.AssertEqual(t, "output", string(output), "relay token id ID\n")
				testenv.Must(t, err)
			})
		}
	}
}
