package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"gryphon/internal/testenv"
)

func init() { subjects["approvals"] = benchApprovals }

func benchApprovals(scratch string) (rows []row, err error) {
	bareCounts := map[string]count{}
	for _, mode := range []string{"manual", "acceptEdits"} {
		if bareCounts[mode], err = countApprovals(scratch, mode, openBareClaudeChat, "--permission-mode="+mode); err != nil {
			return nil, err
		}
	}
	// Claude Code's own auto mode needs a live classifier model.
	for _, pair := range []struct {
		mode, bareMode string
		maxRatio       float64
	}{{"prompt", "manual", 1}, {"safe", "acceptEdits", 1}, {"auto", "acceptEdits", 0.25}} {
		approvalCount, err := countApprovals(scratch, pair.mode, openGuardedChat, "--cli=claude", "--mode="+pair.mode)
		if err != nil {
			return rows, err
		}
		rows = append(rows, row{"approvals for ten vault jobs, " + pair.mode, approvalCount,
			"bare Claude Code, " + pair.bareMode, bareCounts[pair.bareMode], pair.maxRatio})
	}
	return rows, nil
}

// countApprovals runs every job in a new vault, and fails unless each has its expected result.
func countApprovals(scratch, mode string, openChat chatOpener, flags ...string) (count, error) {
	env, err := newTestEnvBelow(scratch)
	if err != nil {
		return 0, err
	}
	defer env.Close()
	if err := createJobVault(env); err != nil {
		return 0, err
	}
	chat, err := openChat(env, flags...)
	if err != nil {
		return 0, err
	}
	defer chat.close()
	var total count
	var perJob []string
	for _, job := range listVaultJobs(env.Vault) {
		approvalCount, err := chat.runTurn("hi", job.calls...)
		if err = errors.Join(err, job.verifyResult(env)); err != nil {
			return 0, fmt.Errorf("job %q in mode %s: %w", job.name, mode, err)
		}
		total, perJob = total+approvalCount, append(perJob, fmt.Sprint(job.name, " ", approvalCount))
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", mode, strings.Join(perJob, ", "))
	return total, nil
}

// verifyResult runs outside any guard.
func (job vaultJob) verifyResult(env *testenv.Environment) error {
	requests := env.Model.GetRequests()
	if !requests[len(requests)-1].ContainsText(job.expectedOutput) {
		return fmt.Errorf("the model did not receive %q", job.expectedOutput)
	}
	return runInVault(env, job.check)
}

func runInVault(env *testenv.Environment, script string) error {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return err
	}
	if output, err := env.NewCommand(bash, "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return nil
}
