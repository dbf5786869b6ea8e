package wire

import "gryphon/internal/provider"

// Welcome is the content of the first-run screen.
type Welcome struct {
	Providers       []Provider `json:"providers"`
	IsImportable    bool       `json:"importable"`    // the vault has data of the original plugin
	IsImportOffered bool       `json:"importOffered"` // the user has neither imported that data nor dismissed the offer
}

// Provider is a provider and its availability on this device.
type Provider struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Kind        provider.Kind `json:"kind"`
	IsAvailable bool          `json:"found"`
	Detail      string        `json:"detail"`

	SetupURL       string `json:"setupUrl"` // the vendor's page for a key, or for installing the CLI
	Company        string `json:"company,omitempty"`
	KeyPrefix      string `json:"keyPrefix,omitempty"`
	SupportsServer bool   `json:"supportsServer,omitempty"` // it can use a local server
	ServerURL      string `json:"serverUrl,omitempty"`      // of the connected server
	HasKey         bool   `json:"hasKey,omitempty"`
}

// KeyRequest connects an API provider with a key.
type KeyRequest struct {
	ProviderRequest
	Key string `json:"key"`
}

// ServerRequest names a local server and, to connect it, one of its models.
type ServerRequest struct {
	ProviderRequest
	Address string `json:"address"`
	Model   string `json:"model,omitempty"`
}

// ServerModels lists the models of a local server, with the suggested one first.
type ServerModels struct {
	Models []string `json:"models"`
}

// Manual is the user manual of this version.
type Manual struct {
	Markdown string `json:"markdown"`
}

// ProviderRequest names the provider to detect or to test.
type ProviderRequest struct {
	ID string `json:"id"`
}

// ProviderCheck is the result of detecting or testing a provider.
type ProviderCheck struct {
	OK       bool     `json:"ok"`
	Detail   string   `json:"detail"`
	Remedies []Remedy `json:"remedies,omitempty"`
}
