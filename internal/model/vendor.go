package model

import "gryphon/internal/config"

// Vendor describes one API provider. Each sub-package exports one.
type Vendor struct {
	Name            string // the provider's name in settings and flags
	Company         string // its name in messages
	DefaultModel    string
	ModelFamily     string   // the prefix of its models in the catalog
	KeyVariables    []string // read in this order if no key is stored
	KeyURL          string   // the page on which a user creates a key
	KeyPrefix       string   // how its keys usually start
	InstructionFile string   // the vault's instruction file that is tried first

	// AllowsKeylessServer says that a server at another base URL may need no key, and may lack DefaultModel.
	AllowsKeylessServer bool

	SelectBackend func(settings config.Settings) Backend
}

// Backend is the service through which the settings say to reach a vendor's models.
type Backend struct {
	BaseURLVariable string // read if the setting base_url.NAME is empty
	Login           string // if set, it describes the credentials that replace a key
	IsKeyOptional   bool   // Connect is called without a key too, and reports missing credentials itself

	// Connect sends no request.
	Connect func(endpoint Endpoint) (Model, error)
}
