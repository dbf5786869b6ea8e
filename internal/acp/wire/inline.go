package wire

// InlineUpdateMethod is the notification that carries an InlineUpdate.
const InlineUpdateMethod = "_gryphon/inline/update"

// InlinePrepareRequest announces an inline edit, so that the provider starts while the user types.
type InlinePrepareRequest struct {
	EditID string `json:"editId"` // chosen by the client; the edit lasts until inline/close
	Path   string `json:"path"`   // relative to the vault
	// Provider is the provider of the active chat. Empty selects that of a new chat.
	Provider string `json:"provider,omitempty"`
}

// InlinePreparation describes what an inline edit can use.
type InlinePreparation struct {
	Provider string        `json:"provider"` // for display
	Skills   []InlineSkill `json:"skills"`
}

// InlineSkill is a skill that the instruction "/NAME ARGUMENTS" applies.
type InlineSkill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// InlineRunRequest asks for a replacement of Selection, or for an insertion if Selection is empty.
// Before, Selection and After together are the note in the editor.
type InlineRunRequest struct {
	InlinePrepareRequest
	Before      string `json:"before"`
	Selection   string `json:"selection"`
	After       string `json:"after"`
	Instruction string `json:"instruction"`
	// IsRefinement applies Instruction to the last result of this edit. The changes still refer to Selection.
	IsRefinement bool `json:"refine,omitempty"`
}

// InlineChange replaces a range of the selection. The offsets count UTF-16 code units from its start.
type InlineChange struct {
	From   int    `json:"from"`
	To     int    `json:"to"`
	Insert string `json:"insert"`
}

// InlineUpdate replaces the changes of a run from FirstIndex on. The changes are sorted and do not overlap.
type InlineUpdate struct {
	EditID     string         `json:"editId"`
	FirstIndex int            `json:"firstIndex"`
	Changes    []InlineChange `json:"changes"`
}

// InlineResult ends a run. It follows the run's last InlineUpdate.
type InlineResult struct {
	ChangeCount int    `json:"changeCount"`
	Notice      string `json:"notice,omitempty"` // says what was sanitized or not attached
}

// InlineEditRequest names an inline edit.
type InlineEditRequest struct {
	EditID string `json:"editId"`
}
