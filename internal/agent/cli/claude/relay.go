package claude

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"gryphon/hooks"
	"gryphon/internal/agent/cli"
	"gryphon/internal/confinement"
	"gryphon/internal/sandbox"
	"gryphon/ipc/relay"
	"gryphon/rules"
)

const directoryLinkPrefix = "directory-"

// requireRelay makes Claude Code's shell refuse a command that is not the relay's, in case a rewrite has no effect.
// Claude Code reads the file at its first command.
func (d *driver) requireRelay() error {
	if !d.IsConfining() {
		return nil
	}
	return d.WriteFiles(map[string]any{
		envFile:             buildEnvScript() + hooks.BuildClaudeRelayCheck(d.Relay),
		cli.RelayScriptFile: hooks.BuildClaudeRelayScript(d.Relay, filepath.Join(d.Dir, directoryLinkPrefix)),
	})
}

// routeThroughRelay returns the input that Claude Code is to run for call, which has passed both gates.
func (d *driver) routeThroughRelay(turn *cli.Turn, call rules.Call) json.RawMessage {
	if !call.IsConfined {
		return call.Input
	}
	relayID := rand.Text()
	directoryLink := filepath.Join(d.Dir, directoryLinkPrefix+relayID)
	turn.ExpectRelay(call.ID, cli.CommandPlan{
		MatchRelay: cli.MatchRelayID(relayID),
		BuildShell: func(request relay.Request, files *cli.CommandFiles) (confinement.Shell, error) {
			return buildShell(call, request, files)
		},
		HandleReport: func(_ relay.Request, report string) {
			directory := strings.TrimSuffix(report, "\n")
			if directory == "" { // the command has failed
				return
			}
			d.markFilesAsRead(call)
			if directory != call.Dir {
				_ = os.Symlink(d.checkReportedDirectory(directory), directoryLink) // without it, the directory stays
			}
		},
		EndsWithResult: true,
	})
	return hooks.BuildClaudeRelayInput(call, d.Relay, relayID)
}

func buildShell(call rules.Call, request relay.Request, files *cli.CommandFiles) (confinement.Shell, error) {
	reportFile, err := files.CreateReport()
	if err != nil {
		return confinement.Shell{}, err
	}
	shell, err := files.BuildShell(hooks.ClaudeShell(), request.Env,
		hooks.ParseShellState(request.ShellState).BuildScript(), hooks.BuildClaudeScript(call.Command, reportFile))
	for _, variable := range request.Env {
		// The snapshot's function rg runs Claude Code's own executable, which is usually in the home directory.
		if executable, ok := strings.CutPrefix(variable, "CLAUDE_CODE_EXECPATH="); ok {
			if resolved, err := filepath.EvalSymlinks(executable); err == nil {
				shell.ExtraPaths = append(shell.ExtraPaths, sandbox.PathRule{Path: resolved, Access: sandbox.ReadOnly})
			}
		}
	}
	return shell, err
}

// markFilesAsRead does what Claude Code does after a command such as cat FILE, whose text it no longer sees.
// Claude Code applies the request only from the next turn on.
func (d *driver) markFilesAsRead(call rules.Call) {
	compiledRules := d.Spec.Guard.GetRules()
	for _, path := range hooks.ListClaudePrintedFiles(call.Command) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(call.Dir, path)
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && !compiledRules.IsHidden(compiledRules.Resolve(call.Dir, path)) {
			request := hooks.Object{"subtype": "seed_read_state", "path": path, "mtime": info.ModTime().UnixMilli()}
			// After a failure, Claude Code tells the model to read the file.
			_ = d.WriteMessage(hooks.Object{"type": "control_request", "request_id": rand.Text(), "request": request})
		}
	}
}

// checkReportedDirectory returns directory, which a command has written, if Claude Code's shell may change to it.
// Otherwise it returns the root, from which Claude Code returns to its initial directory and tells the model so.
func (d *driver) checkReportedDirectory(directory string) string {
	resolved, err := filepath.EvalSymlinks(directory)
	if err != nil || !filepath.IsAbs(directory) || resolved != directory {
		return "/"
	}
	compiledRules := d.Spec.Guard.GetRules()
	info, err := os.Stat(directory)
	if err != nil || !info.IsDir() || compiledRules.IsPrivate(directory) || compiledRules.IsHidden(directory) {
		return "/"
	}
	return directory
}
