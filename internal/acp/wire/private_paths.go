package wire

// PrivateQuery lists paths that are relative to the vault.
type PrivateQuery struct {
	Paths []string `json:"paths"`
}

// PrivateChange makes paths private, or removes their entries.
type PrivateChange struct {
	Paths     []string `json:"paths"`
	IsPrivate bool     `json:"private"`
}

// PrivateStatuses has an element for each requested path that is private.
type PrivateStatuses struct {
	Statuses   []PrivateStatus `json:"statuses"`
	HasEntries bool            `json:"hasEntries"` // the settings list a private path, requested or not
}

// PrivateStatus says why a path is private.
type PrivateStatus struct {
	Path        string `json:"path"`
	Description string `json:"description"`
	IsRemovable bool   `json:"removable"` // the path has its own entry, and no private ancestor
}

// SettingsRevision identifies a state of the settings files.
type SettingsRevision struct {
	Revision string `json:"revision"`
}
