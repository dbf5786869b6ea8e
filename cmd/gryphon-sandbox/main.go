// Command gryphon-sandbox is the small program that the broker runs around each command. It starts once or
// twice per command, so it must not import a package that is slow to initialize.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import "os"

// subcommands maps the first argument to a function that takes the other arguments and returns the exit code.
// Each file registers the subcommands of its operating systems.
var subcommands = map[string]func(args []string) int{}

func main() {
	if len(os.Args) > 1 {
		if runSubcommand, exists := subcommands[os.Args[1]]; exists {
			os.Exit(runSubcommand(os.Args[2:]))
		}
	}
	_, _ = os.Stderr.WriteString("gryphon-sandbox is an internal program of gryphon-broker; its first argument must be a subcommand\n")
	os.Exit(2)
}
