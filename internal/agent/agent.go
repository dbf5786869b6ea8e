// Package agent declares the interface between a session and a provider's driver.
// The drivers are in the packages cli and api.
package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"gryphon/internal/config"
	"gryphon/internal/guard"
	"gryphon/internal/interaction"
	"gryphon/internal/provenance"
	"gryphon/internal/skills"
	"gryphon/internal/tools"
	"gryphon/streamjson"
)

// ErrMaxTurns is returned by RunTurn when the model has used Spec.MaxTurns requests.
var ErrMaxTurns = errors.New("the turn reached its limit of model requests")

// Agent is one running conversation with a provider.
type Agent interface {
	// RunTurn sends a prompt and returns when the model has finished. All events
	// but TurnEnd go to Spec.Emit, and none after RunTurn returns. Cancelling ctx
	// interrupts the turn. An error of a known kind is a *streamjson.Error. After
	// any error the agent accepts the next prompt.
	RunTurn(ctx context.Context, prompt Input) error
	// Close ends every process that the agent started.
	Close() error
}

// HistoryLossReporter is an Agent that can drop an incomplete turn from its context.
type HistoryLossReporter interface {
	// LostLastTurn is called after RunTurn. If it returns true, the agent is replaced.
	LostLastTurn() bool
}

// LaunchFunc starts an agent, and fails if its tool calls cannot be guarded. ctx bounds only the start.
type LaunchFunc func(ctx context.Context, settings config.Settings, spec Spec) (Agent, error)

// RecordTurnFunc stores a prompt that was typed in a vendor's own TUI, and calls run as a turn of
// the chat. It returns nil unless the turn failed. Calls must not overlap.
type RecordTurnFunc func(prompt string, run func(ctx context.Context) error) *streamjson.Error

// ModelSelection identifies what answers a prompt.
type ModelSelection struct {
	Provider string
	Model    string // empty for the provider's default
	Effort   string // empty for the provider's default
}

// Spec holds the parameters of LaunchFunc. Use NewSpec, and then set Guard.
type Spec struct {
	ModelSelection
	MaxTurns int // model requests per prompt; zero for the provider's default
	// IsQuery is set for an agent that answers one prompt outside a chat. It offers no tools, and runs neither the
	// user's hooks nor their MCP servers.
	IsQuery bool

	Vault   string
	Cwd     string
	AddDirs []string

	Instructions  string    // appended to the system prompt
	Resume        string    // a SessionID that this provider reported earlier
	PriorMessages []Message // the chat so far, if Resume is empty

	// GetSkills returns the current skills. It is safe for concurrent use.
	GetSkills func() skills.Set
	User      interaction.User

	Guard *guard.Guard
	Emit  func(streamjson.Event) // safe for concurrent use; blocks while the reader is slow
	// NotifyUserOnly shows text without storing it. A Notice event is stored in
	// the history, which is synced, exported and readable by a model.
	NotifyUserOnly func(text string)
}

// NewSpec returns a Spec without a guard, whose callbacks discard their arguments.
func NewSpec(selection ModelSelection, settings config.Settings) Spec {
	instructions := fmt.Sprintf(instructionsFormat, settings.Vault, provenance.Instructions)
	if settings.Sandbox != config.SandboxOff && runtime.GOOS != "windows" {
		instructions += sandboxInstructions
	}
	return Spec{
		ModelSelection: selection,
		MaxTurns:       settings.MaxTurns,
		Vault:          settings.Vault,
		Cwd:            settings.Cwd,
		AddDirs:        settings.AddDirs,
		Instructions:   instructions,
		GetSkills:      func() skills.Set { return skills.Set{} },
		User:           interaction.AbsentUser{},
		Emit:           func(streamjson.Event) {},
		NotifyUserOnly: func(string) {},
	}
}

// BuildToolsConfig returns the configuration of Gryphon's own tools, without web search and MCP servers.
func (spec *Spec) BuildToolsConfig() tools.Config {
	sessionGuard := spec.Guard // GetRules is called each time, since the rules change with the settings
	return tools.Config{
		Vault: spec.Vault, Cwd: spec.Cwd, AddDirs: spec.AddDirs, GetSkills: spec.GetSkills, User: spec.User, Emit: spec.Emit,
		Hidden:                  func(path string) bool { return sessionGuard.GetRules().IsHidden(path) },
		ListReadableDirectories: func() []string { return sessionGuard.GetRules().ListReadableDirectories() },
	}
}

const instructionsFormat = "You are working in the user's vault of notes at `%s`, through Gryphon. " +
	"The notes are irreplaceable: change only what you are asked to, and keep front matter, [[wikilinks]] and " +
	"formatting as they are. Gryphon judges each tool call and may ask the user first. When it denies one, " +
	"tell the user what was denied and why, and do not look for another way to do the same thing unless the " +
	"denial suggests one. %s"

// sandboxInstructions does not depend on the self-test, which may still be running.
const sandboxInstructions = "\n\nShell commands usually run in a sandbox. A script has no network, and private paths, " +
	"secrets and the home directory look empty to it. Its /tmp is deleted after the chat, so write results to the vault. " +
	"If a command needs more than it names, start it with a comment line " +
	"for each right, and the user is asked: `# gryphon-access: network`, or `read PATH`, `write PATH`, `socket PATH` or `unconfined`."

// Input is what the user sends in one turn.
type Input struct {
	Text   string
	Images []Image
}

// Image is an image attached to a prompt.
type Image struct {
	MediaType string
	Data      []byte
}

// Message is the user's or the model's text in an earlier turn.
type Message struct {
	FromUser bool
	Text     string
}
