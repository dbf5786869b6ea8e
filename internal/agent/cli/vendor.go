// Package cli runs a vendor's CLI as an agent.Agent. It holds what all drivers share: the process
// lifecycle, the connection from the hook to the guard, and the state of each tool call.
// Each sub-package implements one CLI's protocol.
package cli

import (
	"context"

	"github.com/tidwall/gjson"

	"gryphon/hooks"
	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/tools"
	"gryphon/ipc"
	"gryphon/rules"
)

// Vendor describes one CLI provider. Each sub-package exports one.
type Vendor struct {
	Program          string // the command, which is also the provider's name
	Title            string
	Package          string // on npm
	MinVersion       string // the oldest version that the guard was tested on
	ModelFamily      string // the prefix of its models in the catalog
	LoginHint        string
	KeyVariables     []string // the credential variables that it inherits
	InstructionFiles []string // patterns of the vault files that reach the model before the first prompt
	VersionEnv       []string // NAME=value entries for running it with --version
	ServedTools      []string // the tools that the server BrokerServerName offers in addition to Links and Rename

	// ExitsAfterTurn says that each turn needs a new process, which is started ahead of the prompt.
	ExitsAfterTurn bool
	// AltersAtSigns says that the text around an "@" in a prompt may not reach the model byte for byte.
	AltersAtSigns bool
	// UsesShim says that a command can be confined only if its hook request has IsFromShim.
	UsesShim bool

	// ListDisabledItems returns what this user has set up for the CLI and Gryphon switches off. It starts no program.
	ListDisabledItems func(settings config.Settings) ([]DisabledItem, error)

	TranslateCall func(process *Process, request hooks.Request) (rules.Call, error)
	// TranslateSearch returns the query for a list or search that Gryphon can run in place of the CLI's tool. If it is
	// set, the drivers must keep the CLI from running a call with Filtered, and answer it with Turn.RunFilteredSearch.
	TranslateSearch func(call rules.Call) (query tools.SearchQuery, isSupported bool)
	NewDriver       func(process *Process) Driver
	// NewNativeDriver returns the driver that guards the CLI's own TUI. Its Start verifies the hook and the second
	// gate, and sets native.Command. Its SendPrompt is never called.
	NewNativeDriver func(process *Process, native *Native) Driver
}

// DisabledItem is a part of the user's or the vault's setup that a CLI does not use under Gryphon.
type DisabledItem struct {
	Name   string // such as "the PreToolUse hook ./lint.sh"
	File   string // the absolute path of the file that defines it
	Reason string // the security reason, and the alternative if there is one
}

// Driver implements one CLI's protocol for one process.
type Driver interface {
	// Start spawns the CLI, and fails unless the hook and the second gate are active.
	Start(ctx context.Context) error
	// SendPrompt starts a turn.
	SendPrompt(ctx context.Context, turn *Turn, prompt agent.Input) error
	// HandleLine receives each line of stdout in order, and must not block on the user.
	HandleLine(line gjson.Result)
	// HandleHookCall answers a hook call. turn is closed if no turn is running.
	HandleHookCall(ctx context.Context, turn *Turn, request hooks.Request) ipc.Reply
}

// TurnInterrupter is a Driver whose CLI can stop a turn and all its tools without exiting.
// Any other CLI is interrupted by stopping its process.
type TurnInterrupter interface {
	InterruptTurn(ctx context.Context) error
}

// ExitClassifier is a Driver whose CLI reports failures through its exit code and stderr.
type ExitClassifier interface {
	// ClassifyExit returns nil if the exit is to be reported as a crash.
	ClassifyExit(exitCode int, stderrTail string) error
}

// RestartChecker is a Driver whose process configuration depends on the state of the vault at start-up.
type RestartChecker interface {
	// NeedsRestart is called between turns. If it returns true, the process is replaced.
	NeedsRestart(ctx context.Context) bool
}

// StderrHandler is a Driver whose CLI reports progress on stderr.
type StderrHandler interface {
	HandleStderrLine(line string)
}
