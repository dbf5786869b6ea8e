//go:build unix

package main

import (
	"os"

	"gryphon/internal/sandbox/inside"
	"gryphon/spawn/supervisor"
)

func init() {
	subcommands[inside.ProbeSubcommand] = inside.RunProbe
	subcommands[inside.GroupInitSubcommand] = func([]string) int { return inside.RunGroupInit() }
	subcommands[supervisor.Subcommand] = runSupervisor
}

func runSupervisor(args []string) int {
	if len(args) > 2 {
		return supervisor.Run(args)
	}
	_, _ = os.Stdout.WriteString(supervisor.Name) // the broker checks the output
	return 0
}
