package wire

import (
	sdk "github.com/coder/acp-go-sdk"

	"gryphon/streamjson"
)

// ExtensionVersion changes when the plugin and the broker are no longer compatible.
const ExtensionVersion = 5

// CapabilitiesMeta is on the capabilities of both sides.
type CapabilitiesMeta struct {
	Version int `json:"version"`
}

// SessionMeta is on the responses to session/new and session/resume.
type SessionMeta struct {
	StreamID  string `json:"streamId"` // sequence numbers are valid only within one stream
	IsJoining bool   `json:"joining"`  // a client has already set up the session, which keeps its options
}

// NotificationMeta is on a session/update notification that results from an event.
type NotificationMeta struct {
	Sequence uint64 `json:"sequence"` // of the session's latest event that the update includes
}

// PromptMeta is on a session/prompt request.
type PromptMeta struct {
	ActiveNote  string    `json:"activeNote,omitempty"`
	Selection   Selection `json:"selection,omitzero"`
	RequestID   string    `json:"requestId,omitempty"`  // random; the prompt's ID in the queue and its stored key. A repeated ID runs once
	IsResend    bool      `json:"resend,omitempty"`     // an earlier session may have run RequestID
	PausesQueue bool      `json:"pauseQueue,omitempty"` // wait for chat/resume_queue if an earlier request is stopped, fails or switches the chat
	// Source replaces all attachments of the request with those of a stored prompt.
	Source *PromptSource `json:"source,omitempty"`
}

// Selection is the text that is selected in an editor.
type Selection struct {
	Path string `json:"path,omitempty"`
	Text string `json:"text"`
}

// Outcome is on a session/prompt response, and is the result of chat/command.
type Outcome struct {
	ChatID      string `json:"chat"` // differs from the session's ID after /clear, /resume and /fork
	IsFailed    bool   `json:"failed,omitempty"`
	IsWithdrawn bool   `json:"withdrawn,omitempty"` // it left the queue without running
	NeedsQueue  bool   `json:"queue,omitempty"`     // the command did not run, because it has to wait for the turn
}

// UserMessageMeta is on a user_message_chunk.
type UserMessageMeta struct {
	Attachments []Attachment `json:"attachments,omitempty"`
	PromptKey   string       `json:"promptKey,omitempty"` // the prompt's requestId; the same in every fork of the chat
	IsRetry     bool         `json:"retry,omitempty"`     // it repeats the previous prompt, which failed
}

type (
	// Attachment is something that was sent with a prompt.
	Attachment = streamjson.Attachment
	// CommandChoice is offered by a command's result. Selecting it is the same as typing its line.
	CommandChoice = streamjson.Choice
	// Activity is what a session is doing.
	Activity = streamjson.Activity
	// SandboxState is on, off or unavailable.
	SandboxState = streamjson.SandboxState
	// UndoProgress counts the paths that an undo or a redo restores.
	UndoProgress = streamjson.UndoProgress
	// QueuedRequest waits for its turn. Its ID is the requestId, if the client gave one.
	QueuedRequest = streamjson.Queued
)

// SystemMessageKind selects how a system message is rendered.
type SystemMessageKind string

// The kinds.
const (
	SystemNotice  SystemMessageKind = "notice"
	SystemWarning SystemMessageKind = "warning"
	SystemError   SystemMessageKind = "error"
	SystemDivider SystemMessageKind = "divider"
	SystemReport  SystemMessageKind = "report"
	SystemSummary SystemMessageKind = "summary"
	SystemChanges SystemMessageKind = "changes"
	SystemPlan    SystemMessageKind = "plan"
	SystemAnswers SystemMessageKind = "answers"
	// SystemRetry reports a repeated model request. The next message of any kind replaces it.
	SystemRetry SystemMessageKind = "retry"
	// SystemProposal is a summary that waits for "/compact accept" or "/compact discard".
	SystemProposal SystemMessageKind = "proposal"
)

// SystemMessageMeta is on an agent_message_chunk that comes from Gryphon instead of the model.
type SystemMessageMeta struct {
	Kind                SystemMessageKind  `json:"aside"`
	Choices             []CommandChoice    `json:"choices,omitempty"`
	Path                string             `json:"path,omitempty"` // a note that a command wrote
	Remedies            []Remedy           `json:"remedies,omitempty"`
	DiscardedText       string             `json:"discarded,omitempty"` // the suffix of the reply that a retry replaces
	Answers             []AnsweredQuestion `json:"answers,omitempty"`
	CanRetry            bool               `json:"canRetry,omitempty"` // the turn failed, and its prompt or RetryCommand can be sent again
	RetryCommand        string             `json:"retryCommand,omitempty"`
	IsProposalDiscarded bool               `json:"proposalDiscarded,omitempty"`
	ChangesMeta
}

// ToolMeta is on a tool_call or a tool_call_update.
type ToolMeta struct {
	ParentID        string  `json:"parentId,omitempty"` // the call that started the subagent of this call
	Detail          string  `json:"detail,omitempty"`
	Diff            string  `json:"diff,omitempty"`
	Words           Words   `json:"words,omitempty"`
	IsDenied        *bool   `json:"denied,omitempty"`
	Verdict         *string `json:"verdict,omitempty"`
	IsAllowedByRule bool    `json:"allowedByRule,omitempty"`
	HasCard         bool    `json:"hasCard,omitempty"` // unless the call fails, questions, a plan or the task list show it
}

// ApprovalMeta is on a session/request_permission request.
type ApprovalMeta struct {
	ApprovalID  string            `json:"approvalId"` // the same for every client and every part of one approval
	Title       string            `json:"title"`
	Reason      string            `json:"reason"`
	IsProtected bool              `json:"protected"`
	Command     string            `json:"command"`
	Directory   string            `json:"dir"`
	Previews    []ApprovalPreview `json:"previews"`
	Notes       []string          `json:"notes"`
	AllowRule   string            `json:"allowRule,omitempty"` // what the option OptionAddRule stores
	IsReview    bool              `json:"review,omitempty"`    // OptionAllow keeps the changes of a command, and OptionDeny reverts them
	TrustHint   string            `json:"trustHint,omitempty"` // set if this device may only deny; says how to grant the permission
}

// ApprovalOption is the optionId of a permission option.
type ApprovalOption string

// The options.
const (
	OptionDeny     ApprovalOption = "deny"
	OptionAllow    ApprovalOption = "allow"
	OptionRemember ApprovalOption = "remember"
	OptionAddRule  ApprovalOption = "add_rule"
)

// ApprovalResponseMeta is on a session/request_permission response.
type ApprovalResponseMeta struct {
	Message string `json:"message,omitempty"` // from the user to the model, with a denial
}

// ApprovalPreview shows one part of a tool call.
type ApprovalPreview struct {
	Heading string `json:"heading"`
	Body    string `json:"body"`
	IsDiff  bool   `json:"isDiff"`
	Words   Words  `json:"words,omitempty"`
}

// InfoMeta is on a session_info_update. It has either the fields of the state, or a request to the UI.
type InfoMeta struct {
	IsGuarded     *bool           `json:"guarded,omitempty"`
	Activity      Activity        `json:"activity,omitempty"`
	Queue         []QueuedRequest `json:"queue,omitzero"`
	IsQueuePaused *bool           `json:"queuePaused,omitempty"`
	Sandbox       *SandboxStatus  `json:"sandbox,omitempty"`      // absent until the self-test has finished
	UndoProgress  *UndoProgress   `json:"undoProgress,omitempty"` // present while a slow undo or redo runs

	HasTurnEnded   bool   `json:"turnEnded,omitempty"`
	Draft          string `json:"draft,omitempty"`    // text to put into the input
	SwitchedChatID string `json:"switched,omitempty"` // the chat to render again
	Screen         string `json:"open,omitempty"`     // a screen to open: settings, help, history or undo
	TurnID         string `json:"turn,omitempty"`     // for the undo screen
}

// SandboxStatus says whether commands are confined.
type SandboxStatus struct {
	State       SandboxState `json:"state"`
	Description string       `json:"description"`
}

// UsageMeta is on a usage_update.
type UsageMeta struct {
	IsUnpriced bool `json:"unpriced"` // the cost omits turns whose price is unknown
}

// ErrorData is the data of the error response to a failed prompt.
type ErrorData struct {
	Code streamjson.Code `json:"code"`
}

// SessionRequest names an open session.
type SessionRequest struct {
	SessionID sdk.SessionId `json:"sessionId"`
}

// PageRequest asks for the stored updates before Cursor, or for the last ones if it is empty.
type PageRequest struct {
	SessionRequest
	Cursor string `json:"cursor"`
}

// Page holds stored updates, oldest first.
type Page struct {
	Updates []sdk.SessionUpdate `json:"updates"`
	Cursor  string              `json:"cursor"` // of the previous page; empty at the start of the chat

	// These are set on the last page, which pauses the session's updates until chat/prepare.
	Sequence         uint64 `json:"sequence,omitempty"`
	RunningPromptKey string `json:"runningPrompt,omitempty"`
}

// PrepareRequest starts a session's updates.
type PrepareRequest struct {
	SessionRequest
	StartsAgent bool `json:"start"`
	// LastSequence resumes the updates of an earlier connection to the same stream, without a page.
	LastSequence *uint64 `json:"lastSequence,omitempty"`
}

// WithdrawRequest removes a prompt from the queue.
type WithdrawRequest struct {
	SessionRequest
	RequestID string `json:"requestId"`
}

// WithdrawResult is false if the prompt was no longer waiting.
type WithdrawResult struct {
	IsWithdrawn bool `json:"withdrawn"`
}
