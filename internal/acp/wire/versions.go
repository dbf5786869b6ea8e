package wire

import sdk "github.com/coder/acp-go-sdk"

// PromptSource names a stored prompt whose attachments are sent again.
type PromptSource struct {
	ChatID         string `json:"chat"`
	PromptKey      string `json:"promptKey"`
	OmittedIndexes []int  `json:"omittedIndexes,omitempty"` // in the prompt's attachments
}

// ResumeMeta is on a session/resume request.
type ResumeMeta struct {
	// PredecessorID is an open session whose model, effort, mode and added directories are copied.
	PredecessorID sdk.SessionId `json:"predecessor,omitempty"`
}

// ForkRequest selects the last turn that a fork of the session's chat includes.
type ForkRequest struct {
	SessionRequest
	PromptKey string `json:"promptKey"`
}

// ResendRequest describes a new version of a prompt in the session's chat.
type ResendRequest struct {
	ForkRequest
	Text           string `json:"text"`
	OmittedIndexes []int  `json:"omittedIndexes,omitempty"`
}

// ForkResult names the new chat, which has no session yet.
type ForkResult struct {
	ChatID string `json:"chat"`
}

// VersionsRequest names prompts of any chat.
type VersionsRequest struct {
	PromptKeys []string `json:"promptKeys"`
}

// PromptVersion is one of the prompts that were sent at the same position of a conversation.
type PromptVersion struct {
	ChatID    string `json:"chat"`
	PromptKey string `json:"promptKey"`
}

// VersionGroup has the versions of the prompt with PromptKey, oldest first.
type VersionGroup struct {
	PromptKey string          `json:"promptKey"`
	Versions  []PromptVersion `json:"versions"`
}

// VersionGroups omits the prompts that have only one version.
type VersionGroups struct {
	Groups []VersionGroup `json:"groups"`
}

// ChatIDs is the request and the result of history/find_missing.
type ChatIDs struct {
	ChatIDs []string `json:"chats"`
}
