package wire

import (
	"time"

	"gryphon/internal/importer"
)

// ChatQuery lists all chats if its query is blank.
type ChatQuery struct {
	Query string `json:"query"`
}

// ChatHits are the matching chats, latest first.
type ChatHits struct {
	Hits []ChatHit `json:"hits"`
}

// ChatHit is one matching chat.
type ChatHit struct {
	SessionID string    `json:"sessionId"`
	Title     string    `json:"title"`
	UpdatedAt time.Time `json:"updatedAt"`
	Excerpt   string    `json:"excerpt"`
}

// InsertionRequest asks for a reply as sanitized Markdown, to insert into a note.
type InsertionRequest struct {
	Text   string `json:"text"`
	Before string `json:"before"` // the note up to the cursor
	After  string `json:"after"`  // the rest of the note
}

// Insertion is the text to insert at the cursor.
type Insertion struct {
	Text   string `json:"text"`
	Notice string `json:"notice,omitempty"` // says what was sanitized
}

// AuditQuery selects the records that contain every word of its text.
type AuditQuery struct {
	Text string `json:"text"`
}

// AuditRecords are the matching records, latest first.
type AuditRecords struct {
	Records []AuditRecord `json:"records"`
}

// AuditRecord is one tool call and its verdict.
type AuditRecord struct {
	Time    time.Time `json:"time"`
	Verdict string    `json:"verdict"`
	Call    string    `json:"what"`
	Detail  string    `json:"detail"`
}

// TagList lists the files that may hold untrusted content.
type TagList struct {
	Tags []Tag `json:"tags"`
}

// Tag names the origin of a file's content.
type Tag struct {
	Path   string `json:"path"`
	Source string `json:"source"`
}

// ClearTagsRequest names vault-relative files or directories.
type ClearTagsRequest struct {
	Paths []string `json:"paths"`
}

// FileRename reports one renamed file. A renamed directory is reported file by file.
type FileRename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// ImportAnswers holds the user's answers by the ID of the change.
type ImportAnswers struct {
	Answers map[string]bool `json:"answers"`
}

// These have the same JSON as the output of 'import --json'.
type (
	ImportPlan     = importer.Plan
	ImportReport   = importer.Report
	ImportChange   = importer.Change
	ImportLeftover = importer.Leftover
)
