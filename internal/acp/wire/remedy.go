package wire

import "gryphon/internal/base/remedy"

// RemedyKind says what the target of a Remedy is.
type RemedyKind = remedy.Kind

// Remedy is a button that leads to the fix of a problem.
type Remedy struct {
	remedy.Button
	Page string `json:"page,omitempty"` // the settings page of the target
}

// AdvisedMessage is a message in the plugin's wording. It is the data of an error response that has advice.
type AdvisedMessage struct {
	Text     string   `json:"text"`
	Remedies []Remedy `json:"remedies,omitempty"`
}

// AdoptRequest gives the vault the undo history, audit log and settings that this device stores under Key.
type AdoptRequest struct {
	Key string `json:"key"`
}
