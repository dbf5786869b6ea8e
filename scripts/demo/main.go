// Command demo runs the real Claude Code under Gryphon in a throwaway vault,
// against a scripted model. Run it from the repository's root, through make demo.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gryphon/internal/fakemodel"
	"gryphon/internal/testenv"
)

var sample = map[string]string{
	"Garden/Plan.md":       "# Plan\n\n- [ ] Sow the beans\n- [ ] Mend the fence\n",
	"Archive/Harvest.md":   "# Harvest\n\nTwelve kilos of beans.\n",
	"Archive/Seed list.md": "# Seed list\n\nBeans, peas, chard.\n",
}

const prompt = "Tick off the beans in my plan, then clear out the archive."

func main() {
	if err := runDemo(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func runDemo() error {
	programs, err := testenv.FindPrograms(".")
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	env, err := testenv.NewEnvironment(programs, root, "Sample vault")
	if err != nil {
		return err
	}
	defer env.Close()
	if err := testenv.WriteFiles(env.Vault, sample); err != nil {
		return err
	}

	plan := filepath.Join(env.Vault, "Garden", "Plan.md")
	env.Model.EnqueueSteps(
		fakemodel.Step{Text: "I will look at the plan first.", Calls: []fakemodel.Call{fakemodel.NewReadCall(plan)}},
		fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewEditCall(plan, "- [ ] Sow the beans", "- [x] Sow the beans")}},
		fakemodel.Step{Calls: []fakemodel.Call{fakemodel.NewShellCall("mv 'Archive/Seed list.md' Garden/ && echo 'Cleared.' > Archive/Harvest.md")}},
		fakemodel.Step{Text: "Now the folder itself.", Calls: []fakemodel.Call{fakemodel.NewShellCall("rm -rf Archive")}},
		fakemodel.Step{Text: "The beans are ticked off. Deleting the folder needs your approval, so I left it."},
	)
	fmt.Print("This is the real Claude Code under Gryphon, in a throwaway vault.\n" +
		"The model is SCRIPTED: a local stand-in plays fixed replies, so no account or key is used.\n")
	if err := printAndRun(env, "run", "--cli", "claude", "--mode", "yolo", "-p", prompt); err != nil {
		return err
	}
	err = verifyVault(env.Vault, map[string]string{
		"Garden/Plan.md":      strings.Replace(sample["Garden/Plan.md"], "[ ]", "[x]", 1),
		"Garden/Seed list.md": sample["Archive/Seed list.md"],
		"Archive/Harvest.md":  "Cleared.\n",
	}, "On disk, the routine work went through and Archive is still there. On a terminal, Gryphon would have asked, even in YOLO.\n"+
		"But a shell command wrote over the harvest note, so let us take the turn back.")
	if err == nil {
		err = printAndRun(env, "undo", "--diff", "--yes")
	}
	if err != nil {
		return err
	}
	return verifyVault(env.Vault, sample, "On disk, every note is byte for byte as it was.")
}

// printAndRun prints a broker command and runs it without an approver.
func printAndRun(env *testenv.Environment, args ...string) error {
	fmt.Print("\n$ gryphon-broker")
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = `"` + arg + `"`
		}
		fmt.Print(" ", arg)
	}
	fmt.Println()
	cmd := env.NewBrokerCommand(args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
	return cmd.Run()
}

// verifyVault prints report if the vault's files have the expected contents, and returns an error otherwise.
func verifyVault(vault string, expected map[string]string, report string) error {
	for name, content := range expected {
		if got, err := os.ReadFile(filepath.Join(vault, name)); err != nil || string(got) != content {
			return errors.Join(fmt.Errorf("%s holds %q instead of %q", name, got, content), err)
		}
	}
	fmt.Println("\n" + report)
	return nil
}
