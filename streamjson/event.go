// Package streamjson holds the one event type that every provider speaks, its
// line format, and a decoder for each vendor CLI's own stream.
package streamjson

import "encoding/json"

// Type says which fields of an Event are set. Readers skip types they do not know.
type Type string

// The event types. docs/reference/events.md lists the fields of each.
const (
	Session    Type = "session"     // an agent is ready: Provider, Model, SessionID
	Text       Type = "text"        // a piece of the reply: Text
	Thinking   Type = "thinking"    // a piece of the model's reasoning: Text
	ToolCall   Type = "tool_call"   // the model wants a tool: ID, Tool, Kind, Title, Input
	Verdict    Type = "verdict"     // the guard decided: ID, Tool, Verdict, Rule, Reason, By, and the user's Text with a denial
	ToolResult Type = "tool_result" // a call ended: ID, Output, IsError
	Usage      Type = "usage"       // Usage of this turn so far; a later one replaces it
	Retry      Type = "retry"       // a request failed and is tried again: Text, Attempt, DelayMS, Discarded
	Notice     Type = "notice"      // something the user should know: Text
	Marked     Type = "marked"      // web content has entered the conversation: Kind, Text
	Changes    Type = "changes"     // what a turn or an undo did to files: ID, Files, Unlisted, Undoes
	Tasks      Type = "tasks"       // the model's whole task list: Tasks
	TurnEnd    Type = "turn_end"    // exactly one per turn: Stop, Error, and Text if its process was killed
)

// The types that a session adds and stores, so that a replay has them too.
const (
	Prompt  Type = "prompt"  // a turn starts: ID, Text, Attachments, and in Title what was typed if that was a command
	Reset   Type = "reset"   // the model's context starts afresh
	Summary Type = "summary" // Text stands in for all earlier context but the Pending prompt

	Questions    Type = "questions"     // the model asks the user: ID, Questions
	Answers      Type = "answers"       // the end of a Questions event: ID, Questions, Outcome, Answers
	Plan         Type = "plan"          // the model submits a plan for review: ID, and Markdown in Text
	PlanDecision Type = "plan_decision" // the end of a Plan event: ID, Outcome, the new Mode, and the user's comment in Text
)

// The types that steer a front end. They are not stored.
const (
	Status   Type = "status"   // something in State has changed
	Command  Type = "command"  // a command's answer: Title, Text, IsError, and perhaps Choices, Path or Open
	Draft    Type = "draft"    // put Text in the input, unsent
	Switched Type = "switched" // the session now holds the conversation ChatID: start the view afresh
	Commands Type = "commands" // the list of commands has changed
)

// Stop says why a turn ended.
type Stop string

// The ways a turn ends.
const (
	Completed   Stop = "completed"
	Interrupted Stop = "interrupted"
	MaxTurns    Stop = "max_turns"
	Failed      Stop = "error"
)

// Event is one thing that happened in a conversation.
type Event struct {
	Type Type   `json:"type"`
	Text string `json:"text,omitempty"`

	Provider  string `json:"provider,omitempty"`
	Model     string `json:"model,omitempty"`
	SessionID string `json:"session_id,omitempty"` // the provider's own, for resuming

	ID      string          `json:"id,omitempty"` // ties a call to its verdict and result
	Tool    string          `json:"tool,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Title   string          `json:"title,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Output  string          `json:"output,omitempty"`
	IsError bool            `json:"is_error,omitempty"`

	ParentID string `json:"parent_id,omitempty"` // the call that started the subagent of this call
	Tasks    []Task `json:"tasks,omitempty"`

	Questions []Question `json:"questions,omitempty"`
	Answers   [][]string `json:"answers,omitempty"` // for each question, the selected labels and the typed text
	Outcome   Outcome    `json:"outcome,omitempty"`
	Mode      string     `json:"mode,omitempty"` // also on a Prompt in plan mode

	Verdict string `json:"verdict,omitempty"` // allow or deny
	Rule    string `json:"rule,omitempty"`
	Reason  string `json:"reason,omitempty"`
	By      string `json:"by,omitempty"` // policy, user, rule, remembered or nobody

	Files    []FileChange `json:"files,omitempty"`
	Unlisted int          `json:"unlisted,omitempty"` // further changes: private ones, and those past the limit
	Undoes   string       `json:"undoes,omitempty"`   // the id of the turn that was taken back

	LaterTurns []string   `json:"later_turns,omitempty"` // the turns that were undone together with Undoes
	IsComplete bool       `json:"complete,omitempty"`    // with LaterTurns: no change of any of the turns is left
	Hunks      *HunkCount `json:"hunks,omitempty"`       // set if only hunks of one file were undone

	Usage *Tokens `json:"usage,omitempty"`

	Attempt int   `json:"attempt,omitempty"`
	DelayMS int64 `json:"delay_ms,omitempty"`
	// Discarded is the suffix of the turn's reply text that the failed request produced and the retry replaces.
	Discarded string `json:"discarded,omitempty"`

	Stop  Stop   `json:"stop,omitempty"`
	Error *Error `json:"error,omitempty"`

	ChatID      string       `json:"chat_id,omitempty"` // Gryphon's conversation, on Session, TurnEnd and Switched
	Attachments []Attachment `json:"attachments,omitempty"`
	Pending     string       `json:"pending,omitempty"`
	RetryOf     string       `json:"retry_of,omitempty"` // on a Prompt: the ID of the failed one that it repeats

	State   *State   `json:"state,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	Path    string   `json:"path,omitempty"` // a note that the command wrote, relative to the vault
	Open    string   `json:"open,omitempty"` // a screen to show if the front end has it: settings, help or history
}

// Attachment notes what was sent along with a prompt. It has no image data.
type Attachment struct {
	Kind string `json:"kind"`           // active_note, note, selection or image
	Path string `json:"path,omitempty"` // relative to the vault
	Text string `json:"text,omitempty"` // of a selection
	// HasText marks an active note that was sent with its text, because a paired device had unsynced changes.
	HasText bool `json:"has_text,omitempty"`
}

// Choice is something that the user may pick. Picking it is the same as typing Line.
type Choice struct {
	Label   string `json:"label"`
	Detail  string `json:"detail,omitempty"`
	Line    string `json:"line"`
	Current bool   `json:"current,omitempty"`
}

// Activity is what a session is doing.
type Activity string

// The activities.
const (
	Idle       Activity = "idle"
	Starting   Activity = "starting"
	Working    Activity = "working"
	Asking     Activity = "asking" // a question is waiting for the user
	Compacting Activity = "compacting"
)

// SandboxState says whether commands are confined.
type SandboxState string

// The sandbox states.
const (
	SandboxOn          SandboxState = "on"
	SandboxOff         SandboxState = "off"         // by the setting, or under a vendor's own TUI
	SandboxUnavailable SandboxState = "unavailable" // the self-test failed, or the OS has no sandbox
)

// State is all that a status line shows.
type State struct {
	ChatID   string   `json:"chat_id"`
	Title    string   `json:"title"`
	Provider string   `json:"provider"` // empty when none was found
	Model    string   `json:"model"`    // empty for a default that has not named itself yet
	Effort   string   `json:"effort"`
	Mode     string   `json:"mode"`
	Activity Activity `json:"activity"`
	Guarded  bool     `json:"guarded"` // the provider has started, which proves that its calls reach the guard
	// Sandbox is empty until the self-test has finished.
	Sandbox SandboxState `json:"sandbox,omitempty"`

	Usage    Tokens `json:"usage"`              // of the whole conversation
	Unpriced bool   `json:"unpriced,omitempty"` // the cost leaves out turns whose price is unknown

	Queue         []Queued `json:"queue,omitempty"`
	IsQueuePaused bool     `json:"queue_paused,omitempty"`

	UndoProgress *UndoProgress `json:"undo_progress,omitempty"` // set while a slow undo or redo runs
}

// UndoProgress counts the paths that an undo or a redo restores.
type UndoProgress struct {
	DoneCount  int `json:"done"`
	TotalCount int `json:"total"`
}

// Queued is a prompt or a command that waits for its turn.
type Queued struct {
	ID       string `json:"id"`
	Text     string `json:"text"`
	IsPaused bool   `json:"paused,omitempty"` // a later request overtakes a paused one
}

// FileChange is what happened to one path.
type FileChange struct {
	Path        string `json:"path"`   // with forward slashes; relative unless it is in an added folder
	Change      string `json:"change"` // made, changed, moved or deleted
	From        string `json:"from,omitempty"`
	IsDirectory bool   `json:"folder,omitempty"`
	Diff        string `json:"diff,omitempty"` // unified hunks, for text of modest size
}

// HunkCount is the state of a file's hunks after an undo of some of them.
type HunkCount struct {
	TurnID        string `json:"turn"` // the turn that made the hunks
	Count         int    `json:"count"`
	RevertedCount int    `json:"reverted"`
	IsForced      bool   `json:"forced,omitempty"` // the undo overwrote later edits, or restored them
}

// Tokens counts what a turn used. Input leaves out the cached tokens.
type Tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`

	Context int64    `json:"context_tokens,omitempty"` // the size of the conversation now
	Window  int64    `json:"context_window,omitempty"` // zero when unknown
	CostUSD *float64 `json:"cost_usd,omitempty"`       // nil when the price is unknown
}

// Percent says how full the context is, if the size of the window is known.
func (t Tokens) Percent() (percent int, known bool) {
	if t.Window <= 0 {
		return 0, false
	}
	return int(100 * t.Context / t.Window), true
}
