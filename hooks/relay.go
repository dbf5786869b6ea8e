package hooks

import (
	"strings"
)

// Relay is how a CLI's shell is to start the relay, which stands in for a command that the broker runs.
type Relay struct {
	Program   string
	TokenFile string
	// ScriptFile is what BuildCommand sources. A CLI would take milliseconds to parse its text in each command.
	ScriptFile string
}

// Quote returns text as one word for sh, bash and zsh.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func (r Relay) formatCommand(arguments string) string {
	return Quote(r.Program) + " relay " + Quote(r.TokenFile) + " " + arguments
}

// printShellState prints the shell's name, functions, aliases and options, separated by NUL. It prints nothing in a
// shell other than bash and zsh.
const printShellState = `case ${ZSH_VERSION:+zsh}${BASH_VERSION:+bash} in ` +
	`bash) \builtin printf 'bash\0'; \builtin declare -f; \builtin printf '\0'; \builtin alias -p; ` +
	`\builtin printf '\0'; \builtin shopt -p; \builtin set +o;; ` +
	`zsh*) \builtin printf 'zsh\0'; \builtin typeset -f; \builtin printf '\0'; \builtin alias -L; \builtin alias -sL; ` +
	`\builtin printf '\0'; \builtin setopt;; esac`

// relayIDVariable passes the relay id to the script, since sh's "." takes no arguments.
const relayIDVariable = "gryphon_relay_id"

// BuildCommand returns the command that replaces an allowed one. It contains none of that command's text, so a
// failure of the relay runs nothing. In bash and zsh it bypasses a function named ".", which sh cannot define.
func (r Relay) BuildCommand(relayID string) string {
	return relayIDVariable + "=" + relayID + `; ${BASH_VERSION:+builtin} ${ZSH_VERSION:+builtin} \. ` + Quote(r.ScriptFile)
}

// BuildScript returns the content of ScriptFile, which runs the relay with the id in relayIDVariable. The shell's own
// stderr is discarded: it would print this text if the relay is killed.
func (r Relay) BuildScript() string {
	return "{ " + printShellState + " | " + r.formatCommand(`id "$`+relayIDVariable+`"`) + " 2>&3 3>&-; } 3>&2 2>/dev/null"
}

// ShellState is the state that a CLI's shell has from the user's profile, apart from the environment.
type ShellState struct{ shell, functions, aliases, options string }

// ParseShellState parses what the command of BuildCommand passes to the relay.
func ParseShellState(output string) ShellState {
	if parts := strings.Split(output, "\x00"); len(parts) == 4 {
		return ShellState{parts[0], parts[1], parts[2], parts[3]}
	}
	return ShellState{}
}

// HasDefinitions reports whether s has a function or an alias of the user's. zsh defines two aliases itself.
func (s ShellState) HasDefinitions() bool {
	return s.functions != "" || s.aliases != "" && s.aliases != "alias run-help=man\nalias which-command=whence\n"
}

// BuildScript returns the commands that restore s. A syntax error in one part does not affect the others.
func (s ShellState) BuildScript() string {
	// The options come last. extglob is needed only to parse the functions.
	parts := []string{"shopt -s extglob", s.functions, s.aliases, s.options}
	switch s.shell {
	case "":
		return ":"
	case "zsh":
		parts = []string{s.functions, s.aliases, `\builtin setopt ` + strings.Join(strings.Fields(s.options), " ")}
	}
	var script strings.Builder
	for _, part := range parts {
		script.WriteString(`\builtin eval ` + Quote(part) + "\n")
	}
	return "{\n" + script.String() + "} >/dev/null 2>&1"
}
