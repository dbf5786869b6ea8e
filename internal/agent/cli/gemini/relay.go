package gemini

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/confinement"
	"gryphon/ipc/relay"
	"gryphon/rules"
	"gryphon/spawn"
)

// relayStartTimeout applies to a command with is_background, whose result Gemini may report before its relay starts.
const relayStartTimeout = 10 * time.Second

const bypassedShimNotice = "Gemini CLI does not start bash through Gryphon's shim, so its commands cannot be confined, and the " +
	"rules for unconfined commands apply. Check that no wrapper of gemini changes PATH, and that TMPDIR allows programs."

func (d *driver) getShimDirectory() string { return filepath.Join(d.Dir, "shim") }

// installShim returns env with the shim first on PATH. Gemini would show a rewritten command to the model.
func (d *driver) installShim(env []string) ([]string, error) {
	for _, directory := range filepath.SplitList(d.Program.SearchPath) {
		path := filepath.Join(directory, "bash")
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			d.bashPath = path
			break
		}
	}
	directory := d.getShimDirectory()
	if d.bashPath == "" || strings.ContainsRune(directory, os.PathListSeparator) {
		return env, nil // no hook call comes from the shim, so no call gets IsConfined
	}
	shimTokenFile, err := d.WriteShimTokenFile()
	err = errors.Join(err,
		d.WriteFiles(map[string]any{"shim/bash": hooks.BuildGeminiShim(d.bashPath, d.Relay, d.Hook, shimTokenFile)}),
		os.Chmod(filepath.Join(directory, "bash"), 0o700))
	env = spawn.Without(env, hooks.GeminiToolShellVariable)
	return spawn.With(env, "PATH="+directory+string(os.PathListSeparator)+d.Program.SearchPath), err
}

// expectRelay lets the shim's relay start call, which the hook has allowed.
func (d *driver) expectRelay(turn *cli.Turn, call rules.Call) {
	turn.ExpectRelay(call.ID, cli.CommandPlan{
		MatchRelay: func(request relay.Request) (int, bool) { return matchRelay(call, request) },
		BuildShell: func(request relay.Request, files *cli.CommandFiles) (confinement.Shell, error) {
			_, pidsFile := hooks.ParseGeminiScript(request.Script)
			d.RemoveAfterExit(pidsFile)
			reportFile, err := files.CreateReport()
			if err != nil {
				return confinement.Shell{}, err
			}
			return files.BuildShell(d.bashPath, d.removeShim(request.Env), "", hooks.BuildGeminiScript(call.Command, reportFile))
		},
		HandleReport: writeBackgroundPIDs,
	})
}

// requireRelayCall aborts turn if output shows that Gemini has started a shell for callID, and that was no relay.
func requireRelayCall(turn *cli.Turn, callID, output string) {
	switch {
	case strings.HasPrefix(output, "Command is running in background"), strings.HasPrefix(output, "Command moved to background"):
		turn.RequireRelayCall(callID, relayStartTimeout)
	case !strings.HasPrefix(output, "Command injection detected"):
		turn.RequireRelayCall(callID, 0)
	}
}

// matchRelay compares the directory and the text, since a shell call carries no id. Gemini removes a wrapper such as
// bash -c '…' and its quoting, so the text may be a subsequence of the command. The rank is the number of removed bytes.
func matchRelay(call rules.Call, request relay.Request) (rank int, isMatch bool) {
	text, _ := hooks.ParseGeminiScript(request.Script)
	command := strings.TrimSpace(call.Command)
	evaluatedDir, evaluatedErr := os.Stat(call.Dir)
	relayDir, relayErr := os.Stat(request.Dir)
	isSameDir := cmp.Or(evaluatedErr, relayErr) == nil && os.SameFile(evaluatedDir, relayDir)
	return len(command) - len(text), text != "" && isSameDir && isSubsequence(text, command)
}

func isSubsequence(part, whole string) bool {
	for index := 0; index < len(whole) && part != ""; index++ {
		if whole[index] == part[0] {
			part = part[1:]
		}
	}
	return part == ""
}

func (d *driver) removeShim(env []string) []string {
	for _, variable := range env {
		if strings.HasPrefix(variable, "PATH=") {
			return spawn.With(env, strings.Replace(variable, d.getShimDirectory()+string(os.PathListSeparator), "", 1))
		}
	}
	return env
}

// writeBackgroundPIDs copies the numbers in report to the file that Gemini reads.
func writeBackgroundPIDs(request relay.Request, report string) {
	var lines strings.Builder
	for field := range strings.FieldsSeq(report) {
		if _, err := strconv.ParseUint(field, 10, 31); err == nil {
			lines.WriteString(field + "\n")
		}
	}
	_, pidsFile := hooks.ParseGeminiScript(request.Script)
	_ = os.WriteFile(pidsFile, []byte(lines.String()), 0o600) // without the file, Gemini lists no PIDs
}
