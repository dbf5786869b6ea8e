package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"gryphon/rules"
)

const onWindows = runtime.GOOS == "windows"

// shellCommand is the hook as a command line, for CLIs that run it in this platform's shell.
func (h Hook) shellCommand() string { return h.formatCommand(powerShellOr(rules.Bash)) }

// formatCommand returns the hook as a command line for shell. No letter follows
// a "$" in it, as Gemini expands "$NAME" anywhere in its settings.
func (h Hook) formatCommand(shell rules.Shell) string {
	if shell == rules.PowerShell {
		// PowerShell takes U+2018 to U+201B for single quotes too.
		quote := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛", "$", "$'+'").Replace
		return "& ('" + quote(h.Program) + "') ('" + quote(h.TokenFile) + "')"
	}
	quote := strings.NewReplacer("'", `'\''`, "$", "$''").Replace
	return "'" + quote(h.Program) + "' '" + quote(h.TokenFile) + "'"
}

// ClaudeShell is the program to which Claude Code must be held, so that commands
// run in the language in which they are judged. Left alone, it prefers zsh when
// the login shell is a third one, such as fish. It is empty on Windows.
func ClaudeShell() string {
	if onWindows {
		return ""
	}
	if shell := os.Getenv("SHELL"); loginShell() == rules.Zsh || filepath.Base(shell) == "bash" {
		return shell
	}
	bash, _ := exec.LookPath("bash") // without one, Claude Code says what it needs
	return bash
}

// loginShell is the language in which Claude Code, and mostly Codex, run commands on Unix.
func loginShell() rules.Shell {
	if filepath.Base(os.Getenv("SHELL")) == "zsh" {
		return rules.Zsh
	}
	return rules.Bash
}

func powerShellOr(unix rules.Shell) rules.Shell {
	if onWindows {
		return rules.PowerShell
	}
	return unix
}
