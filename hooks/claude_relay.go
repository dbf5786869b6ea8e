package hooks

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/rules"
)

// BuildClaudeRelayScript is Relay.BuildScript for Claude Code. After a successful command, the shell
// changes to the target of directoryLinkPrefix plus the relay id, if the broker has created that link.
func BuildClaudeRelayScript(relay Relay, directoryLinkPrefix string) string {
	changeDirectory := `\builtin cd -P `
	if loginShell() == rules.Zsh {
		changeDirectory += "-q " // the user's chpwd hooks would run outside the sandbox
	}
	directoryLink := Quote(directoryLinkPrefix) + `"$` + relayIDVariable + `"`
	return relay.BuildScript() + " || exit; " + changeDirectory + directoryLink + " 2>/dev/null; true\n"
}

// BuildClaudeRelayInput returns the input that Claude Code runs in place of call.
func BuildClaudeRelayInput(call rules.Call, relay Relay, relayID string) json.RawMessage {
	command := relay.BuildCommand(relayID)
	if isExitCodeOneExpected(call.Command) {
		command += " || exit; true || grep" // never runs; Claude Code interprets the exit code by the last program's name
	}
	input := decodeObject(call.Input)
	input.set("command", command)
	return encode(input.values)
}

// BuildClaudeRelayCheck returns a script that ends Claude Code's shell unless its command line names relay.ScriptFile.
func BuildClaudeRelayCheck(relay Relay) string {
	// This script is part of the command line too, so quotes split the name. The directory's name is random.
	pattern := Quote(filepath.Base(filepath.Dir(relay.ScriptFile))) + "/" + Quote(filepath.Base(relay.ScriptFile))
	return `case "${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}" in *` + pattern + `*) ;; ` +
		`*) echo 'Gryphon did not run this command: it would have run outside the sandbox.' >&2; exit 126;; esac` + "\n"
}

// BuildClaudeScript returns a script that runs command as Claude Code does, and after a success writes the working
// directory to reportFile.
func BuildClaudeScript(command, reportFile string) string {
	return "\n" + `\builtin eval ` + Quote(command) + ` && \builtin pwd -P >| ` + Quote(reportFile)
}

// isExitCodeOneExpected reports whether command ends in a program whose exit code 1 Claude Code treats as a success.
func isExitCodeOneExpected(command string) bool {
	statements := listSimpleStatements(command)
	if len(statements) == 0 {
		return false
	}
	program, arguments := splitCall(statements[len(statements)-1])
	if program != "git" {
		return slices.Contains([]string{"grep", "egrep", "fgrep", "rg", "find", "diff", "test", "["}, program)
	}
	for index := 0; index < len(arguments); index++ {
		switch argument := arguments[index]; {
		case argument == "-C" || argument == "-c":
			index++
		case !strings.HasPrefix(argument, "-"):
			return argument == "diff" || argument == "grep"
		}
	}
	return false
}

// ListClaudePrintedFiles returns the arguments of the programs in command whose files Claude Code counts as read, so
// that its Edit and Write tools accept them. Some of the arguments are options, not files.
func ListClaudePrintedFiles(command string) (arguments []string) {
	for _, statement := range listSimpleStatements(command) {
		switch program, _ := splitCall(statement); program {
		case "cd":
			return nil
		case "cat", "head", "tail", "sed", "nl":
			words := splitWords(command[statement.Cmd.Pos().Offset():statement.Cmd.End().Offset()])
			arguments = append(arguments, words[min(1, len(words)):]...)
		}
	}
	return arguments
}
