// Package provider holds the table of providers. A provider is a leaf package under agent/cli or
// model that exports a Vendor, and one row in GetTable. Run "make generate" after changing either.
package provider

//go:generate go test -run=^TestProviderInfoIsCurrent$ . -update

import (
	"context"
	"slices"
	"sync"

	"gryphon/internal/agent"
	"gryphon/internal/agent/cli"
	"gryphon/internal/agent/cli/claude"
	"gryphon/internal/agent/cli/codex"
	"gryphon/internal/agent/cli/gemini"
	"gryphon/internal/config"
	"gryphon/internal/model"
	"gryphon/internal/model/anthropic"
	"gryphon/internal/model/google"
	"gryphon/internal/model/openai"
)

// GetTable returns all providers. The caller must not modify the table.
var GetTable = sync.OnceValue(func() Table {
	return Table{
		newCLIProvider(&claude.Vendor, "https://code.claude.com/docs/en/setup"),
		newCLIProvider(&codex.Vendor, "https://developers.openai.com/codex"),
		newCLIProvider(&gemini.Vendor, "https://www.geminicli.com/docs/get-started/installation"),
		newAPIProvider(&anthropic.Vendor),
		newAPIProvider(&openai.Vendor),
		newAPIProvider(&google.Vendor),
	}
})

// Auto, as the provider setting, selects the first available provider.
const Auto = "auto"

// Kind says how a provider reaches its model.
type Kind string

// The kinds.
const (
	CLI Kind = "cli"
	API Kind = "api" // the context is held in this process, which therefore compacts it
)

// Provider is one row of a Table.
type Provider struct {
	Name        string
	Kind        Kind
	Title       string // its name in the UI
	ModelFamily string // the prefix of its models in the catalog

	KeyURL     string // the page on which a user creates a key; empty for a CLI
	InstallURL string // the vendor's installation guide; empty for an API

	CLIVendor *cli.Vendor   // nil for an API
	APIVendor *model.Vendor // nil for a CLI

	// IsAvailable reports, without starting a program or a request, whether it is installed or has a key.
	IsAvailable func(settings config.Settings) bool
	Launch      agent.LaunchFunc
	// ListModels returns the model names to offer. The user may type any other name.
	ListModels func(ctx context.Context, settings config.Settings) ([]string, error)
	// RunNative runs the vendor's own TUI under the guard. It is nil for an API.
	RunNative func(
		ctx context.Context, settings config.Settings, spec agent.Spec,
		recordTurn agent.RecordTurnFunc, screen cli.Screen,
	) (exitCode int, err error)
}

// Table lists providers in the order in which Auto tries them.
type Table []Provider

// Find returns the provider with the given name.
func (t Table) Find(name string) (Provider, bool) {
	index := slices.IndexFunc(t, func(p Provider) bool { return p.Name == name })
	if index < 0 {
		return Provider{}, false
	}
	return t[index], true
}

// ListNames returns the names of the providers of the given kinds, or of all if no kind is given.
func (t Table) ListNames(kinds ...Kind) (names []string) {
	for _, p := range t {
		if len(kinds) == 0 || slices.Contains(kinds, p.Kind) {
			names = append(names, p.Name)
		}
	}
	return names
}

// ResolveDefault returns the name of the provider that a new chat uses, or "" if Auto finds none.
func (t Table) ResolveDefault(settings config.Settings) string {
	if settings.Provider != Auto {
		return settings.Provider
	}
	for _, p := range t {
		if p.IsAvailable(settings) {
			return p.Name
		}
	}
	return ""
}
