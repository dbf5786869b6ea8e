package wire

import "gryphon/internal/undo"

// Words holds the changed words of a unified diff: the start and the end of each range, in UTF-16 code units.
type Words []int

// ChangedFile is a row of a turn's changes, or of an undo's preview.
type ChangedFile struct {
	Path         string `json:"path"`
	OldPath      string `json:"from,omitempty"`
	Label        string `json:"label"` // for display: both paths of a move, with control characters escaped
	Change       string `json:"change"`
	Diff         string `json:"diff,omitempty"`
	Words        Words  `json:"words,omitempty"`
	AddedCount   int    `json:"added,omitempty"`
	RemovedCount int    `json:"removed,omitempty"`
	Caution      string `json:"caution,omitempty"` // why an undo skips it unless the user selects it
	IsImpossible bool   `json:"impossible,omitempty"`
	Revision     string `json:"revision,omitempty"` // in a preview, identifies the file's current content
}

// ChangesMeta holds the fields of a system message that lists a turn's changes.
type ChangesMeta struct {
	TurnID        string        `json:"turn,omitempty"`
	Files         []ChangedFile `json:"files,omitzero"`
	UnlistedCount int           `json:"more,omitempty"`
	UndoneTurnID  string        `json:"undoes,omitempty"` // set if the changes are an undo

	LaterTurnIDs []string   `json:"laterTurns,omitempty"` // undone together with UndoneTurnID
	IsComplete   bool       `json:"complete,omitempty"`   // with LaterTurnIDs: no change of any of the turns is left
	Hunks        *HunkCount `json:"hunks,omitempty"`      // set if only hunks of one file were undone
}

// HunkCount is the state of a file's hunks after an undo of some of them.
type HunkCount struct {
	TurnID        string `json:"turn"` // the turn that made the hunks
	Count         int    `json:"count"`
	RevertedCount int    `json:"reverted"`
	IsForced      bool   `json:"forced,omitempty"` // the undo overwrote later edits, or restored them
}

// HunksRequest selects a file that a turn changed.
type HunksRequest struct {
	SessionRequest
	TurnID string `json:"turn"`
	Path   string `json:"path"`
}

// HunkState says which version of a hunk the file contains now.
type HunkState string

// The states of a hunk.
const (
	HunkApplied     HunkState = "applied"
	HunkReverted    HunkState = "reverted"
	HunkConflicting HunkState = "conflicting"
)

// Hunk is a run of lines that a turn changed.
type Hunk struct {
	ID    string    `json:"id"`
	State HunkState `json:"state"`
	Diff  string    `json:"diff"`
	Words Words     `json:"words,omitempty"`
}

// HunkList is empty for a file that can only be reverted as a whole.
type HunkList struct {
	Hunks []Hunk `json:"hunks"`
}

// UndoPreviewRequest selects what to undo. The default is the chat's last turn.
type UndoPreviewRequest struct {
	SessionRequest
	TurnID        string `json:"turn,omitempty"`
	FromPromptKey string `json:"fromPrompt,omitempty"` // the turn of this prompt and all later ones
	Path          string `json:"path,omitempty"`       // only this file of the turn; later edits to other lines are kept
	HunkID        string `json:"hunk,omitempty"`       // only this hunk of the file
	IsReapply     bool   `json:"reapply,omitempty"`    // apply the hunk, or all of the file's hunks, again
	Limit         int    `json:"limit,omitempty"`      // the maximum length of a preview's Files; zero for no maximum
}

// UndoPreview lists what an undo would do. Files is empty if nothing is left to undo.
type UndoPreview struct {
	TurnID  string        `json:"turn"`
	Files   []ChangedFile `json:"files"`
	Warning string        `json:"warning,omitempty"`

	// The files beyond the request's Limit: those that the undo restores, and those that it skips.
	UnlistedCount        int `json:"more,omitempty"`
	UnlistedSkippedCount int `json:"moreSkipped,omitempty"`
}

// UndoApplyRequest selects the files to restore.
type UndoApplyRequest struct {
	UndoPreviewRequest
	Paths       []string          `json:"paths"`
	ForcedPaths []string          `json:"forced"`              // restored even if they have changed since the turn
	Revisions   map[string]string `json:"revisions,omitempty"` // from the preview, by path

	// IncludesUnlisted selects, in place of Paths, every file that the undo does not skip, apart from ExcludedPaths.
	IncludesUnlisted bool     `json:"rest,omitempty"`
	ExcludedPaths    []string `json:"excluded,omitempty"`
}

// UndoApplyResult is the result of undo/apply.
type UndoApplyResult struct {
	IsOutdated bool `json:"outdated,omitempty"` // nothing was restored, since a file has changed after the preview
}

// SaveReport says that the editor has saved the user's own text.
type SaveReport struct {
	Path   string    `json:"path"` // relative to the vault
	SHA256 undo.Hash `json:"sha256"`
}
