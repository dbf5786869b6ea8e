package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"
)

func newTestRoot() *cobra.Command { return newRootCommand(new(bool)) }

// findInvocations returns the arguments of each use of the program in a shell script.
func findInvocations(t *testing.T, script string) (found [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("%q: %v", script, err)
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "gryphon-broker" {
			args := []string{}
			for _, word := range call.Args[1:] {
				if arg := word.Lit(); arg != "" {
					args = append(args, arg)
				} else {
					args = append(args, "quoted")
				}
			}
			found = append(found, args)
		}
		return true
	})
	return found
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	visitCommands(newTestRoot(), func(cmd *cobra.Command) {
		path, shown := cmd.CommandPath(), false
		if cmd.Short == "" || !strings.Contains(cmd.UsageString(), "Examples:") {
			t.Errorf("the help of %s lacks a summary or an example", path)
		}
		for _, args := range findInvocations(t, cmd.Example) {
			used, rest, err := newTestRoot().Find(args)
			if err == nil {
				err = used.ParseFlags(rest)
			}
			if err == nil {
				err = used.ValidateFlagGroups()
			}
			if err == nil {
				err = used.ValidateArgs(used.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s has the example %q: %v", path, args, err)
			}
			shown = shown || err == nil && strings.HasPrefix(used.CommandPath(), path)
		}
		if !shown {
			t.Errorf("no example of %s uses it", path)
		}
	})
}

func TestEveryFlagValueIsCompleted(t *testing.T) {
	var paths []string
	visitCommands(newTestRoot(), func(cmd *cobra.Command) {
		paths = append(paths, strings.TrimPrefix(cmd.CommandPath(), "gryphon-broker "))
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if _, ok := cmd.GetFlagCompletionFunc(flag.Name); !ok && flag.NoOptDefVal == "" {
				t.Errorf("getFlagCompletions lacks --%s of %s", flag.Name, cmd.CommandPath())
			}
		})
	})
	for path := range getArgumentCompletions() {
		if !slices.Contains(paths, path) {
			t.Errorf("getArgumentCompletions has %q, which is no command", path)
		}
	}
}
